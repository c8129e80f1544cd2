//! The stacks that events refer to.

use serde::{Deserialize, Serialize};

use crate::profile::LocationId;
use crate::util::intern::{Slices, id};

id! {
    /// A stack as an event names it; the default is none. Two ids may have the same frames.
    #[derive(Serialize, Deserialize)]
    pub StackId
}

/// The frames of each [`StackId`]. A reader may hand out ids first, and give their frames once it
/// has read the whole trace.
#[derive(Clone, Debug)]
pub(crate) struct Stacks {
    distinct: Slices<LocationId>,
    rows: Vec<u32>,
}

impl Default for Stacks {
    fn default() -> Self {
        Self {
            distinct: Slices::default(),
            rows: vec![0],
        }
    }
}

impl Stacks {
    /// Innermost first.
    pub fn frames(&self, stack: StackId) -> &[LocationId] {
        self.distinct.get(self.distinct_number(stack))
    }

    /// Equal for stacks with equal frames, and 0 for none.
    pub fn distinct_number(&self, stack: StackId) -> u32 {
        self.rows[stack.index()]
    }

    /// How many ids there are.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub(super) fn next_id(&self) -> StackId {
        StackId::new(self.rows.len())
    }

    pub(super) fn push(&mut self, frames: &[LocationId]) -> StackId {
        self.rows.push(self.distinct.intern(frames));
        StackId::new(self.rows.len() - 1)
    }
}
