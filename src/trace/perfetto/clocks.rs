//! Puts the times of a Perfetto trace on one clock, the one that counts from boot.

use std::ops::Range;

use foldhash::HashMap;

use super::proto::ClockSnapshot;

pub(super) const BOOT_CLOCK: u32 = 6;

/// The clock of a bundle of ftrace events, as packets number it. Those that only ftrace has get
/// numbers that no other has.
pub(super) fn of_bundle(number: u64) -> u32 {
    const BUNDLES_RAW_MONOTONIC: u64 = 4;
    const RAW_MONOTONIC: u32 = 5;
    match number {
        0 => BOOT_CLOCK,
        BUNDLES_RAW_MONOTONIC => RAW_MONOTONIC,
        other => u32::MAX - other as u32,
    }
}

/// For each clock, moments on it and on the boot clock.
#[derive(Default)]
pub(super) struct Clocks(HashMap<u32, Vec<(u64, u64)>>);

impl Clocks {
    pub fn add_snapshot(&mut self, snapshot: &ClockSnapshot) {
        if let Some(boot) = snapshot
            .reading
            .iter()
            .find(|reading| reading.clock() == BOOT_CLOCK)
        {
            for reading in &snapshot.reading {
                self.add(reading.clock(), reading.time(), boot.time());
            }
        }
    }

    pub fn add(&mut self, clock: u32, time: u64, boot_time: u64) {
        self.0.entry(clock).or_default().push((time, boot_time));
    }

    /// Prepares for [`Self::to_boot_clock_ns`].
    pub fn sort(&mut self) {
        self.0.values_mut().for_each(|moments| moments.sort());
    }

    /// The spans between two snapshots, each with how long the monotonic clock stood still in it, as
    /// it does while the machine sleeps.
    pub fn standstills(&self) -> impl DoubleEndedIterator<Item = (Range<u64>, u64)> {
        const MONOTONIC: u32 = 3;
        let moments = self.0.get(&MONOTONIC).map_or(&[][..], Vec::as_slice);
        moments
            .array_windows()
            .map(|&[(own, boot), (next_own, next_boot)]| {
                (
                    boot..next_boot,
                    next_boot
                        .saturating_sub(boot)
                        .saturating_sub(next_own - own),
                )
            })
    }

    /// What to add to a time. Clocks drift apart, so it goes by the latest snapshot before it.
    pub fn to_boot_clock_ns(&self, clock: u32, time: u64) -> i64 {
        let Some(moments) = self.0.get(&clock) else {
            return 0;
        };
        let (own, boot) = moments[moments
            .partition_point(|&(own, _)| own <= time)
            .saturating_sub(1)];
        boot.wrapping_sub(own) as i64
    }
}
