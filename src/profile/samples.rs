//! Weighted stacks, stored in columns so that a sample costs no allocation.

use std::ops::{Range, RangeInclusive};

use super::code::LocationId;
use crate::intern::{StrId, id};
use crate::messages::{Error, ErrorKind, Result};

id! {
    /// A sample's labels, in [`super::Profile::labels`]. The default is none.
    LabelsId
}

/// A key with either a text or a number and its unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Label {
    pub key: StrId,
    pub text: StrId,
    pub number: i64,
    pub unit: StrId,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sample<'a> {
    /// Innermost frame first.
    pub stack: &'a [LocationId],
    /// One for each sample type.
    pub values: &'a [i64],
    pub labels: LabelsId,
}

const FRAMES_PER_BLOCK: RangeInclusive<usize> = 1 << 8..=1 << 20;

/// Where a stack is among the frames.
#[derive(Clone, Copy, Debug)]
struct Span {
    block: u32,
    depth: u32,
    start: usize,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Samples {
    /// In blocks, so that neither growing nor joining what several threads read copies any.
    frames: Vec<Vec<LocationId>>,
    stacks: Vec<Span>,
    values: Vec<i64>,
    /// How many values each sample has.
    width: usize,
    labels: Vec<LabelsId>,
}

impl Samples {
    /// Adds a sample. All samples have the same number of values.
    pub fn push(&mut self, sample: Sample<'_>) {
        let (length, capacity) = self
            .frames
            .last()
            .map_or((0, 0), |block| (block.len(), block.capacity()));
        if length + sample.stack.len() >= capacity {
            let usual = (2 * capacity).clamp(*FRAMES_PER_BLOCK.start(), *FRAMES_PER_BLOCK.end());
            self.frames
                .push(Vec::with_capacity(usual.max(sample.stack.len())));
        }
        let block = self.frames.len() - 1;
        self.stacks.push(Span {
            block: block as u32,
            depth: sample.stack.len() as u32,
            start: self.frames[block].len(),
        });
        self.frames[block].extend_from_slice(sample.stack);
        self.values.extend_from_slice(sample.values);
        self.width = sample.values.len();
        self.labels.push(sample.labels);
    }

    pub fn len(&self) -> usize {
        self.labels.len()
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

    #[inline]
    pub fn get(&self, row: usize) -> Sample<'_> {
        let Span {
            block,
            depth,
            start,
        } = self.stacks[row];
        Sample {
            stack: &self.frames[block as usize][start..][..depth as usize],
            values: &self.values[row * self.width..][..self.width],
            labels: self.labels[row],
        }
    }

    pub(super) fn append(&mut self, other: Self) {
        if self.len() == 0 {
            *self = other;
            return;
        }
        self.stacks.extend(other.stacks.iter().map(|span| Span {
            block: span.block + self.frames.len() as u32,
            ..*span
        }));
        self.frames.extend(other.frames);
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

    pub(super) fn retain(&mut self, mut keep: impl FnMut(&Sample<'_>) -> bool) {
        if !self.iter().all(|sample| keep(&sample)) {
            std::mem::take(self)
                .iter()
                .filter(keep)
                .for_each(|sample| self.push(sample));
        }
    }

    /// Edits each stack, and keeps the samples for which `edit` returns true.
    pub(super) fn rewrite(&mut self, mut edit: impl FnMut(&mut Vec<LocationId>, LabelsId) -> bool) {
        let mut stack = Vec::new();
        for sample in std::mem::take(self).iter() {
            sample.stack.clone_into(&mut stack);
            if edit(&mut stack, sample.labels) {
                self.push(Sample {
                    stack: &stack,
                    ..sample
                });
            }
        }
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
