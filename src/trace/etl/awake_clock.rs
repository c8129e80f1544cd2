//! Keeps an ETL's time, less that in which the machine slept.

use super::header::TickClock;
use crate::trace::Suspend;
use crate::trace::traced_time::LeftOutTime;

pub(super) struct AwakeClock {
    clock: TickClock,
    /// Those of the latest record.
    pub last_ticks: u64,
    is_asleep: bool,
    left_out: LeftOutTime,
    pub suspends: Vec<Suspend>,
}

impl AwakeClock {
    pub fn new(clock: TickClock) -> Self {
        Self {
            clock,
            last_ticks: 0,
            is_asleep: false,
            left_out: LeftOutTime::default(),
            suspends: Vec::new(),
        }
    }

    /// The time in the trace.
    pub fn ns(&self, ticks: u64) -> u64 {
        let time_ns = self.clock.ns(ticks);
        time_ns.saturating_sub(self.left_out.before(time_ns))
    }

    /// Goes on to the next record.
    pub fn advance_to(&mut self, ticks: u64) {
        let before = self.last_ticks;
        self.last_ticks = before.max(ticks);
        if self.is_asleep
            && let Some(suspend) = self.suspends.last_mut()
        {
            let end_ns = self.clock.ns(self.last_ticks);
            let length_ns = end_ns - self.clock.ns(before);
            suspend.length_ns += length_ns;
            self.left_out.add(end_ns, length_ns);
        }
    }

    pub fn suspend(&mut self) {
        self.suspends
            .push(Suspend::starting_at(self.ns(self.last_ticks)));
        self.is_asleep = true;
    }

    pub fn resume(&mut self) {
        self.is_asleep = false;
    }
}
