//! The analyses. Each takes the scheduler's facts one at a time, and knows of no other's sums.

mod activity;
mod bursts;
mod chains;
mod exits;
mod intervals;
mod load;
mod paths;
mod periods;
mod quantiles;
mod ran;
mod sightings;
mod spread;
mod stacks;
mod timeline;
mod timeouts;
mod totals;
mod waits;

pub(super) use activity::Activity;
pub(super) use bursts::{Burst, Bursts};
pub(super) use chains::{Cause, CauseSums, Causes, Trigger};
pub(super) use exits::{ExitCounts, ExitKey, Exits, SPAN_STARTS_NS};
pub(super) use load::Load;
pub(super) use paths::PathStep;
pub(super) use periods::Periods;
pub(super) use ran::RanStacks;
pub(super) use sightings::{Sighting, Sightings};
pub use spread::{TimingKind, WakeupTiming};
pub(super) use stacks::{Pair, Pairs, Weights};
pub(super) use timeline::{Moments, TimedPair};
pub(super) use timeouts::Timeouts;
pub(super) use totals::{LONG_READY_NS, ThreadTotals, Totals};
pub use waits::WaitState;
pub(super) use waits::{Delay, MOST_LONGEST, ThreadTimes, Waits};
