//! Reads the CPU profiles of gperftools and Java: words of the profiled machine, and then text.

use foldhash::HashMap;

use super::draft::{LegacyDraft, Overhead};
use super::java;
use super::text;
use super::text::step_back;
use crate::messages::{Error, ErrorKind, Result};
use crate::profile::builder::ProfileBuilder;
use crate::profile::model::Profile;
use crate::profile::samples::overflow;

/// The signal handler takes at most so many frames.
const HANDLER_FRAMES: usize = 2;
/// One in so many samples may lack them.
const SAMPLES_PER_EXCEPTION: usize = 32;

#[derive(Clone, Copy)]
struct MachineWords<'a> {
    rest: &'a [u8],
    size: usize,
    is_big_endian: bool,
}

impl Iterator for MachineWords<'_> {
    type Item = u64;

    fn next(&mut self) -> Option<u64> {
        let bytes = self.rest.split_off(..self.size)?.iter();
        let append = |word, &byte| word << 8 | u64::from(byte);
        Some(if self.is_big_endian {
            bytes.fold(0, append)
        } else {
            bytes.rfold(0, append)
        })
    }
}

/// The words after the header, whether it is Java's, and the microseconds between samples.
fn header(bytes: &[u8]) -> Option<(MachineWords<'_>, bool, u64)> {
    [(4, false), (4, true), (8, false), (8, true)]
        .into_iter()
        .find_map(|(size, is_big_endian)| {
            let mut words = MachineWords {
                rest: bytes,
                size,
                is_big_endian,
            };
            match words.by_ref().take(5).collect::<Vec<_>>()[..] {
                [0, 3, version @ (0 | 1), period_us @ (1..), 0] => {
                    Some((words, version == 1, period_us))
                }
                _ => None,
            }
        })
}

pub(crate) fn recognize(head: &[u8]) -> bool {
    header(head).is_some()
}

pub(crate) fn read(bytes: &[u8]) -> Result<Profile> {
    let cut = || {
        let text = "the CPU profile is cut or damaged; its program must end normally, or call ProfilerStop";
        Error::new(ErrorKind::Damaged, text)
    };
    let (mut words, is_java, period_us) = header(bytes).ok_or_else(cut)?;
    let period_ns = i64::try_from(period_us)
        .ok()
        .and_then(|period| period.checked_mul(1000))
        .ok_or_else(overflow)?;
    let mut builder = ProfileBuilder::new("samples", "count").and_sample_type("cpu", "nanoseconds");
    builder.set_period(period_ns, "cpu", "nanoseconds");
    let mut draft = LegacyDraft::new(builder, Overhead::SAMPLER);
    while !words.rest.is_empty() {
        let count = words
            .next()
            .and_then(|count| i64::try_from(count).ok())
            .ok_or_else(cut)?;
        let depth = words.next().ok_or_else(cut)?;
        let mut addresses: Vec<_> = (0..depth)
            .map(|_| words.next())
            .collect::<Option<_>>()
            .ok_or_else(cut)?;
        if count == 0 && addresses == [0] {
            break;
        }
        if let Some(callers) = addresses.get_mut(1..).filter(|_| !is_java) {
            step_back(callers);
        }
        draft.add(
            &[count, count.checked_mul(period_ns).ok_or_else(overflow)?],
            addresses,
            None,
        );
    }
    let text = String::from_utf8_lossy(words.rest);
    let lines: Vec<_> = text::lines(&text).collect();
    if is_java {
        java::take_names(&lines, &mut draft);
        return draft.finish(&[]);
    }
    (0..HANDLER_FRAMES).for_each(|_| drop_handler_frame(&mut draft));
    draft.drop_repeated_first_frames();
    draft.finish(&lines)
}

/// A second frame that nearly all samples share is the profiler's signal handler.
fn drop_handler_frame(draft: &mut LegacyDraft<'_>) {
    let mut counts = HashMap::<u64, usize>::default();
    for &second in draft
        .samples
        .iter()
        .filter_map(|sample| sample.addresses.get(1))
    {
        *counts.entry(second).or_default() += 1;
    }
    let least = draft.samples.len() - draft.samples.len() / SAMPLES_PER_EXCEPTION;
    if let Some((handler, _)) = counts.iter().find(|&(_, &count)| count >= least) {
        for sample in draft
            .samples
            .iter_mut()
            .filter(|sample| sample.addresses.get(1) == Some(handler))
        {
            sample.addresses.remove(1);
        }
    }
}
