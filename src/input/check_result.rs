//! Finds the JSON of an earlier `check` in a file.

use std::io::Read;
use std::path::Path;

use super::gzip::GzipMembers;
use super::stream::{Bytes, LimitedDecoder, Stream, decode_text};
use super::unpack;
use crate::messages::Result;

/// The key that only such a file has.
pub(crate) const CHECK_RESULT_KEY: &str = "wakegraph_check";

/// The file's text as UTF-8. `None` if it is something else, or no ordinary file.
pub(crate) fn read_check_result(path: &Path) -> Result<Option<Vec<u8>>> {
    const MAX_BYTES: u64 = 256 << 20;

    if !path.is_file() {
        return match path.exists() || path == "-" || path.to_string_lossy().contains(':') {
            true => Ok(None),
            false => unpack::open(path).map(|_| None),
        };
    }
    let mut stream = Stream::new(Box::new(unpack::open(path)?), None)?;
    if stream.head.starts_with(super::formats::GZIP_MAGIC) {
        let stats = Default::default();
        let decoder = GzipMembers::new(std::io::BufReader::new(stream.into_bytes()), &stats);
        stream = Stream::new(Box::new(LimitedDecoder::new(decoder, &stats)), None)?;
    }
    let text: Bytes<'_> = Box::new(decode_text(stream.into_bytes()));
    let stream = Stream::new(text, None)?;
    let is_object = stream.head.trim_ascii_start().starts_with(b"{");
    if !is_object {
        return Ok(None);
    }
    let mut text = Vec::new();
    stream.into_bytes().take(MAX_BYTES).read_to_end(&mut text)?;
    Ok(memchr::memmem::find(&text, CHECK_RESULT_KEY.as_bytes()).map(|_| text))
}
