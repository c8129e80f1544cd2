//! When each thread was last seen in which code, from which a callback's rhythm can be told.

use std::collections::VecDeque;

use crate::trace::{SeenBy, StackId};
use crate::wakeups::facts::Fact;
use crate::wakeups::per_thread::{PerThread, UntilGap};
use crate::wakeups::window::Window;

/// Only so many of a thread's latest sightings are kept, and so many of one run.
const MOST_OF_A_THREAD: usize = 8192;
const MOST_OF_A_RUN: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sighting {
    /// When the thread was woken for this run, from the start of the first window.
    pub woken_ns: u64,
    pub stack: StackId,
    pub seen_by: SeenBy,
}

#[derive(Clone, Copy, Debug)]
struct LatestWakeup {
    woken_ns: u64,
    sightings: u32,
}

/// Like a rhythm, these include the wakeups of a busy CPU.
#[derive(Clone, Debug, Default)]
pub(in crate::wakeups) struct Sightings {
    pub threads: PerThread<VecDeque<Sighting>>,
    latest: UntilGap<Option<LatestWakeup>>,
}

impl Sightings {
    #[inline(always)]
    pub fn add(&mut self, fact: &Fact, window: &Window) {
        match fact {
            Fact::Wakeup(start) => {
                *self.latest.entry(start.thread) =
                    window.contains(start.time_ns).then(|| LatestWakeup {
                        woken_ns: window.place(start.woken_ns()),
                        sightings: 0,
                    });
            }
            Fact::CpuSample(sample) => {
                if let Some(seen_by) = sample.seen_by
                    && let Some(wakeup) = self.latest.entry(sample.thread)
                    && wakeup.sightings < MOST_OF_A_RUN
                {
                    wakeup.sightings += 1;
                    let sightings = self.threads.entry(sample.thread);
                    if sightings.len() == MOST_OF_A_THREAD {
                        sightings.pop_front();
                    }
                    sightings.push_back(Sighting {
                        woken_ns: wakeup.woken_ns,
                        stack: sample.stack,
                        seen_by,
                    });
                }
            }
            Fact::Gap(thread) => self.latest.forget(*thread),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wakeups::script::{A, B, Script};

    #[test]
    fn a_run_goes_on_after_a_preemption_and_keeps_only_its_first_sightings() {
        let mut script = Script::default()
            .sample(0, A, StackId(1))
            .interrupt(5, A)
            .wake(6, A)
            .preempt(7, A, B)
            .hand_over(8, B, A);
        for time_ns in 10..200 {
            script = script.sample(time_ns, A, StackId(2));
        }
        let sighting = Sighting {
            woken_ns: 5,
            stack: StackId(2),
            seen_by: SeenBy::Clock,
        };
        let sightings = script.run(Sightings::add);
        assert_eq!(*sightings.threads.get(A).unwrap(), [sighting; 64]);
    }
}
