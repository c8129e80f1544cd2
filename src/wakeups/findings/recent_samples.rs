//! When each thread was last seen in which code, from which a callback's rhythm can be told.

use std::collections::VecDeque;

use crate::trace::{SeenBy, StackId, ThreadId};
use crate::wakeups::scheduler::facts::{Fact, Waker};
use crate::wakeups::stats::per_thread::{PerThread, UntilGap};
use crate::wakeups::window::Window;

/// Only so many of a thread's latest samples are kept, and so many of one run.
const MAX_OF_A_THREAD: usize = 8192;
const MAX_OF_A_RUN: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecentSample {
    /// When the thread was woken for this run, from the start of the first window.
    pub woken_ns: u64,
    pub stack: StackId,
    pub seen_by: SeenBy,
    /// An interrupt started the run.
    pub is_by_interrupt: bool,
}

#[derive(Clone, Copy, Debug)]
struct LatestWakeup {
    woken_ns: u64,
    is_by_interrupt: bool,
    recent_samples: u32,
}

/// Like a rhythm, these include the wakeups of a busy CPU.
#[derive(Clone, Debug, Default)]
pub(crate) struct RecentSamples {
    pub threads: PerThread<VecDeque<RecentSample>>,
    latest: UntilGap<Option<LatestWakeup>>,
}

impl RecentSamples {
    pub fn add(&mut self, fact: &Fact, window: &Window) {
        match fact {
            Fact::Wakeup(start) => {
                *self.latest.entry(start.thread) =
                    window.contains(start.time_ns).then(|| LatestWakeup {
                        woken_ns: window.offset_of(start.woken_ns()),
                        is_by_interrupt: start.waker() == Waker::Interrupt,
                        recent_samples: 0,
                    });
            }
            Fact::CpuSample(sample) => {
                if let Some(seen_by) = sample.seen_by {
                    self.see(sample.thread, sample.stack, seen_by);
                }
            }
            Fact::Wait(pause)
                if self
                    .threads
                    .get(pause.thread)
                    .is_some_and(|seen| !seen.is_empty()) =>
            {
                self.see(pause.thread, pause.stack, SeenBy::Wait);
            }
            Fact::Gap(thread) => self.latest.forget(*thread),
            _ => {}
        }
    }

    fn see(&mut self, thread: ThreadId, stack: StackId, seen_by: SeenBy) {
        // A callback is announced as its run ends, if the recorder has read it from the loop's timers.
        if let Some(wakeup) = self.latest.entry(thread)
            && (wakeup.recent_samples < MAX_OF_A_RUN || seen_by == SeenBy::Announcement)
        {
            wakeup.recent_samples += 1;
            let recent_samples = self.threads.entry(thread);
            if recent_samples.len() == MAX_OF_A_THREAD {
                recent_samples.pop_front();
            }
            recent_samples.push_back(RecentSample {
                woken_ns: wakeup.woken_ns,
                stack,
                seen_by,
                is_by_interrupt: wakeup.is_by_interrupt,
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wakeups::scheduler::script::{A, B, Script};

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
        let recent_sample = RecentSample {
            woken_ns: 5,
            stack: StackId(2),
            seen_by: SeenBy::Clock,
            is_by_interrupt: true,
        };
        let recent_samples = script.run(RecentSamples::add);
        assert_eq!(*recent_samples.threads.get(A).unwrap(), [recent_sample; 64]);
    }
}
