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
use crate::messages::{Error, ErrorKind, Result, WarningKind, Warnings};
use crate::profile::model::Profile;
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
    // A list of threads has such a heading for each.
    let is_heading = |line: &&NumberedLine<'_>| {
        parser(line.text).is_some() && !line.text.starts_with("--- Thread ")
    };
    if let Some(second) = samples.iter().chain(&memory_map).find(is_heading) {
        let text = "a second profile starts here; give each as an input of its own";
        return Err(Error::new(ErrorKind::Ambiguous, text).at_line(second.number));
    }
    if heading.text.starts_with("heap_v2/") && memory_map.is_empty() {
        let text =
            "The profile lacks the list of libraries that jemalloc ends it with. It may be cut.";
        warnings.add(WarningKind::Damaged, text);
    }
    parse(heading, &samples, warnings)?.finish(&memory_map)
}
