//! A row for each wakeup and CPU sample. It is the one analysis whose memory follows the events.

use crate::wakeups::scheduler::facts::Fact;
use crate::wakeups::stacks::pairs::Pair;
use crate::wakeups::stats::per_thread::PerThread;
use crate::wakeups::window::Window;

#[derive(Clone, Copy, Debug)]
pub struct TimedPair {
    /// From the start of the first window.
    pub time_ns: u64,
    pub pair: Pair,
    pub wait_ns: Option<u64>,
    pub ready_ns: Option<u64>,
    pub run_ns: Option<u64>,
    /// That of a sample.
    pub period: u64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct TimelineRows {
    pub wakeups: Vec<TimedPair>,
    pub cpu_samples: Vec<TimedPair>,
    /// The row that each thread's run belongs to.
    running: PerThread<Option<usize>>,
}

impl TimelineRows {
    pub fn add(&mut self, fact: &Fact, window: &Window) {
        match fact {
            Fact::Wakeup(start) | Fact::Resumption(start) => {
                let wakeup = window.wakeup(fact);
                *self.running.entry(start.thread) = wakeup.map(|_| self.wakeups.len());
                self.wakeups.extend(wakeup.map(|start| TimedPair {
                    time_ns: window.offset_of(start.time_ns),
                    pair: Pair::of_wakeup(start),
                    wait_ns: start.wait_ns(),
                    ready_ns: start.ready_ns(),
                    run_ns: None,
                    period: 0,
                }));
            }
            Fact::Run(run) => {
                if let Some(row) = *self.running.entry(run.thread) {
                    self.wakeups[row].run_ns = Some(run.duration_ns());
                }
            }
            Fact::CpuSample(sample) if window.contains(sample.time_ns) => {
                self.cpu_samples.push(TimedPair {
                    time_ns: window.offset_of(sample.time_ns),
                    pair: Pair::of_sample(sample),
                    wait_ns: None,
                    ready_ns: None,
                    run_ns: None,
                    period: sample.period,
                });
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wakeups::scheduler::script::{A, Script};

    #[test]
    fn times_count_from_the_window_and_an_unfinished_run_has_no_length() {
        let mut script = Script::default().tick(0, A).tick(20, A).wake(40, A);
        script.options.from_s = Some(10e-9);
        let timeline_rows = script.run(TimelineRows::add);
        let rows: Vec<_> = timeline_rows
            .wakeups
            .iter()
            .map(|row| (row.time_ns, row.run_ns))
            .collect();
        assert_eq!(rows, [(11, Some(2)), (30, None)]);
    }
}
