//! Tells which samples of Go's scheduler show a goroutine that has just run.
//!
//! Before Go 1.21, a thread's scheduler works on top of the goroutine that it last parked. That
//! stays in its stacks, through any number of sleeps, until it parks another.

use std::collections::{BTreeSet, VecDeque};

use foldhash::HashMap;

use super::recent_samples::RecentSample;
use crate::trace::{SeenBy, StackId};
use crate::wakeups::own_code::{self, Call, Ownership};

/// The scheduler often wakes this much before a timer, and sleeps again.
const EARLY_NS: u64 = 3_000_000;

#[derive(Default)]
pub(super) struct SortedSamples {
    /// The code in their stacks did run.
    pub sure: Vec<RecentSample>,
    /// A timer woke the thread, and the same goroutine as before is parked. It has likely run again.
    pub likely: Vec<RecentSample>,
}

/// Takes each thread's samples in the order of time. Those of other languages are all sure, but for
/// their waits.
pub(super) fn sort_out<'a>(
    ownership: &Ownership<'_>,
    threads: impl Iterator<Item = &'a VecDeque<RecentSample>>,
) -> SortedSamples {
    let mut known = HashMap::<StackId, (Option<String>, bool)>::default();
    let mut sorted = SortedSamples::default();
    let mut busy_ns = BTreeSet::new();
    for samples in threads {
        let mut latest = None;
        for (index, &sample) in samples.iter().enumerate() {
            let (goroutine, is_parked) = known.entry(sample.stack).or_insert_with(|| {
                let calls = ownership.calls(sample.stack);
                (
                    own_code::users(&calls).next_back().map(Call::function),
                    own_code::is_parked(&calls),
                )
            });
            let is_new = *goroutine != latest && index > 0;
            if *is_parked || goroutine.is_some() {
                latest.clone_from(goroutine);
            }
            if *is_parked && !is_new {
                sorted
                    .likely
                    .extend(sample.is_by_interrupt.then_some(sample));
            } else if *is_parked || sample.seen_by != SeenBy::Wait {
                busy_ns.extend(goroutine.is_some().then_some(sample.woken_ns));
                sorted.sure.push(sample);
            }
        }
    }
    sorted.likely.retain(|sample| {
        busy_ns
            .range(sample.woken_ns..sample.woken_ns.saturating_add(EARLY_NS))
            .next()
            .is_none()
    });
    sorted
}
