//! Reads the text that `perf script` prints, with any choice of fields.

mod frames;
mod line;
mod session;

use std::io::{self, Read};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use crate::trace::skipped::SkippedLines;
use frames::{FrameLine, is_frame, source_line};
use line::EventLine;
use memchr::{memchr2_iter, memmem};
use session::TextSession;

use crate::messages::{Error, ErrorKind, Result, WarningKind};
use crate::trace::source::{Feed, Flow, Source};
use crate::util::limits::MAX_LINE_BYTES;

const CHUNK_BYTES: usize = 1 << 20;
/// Each chunk starts with room for the unfinished end of the one before, which spares a copy of it.
const ROOM_BYTES: usize = 8 << 10;
const QUEUED_CHUNKS: usize = 2;

pub(crate) fn recognize(head: &[u8]) -> bool {
    // The header of a machine with many CPUs can be longer than the head.
    lines(head).any(|line| line.starts_with(b"# captured on"))
        || has_times(head)
        || has_untimed_sample(head)
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n' || byte == b'\r')
        .filter(|line| !line.trim_ascii().is_empty())
}

fn has_times(text: &[u8]) -> bool {
    lines(text).any(|line| EventLine::parse(line).is_some())
}

/// An event without a time is known by the frame that follows it, on its own line or the next.
fn has_untimed_sample(text: &[u8]) -> bool {
    let is_whole_frame =
        |text: &[u8]| FrameLine::parse(text).is_some_and(|frame| frame.module.is_some());
    let is_sample = |(line, next): (&[u8], &[u8])| {
        EventLine::parse_untimed(line).is_some_and(|event| {
            is_whole_frame(event.fields)
                || is_whole_frame(next)
                || next.starts_with(b"\t") && is_frame(next)
        })
    };
    lines(text)
        .zip(lines(text).skip(1).chain([&b""[..]]))
        .any(is_sample)
}

pub(crate) fn open<'a>(mut text: Box<dyn Read + 'a>) -> Box<dyn Source + 'a> {
    Box::new(move |feed: &mut Feed<'_>| read(&mut text, feed).map(|()| Flow::End))
}

/// Reads, and so decompresses, on this thread, and parses on another.
fn read(text: &mut dyn Read, feed: &mut Feed<'_>) -> Result<()> {
    let (sender, chunks) = sync_channel(QUEUED_CHUNKS);
    std::thread::scope(|scope| {
        let parser = scope.spawn(|| parse(chunks, feed));
        send_chunks(text, sender);
        parser
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn parse(chunks: Receiver<io::Result<Vec<u8>>>, feed: &mut Feed<'_>) -> Result<()> {
    let mut scanner = Scanner {
        session: TextSession::new(feed.trace, feed.out, feed.symbolizer),
        lines_before: 0,
        skipped: SkippedLines::default(),
        perf_lost_chunks: false,
        is_timed: true,
    };
    let mut pending = Vec::new();
    for chunk in chunks {
        let mut chunk = chunk?;
        let start = ROOM_BYTES.saturating_sub(pending.len());
        chunk.splice(start..ROOM_BYTES, pending);
        let text = &chunk[start..];
        if scanner.lines_before == 0 {
            scanner.survey(text);
        }
        pending = text[scanner.scan(text, false)?..].to_vec();
        if pending.len() > MAX_LINE_BYTES {
            let text = format!(
                "a line, or an event with its stack, is longer than the limit of {} MiB; is this \
                 `perf script` text?",
                MAX_LINE_BYTES >> 20
            );
            return Err(Error::new(ErrorKind::TooLarge, text).at_line(scanner.lines_before + 1));
        }
    }
    scanner.scan(&pending, true)?;

    let Scanner {
        session,
        skipped,
        perf_lost_chunks,
        ..
    } = scanner;
    let lost = session.lost_events;
    session.finish(feed.warnings)?;
    feed.trace.lost_events = feed.trace.lost_events.saturating_add(lost);
    let warnings = &mut *feed.warnings;
    warnings.extend(skipped.warning());
    if lost > 0 || perf_lost_chunks {
        let count = if lost > 0 {
            lost.to_string()
        } else {
            "some".to_owned()
        };
        warnings.add(WarningKind::LostEvents, super::lost_events_warning(count));
    }
    Ok(())
}

/// Stops early if the parser has.
fn send_chunks(text: &mut dyn Read, sender: SyncSender<io::Result<Vec<u8>>>) {
    loop {
        let mut chunk = Vec::with_capacity(ROOM_BYTES + CHUNK_BYTES);
        chunk.resize(ROOM_BYTES, 0);
        let result = text.take(CHUNK_BYTES as u64).read_to_end(&mut chunk);
        let is_last = !matches!(result, Ok(CHUNK_BYTES));
        if sender.send(result.map(|_| chunk)).is_err() || is_last {
            break;
        }
    }
}

/// Cuts the text into events. An event's stack is all that lies between its line and the next
/// event's, so it is not thrown by blank lines that were added or lost.
struct Scanner<'a> {
    session: TextSession<'a>,
    lines_before: u64,
    skipped: SkippedLines,
    perf_lost_chunks: bool,
    is_timed: bool,
}

/// The event whose stack is still being collected.
struct Open<'a> {
    line: EventLine<'a>,
    number: u64,
    start: usize,
    stack_start: usize,
    /// The lines of other things that came after it.
    strays: Vec<u64>,
}

impl Scanner<'_> {
    /// Learns from the start of the text what its lines hold.
    fn survey(&mut self, start: &[u8]) {
        self.session.has_waking |= memmem::find(start, b"sched_waking: ").is_some();
        self.session.has_switches |= memmem::find(start, b"sched_switch: ").is_some();
        self.is_timed = has_times(start) || !has_untimed_sample(start);
    }

    /// Handles the events that are whole, and returns where the rest of `text` starts.
    fn scan(&mut self, text: &[u8], is_end: bool) -> Result<usize> {
        let mut open: Option<Open<'_>> = None;
        let mut start = 0;
        let mut number = self.lines_before + 1;
        for end in memchr2_iter(b'\n', b'\r', text).chain(is_end.then_some(text.len())) {
            let line = &text[start..end];
            if line.first().is_some_and(|&first| first != b'\t') {
                match (self.event_line(line), &mut open) {
                    (Some(line), _) => {
                        let next = Open {
                            line,
                            number,
                            start,
                            stack_start: end,
                            strays: Vec::new(),
                        };
                        if let Some(done) = open.replace(next) {
                            self.close(&done, &text[done.stack_start..start])?;
                        }
                    }
                    (None, _) if line.starts_with(b"#") || line.trim_ascii().is_empty() => {}
                    (None, Some(_)) if is_frame(line) || source_line(line).is_some() => {}
                    (None, open) => {
                        self.perf_lost_chunks |= memmem::find(line, b" and lost ").is_some();
                        match open {
                            Some(open) => open.strays.push(number),
                            None => self.skipped.add(number, 1),
                        }
                    }
                }
            }
            number += u64::from(text.get(end) == Some(&b'\n'));
            start = end + 1;
        }
        match open {
            Some(last) if is_end && is_cut(&text[last.stack_start..]) => {
                self.skipped.add(last.number, number + 1 - last.number)
            }
            Some(last) if is_end => self.close(&last, &text[last.stack_start..])?,
            Some(last) => (start, number) = (last.start, last.number),
            None => {}
        }
        self.lines_before = number - 1;
        Ok(start)
    }

    fn event_line<'a>(&self, line: &'a [u8]) -> Option<EventLine<'a>> {
        match self.is_timed {
            true => EventLine::parse(line),
            false
                if line.starts_with(b"#")
                    || source_line(line).is_some()
                        && line.starts_with(b" ")
                        && !line.contains(&b'(') =>
            {
                None
            }
            false => EventLine::parse_untimed(line),
        }
    }

    fn close(&mut self, event: &Open<'_>, stack: &[u8]) -> Result<()> {
        if !self
            .session
            .event(&event.line, stack)
            .map_err(|error| error.at_line(event.number))?
        {
            self.skipped.add(event.number, 1);
        }
        event
            .strays
            .iter()
            .for_each(|&number| self.skipped.add(number, 1));
        Ok(())
    }
}

/// Whether the file ends inside a frame's line, and does not merely lack its last line end.
fn is_cut(stack: &[u8]) -> bool {
    let has_module =
        |line: &[u8]| FrameLine::parse(line).is_some_and(|frame| frame.module.is_some());
    let mut lines = stack.rsplit(|&byte| byte == b'\n' || byte == b'\r');
    let last = lines
        .next()
        .filter(|last| last.starts_with(b"\t") && !has_module(last));
    last.is_some()
        && lines
            .find(|line| line.starts_with(b"\t"))
            .is_none_or(has_module)
}
