//! The timeouts that each thread's waits ran into.

use crate::wakeups::scheduler::facts::Fact;
use crate::wakeups::stats::intervals::Intervals;
use crate::wakeups::stats::per_thread::PerThread;
use crate::wakeups::window::Window;

#[derive(Clone, Debug, Default)]
pub struct ThreadTimeouts {
    pub lengths: Intervals,
    pub slacks: Intervals,
    /// The times at which they ran out.
    pub rhythm: Intervals,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Timeouts {
    pub threads: PerThread<ThreadTimeouts>,
}

impl Timeouts {
    pub fn add(&mut self, fact: &Fact, window: &Window) {
        if let Fact::Timeout(timeout) = fact
            && let end_ns = timeout.time_ns.saturating_add(timeout.length_ns)
            && window.contains(end_ns)
        {
            let thread = self.threads.entry(timeout.thread);
            thread.lengths.add(timeout.length_ns);
            thread.slacks.add(timeout.slack_ns);
            thread.rhythm.add_wakeup(end_ns);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wakeups::scheduler::script::{A, Script};

    #[test]
    fn only_a_timeout_that_ends_its_wait_counts() {
        const MS: u64 = 1_000_000;
        let wait = |script: Script, start_ms: u64, timeout_ms: u64, waited_ms: u64| {
            let end_ns = (start_ms + waited_ms) * MS;
            script
                .timer(start_ms * MS, A, timeout_ms * MS)
                .sleep(start_ms * MS, A)
                .interrupt(end_ns, A)
                .wake(end_ns, A)
        };
        let script = wait(Script::default(), 0, 20, 20);
        let script = wait(script, 100, 90, 5);
        let script = wait(script, 200, 1, 70);
        let timeouts = script.run(Timeouts::add);
        let thread = timeouts.threads.get(A).unwrap();
        assert_eq!(thread.lengths.count(), 1);
        assert_eq!(thread.lengths.median_ns(), Some(20e6));
        assert_eq!(thread.slacks.median_ns(), Some(50e3));
    }
}
