//! The rhythm of each thread's wakeups.

use crate::wakeups::scheduler::facts::{Fact, Waker};
use crate::wakeups::stats::intervals::Intervals;
use crate::wakeups::stats::per_thread::PerThread;
use crate::wakeups::window::Window;

/// These include wakeups of a busy CPU: leaving them out would put holes in a rhythm.
#[derive(Clone, Debug, Default)]
pub struct IntervalStats {
    pub all: Intervals,
    pub by_interrupt: Intervals,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Periods {
    pub threads: PerThread<IntervalStats>,
}

impl Periods {
    pub fn add(&mut self, fact: &Fact, window: &Window) {
        if let Fact::Wakeup(start) = fact
            && window.contains(start.time_ns)
        {
            let woken_ns = start.woken_ns();
            let rhythm = self.threads.entry(start.thread);
            rhythm.all.add_wakeup(woken_ns);
            if start.waker() == Waker::Interrupt {
                rhythm.by_interrupt.add_wakeup(woken_ns);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wakeups::scheduler::script::{A, Script};

    const MS: u64 = 1_000_000;

    fn period_ms(times_ms: impl Iterator<Item = u64>) -> Option<f64> {
        let script = times_ms.fold(Script::default(), |script, time_ms| {
            script.tick(time_ms * MS, A)
        });
        script.run(Periods::add).threads.get(A)?.all.period_ms()
    }

    #[test]
    fn only_enough_regular_wakeups_have_a_period() {
        assert_eq!(period_ms((0..20).map(|tick| 10 * tick)), Some(10.0));
        assert_eq!(period_ms((0..5).map(|tick| 10 * tick)), None);
        assert_eq!(period_ms((0..20).map(|tick| tick * tick)), None);
    }
}
