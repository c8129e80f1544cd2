//! What the counters have shown of a command, and the footprint that follows from that.

use std::ops::{AddAssign, Mul, Range, Sub};

use crate::messages::{Error, ErrorKind, Result};
use crate::trace::matches_task;
use crate::wakeups::{
    Estimate, Footprint, Settling, SkippedStartUp, StartUp, ThreadFootprint, TraceOptions, Work,
    WorkHistory,
};

/// Unseen tasks may do so many times more for their signs in one part of a run than in another.
const UNEVENNESS: f64 = 10.0;
/// The ends of a few processes leave signs of this much CPU time.
const SLIGHT_SIGNS_NS: f64 = 2e6;
/// About what a thread does in order to end.
const ENDING: Usage = Usage {
    wakeups: 1.0,
    cpu_ns: 50_000.0,
    delay_ns: 0.0,
};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Usage {
    /// Voluntary switches.
    pub wakeups: f64,
    pub cpu_ns: f64,
    /// The time spent waiting for a CPU.
    pub delay_ns: f64,
}

/// A counter never goes back, so no difference is below 0.
impl Sub for Usage {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            wakeups: (self.wakeups - other.wakeups).max(0.0),
            cpu_ns: (self.cpu_ns - other.cpu_ns).max(0.0),
            delay_ns: (self.delay_ns - other.delay_ns).max(0.0),
        }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.wakeups += other.wakeups;
        self.cpu_ns += other.cpu_ns;
        self.delay_ns += other.delay_ns;
    }
}

impl Mul<f64> for Usage {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self {
            wakeups: self.wakeups * factor,
            cpu_ns: self.cpu_ns * factor,
            delay_ns: self.delay_ns * factor,
        }
    }
}

#[derive(Debug)]
pub(super) struct ProcessRow {
    pub pid: u32,
    /// An earlier row.
    pub parent: Option<usize>,
    pub name: String,
    pub is_stopped: bool,
}

#[derive(Debug)]
pub(super) struct ThreadRow {
    pub tid: u32,
    pub process: usize,
    pub name: String,
}

/// The time from one poll to the next.
#[derive(Debug, Default)]
pub(super) struct Interval {
    pub span_ns: Range<u64>,
    /// By the row of a thread.
    pub seen: Vec<(usize, Usage)>,
    /// The threads that ended in it, each with its part of the interval before.
    pub gone: Vec<(usize, Usage)>,
    /// The CPU time of live processes that none of their live threads had.
    pub unseen_threads_ns: f64,
    /// About the CPU time of the processes that ended in it, beyond what was read.
    pub unseen_processes_ns: f64,
    /// A process that does not wait for its children may have started some.
    pub may_have_lost_children: bool,
}

impl Interval {
    pub fn new(span_ns: Range<u64>) -> Self {
        Self {
            span_ns,
            ..Self::default()
        }
    }

    fn length_ns(&self) -> f64 {
        (self.span_ns.end - self.span_ns.start).max(1) as f64
    }

    /// The interval's weights in sharing out the wakeups and the CPU time that no poll saw.
    fn signs(&self) -> Usage {
        Usage {
            wakeups: self.unseen_threads_ns + self.unseen_processes_ns,
            cpu_ns: self.unseen_processes_ns,
            delay_ns: 0.0,
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct CounterHistory {
    pub(super) processes: Vec<ProcessRow>,
    pub(super) threads: Vec<ThreadRow>,
    pub(super) intervals: Vec<Interval>,
    /// A process was stopped, as by SIGSTOP, when the time was up.
    pub(super) was_stopped: bool,
    /// The number of intervals before the command was told to end.
    measured: usize,
    /// The part of the totals that no thread has.
    unseen: Usage,
    /// The sum of the intervals' signs.
    signs: Usage,
}

/// `part` of `whole`, and 0 of nothing.
fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

impl CounterHistory {
    /// Takes the kernel's totals. What they have beyond the polls goes first to the threads that
    /// ended, as if each had gone on as before.
    pub(super) fn close(&mut self, measured: usize, totals: Usage) {
        let mut seen = Usage::default();
        let mut tails = Vec::new();
        let mut expected = Usage::default();
        for (number, interval) in self.intervals.iter().enumerate() {
            interval.seen.iter().for_each(|&(_, usage)| seen += usage);
            seen.cpu_ns += interval.unseen_threads_ns;
            self.signs += interval.signs();
            // The last polls come right after an end, and the others at any time after one.
            let lived = if number + 1 >= measured { 1.0 } else { 0.5 };
            for &(row, before) in &interval.gone {
                let mut tail = before
                    * (lived * interval.length_ns() / self.intervals[number - 1].length_ns());
                tail += ENDING;
                expected += tail;
                tails.push((number, row, tail));
            }
        }
        let rest = totals - seen;
        // With next to no sign of unseen tasks, all the rest is of those threads.
        let max_share = if self.signs.wakeups < SLIGHT_SIGNS_NS {
            f64::INFINITY
        } else {
            1.0
        };
        let [of_wakeups, of_cpu] = [
            share(rest.wakeups, expected.wakeups),
            share(rest.cpu_ns, expected.cpu_ns),
        ]
        .map(|share| share.min(max_share));
        self.unseen = rest;
        for (number, row, tail) in tails {
            let usage = Usage {
                wakeups: tail.wakeups * of_wakeups,
                cpu_ns: tail.cpu_ns * of_cpu,
                delay_ns: 0.0,
            };
            self.intervals[number].seen.push((row, usage));
            self.unseen = self.unseen - usage;
        }
        self.measured = measured;
    }

    /// What unseen tasks did in some intervals, if theirs did `factor` times as much for their signs
    /// as those of the others.
    fn unseen_in(&self, intervals: &[Interval], factor: f64) -> Usage {
        let mut inside = Usage::default();
        intervals
            .iter()
            .for_each(|interval| inside += interval.signs());
        let (inside, outside) = (inside * factor, self.signs - inside);
        let of_threads_ns: f64 = intervals
            .iter()
            .map(|interval| interval.unseen_threads_ns)
            .sum();
        Usage {
            wakeups: self.unseen.wakeups * share(inside.wakeups, inside.wakeups + outside.wakeups),
            cpu_ns: self.unseen.cpu_ns * share(inside.cpu_ns, inside.cpu_ns + outside.cpu_ns)
                + of_threads_ns,
            delay_ns: 0.0,
        }
    }

    fn total_in(&self, intervals: &[Interval]) -> Usage {
        let mut total = self.unseen_in(intervals, 1.0);
        intervals
            .iter()
            .flat_map(|interval| &interval.seen)
            .for_each(|&(_, usage)| total += usage);
        total
    }

    pub fn settling(&self) -> Settling {
        let intervals = &self.intervals[..self.measured];
        let mut work_history =
            WorkHistory::new(intervals.last().map_or(0, |last| last.span_ns.end));
        for interval in intervals.chunks(1) {
            let Usage {
                wakeups,
                cpu_ns,
                delay_ns,
            } = self.total_in(interval);
            work_history.add(
                interval[0].span_ns.clone(),
                Work {
                    wakeups,
                    cpu_ns,
                    delay_ns,
                    ..Work::default()
                },
            );
        }
        work_history.settling()
    }

    /// Whether each thread passes the options' filters.
    fn chosen(&self, options: &TraceOptions) -> Result<Vec<bool>> {
        let is_process =
            |row: &ProcessRow, wanted: &str| matches_task(wanted, Some(&row.name), Some(row.pid));
        let is_thread =
            |row: &ThreadRow, wanted: &str| matches_task(wanted, Some(&row.name), Some(row.tid));
        let lacks = |what, wanted| {
            Err(Error::new(
                ErrorKind::NoMatch,
                format!("the command had no {what} {wanted}"),
            ))
        };
        if let Some(wanted) = options
            .processes
            .iter()
            .find(|wanted| !self.processes.iter().any(|row| is_process(row, wanted)))
        {
            return lacks("process", wanted);
        } else if let Some(wanted) = options
            .threads
            .iter()
            .find(|wanted| !self.threads.iter().any(|row| is_thread(row, wanted)))
        {
            return lacks("thread", wanted);
        }
        let mut is_chosen = Vec::new();
        for row in &self.processes {
            let is_child = options.children && row.parent.is_some_and(|parent| is_chosen[parent]);
            is_chosen.push(
                is_child
                    || options.processes.is_empty()
                    || options
                        .processes
                        .iter()
                        .any(|wanted| is_process(row, wanted)),
            );
        }
        let passes = |row: &ThreadRow| {
            is_chosen[row.process]
                && (options.threads.is_empty()
                    || options.threads.iter().any(|wanted| is_thread(row, wanted)))
        };
        Ok(self.threads.iter().map(passes).collect())
    }

    /// A command that was stopped has not shown what it does.
    pub fn require_running(&self) -> Result<()> {
        match self.was_stopped {
            true => Err(Error::new(
                ErrorKind::MissingData,
                "the command was stopped by a signal, so it was not judged",
            )),
            false => Ok(()),
        }
    }

    /// The footprint's window starts and ends at a poll.
    pub fn footprint(&self, options: &TraceOptions) -> Result<Footprint> {
        let ns = |seconds: f64| (seconds * 1e9) as u64;
        let to_ns = options.to_s.map_or(u64::MAX, ns);
        let settled_ns = self
            .settling()
            .start_up
            .map(|start_up| start_up.end_ns)
            .filter(|&settled_ns| options.from_s.is_none() && settled_ns < to_ns);
        let from_ns = settled_ns.or(options.from_s.map(ns)).unwrap_or(0);
        // There is a poll just after each time that the options give. A start-up has all of its last interval.
        let measured = &self.intervals[..self.measured];
        let count_before =
            |time_ns| measured.partition_point(|interval| interval.span_ns.start < time_ns);
        let (before, window) = measured[..count_before(to_ns)].split_at(count_before(from_ns));
        let start_up = before
            .last()
            .filter(|_| settled_ns.is_some())
            .map(|last| StartUp {
                end_ns: last.span_ns.end,
                wakeups: self.total_in(before).wakeups.round() as u64,
                idle_wakeups: 0,
            });

        let mut usages = vec![Usage::default(); self.threads.len()];
        window
            .iter()
            .flat_map(|interval| &interval.seen)
            .for_each(|&(row, usage)| usages[row] += usage);
        let rows = self.threads.iter().zip(usages).zip(self.chosen(options)?);
        let mut threads: Vec<_> = rows
            .filter(|&((_, usage), is_chosen)| is_chosen && usage != Usage::default())
            .map(|((row, usage), _)| {
                thread_footprint(Some(row), &self.processes[row.process].name, usage)
            })
            .collect();

        // Which filter an unseen task would have passed cannot be known.
        let is_filtered = !options.processes.is_empty() || !options.threads.is_empty();
        let [least, usual, most] =
            [1.0 / UNEVENNESS, 1.0, UNEVENNESS].map(|factor| self.unseen_in(window, factor));
        let counted = if is_filtered { Usage::default() } else { usual };
        if counted.wakeups >= 0.5 || counted.cpu_ns >= ENDING.cpu_ns {
            threads.push(thread_footprint(None, "", counted));
        }
        let estimate = |of: fn(&ThreadFootprint) -> f64| {
            let mut estimate =
                Estimate::exact(threads.iter().fold(0.0, |sum, thread| sum + of(thread)));
            let cause = "some threads or processes ended too soon to be seen; as root, a trace would show them";
            estimate
                .below
                .add(of(&thread_footprint(None, "", counted - least)), cause);
            estimate
                .above
                .add(of(&thread_footprint(None, "", most - counted)), cause);
            if window
                .iter()
                .any(|interval| interval.may_have_lost_children && interval.span_ns.start > 0)
            {
                let cause = "a process does not wait for its children, so the kernel keeps no count of them; as root, a trace would show them";
                estimate.above.add(f64::INFINITY, cause);
            }
            estimate
        };
        Ok(Footprint {
            duration_s: window.iter().map(Interval::length_ns).sum::<f64>() / 1e9,
            start_up: SkippedStartUp::of(start_up.into_iter(), true),
            is_of_command: true,
            wakeups: estimate(|thread| thread.wakeups),
            cpu_ms: estimate(|thread| thread.cpu_ms),
            threads,
            ..Footprint::default()
        })
    }
}

fn thread_footprint(row: Option<&ThreadRow>, process: &str, usage: Usage) -> ThreadFootprint {
    ThreadFootprint {
        tid: row.map(|row| row.tid),
        pid: None,
        name: row.map(|row| row.name.clone()),
        process: process.to_owned(),
        wakeups: usage.wakeups,
        cpu_ms: usage.cpu_ns / 1e6,
    }
}
