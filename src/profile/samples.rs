//! Weighted stacks, stored in columns so that a sample costs no allocation.

use super::code::LocationId;
use crate::intern::{StrId, id};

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

#[derive(Clone, Debug, Default)]
pub(crate) struct Samples {
    frames: Vec<LocationId>,
    stack_ends: Vec<usize>,
    values: Vec<i64>,
    labels: Vec<LabelsId>,
}

impl Samples {
    /// Adds a sample. All samples have the same number of values.
    pub fn push(&mut self, sample: Sample<'_>) {
        self.frames.extend_from_slice(sample.stack);
        self.stack_ends.push(self.frames.len());
        self.values.extend_from_slice(sample.values);
        self.labels.push(sample.labels);
    }

    pub fn len(&self) -> usize {
        self.labels.len()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Sample<'_>> + Clone {
        let width = self.values.len().checked_div(self.len()).unwrap_or(0);
        (0..self.len()).map(move |row| Sample {
            stack: &self.frames
                [row.checked_sub(1).map_or(0, |previous| self.stack_ends[previous])..self.stack_ends[row]],
            values: &self.values[row * width..][..width],
            labels: self.labels[row],
        })
    }
}
