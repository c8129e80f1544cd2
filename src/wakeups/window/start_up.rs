//! Finds when a command has settled, from a trace or from the kernel's counters.
//!
//! Start-up is the work from the command's start until it first rests. It must stand out from all
//! that follows, in wakeups or in CPU time: work that goes on, or comes back, is never start-up.

use std::ops::Range;

use serde::Serialize;

use crate::messages::{Message, Setting};
use crate::trace::{ProcessRole, ThreadId, Trace};
use crate::util::text::grouped;
use crate::wakeups::scheduler::facts::Fact;

const SHORTEST_BIN_NS: u64 = 20_000_000;
const MAX_BINS: u64 = 50_000;
/// Work is judged by its sum over this long.
const STRETCH_NS: u64 = 250_000_000;
/// A rest of this length ends a start-up.
const REST_NS: u64 = 400_000_000;
/// A start-up has more than so many times the work of any like span after it.
const STANDS_OUT: f64 = 2.0;
const MIN_SHARE_OF_PEAK: f64 = 0.1;
/// So much must be left of a run, unless the start-up is under a quarter of it.
const ENOUGH_NS: u64 = 1_000_000_000;
/// The last quarter of a run shows how the command is when it has settled.
const LONGEST_SHARE: f64 = 0.75;
/// A start-up is mostly work. So a thread that sleeps and wakes for longer than this share of the run
/// has started already.
const MAX_ASLEEP_SHARE: f64 = 0.35;

/// A command is short of CPUs if it waits for one for this share of some time.
const STARVED_SHARE: f64 = 0.5;

/// Load can move a run's measures by this factor, and so across a threshold.
const MARGIN: f64 = 1.25;

/// How a command has settled.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Settling {
    pub start_up: Option<StartUp>,
    /// Where the start-up would end, or else 0, if the thresholds were a little stricter or laxer.
    pub doubtful_ends_ns: [u64; 2],
}

/// The start of a recorded command, which is left out unless the options give the window's start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StartUp {
    pub end_ns: u64,
    pub wakeups: u64,
    pub idle_wakeups: u64,
}

/// What is left out of a report as a command's start-up.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SkippedStartUp {
    /// The start-up's length.
    pub duration_s: f64,
    /// The command's wakeups in it, counted as the report counts them.
    pub wakeups: u64,
}

impl SkippedStartUp {
    /// That of all these together. `None` if there are none.
    pub(crate) fn of(start_ups: impl Iterator<Item = StartUp>, all_wakeups: bool) -> Option<Self> {
        let skipped = start_ups.map(|start_up| Self {
            duration_s: start_up.end_ns as f64 / 1e9,
            wakeups: if all_wakeups {
                start_up.wakeups
            } else {
                start_up.idle_wakeups
            },
        });
        skipped.reduce(|sum, next| Self {
            duration_s: sum.duration_s + next.duration_s,
            wakeups: sum.wakeups + next.wakeups,
        })
    }

    /// The sentence that says so.
    pub fn note(&self) -> Message {
        let plural = if self.wakeups == 1 { "" } else { "s" };
        Message::from(format!(
            "Start-up ({:.2} s, {} wakeup{plural}) is left out; ",
            self.duration_s,
            grouped(self.wakeups)
        )) + Setting::From
            + " 0 includes it."
    }
}

/// What a command does in some span of time.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Work {
    pub wakeups: f64,
    pub idle_wakeups: f64,
    pub cpu_ns: f64,
    /// The time for which its threads wait for a CPU or a disk.
    pub delay_ns: f64,
}

/// One way to measure work.
struct Measure {
    of: fn(&Work) -> f64,
    /// So much in a stretch is as good as none.
    trifle: f64,
    /// A start-up with less is left out only if it outweighs all the rest.
    worth_leaving_out: f64,
}

const WAKEUPS: Measure = Measure {
    of: |work| work.wakeups,
    trifle: 2.0,
    worth_leaving_out: 10.0,
};
const CPU_TIME: Measure = Measure {
    of: |work| work.cpu_ns,
    trifle: 0.5e6,
    worth_leaving_out: 10e6,
};

/// A command's work over the time of its run.
#[derive(Clone, Debug)]
pub(crate) struct WorkHistory {
    bin_ns: u64,
    bins: Vec<Work>,
}

impl WorkHistory {
    pub fn new(length_ns: u64) -> Self {
        let bin_ns = SHORTEST_BIN_NS.max(length_ns / MAX_BINS);
        Self {
            bin_ns,
            bins: vec![Work::default(); (length_ns / bin_ns) as usize],
        }
    }

    /// Spreads the work evenly over the span.
    pub fn add(&mut self, span_ns: Range<u64>, work: Work) {
        let end_ns = span_ns.end.max(span_ns.start.saturating_add(1));
        let first = span_ns.start / self.bin_ns;
        let bins =
            (first..end_ns.div_ceil(self.bin_ns)).zip(self.bins.iter_mut().skip(first as usize));
        for (number, bin) in bins {
            let inside_ns =
                end_ns.min((number + 1) * self.bin_ns) - span_ns.start.max(number * self.bin_ns);
            let share = inside_ns as f64 / (end_ns - span_ns.start) as f64;
            bin.wakeups += share * work.wakeups;
            bin.idle_wakeups += share * work.idle_wakeups;
            bin.cpu_ns += share * work.cpu_ns;
            bin.delay_ns += share * work.delay_ns;
        }
    }

    /// Adds the fact if it is about a program that the recorder followed.
    pub fn add_fact(&mut self, fact: &Fact, trace: &Trace) {
        let none = Work::default();
        let (thread, span_ns, work) = match *fact {
            Fact::Wakeup(start) | Fact::Resumption(start) => {
                let ready_ns = start.ready_ns().unwrap_or(0);
                if trace.role(start.thread) == ProcessRole::Followed {
                    let delay_ns = ready_ns as f64;
                    self.add(
                        start.time_ns - ready_ns..start.time_ns,
                        Work { delay_ns, ..none },
                    );
                }
                let work = Work {
                    wakeups: matches!(fact, Fact::Wakeup(_)).into(),
                    idle_wakeups: start.is_from_idle.into(),
                    ..none
                };
                (start.thread, start.time_ns..start.time_ns, work)
            }
            Fact::Run(run) | Fact::CutRun(run) => (
                run.thread,
                run.start_ns..run.end_ns,
                Work {
                    cpu_ns: run.duration_ns() as f64,
                    ..none
                },
            ),
            Fact::Preemption(pause)
            | Fact::Wait(
                pause @ crate::wakeups::Pause {
                    is_blocked: true, ..
                },
            ) => {
                let delay_ns = (pause.end_ns - pause.start_ns) as f64;
                (
                    pause.thread,
                    pause.start_ns..pause.end_ns,
                    Work { delay_ns, ..none },
                )
            }
            _ => return,
        };
        if trace.role(thread) == ProcessRole::Followed {
            self.add(span_ns, work);
        }
    }

    pub fn settling(&self) -> Settling {
        let end_ns = |leniency| {
            self.start_up(leniency)
                .map_or(0, |start_up| start_up.end_ns)
        };
        Settling {
            start_up: self.start_up(1.0),
            doubtful_ends_ns: [1.0 / MARGIN, MARGIN].map(end_ns),
        }
    }

    /// `None` if the command has none to speak of, or never settles. Each threshold is eased by the
    /// factor `leniency`.
    fn start_up(&self, leniency: f64) -> Option<StartUp> {
        let by_wakeups = self.bins_of_start_up(&WAKEUPS, 0.0, leniency);
        // Wakeups that are no start-up must not become one by the little CPU time that they take.
        let least_share = if by_wakeups.is_some() {
            0.0
        } else {
            MIN_SHARE_OF_PEAK
        };
        let length = by_wakeups.max(self.bins_of_start_up(&CPU_TIME, least_share, leniency))?;
        let sum =
            |of: fn(&Work) -> f64| self.bins[..length].iter().map(of).sum::<f64>().round() as u64;
        Some(StartUp {
            end_ns: length as u64 * self.bin_ns,
            wakeups: sum(|work| work.wakeups),
            idle_wakeups: sum(|work| work.idle_wakeups),
        })
    }

    /// A stretch is no part of it with under `least_share` of the work of its first ones.
    fn bins_of_start_up(
        &self,
        measure: &Measure,
        least_share: f64,
        leniency: f64,
    ) -> Option<usize> {
        let [stretch, rest] = [STRETCH_NS, (REST_NS as f64 * leniency) as u64]
            .map(|ns| ns.div_ceil(self.bin_ns) as usize);
        // The last stretch may have the work of ending.
        let count = self.bins.len().checked_sub(stretch)?;
        let amounts: Vec<_> = self.bins[..count].iter().map(measure.of).collect();
        let mut before = vec![0.0];
        amounts
            .iter()
            .for_each(|amount| before.push(before[before.len() - 1] + amount));
        let sum = |start: usize, length: usize| before[count.min(start + length)] - before[start];
        let most = |starts: Range<usize>, length| {
            starts.map(|start| sum(start, length)).fold(0.0, f64::max)
        };

        // Other programs can stretch a start-up over most of a run.
        let total = |of: fn(&Work) -> f64| self.bins.iter().map(of).sum::<f64>();
        let is_starved = total(|work| work.delay_ns) > total(|work| work.cpu_ns) * STARVED_SHARE;
        let longest_share = LONGEST_SHARE * if is_starved { leniency.max(1.0) } else { 1.0 };
        let settled =
            ((self.bins.len() as f64 * longest_share) as usize).min(count.checked_sub(stretch)?);
        let trifle = measure
            .trifle
            .max(least_share * most(0..rest.min(count), stretch));
        // Work that never rests shows in each part of this length, and a garbage collection in few.
        let usual_most = |length| {
            let parts = (settled..count).step_by(rest + stretch);
            let mut peaks: Vec<_> = parts
                .map(|first| most(first..count.min(first + rest + stretch), length))
                .collect();
            peaks.sort_by(f64::total_cmp);
            peaks[peaks.len() / 2]
        };
        let usual = STANDS_OUT * usual_most(stretch) + trifle;
        // A command that does little because it gets no CPU is not at rest.
        let is_held_up = |start: usize| {
            let bins = &self.bins[start..count.min(start + stretch)];
            bins.iter().map(|bin| bin.delay_ns).sum::<f64>() > STARVED_SHARE * STRETCH_NS as f64
        };
        let (mut last_busy, mut last_active) = (None, 0);
        for start in 0..settled {
            // A stretch is busy from when its end reaches some work.
            if start + stretch > last_active + rest {
                break;
            }
            if sum(start, stretch) > usual {
                (last_busy, last_active) = (Some(start), start);
            } else if is_held_up(start) {
                last_active = start;
            }
        }
        let (last_busy, usual_bin) = (last_busy?, usual_most(1) + trifle / stretch as f64);
        let last =
            (last_busy..settled.min(last_busy + stretch)).rfind(|&bin| amounts[bin] > usual_bin);
        let length = last.unwrap_or(last_busy) + 1;

        let (work, later) = (sum(0, length), sum(length, count));
        let asleep_bins: f64 = self.bins[..length]
            .iter()
            .map(|bin| (1.0 - (bin.cpu_ns + bin.delay_ns) / self.bin_ns as f64).max(0.0))
            .sum();
        let is_start_up = work * leniency > STANDS_OUT * most(length..count, length)
            && work > measure.worth_leaving_out.min(later)
            && self.bins.len() - length
                >= (ENOUGH_NS.div_ceil(self.bin_ns) as usize).min(3 * length)
            && asleep_bins <= MAX_ASLEEP_SHARE * leniency * self.bins.len() as f64;
        is_start_up.then_some(length)
    }
}

/// Whether the recorder started this thread as its command.
pub(crate) fn is_command(trace: &Trace, thread: ThreadId) -> bool {
    let starter = trace.thread(thread).starter;
    starter.is_some_and(|(starter, _)| trace.role(starter) == ProcessRole::Recorder)
        && trace.role(thread) == ProcessRole::Followed
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each phase has its start and end in ms, its wakeups a second, and its share of a CPU.
    fn settled_ms(length_ms: u64, phases: &[(u64, u64, f64, f64)]) -> Option<u64> {
        let mut history = WorkHistory::new(length_ms * 1_000_000);
        for &(start_ms, end_ms, rate, load) in phases {
            let ms = (end_ms - start_ms) as f64;
            let work = Work {
                wakeups: rate * ms / 1e3,
                cpu_ns: load * ms * 1e6,
                ..Work::default()
            };
            history.add(start_ms * 1_000_000..end_ms * 1_000_000, work);
        }
        Some(history.start_up(1.0)?.end_ns / 1_000_000)
    }

    #[test]
    fn start_up_ends_at_the_first_rest_whether_it_is_wakeups_or_cpu_time() {
        let steady = (0, 5000, 10.0, 0.001);
        assert_eq!(
            settled_ms(
                20_000,
                &[(0, 8000, 100.0, 0.3), (17_000, 17_300, 200.0, 0.9)]
            ),
            Some(8000)
        );
        assert_eq!(settled_ms(5000, &[(0, 460, 800.0, 0.0), steady]), Some(460));
        assert_eq!(settled_ms(5000, &[(0, 3000, 0.0, 1.0), steady]), Some(3000));
        assert_eq!(
            settled_ms(5000, &[(0, 200, 0.0, 1.0), (400, 700, 0.0, 1.0), steady]),
            Some(700)
        );
        assert_eq!(
            settled_ms(
                5000,
                &[
                    (0, 600, 0.0, 1.0),
                    (2000, 2100, 0.0, 1.0),
                    (4900, 5000, 500.0, 1.0)
                ]
            ),
            Some(600)
        );
    }

    #[test]
    fn a_start_up_goes_on_while_it_waits_for_a_cpu() {
        let mut history = WorkHistory::new(10_000_000_000);
        let none = Work::default();
        let second = |number: u64| number * 1_000_000_000..(number + 1) * 1_000_000_000;
        history.add(
            second(0),
            Work {
                cpu_ns: 1e9,
                ..none
            },
        );
        history.add(
            second(1),
            Work {
                delay_ns: 1e9,
                ..none
            },
        );
        history.add(
            second(2),
            Work {
                cpu_ns: 1e9,
                ..none
            },
        );
        assert_eq!(
            history.start_up(1.0).map(|it| it.end_ns),
            Some(3_000_000_000)
        );
    }

    #[test]
    fn work_that_goes_on_or_comes_back_or_comes_late_is_no_start_up() {
        let burst = |start_ms| (start_ms, start_ms + 300, 1000.0, 0.01);
        for phases in [
            &[(0, 5000, 100.0, 0.01)][..],
            &[(0, 5000, 0.0, 1.0)],
            &[(0, 4200, 0.0, 1.0)],
            &[(0, 2500, 500.0, 0.01)],
            &[burst(0), burst(2000)],
            &[burst(0), burst(2000), burst(4000)],
            &[burst(1000)],
        ] {
            assert_eq!(settled_ms(5000, phases), None, "{phases:?}");
        }
        assert_eq!(
            settled_ms(5000, &[(0, 100, 0.0, 1.0), burst(100), burst(2000)]),
            Some(100)
        );
        assert_eq!(settled_ms(100, &[(0, 20, 0.0, 1.0)]), None);
    }
}
