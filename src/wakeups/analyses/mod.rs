//! The analyses. Each takes the scheduler's facts one at a time, and knows of no other's sums.

mod activity;
mod bursts;
mod chains;
mod intervals;
mod load;
mod paths;
mod periods;
mod ran;
mod sightings;
mod stacks;
mod timeline;
mod timeouts;
mod totals;

pub(super) use activity::Activity;
pub(super) use bursts::{Burst, Bursts};
pub(super) use chains::{Cause, Causes, Trigger};
pub(super) use load::Load;
pub(super) use paths::PathStep;
pub(super) use periods::Periods;
pub(super) use ran::RanStacks;
pub(super) use sightings::{Sighting, Sightings};
pub(super) use stacks::{Pair, Pairs, Weights};
pub(super) use timeline::{Moments, TimedPair};
pub(super) use timeouts::Timeouts;
pub(super) use totals::{LONG_READY_NS, ThreadTotals, Totals};
