//! Reads the formats that came before pprof's own, with the figures that pprof gives for them.

mod allocations;
mod contention;
mod counts;
pub(crate) mod cpu;
mod draft;
mod heap;
mod java;
mod memory_map;
mod text;

use std::io::BufRead;

use super::json::whole_text;
use super::model::Profile;
use crate::messages::{Error, ErrorKind, Result, Warnings};
use draft::LegacyDraft;
use text::{NumberedLine, ProfileBody};

/// A title or a note may stand above the heading.
const HEADING_REACH: usize = 10;

type Parser =
    for<'a> fn(NumberedLine<'a>, &[NumberedLine<'a>], &mut Warnings) -> Result<LegacyDraft<'a>>;

/// What reads the lines below this heading.
fn parser(heading: &str) -> Option<Parser> {
    let starts = |start| heading.starts_with(start);
    if starts("heap profile:") {
        Some(heap::parse)
    } else if starts("heap_v2/") {
        Some(heap::parse_jemalloc)
    } else if starts("--- heapz ") {
        Some(java::parse_heap)
    } else if starts("--- contention") || starts("--- mutex:") {
        Some(contention::parse)
    } else if starts("--- threadz ") || starts("--- Thread ") {
        Some(counts::parse_threads)
    } else {
        counts::heading(heading).map(|_| counts::parse as Parser)
    }
}

pub(crate) fn recognize(head: &[u8]) -> bool {
    let head = String::from_utf8_lossy(head);
    text::lines(&head)
        .take(HEADING_REACH)
        .any(|line| parser(line.text).is_some())
}

pub(crate) fn read(text: &mut dyn BufRead, warnings: &mut Warnings) -> Result<Profile> {
    let text = whole_text(text)?;
    let mut lines = text::lines(&text);
    let (heading, parse) = lines
        .find_map(|line| Some((line, parser(line.text)?)))
        .ok_or_else(|| Error::new(ErrorKind::UnknownFormat, "the profile has no heading"))?;
    let ProfileBody {
        samples,
        memory_map,
    } = ProfileBody::split(lines);
    parse(heading, &samples, warnings)?.finish(&memory_map)
}
