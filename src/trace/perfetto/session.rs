//! What a Perfetto trace says of its session: when that started, and what its buffers lost.

use foldhash::HashMap;

use super::bundle::BundleOutline;
use super::clocks::Clocks;
use super::proto::{ServiceTotals, TracerTotals};
use crate::trace::linux::Tracer;

/// The start of a CPU's earliest bundle.
#[derive(Clone, Copy)]
struct FirstBundle {
    clock: u32,
    first_time: u64,
    previous_end_time: Option<u64>,
}

#[derive(Default)]
pub(super) struct Session {
    /// On the boot clock.
    started_ns: Option<u64>,
    /// The offset of a packet that starts another session.
    pub second_start_at: Option<u64>,
    /// The kernel's buffers were not cleared at the start, on purpose.
    keeps_earlier_events: bool,
    /// A buffer was full, and lost its oldest packets or else the newest.
    has_overwritten: bool,
    has_discarded: bool,
    /// The events that the kernel had lost at the start, and at the end.
    lost: [u64; 2],
    /// By CPU.
    first_bundles: HashMap<u64, FirstBundle>,
}

impl Session {
    pub fn start(&mut self, time_ns: u64, offset: u64) {
        if *self.started_ns.get_or_insert(time_ns) != time_ns {
            self.second_start_at.get_or_insert(offset);
        }
    }

    pub fn add_bundle(&mut self, bundle: &BundleOutline, clock: u32, first_time: u64) {
        let new = FirstBundle {
            clock,
            first_time,
            previous_end_time: bundle.previous_end_time,
        };
        let known = self.first_bundles.entry(bundle.cpu).or_insert(new);
        if first_time < known.first_time {
            *known = new;
        }
    }

    pub fn has_bundles(&self) -> bool {
        !self.first_bundles.is_empty()
    }

    pub fn add_tracer_totals(&mut self, totals: &TracerTotals) {
        const AT_START: u32 = 1;
        let counts = totals
            .cpu
            .iter()
            .flat_map(|cpu| [cpu.overwritten(), cpu.dropped()]);
        self.lost[usize::from(totals.phase() != AT_START)] = counts.fold(0, u64::saturating_add);
        self.keeps_earlier_events |= totals.keeps_earlier_events();
    }

    pub fn add_service_totals(&mut self, totals: &ServiceTotals) {
        for buffer in &totals.buffer {
            self.has_overwritten |= buffer.overwritten() > 0;
            self.has_discarded |= buffer.discarded() > 0;
        }
    }

    /// Events before this time were left in the kernel's buffers by an earlier session.
    pub fn start_ns(&self) -> u64 {
        self.started_ns
            .filter(|_| !self.keeps_earlier_events)
            .unwrap_or(0)
    }

    /// Tells the tracer, which has had all events, what is missing at the trace's two ends.
    pub fn tell(&self, tracer: &mut Tracer<'_>, clocks: &Clocks, is_cut: bool) {
        tracer.lost_in_sum = self.lost[1].saturating_sub(self.lost[0]);
        for bundle in self.first_bundles.values() {
            let overwritten = self.has_overwritten.then_some(bundle.first_time);
            if let Some(time @ 1..) = bundle.previous_end_time.or(overwritten) {
                let time_ns =
                    time.saturating_add_signed(clocks.to_boot_clock_ns(bundle.clock, time));
                if time_ns > self.start_ns() {
                    tracer.clock.wrapped_before(time_ns);
                }
            }
        }
        if is_cut || self.has_discarded {
            tracer.clock.cut_after(|_| true);
        }
    }
}
