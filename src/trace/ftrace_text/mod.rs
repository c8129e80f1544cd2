//! Reads ftrace's text: the files `trace` and `trace_pipe`, and what `trace-cmd report`, `atrace`
//! and systrace make of it.

pub(crate) mod compressed;
mod line;
mod listing;
mod scanner;
mod stacks;

use std::io::Read;

use memchr::{memchr2_iter, memmem, memrchr2};

use crate::limits::MAX_LINE_BYTES;
use crate::messages::{Error, ErrorKind, Result};
use crate::trace::{Feed, Flow, Source};
use line::TracerLine;
use scanner::LineScanner;

const CHUNK_BYTES: u64 = 128 << 10;

pub(crate) fn recognize(head: &[u8]) -> bool {
    let is_sign = |line: &[u8]| {
        line.starts_with(b"# tracer: ")
            || TracerLine::parse(line).is_some_and(|line| line.is_plausible())
    };
    is_systrace(head)
        || head
            .split(|&byte| byte == b'\n' || byte == b'\r')
            .any(is_sign)
}

/// The page's viewer comes first, and can be megabytes long.
fn is_systrace(head: &[u8]) -> bool {
    const SIGNS: [&str; 3] = [
        "<title>Android System Trace",
        "class=\"trace-data\"",
        "<!-- BEGIN TRACE -->",
    ];
    head.trim_ascii_start().starts_with(b"<")
        && SIGNS
            .iter()
            .any(|sign| memmem::find(head, sign.as_bytes()).is_some())
}

pub(crate) fn open<'a>(mut text: Box<dyn Read + 'a>) -> Box<dyn Source + 'a> {
    Box::new(move |feed: &mut Feed<'_>| read(&mut text, feed).map(|()| Flow::End))
}

fn read(text: &mut dyn Read, feed: &mut Feed<'_>) -> Result<()> {
    let mut pending = Vec::with_capacity(2 * CHUNK_BYTES as usize);
    let mut count = text.take(CHUNK_BYTES).read_to_end(&mut pending)?;
    let mut scanner = LineScanner::new(feed.trace, feed.out, is_systrace(&pending));
    let mut number = 1;
    while count > 0 {
        let fresh = pending.len() - count;
        let whole = memrchr2(b'\n', b'\r', &pending[fresh..]).map_or(0, |end| fresh + end + 1);
        let mut start = 0;
        for end in memchr2_iter(b'\n', b'\r', &pending[..whole]) {
            scanner
                .scan(&pending[start..end], number)
                .map_err(|error| error.at_line(number))?;
            number += u64::from(pending[end] == b'\n');
            start = end + 1;
        }
        pending.drain(..whole);
        if pending.len() > MAX_LINE_BYTES {
            let text = format!(
                "a line is longer than the limit of {} MiB; is this ftrace text?",
                MAX_LINE_BYTES >> 20
            );
            return Err(Error::new(ErrorKind::TooLarge, text).at_line(number));
        }
        count = text.take(CHUNK_BYTES).read_to_end(&mut pending)?;
    }
    scanner.scan(&pending, number)?;
    scanner.finish(feed.warnings);
    Ok(())
}
