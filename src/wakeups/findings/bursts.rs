//! Each thread's largest run of wakeups with no pause among them.

use crate::wakeups::scheduler::facts::Fact;
use crate::wakeups::stats::per_thread::PerThread;
use crate::wakeups::window::Window;

/// A pause this long ends a burst.
const PAUSE_NS: u64 = 250_000_000;

/// A burst of wakeups, whose times count from the start of the first window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Burst {
    pub wakeups: u64,
    pub start_ns: u64,
    pub end_ns: u64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Bursts {
    current: PerThread<Burst>,
    pub largest: PerThread<Burst>,
}

impl Bursts {
    pub fn add(&mut self, fact: &Fact, window: &Window) {
        let Some(start) = window.wakeup(fact) else {
            return;
        };
        let time_ns = window.offset_of(start.time_ns);
        let burst = self.current.entry(start.thread);
        if burst.wakeups == 0 || time_ns.saturating_sub(burst.end_ns) >= PAUSE_NS {
            *burst = Burst {
                wakeups: 0,
                start_ns: time_ns,
                end_ns: time_ns,
            };
        }
        burst.wakeups += 1;
        burst.end_ns = burst.end_ns.max(time_ns);

        let largest = self.largest.entry(start.thread);
        if burst.wakeups > largest.wakeups {
            *largest = *burst;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wakeups::scheduler::script::{A, Script};

    #[test]
    fn a_pause_ends_a_burst() {
        let times = [0, PAUSE_NS + 10, PAUSE_NS + 20, PAUSE_NS + 30, 3 * PAUSE_NS];
        let script = times
            .into_iter()
            .fold(Script::default(), |script, time_ns| script.tick(time_ns, A));
        let expected = Burst {
            wakeups: 3,
            start_ns: PAUSE_NS + 11,
            end_ns: PAUSE_NS + 31,
        };
        assert_eq!(script.run(Bursts::add).largest.get(A), Some(&expected));
    }
}
