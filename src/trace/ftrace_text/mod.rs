//! Reads ftrace's text: the files `trace` and `trace_pipe`, and what `trace-cmd report`, `atrace`
//! and systrace make of it.

pub(crate) mod compressed;
mod line;
mod listing;
mod parsed;
mod scanner;
mod stacks;

use std::io::Read;
use std::sync::LazyLock;

use memchr::{memchr2, memchr2_iter, memmem, memrchr2};

use crate::messages::{Error, ErrorKind, Result};
use crate::trace::{Feed, Flow, Source};
use crate::util::limits::MAX_LINE_BYTES;
use line::TracerLine;
use parsed::ParsedLine;
use scanner::LineScanner;

const CHUNK_BYTES: u64 = 2 << 20;
/// The lines of a chunk are parsed on all cores, in pieces of about this size.
const PIECE_BYTES: usize = 128 << 10;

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

/// Cuts whole lines into pieces of whole lines.
fn pieces(mut text: &[u8]) -> Vec<&[u8]> {
    let next = || {
        let end = text
            .get(PIECE_BYTES..)
            .and_then(|rest| memchr2(b'\n', b'\r', rest));
        text.split_off(..end.map_or(text.len(), |end| PIECE_BYTES + end + 1))
            .filter(|piece| !piece.is_empty())
    };
    std::iter::from_fn(next).collect()
}

/// Each with whether a line feed ends it, as those count the lines.
fn parse_lines(text: &[u8]) -> Vec<(ParsedLine<'_>, bool)> {
    let mut start = 0;
    let parse = |end| {
        (
            ParsedLine::new(&text[std::mem::replace(&mut start, end + 1)..end]),
            text[end] == b'\n',
        )
    };
    let mut lines = Vec::with_capacity(text.len() / 64);
    lines.extend(memchr2_iter(b'\n', b'\r', text).map(parse));
    lines
}

/// Other cores parse the pieces ahead of the scanner. `number` is that of the next line.
fn scan_lines(text: &[u8], scanner: &mut LineScanner<'_>, number: &mut u64) -> Result<()> {
    let lazily = |piece| LazyLock::new(move || parse_lines(piece));
    let pieces: Vec<_> = pieces(text).into_iter().map(lazily).collect();
    rayon::in_place_scope_fifo(|scope| {
        for piece in pieces.iter().skip(1) {
            scope.spawn_fifo(|_| _ = LazyLock::force(piece));
        }
        for (line, ends_line) in pieces.iter().flat_map(|piece| piece.iter()) {
            scanner
                .scan(line, *number)
                .map_err(|error| error.at_line(*number))?;
            *number += u64::from(*ends_line);
        }
        Ok(())
    })
}

fn read(text: &mut dyn Read, feed: &mut Feed<'_>) -> Result<()> {
    let mut pending = Vec::with_capacity(2 * CHUNK_BYTES as usize);
    let mut count = text.take(CHUNK_BYTES).read_to_end(&mut pending)?;
    let mut scanner = LineScanner::new(
        feed.trace,
        feed.out,
        is_systrace(&pending[..count.min(PIECE_BYTES)]),
    );
    let mut number = 1;
    while count > 0 {
        let fresh = pending.len() - count;
        let whole = memrchr2(b'\n', b'\r', &pending[fresh..]).map_or(0, |end| fresh + end + 1);
        scan_lines(&pending[..whole], &mut scanner, &mut number)?;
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
    scanner.scan(&ParsedLine::new(&pending), number)?;
    scanner.finish(feed.warnings);
    Ok(())
}
