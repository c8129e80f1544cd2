//! Reads the heap profiles of Go, gperftools and jemalloc.

use super::allocations::{ALLOCATOR, JEMALLOC, estimate};
use super::draft::{LegacyDraft, Overhead};
use super::text::{NumberedLine, addresses, numbers, step_back};
use crate::messages::{Result, WarningKind, Warnings};
use crate::profile::builder::ProfileBuilder;

/// Objects and bytes in use, then those ever allocated.
type HeapCounts = [i64; 4];

struct HeapDraft<'a> {
    draft: LegacyDraft<'a>,
    /// `None` if every allocation was counted.
    sampling_bytes: Option<i64>,
    has_allocated: bool,
}

impl HeapDraft<'_> {
    fn new(totals: HeapCounts, sampling_bytes: Option<i64>, overhead: Overhead) -> Self {
        let [objects, bytes, all_objects, all_bytes] = totals;
        let has_allocated =
            ![0, objects].contains(&all_objects) || ![0, bytes].contains(&all_bytes);
        let mut builder = if has_allocated {
            ProfileBuilder::new("alloc_objects", "count")
                .and_sample_type("alloc_space", "bytes")
                .and_sample_type("inuse_objects", "count")
                .and_sample_type("inuse_space", "bytes")
        } else {
            ProfileBuilder::new("objects", "count").and_sample_type("space", "bytes")
        };
        builder.set_period(sampling_bytes.unwrap_or(1), "space", "bytes");
        Self {
            draft: LegacyDraft::new(builder, overhead),
            sampling_bytes,
            has_allocated,
        }
    }

    fn add(&mut self, counts: HeapCounts, mut addresses: Vec<u64>) {
        let [objects, bytes, all_objects, all_bytes] = counts;
        let pairs = [(all_objects, all_bytes), (objects, bytes)];
        let pairs = &pairs[usize::from(!self.has_allocated)..];
        let estimates = pairs
            .iter()
            .flat_map(|&(objects, bytes)| match self.sampling_bytes {
                Some(sampling_bytes) => estimate(objects, bytes, sampling_bytes),
                None => [objects, bytes],
            });
        let size = pairs
            .iter()
            .rev()
            .find_map(|&(objects, bytes)| bytes.checked_div(objects));
        step_back(&mut addresses);
        self.draft.add(
            &estimates.collect::<Vec<_>>(),
            addresses,
            Some(size.unwrap_or(0)),
        );
    }
}

/// `heap profile: 3: 96 [7: 224] @ heap/1048576`, and then such counts with a stack on each line.
pub(crate) fn parse<'a>(
    first: NumberedLine<'a>,
    lines: &[NumberedLine<'a>],
    warnings: &mut Warnings,
) -> Result<LegacyDraft<'a>> {
    let heading = || {
        let (totals, kind) = first.text.strip_prefix("heap profile:")?.split_once('@')?;
        let (kind, period) = kind.trim().split_once('/').unwrap_or((kind.trim(), "0"));
        let period: i64 = period.parse().ok()?;
        let mut totals: HeapCounts = numbers(totals)?;
        let sampling_bytes = match kind {
            // Go prints twice its rate.
            "heap" => Some(period / 2),
            "heap_v2" | "heapz_v2" => Some(period),
            "heapprofile" => None,
            "growth" | "growthz" | "fragmentation" | "fragmentationz" => {
                totals = HeapCounts::default();
                None
            }
            _ => return None,
        };
        Some((totals, sampling_bytes))
    };
    let (totals, sampling_bytes) = heading().ok_or_else(|| first.damaged())?;
    let mut heap = HeapDraft::new(totals, sampling_bytes, ALLOCATOR);
    let mut objects = 0;
    for &line in lines {
        if !heap.draft.add_comment(line) {
            let (counts, addresses) = line.sample()?;
            heap.add(counts, addresses);
            objects += i128::from(counts[0]);
        }
    }
    if objects < totals[0].into() {
        let text = format!(
            "The profile says that {} objects are in use, but it lists {objects}. It may be cut.",
            totals[0]
        );
        warnings.add(WarningKind::Damaged, text);
    }
    Ok(heap.draft)
}

/// `heap_v2/524288`, and then for the total and for each `@ STACK` a line `t*: 3: 96 [0: 0]`.
/// Those for single threads are passed over.
pub(super) fn parse_jemalloc<'a>(
    first: NumberedLine<'a>,
    lines: &[NumberedLine<'a>],
    _: &mut Warnings,
) -> Result<LegacyDraft<'a>> {
    let counts = |block: &[NumberedLine<'_>]| {
        let counts = block.iter().find_map(|line| line.text.strip_prefix("t*:"));
        counts
            .and_then(numbers)
            .ok_or_else(|| block.first().unwrap_or(&first).damaged())
    };
    let sampling_bytes = first
        .text
        .rsplit('/')
        .next()
        .and_then(|period| period.parse().ok());
    let mut blocks = lines.chunk_by(|_, next| !next.text.starts_with('@'));
    let totals = counts(blocks.next().unwrap_or_default())?;
    let mut heap = HeapDraft::new(
        totals,
        Some(sampling_bytes.ok_or_else(|| first.damaged())?),
        JEMALLOC,
    );
    for block in blocks {
        let stack = addresses(&block[0].text[1..]).ok_or_else(|| block[0].damaged())?;
        heap.add(counts(block)?, stack);
    }
    Ok(heap.draft)
}
