//! Joined samples as single stacks and back, for formats that have no notion of two sides.

use std::sync::Arc;

use super::code::{FrameKind, LocationId};
use super::model::Profile;
use super::samples::{Role, Sample, Samples, Wakers, WakersBuffer};

impl Profile {
    /// This profile with each joined sample as one stack, as bcc lays them out. From the root it
    /// reads: the woken stack from its root to its leaf, a [`FrameKind::Joint`] frame of this name,
    /// and the waker's stack from its leaf to its root.
    #[must_use]
    pub fn flattened(&self, joint_name: &str) -> Self {
        let mut flat = self.clone();
        if !self.samples.has_wakers() {
            return flat;
        }
        let is_joint = |line: super::location::Line<'_>| {
            line.kind == FrameKind::Joint && line.function == joint_name
        };
        let joint = match self
            .locations()
            .find(|location| location.lines().any(is_joint))
        {
            Some(location) => location.id(),
            None => flat.code_mut().add_named(joint_name, FrameKind::Joint),
        };
        let mut samples = Samples::default();
        let mut stack = Vec::new();
        for sample in self.samples() {
            stack.clear();
            stack.extend(sample.stack.iter().rev());
            for waker in sample.wakers.iter() {
                stack.push(joint);
                stack.extend(waker);
            }
            stack.reverse();
            samples.push(Sample {
                stack: &stack,
                wakers: Wakers::default(),
                ..sample
            });
        }
        flat.samples = Arc::new(samples);
        flat
    }

    /// Undoes [`Self::flattened`].
    pub(super) fn split_at_joints(mut self) -> Self {
        if self
            .code
            .functions
            .iter()
            .all(|function| function.kind != FrameKind::Joint)
        {
            return self;
        }
        let is_joint = |location: &LocationId| self.code.kind(*location) == FrameKind::Joint;
        let mut samples = Samples::default();
        let mut wakers = WakersBuffer::default();
        for sample in self.samples() {
            let mut parts = sample.stack.rsplit(is_joint);
            let stack = parts.next().unwrap_or_default();
            wakers.clear();
            parts.for_each(|waker| wakers.push(waker.iter().rev().copied()));
            samples.push(Sample {
                stack,
                wakers: wakers.as_wakers(),
                ..sample
            });
        }
        self.samples = Arc::new(samples);
        self
    }

    /// This profile with one stack of each sample. A sample without a waker has an empty one.
    #[must_use]
    pub fn side(&self, role: Role) -> Self {
        let mut samples = Samples::default();
        for sample in self.samples() {
            let stack = match role {
                Role::Woken => sample.stack,
                Role::Waker => sample.wakers.first().unwrap_or_default(),
            };
            samples.push(Sample {
                stack,
                wakers: Wakers::default(),
                ..sample
            });
        }
        Self {
            samples: Arc::new(samples),
            ..self.clone()
        }
    }
}
