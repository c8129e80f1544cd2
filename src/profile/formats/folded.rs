//! Reads folded stacks: a line for each, with its frames from the root and then its count.

use std::hash::BuildHasher;
use std::io::{BufRead, Read};

use foldhash::HashSet;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::messages::limits::check_depth;
use crate::messages::{Error, ErrorKind, Result, Warning, WarningKind, Warnings};
use crate::profile::BaseKind;
use crate::profile::code::{Code, FrameKind, LocationId};
use crate::profile::labels::LabelsId;
use crate::profile::model::{Header, Profile, SampleTypeRow};
use crate::profile::samples::{Sample, Samples, Wakers, overflow};
use crate::util::intern::Slices;
use crate::util::limits::MAX_LINE_BYTES;

/// What folded text puts between the two sides of a joined stack, as bcc does.
pub(crate) const FOLDED_JOINT: &str = "--";
/// Values are integers, so fractional counts are held in the coarsest of these that is exact.
const UNITS: [(&str, i128); 3] = [
    ("count", 1_000_000),
    ("thousandths", 1_000),
    ("millionths", 1),
];
const MILLION: i128 = UNITS[0].1;
/// A title or a note may stand around the stacks, but a file of prose is something else.
const MAX_OTHER_LINES: usize = 10;
/// Beyond those, one line in so many may be no stack.
const STACKS_PER_OTHER_LINE: usize = 10;

enum FoldedLine<'a> {
    Blank,
    Comment(&'a str),
    Stack {
        frames: &'a str,
        millionths: i128,
        is_rounded: bool,
    },
    /// Ends in something like `1,234`, which is 1234 in some countries and 1.234 in others.
    Ambiguous(&'a str),
    Other,
}

// main;Worker 2;drop<[u8; 32]> 12.5
fn parse(line: &str) -> FoldedLine<'_> {
    let line = line.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{1a}'));
    let (frames, count) = line.rsplit_once(char::is_whitespace).unwrap_or(("", line));
    let has_digit = count.contains(|c: char| c.is_ascii_digit());
    if line.is_empty() {
        FoldedLine::Blank
    } else if let Some(comment) = line
        .strip_prefix('#')
        .filter(|text| text.starts_with(' ') || !text.contains(';'))
    {
        FoldedLine::Comment(comment.trim_start())
    } else if let Ok(whole) = count.parse::<i64>() {
        FoldedLine::Stack {
            frames,
            millionths: i128::from(whole) * MILLION,
            is_rounded: false,
        }
    } else if let Some(number) = count.parse::<f64>().ok().filter(|_| has_digit) {
        let scaled = number * MILLION as f64;
        let is_rounded = (scaled - scaled.round()).abs() > scaled.abs() * 1e-12;
        FoldedLine::Stack {
            frames,
            millionths: scaled.round() as i128,
            is_rounded,
        }
    } else if has_digit
        && count.contains([',', '\''])
        && count
            .chars()
            .all(|c| c.is_ascii_digit() || ",.'-".contains(c))
    {
        FoldedLine::Ambiguous(count)
    } else {
        FoldedLine::Other
    }
}

/// Whether text that starts with `head` is folded stacks.
pub(crate) fn recognize(head: &[u8]) -> bool {
    if head.contains(&0) {
        return false;
    }
    let text = String::from_utf8_lossy(head);
    let mut deep = 0;
    let mut flat = 0;
    let mut other = 0;
    for line in text.split(['\n', '\r']) {
        match parse(line) {
            FoldedLine::Blank | FoldedLine::Comment(_) => {}
            FoldedLine::Stack { frames, .. } if is_row_of_table(frames) => other += 1,
            FoldedLine::Stack { .. } | FoldedLine::Ambiguous(_) if line.contains(';') => deep += 1,
            FoldedLine::Stack { .. } | FoldedLine::Ambiguous(_) => flat += 1,
            // One stack can be longer than the whole head.
            FoldedLine::Other
                if line.len() > 32 << 10 && line.contains(';') && text.ends_with(line) =>
            {
                deep += 1
            }
            FoldedLine::Other => other += 1,
        }
    }
    let has_only_a_title = match deep {
        0 => other < flat.min(3),
        _ => other <= MAX_OTHER_LINES,
    };
    has_only_a_title || deep + flat > other * STACKS_PER_OTHER_LINE
}

/// Whether what stands before a line's last number is columns, and not frames.
fn is_row_of_table(before: &str) -> bool {
    let before = before.trim_end();
    let is_number = |word: &&str| {
        word.chars()
            .all(|c| c.is_ascii_digit() || "+-*.,%".contains(c))
    };
    let words = before
        .split([' ', '\t', ';'])
        .filter(|word| !word.is_empty());
    // Frames may end in a number of their own, or in the first count of a difference.
    let ends_in_numbers = words.clone().rev().take_while(is_number).count() >= 3;
    let is_aligned = !before.contains(';') && (before.contains("  ") || before.contains('\t'));
    before.ends_with(',')
        || is_aligned
        || ends_in_numbers
        || words.clone().all(|word| is_number(&word))
}

/// Splits at each `;` but those of Rust's array types, as in `[u8; 32]`.
fn split_frames(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut end = 0;
        let mut open_brackets = 0_isize;
        let mut pieces = rest.split(';').peekable();
        while let Some(piece) = pieces.next() {
            end += piece.len() + 1;
            if !pieces
                .peek()
                .is_some_and(|next| next.starts_with(' ') && next.contains(']'))
            {
                break;
            }
            open_brackets +=
                piece.matches('[').count() as isize - piece.matches(']').count() as isize;
            if open_brackets <= 0 {
                break;
            }
        }
        let frame = Some(&rest[..end - 1]).filter(|_| !rest.is_empty());
        rest = rest.get(end..).unwrap_or("");
        frame
    })
    .map(str::trim)
    .filter(|frame| !frame.is_empty())
}

#[derive(Default)]
struct FoldedReader {
    header: Header,
    code: Code,
    samples: Samples,
    /// By the id of a frame's name.
    locations: Vec<Option<LocationId>>,
    stack: Vec<LocationId>,
    /// The hash and row of each sample, so that memory follows the distinct stacks and not the
    /// lines.
    rows: HashTable<(u64, usize)>,
    hasher: RandomState,
    /// An index into [`UNITS`].
    unit: usize,
    line_number: u64,
    stack_lines: usize,
    /// How many lines had no count.
    skipped_lines: u64,
    first_skipped: Option<u64>,
    first_rounded: Option<u64>,
    first_without_stack: Option<u64>,
}

pub(crate) fn read(text: &mut dyn BufRead, warnings: &mut Warnings) -> Result<Profile> {
    let mut reader = FoldedReader::default();
    let mut bytes = Vec::new();
    while (&mut *text)
        .take(MAX_LINE_BYTES as u64 + 1)
        .read_until(b'\n', &mut bytes)?
        > 0
    {
        if bytes.len() > MAX_LINE_BYTES {
            let limit = MAX_LINE_BYTES >> 20;
            let text = format!(
                "it is longer than the limit of {limit} MiB; is this a file of folded stacks?"
            );
            return Err(Error::new(ErrorKind::TooLarge, text).at_line(reader.line_number + 1));
        }
        for line in String::from_utf8_lossy(&bytes)
            .trim_end_matches(['\r', '\n'])
            .split('\r')
        {
            reader.line_number += 1;
            reader
                .add(parse(line))
                .map_err(|error| error.at_line(reader.line_number))?;
        }
        bytes.clear();
    }
    let most_skipped = MAX_OTHER_LINES.max(reader.stack_lines / STACKS_PER_OTHER_LINE);
    if let Some(line) = reader
        .first_skipped
        .filter(|_| reader.skipped_lines > most_skipped as u64)
    {
        let text = format!(
            "it starts as folded stacks do, but {} of its lines do not end in a count, from this one on",
            reader.skipped_lines
        );
        return Err(Error::new(ErrorKind::UnknownFormat, text).at_line(line));
    }
    if let Some(line) = reader.first_without_stack {
        let text = format!(
            "Line {line} has a count and no stack. Such counts are in the total, and in no function."
        );
        warnings.push(Warning::new(WarningKind::MissingData, text).at_line(line));
    }
    if let Some(line) = reader.first_skipped {
        let text = match reader.skipped_lines {
            1 => format!("Line {line} does not end in a count, and was skipped."),
            count => format!(
                "{count} lines do not end in a count, and were skipped. The first is line {line}."
            ),
        };
        warnings.push(Warning::new(WarningKind::Skipped, text).at_line(line));
    }
    if let Some(line) = reader.first_rounded {
        let text = format!("Counts were rounded to six decimals, first on line {line}.");
        warnings.push(Warning::new(WarningKind::Inexact, text).at_line(line));
    }
    let Some([before, after]) = reader.as_two_counts()? else {
        return Ok(reader.finish());
    };
    let text = "Each line ends in two counts, so the file is read as the change from the first to \
                the second.";
    warnings.add(WarningKind::Inexact, text);
    after.finish().diff(&before.finish(), BaseKind::Diff)
}

/// `a 10` as the frame `a` and its count.
fn split_count(name: &str) -> Option<(&str, i128)> {
    match parse(name) {
        // Our own reports call a nameless thread by its id.
        FoldedLine::Stack {
            frames, millionths, ..
        } if !["", "thread", "process pid"].contains(&frames) => {
            Some((frames.trim_end(), millionths))
        }
        _ => None,
    }
}

impl FoldedReader {
    fn finish(mut self) -> Profile {
        let name = self.code.strings.intern("samples");
        let unit = self.code.strings.intern(UNITS[self.unit].0);
        self.header.sample_types.push(SampleTypeRow { name, unit });
        Profile::new(self.header, self.code, self.samples, Slices::default()).split_at_joints()
    }

    /// The two sides of what `difffolded` writes: each stack once, with a count before and after.
    /// The first count has been taken for the end of the innermost frame's name.
    fn as_two_counts(&self) -> Result<Option<[Self; 2]>> {
        let name = |&frame: &LocationId| {
            self.code
                .location(frame)
                .lines()
                .next()
                .map_or("", |line| line.function)
        };
        let leaves: Option<Vec<_>> = self
            .samples
            .iter()
            .map(|sample| split_count(name(sample.stack.first()?)))
            .collect();
        let Some(leaves) =
            leaves.filter(|leaves| leaves.len() == self.stack_lines && !leaves.is_empty())
        else {
            return Ok(None);
        };
        // A name that ends in a number, such as `Worker 2`, may also be a caller's.
        let callers: HashSet<_> = self
            .samples
            .iter()
            .flat_map(|sample| &sample.stack[1..])
            .collect();
        if self
            .samples
            .iter()
            .any(|sample| callers.contains(&sample.stack[0]))
        {
            return Ok(None);
        }
        let mut before = Self::default();
        let mut after = Self::default();
        for (sample, (leaf, first_count)) in self.samples.iter().zip(leaves) {
            let frames: Vec<_> = sample.stack[1..]
                .iter()
                .rev()
                .map(name)
                .chain([leaf])
                .collect();
            before.add_stack(&frames.join(";"), first_count)?;
            after.add_stack(
                &frames.join(";"),
                i128::from(sample.values[0]) * UNITS[self.unit].1,
            )?;
        }
        Ok((before.samples.len() == self.stack_lines).then_some([before, after]))
    }

    fn add(&mut self, row: FoldedLine<'_>) -> Result<()> {
        match row {
            FoldedLine::Blank => {}
            FoldedLine::Comment(text) => self
                .header
                .comments
                .push(self.code.strings.intern(&format!("# {text}"))),
            FoldedLine::Stack {
                frames,
                millionths,
                is_rounded,
            } => {
                self.first_rounded = self
                    .first_rounded
                    .or(is_rounded.then_some(self.line_number));
                if frames.is_empty() {
                    self.first_without_stack.get_or_insert(self.line_number);
                }
                self.stack_lines += 1;
                return self.add_stack(frames, millionths);
            }
            FoldedLine::Ambiguous(count) => {
                return Err(Error::new(
                    ErrorKind::Ambiguous,
                    format!(
                        "the count `{count}` can be read in more than one way; write it with no \
                         separator between thousands, and with a point before any decimals"
                    ),
                ));
            }
            FoldedLine::Other => {
                self.first_skipped.get_or_insert(self.line_number);
                self.skipped_lines += 1;
            }
        }
        Ok(())
    }

    fn add_stack(&mut self, frames: &str, millionths: i128) -> Result<()> {
        while millionths % UNITS[self.unit].1 != 0 {
            self.unit += 1;
            for value in self.samples.values_mut() {
                *value = value.checked_mul(1_000).ok_or_else(overflow)?;
            }
        }
        let value = i64::try_from(millionths / UNITS[self.unit].1).map_err(|_| overflow())?;
        self.stack.clear();
        for name in split_frames(frames) {
            check_depth(self.stack.len() + 1)?;
            let code = &mut self.code;
            let id = code.strings.intern(name);
            self.locations.resize(code.strings.len(), None);
            let kind = if name == FOLDED_JOINT {
                FrameKind::Joint
            } else {
                FrameKind::Code
            };
            self.stack.push(
                *self.locations[id.index()].get_or_insert_with(|| code.add_named(name, kind)),
            );
        }
        self.stack.reverse();
        let samples = &mut self.samples;
        // Counts of opposite signs stay apart, as percentages are of the sizes of all counts.
        let key = (self.stack.as_slice(), value < 0);
        let hash = self.hasher.hash_one(key);
        let is_same = |&(_, row): &(u64, usize)| {
            (samples.get(row).stack, samples.get(row).values[0] < 0) == key
        };
        let (_, row) = *self
            .rows
            .entry(hash, is_same, |&(hash, _)| hash)
            .or_insert((hash, samples.len()))
            .get();
        samples.add_to_row(
            row,
            Sample {
                stack: &self.stack,
                wakers: Wakers::default(),
                values: &[value],
                labels: LabelsId::default(),
            },
        )
    }
}
