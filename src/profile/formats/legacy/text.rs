//! The lines of a legacy profile.

use crate::messages::{Error, ErrorKind, Result};
use crate::util::text::elide;

const MEMORY_MAP_HEADINGS: [&str; 2] = ["MAPPED_LIBRARIES:", "--- Memory map: ---"];

/// A line that is not empty, without the space around it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NumberedLine<'a> {
    pub number: u64,
    pub text: &'a str,
}

pub(crate) fn lines(text: &str) -> impl Iterator<Item = NumberedLine<'_>> {
    let numbered = text.split('\n').zip(1..);
    let lines = numbered.flat_map(|(line, number)| {
        line.split('\r').map(move |text| NumberedLine {
            number,
            text: text.trim(),
        })
    });
    lines.filter(|line| !line.text.is_empty())
}

/// The lines below a profile's heading.
pub(crate) struct ProfileBody<'a> {
    pub samples: Vec<NumberedLine<'a>>,
    pub memory_map: Vec<NumberedLine<'a>>,
}

impl<'a> ProfileBody<'a> {
    pub fn split(mut lines: impl Iterator<Item = NumberedLine<'a>>) -> Self {
        let is_sample = |line: &NumberedLine<'_>| {
            !MEMORY_MAP_HEADINGS
                .iter()
                .any(|heading| line.text.contains(heading))
        };
        Self {
            samples: lines.by_ref().take_while(is_sample).collect(),
            memory_map: lines.collect(),
        }
    }
}

impl NumberedLine<'_> {
    pub fn damaged(self) -> Error {
        let text = format!(
            "{:?} is not what this kind of profile has; the file is cut or damaged",
            elide(self.text, 60)
        );
        Error::new(ErrorKind::Damaged, text).at_line(self.number)
    }

    /// The numbers and the addresses of a line such as `3: 96 [7: 224] @ 0x4a1b 0x4c2d`.
    pub fn sample<const N: usize>(self) -> Result<([i64; N], Vec<u64>)> {
        let parts = self.text.split_once('@');
        parts
            .and_then(|(counts, stack)| Some((numbers(counts)?, addresses(stack)?)))
            .ok_or_else(|| self.damaged())
    }
}

/// `None` unless there are just so many.
pub(crate) fn numbers<const N: usize>(text: &str) -> Option<[i64; N]> {
    let words = text
        .split([' ', '\t', ':', '[', ']'])
        .filter(|word| !word.is_empty());
    words
        .map(|word| word.parse().ok())
        .collect::<Option<Vec<_>>>()?
        .try_into()
        .ok()
}

pub(crate) fn address(word: &str) -> Option<u64> {
    u64::from_str_radix(word.strip_prefix("0x")?, 16).ok()
}

pub(crate) fn addresses(text: &str) -> Option<Vec<u64>> {
    text.split_whitespace().map(address).collect()
}

/// Moves return addresses back into their calls.
pub(super) fn step_back(addresses: &mut [u64]) {
    addresses
        .iter_mut()
        .for_each(|address| *address = address.wrapping_sub(1));
}

/// The name and the value of a line such as `sampling period=100`.
pub(crate) fn setting(text: &str) -> Option<(&str, &str)> {
    text.split_once('=')
        .map(|(name, value)| (name.trim(), value.trim()))
}
