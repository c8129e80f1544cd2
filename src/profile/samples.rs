//! Weighted stacks, stored in columns so that a sample costs no allocation.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use super::code::LocationId;
use super::labels::LabelsId;
use crate::messages::{Error, ErrorKind, Result};

/// A stack with its values.
///
/// A joined sample stands for wakeups: `stack` is where a thread was waiting, and `wakers` has
/// the code that woke it. Filters and merges keep the two together.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Sample<'a> {
    /// Innermost frame first.
    pub stack: &'a [LocationId],
    /// Empty unless the sample is joined.
    pub wakers: Wakers<'a>,
    /// One for each sample type.
    pub values: &'a [i64],
    /// For [`super::Profile::labels`].
    pub labels: LabelsId,
}

impl<'a> Sample<'a> {
    /// The locations of all its stacks.
    pub fn locations(self) -> impl Iterator<Item = LocationId> + Clone + 'a {
        self.stack
            .iter()
            .chain(self.wakers.iter().flatten())
            .copied()
    }
}

/// Which stack of a joined sample is meant. A plain sample is all `Woken`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    /// Where the thread was waiting.
    #[default]
    Woken,
    /// The code that woke it.
    Waker,
}

/// The stack that woke a sample's own, then any that woke that one, as bcc can record.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wakers<'a>(
    /// Each stack's depth, then its locations.
    &'a [LocationId],
);

impl<'a> Wakers<'a> {
    /// Whether the sample is a plain one.
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// The direct waker's stack, innermost frame first.
    pub fn first(self) -> Option<&'a [LocationId]> {
        self.iter().next()
    }

    /// Each stack, innermost frame first.
    pub fn iter(self) -> impl Iterator<Item = &'a [LocationId]> + Clone {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let depth = rest.split_off_first()?.index();
            rest.split_off(..depth)
        })
    }

    /// Numbers that are equal only for equal wakers.
    pub(super) fn key(self) -> impl Iterator<Item = u32> {
        self.0.iter().map(|location| location.0)
    }
}

/// Owns [`Wakers`] while a sample is put together.
#[derive(Clone, Debug, Default)]
pub(super) struct WakersBuffer(Vec<LocationId>);

impl WakersBuffer {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn push(&mut self, stack: impl ExactSizeIterator<Item = LocationId>) {
        self.0.push(LocationId::new(stack.len()));
        self.0.extend(stack);
    }

    pub fn as_wakers(&self) -> Wakers<'_> {
        Wakers(&self.0)
    }
}

const FRAMES_PER_BLOCK: RangeInclusive<usize> = 1 << 8..=1 << 20;

/// Where a sample's stack, and after it its wakers, are among the frames.
#[derive(Clone, Copy, Debug)]
struct Span {
    block: u32,
    start: u32,
    depth: u32,
    wakers_length: u32,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Samples {
    /// In blocks, so that neither growing nor joining what several threads read copies any.
    /// A copy with other values or labels shares them.
    frames: Arc<Vec<Vec<LocationId>>>,
    spans: Vec<Span>,
    values: Vec<i64>,
    /// How many values each sample has.
    width: usize,
    labels: Vec<LabelsId>,
}

impl Samples {
    /// Adds a sample. All samples have the same number of values.
    pub fn push(&mut self, sample: Sample<'_>) {
        let blocks = Arc::make_mut(&mut self.frames);
        let needed = sample.stack.len() + sample.wakers.0.len();
        let used = blocks.last().map_or(0, Vec::len);
        let capacity = blocks.last().map_or(0, Vec::capacity);
        if used + needed >= capacity {
            let usual = (2 * capacity).clamp(*FRAMES_PER_BLOCK.start(), *FRAMES_PER_BLOCK.end());
            blocks.push(Vec::with_capacity(usual.max(needed)));
        }
        let block = blocks.len() - 1;
        self.spans.push(Span {
            block: block as u32,
            start: blocks[block].len() as u32,
            depth: sample.stack.len() as u32,
            wakers_length: sample.wakers.0.len() as u32,
        });
        blocks[block].extend_from_slice(sample.stack);
        blocks[block].extend_from_slice(sample.wakers.0);
        self.values.extend_from_slice(sample.values);
        self.width = sample.values.len();
        self.labels.push(sample.labels);
    }

    pub fn len(&self) -> usize {
        self.labels.len()
    }

    pub fn has_wakers(&self) -> bool {
        self.spans.iter().any(|span| span.wakers_length > 0)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Sample<'_>> + Clone {
        self.range(0..self.len())
    }

    /// The values of one sample type.
    pub fn column(&self, index: usize) -> impl Iterator<Item = i64> {
        self.values
            .iter()
            .skip(index)
            .step_by(self.width.max(1))
            .copied()
    }

    pub fn range(&self, rows: Range<usize>) -> impl ExactSizeIterator<Item = Sample<'_>> + Clone {
        rows.map(|row| self.get(row))
    }

    pub fn get(&self, row: usize) -> Sample<'_> {
        let span = self.spans[row];
        let frames = &self.frames[span.block as usize][span.start as usize..];
        let (stack, rest) = frames.split_at(span.depth as usize);
        Sample {
            stack,
            wakers: Wakers(&rest[..span.wakers_length as usize]),
            values: &self.values[row * self.width..][..self.width],
            labels: self.labels[row],
        }
    }

    pub(super) fn append(&mut self, other: Self) {
        if self.len() == 0 {
            *self = other;
            return;
        }
        let blocks = Arc::make_mut(&mut self.frames);
        let moved = |span: &Span| Span {
            block: span.block + blocks.len() as u32,
            ..*span
        };
        self.spans.extend(other.spans.iter().map(moved));
        blocks.extend(Arc::unwrap_or_clone(other.frames));
        self.values.extend(other.values);
        self.labels.extend(other.labels);
    }

    /// Adds a sample's values to a row, which is either there or the next.
    pub(super) fn add_to_row(&mut self, row: usize, sample: Sample<'_>) -> Result<()> {
        if row == self.len() {
            self.push(sample);
            return Ok(());
        }
        for (sum, &value) in self.values[row * sample.values.len()..]
            .iter_mut()
            .zip(sample.values)
        {
            *sum = sum.checked_add(value).ok_or_else(overflow)?;
        }
        Ok(())
    }

    /// The samples that pass. They share their frames with these.
    pub(super) fn filtered(&self, mut keep: impl FnMut(&Sample<'_>) -> bool) -> Self {
        let mut kept = Self {
            frames: Arc::clone(&self.frames),
            width: self.width,
            ..Self::default()
        };
        for (sample, &span) in self
            .iter()
            .zip(&self.spans)
            .filter(|(sample, _)| keep(sample))
        {
            kept.spans.push(span);
            kept.values.extend_from_slice(sample.values);
            kept.labels.push(sample.labels);
        }
        kept
    }

    /// The samples with each of their stacks edited. One stays if `edit` returns true for any.
    pub(super) fn rewritten(
        &self,
        edit: impl Fn(&mut Vec<LocationId>, Role, LabelsId) -> bool,
    ) -> Self {
        let mut rewritten = Self::default();
        let mut stack = Vec::new();
        let mut wakers = WakersBuffer::default();
        for sample in self.iter() {
            let mut is_kept = false;
            wakers.clear();
            for waker in sample.wakers.iter() {
                waker.clone_into(&mut stack);
                is_kept |= edit(&mut stack, Role::Waker, sample.labels);
                wakers.push(stack.iter().copied());
            }
            sample.stack.clone_into(&mut stack);
            is_kept |= edit(&mut stack, Role::Woken, sample.labels);
            if is_kept {
                rewritten.push(Sample {
                    stack: &stack,
                    wakers: wakers.as_wakers(),
                    ..sample
                });
            }
        }
        rewritten
    }

    /// Keeps these of each sample's values, in this order.
    pub(super) fn keep_columns(&mut self, columns: &[usize]) {
        self.values = self
            .iter()
            .flat_map(|sample| columns.iter().map(move |&column| sample.values[column]))
            .collect();
        self.width = columns.len();
    }

    pub(super) fn relabel(&mut self, new_id: impl Fn(LabelsId) -> LabelsId) {
        self.labels.iter_mut().for_each(|id| *id = new_id(*id));
    }

    /// The values of all samples, row after row.
    pub(super) fn values_mut(&mut self) -> &mut [i64] {
        &mut self.values
    }
}

pub(super) fn overflow() -> Error {
    Error::new(
        ErrorKind::Overflow,
        "the values add up to more than 64 bits can hold. Save the profile in a larger unit",
    )
}
