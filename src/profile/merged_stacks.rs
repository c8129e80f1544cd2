//! Adds up the samples whose stacks look the same at a view's granularity.

use super::amount::Amount;
use super::frames::{FrameId, FrameTable};
use super::labels::{Label, LabelRow};
use super::model::Profile;
use super::samples::{Sample, Samples};
use crate::messages::Result;
use crate::util::intern::Slices;

/// The distinct stacks of a view, each from its root to its leaf, with their net amounts.
#[derive(Clone, Debug)]
pub(crate) struct MergedStacks {
    stacks: Slices<FrameId>,
    amounts: Vec<Amount>,
}

impl MergedStacks {
    pub(super) fn new<'a>(
        table: &FrameTable,
        samples: impl Iterator<Item = (Sample<'a>, Amount)> + Clone,
    ) -> Self {
        let mut stacks = Slices::default();
        stacks.reserve(samples.clone().map(|(sample, _)| sample.stack.len()).sum());
        let mut amounts = vec![Amount::default()];
        let mut frames = Vec::new();
        for (sample, amount) in samples {
            frames.clear();
            table
                .of(sample.stack)
                .for_each(|step| frames.push(step.frame));
            let number = stacks.intern(&frames);
            amounts.resize(stacks.len(), Amount::default());
            amounts[number as usize] += amount;
        }
        Self { stacks, amounts }
    }

    /// The stack at this place of [`Self::iter`].
    pub fn get(&self, index: usize) -> (&[FrameId], Amount) {
        (self.stacks.get(index as u32), self.amounts[index])
    }

    /// The first is the empty stack, which may weigh nothing.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&[FrameId], Amount)> {
        (0..self.amounts.len()).map(|index| self.get(index))
    }
}

/// Merges the samples that have the same frames, and with `by_labels` the same labels.
pub(super) fn net_samples(
    profile: &Profile,
    table: &FrameTable,
    by_labels: bool,
) -> Result<Samples> {
    /// Comes before each waker's stack in a key, and is no frame's id.
    const NEXT_STACK: u32 = u32::MAX;
    let tells_apart = |row: &LabelRow| {
        by_labels
            && !row
                .read(&profile.code.strings)
                .is_some_and(Label::marks_base)
    };
    let mut sets = Slices::default();
    let set_number = |labels: &[LabelRow]| {
        sets.intern(
            &labels
                .iter()
                .copied()
                .filter(tells_apart)
                .collect::<Vec<_>>(),
        )
    };
    let set_numbers: Vec<_> = profile.labels.iter().map(set_number).collect();

    let mut keys = Slices::default();
    let mut key = Vec::new();
    let mut merged = Samples::default();
    for sample in profile.samples() {
        key.clear();
        key.push(set_numbers[sample.labels.index()]);
        table
            .of(sample.stack)
            .for_each(|step| key.push(step.frame.0));
        for waker in sample.wakers.iter() {
            key.push(NEXT_STACK);
            table.of(waker).for_each(|step| key.push(step.frame.0));
        }
        merged.add_to_row(keys.intern(&key) as usize - 1, sample)?;
    }
    Ok(merged)
}
