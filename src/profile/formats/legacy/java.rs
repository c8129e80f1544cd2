//! Reads Java's heap profiles, and the names that end every Java profile.

use super::allocations::{ALLOCATOR, estimate};
use super::draft::LegacyDraft;
use super::text::{NumberedLine, address, setting};
use crate::messages::{Result, Warnings};
use crate::profile::builder::ProfileBuilder;
use crate::profile::location::Line;
use crate::util::text::file_name;

const SAMPLING_BYTES: i64 = 512 << 10;

/// Settings, and then lines such as `7048 1 @ 0x03 0x04`: bytes and objects.
pub(super) fn parse_heap<'a>(
    _: NumberedLine<'a>,
    lines: &[NumberedLine<'a>],
    _: &mut Warnings,
) -> Result<LegacyDraft<'a>> {
    let mut settings = lines.iter().filter_map(|line| setting(line.text));
    let unit = settings
        .find(|&(name, _)| name == "resolution")
        .map_or("bytes", |(_, unit)| unit);
    let builder =
        ProfileBuilder::new("inuse_objects", "count").and_sample_type("inuse_space", unit);
    let mut draft = LegacyDraft::new(builder, ALLOCATOR);
    for line in take_names(lines, &mut draft) {
        let ([bytes, objects], addresses) = line.sample()?;
        let size = bytes.checked_div(objects).ok_or_else(|| line.damaged())?;
        draft.add(
            &estimate(objects, bytes, SAMPLING_BYTES),
            addresses,
            Some(size),
        );
    }
    Ok(draft)
}

/// Gives the draft the lines that are names. Returns those that are samples.
pub(super) fn take_names<'a>(
    lines: &[NumberedLine<'a>],
    draft: &mut LegacyDraft<'a>,
) -> Vec<NumberedLine<'a>> {
    let names = draft.names.insert(Default::default());
    let mut samples = Vec::new();
    for &line in lines {
        match line
            .text
            .split_once(char::is_whitespace)
            .and_then(|(first, rest)| Some((address(first)?, rest)))
        {
            Some((number, name)) => _ = names.insert(number, parse_name(name.trim_start())),
            None if line.text.contains('@') => samples.push(line),
            None => {}
        }
    }
    samples
}

/// `com.example.Cache.get (Cache.java:42)`, `read (/lib/libc.so.6)` or `GC`.
fn parse_name(text: &str) -> Line<'_> {
    let Some((function, position)) = text
        .strip_suffix(')')
        .and_then(|text| text.rsplit_once(" ("))
    else {
        return Line::new(if text.contains("generated stub/JIT") {
            "STUB"
        } else {
            text
        });
    };
    let at_line = position
        .rsplit_once(':')
        .and_then(|(file, line)| Some((file, line.parse::<i64>().ok()?.max(0))));
    let (file, line) = at_line.unwrap_or((file_name(position), 0));
    Line::new(function.trim_end()).at(file, line)
}
