//! Unpacks the output of `atrace -z`: a line `TRACE:`, and then a zlib stream.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::ZlibDecoder;
use memchr::memmem;

use crate::messages::Result;

const MARKER: &[u8] = b"TRACE:";
/// atrace may say `capturing trace... done` first.
const MARKER_REACH: usize = 4096;
const ZLIB_START: u8 = 0x78;

/// Where the zlib stream starts, and how many carriage returns stand before each line feed.
fn find_stream(head: &[u8]) -> Option<(usize, usize)> {
    let after = memmem::find(&head[..head.len().min(MARKER_REACH)], MARKER)? + MARKER.len();
    let returns = head[after..]
        .iter()
        .take_while(|&&byte| byte == b'\r')
        .count();
    match head[after + returns..] {
        [b'\n', ZLIB_START, ..] => Some((after + returns + 1, returns)),
        _ => None,
    }
}

pub(crate) fn recognize(head: &[u8]) -> bool {
    find_stream(head).is_some()
}

pub(crate) fn unpack<'a>(
    head: &[u8],
    mut bytes: Box<dyn BufRead + 'a>,
) -> Result<Box<dyn Read + 'a>> {
    let (start, returns) = find_stream(head).unwrap_or_default();
    io::copy(&mut bytes.by_ref().take(start as u64), &mut io::sink())?;
    let restored = WithoutReturns {
        bytes,
        returns,
        line: io::Cursor::default(),
    };
    Ok(Box::new(ZlibDecoder::new(BufReader::new(restored))))
}

/// `adb shell` on older devices puts carriage returns before each line feed, in binary data too.
struct WithoutReturns<R> {
    bytes: R,
    returns: usize,
    line: io::Cursor<Vec<u8>>,
}

impl<R: BufRead> Read for WithoutReturns<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.line.fill_buf()?.is_empty() {
            let mut line = Vec::new();
            self.bytes.read_until(b'\n', &mut line)?;
            if line.pop_if(|last| *last == b'\n').is_some() {
                line.truncate(line.len().saturating_sub(self.returns));
                line.push(b'\n');
            }
            self.line = io::Cursor::new(line);
        }
        self.line.read(buffer)
    }
}
