//! The analyses. Each takes the scheduler's facts one at a time, and knows of no other's sums.

mod activity;
mod bursts;
mod chains;
mod intervals;
mod load;
mod paths;
mod periods;
mod stacks;
mod timeline;
mod totals;

pub(super) use activity::Activity;
pub(super) use bursts::{Burst, Bursts};
pub(super) use chains::{Causes, Trigger};
pub(super) use load::Load;
pub(super) use periods::Periods;
pub(super) use stacks::{Pair, Pairs, Weights};
pub(super) use timeline::{Moments, TimedPair};
pub(super) use totals::{LONG_READY_NS, ThreadTotals, Totals};
