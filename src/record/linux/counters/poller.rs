//! Reads the counters of a command's processes, and notes what has changed since the last time.

use std::time::{Duration, Instant};

use foldhash::HashMap;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;

use super::history::{CounterHistory, Interval, ProcessRow, ThreadRow, Usage};
use crate::record::linux::descendants::members;
use crate::record::linux::tasks::procfs::{self, Stat, Status};

/// About the CPU time of a process for each of its page faults.
const NS_PER_FAULT: f64 = 10_000.0;
/// About that of a process's end.
const NS_OF_AN_EXIT: f64 = 200_000.0;

/// What the kernel has added up of the children that this process has waited for.
#[derive(Clone, Copy, Default)]
struct Reaped {
    usage: Usage,
    faults: u64,
}

impl Reaped {
    fn read() -> Self {
        getrusage(UsageWho::RUSAGE_CHILDREN).map_or_else(
            |_| Self::default(),
            |all| Self {
                usage: Usage {
                    wakeups: all.voluntary_context_switches() as f64,
                    cpu_ns: (all.user_time() + all.system_time()).num_nanoseconds() as f64,
                    delay_ns: 0.0,
                },
                faults: all.minor_page_faults().cast_unsigned(),
            },
        )
    }
}

struct SeenThread {
    row: usize,
    so_far: Usage,
    /// The thread's part of the last interval.
    latest: Usage,
}

#[derive(Default)]
struct SeenProcess {
    row: usize,
    /// Of all its threads, those that have ended too.
    cpu_ns: f64,
    /// The parts of that which have been put down to threads that were not read, and to those that were.
    of_unseen_ns: f64,
    of_threads_ns: f64,
    faults: u64,
    /// A child of it has been seen, and was gone at an earlier poll.
    has_lost_child: bool,
    /// By tid.
    threads: HashMap<u32, SeenThread>,
}

pub(super) struct Poller {
    started: Instant,
    reaped_before: Reaped,
    history: CounterHistory,
    /// By pid and start time.
    live: HashMap<(u32, u64), SeenProcess>,
    /// What the processes that are gone had when they were last read.
    faults_of_gone: u64,
    /// The faults so far of processes that were never read, or not again before they ended.
    unseen_faults: u64,
}

impl Poller {
    pub fn new() -> Self {
        Self {
            started: Instant::now(),
            reaped_before: Reaped::read(),
            history: CounterHistory::default(),
            live: HashMap::default(),
            faults_of_gone: 0,
            unseen_faults: 0,
        }
    }

    pub fn age(&self) -> Duration {
        self.started.elapsed()
    }

    /// Totals are read before their parts, and parents before their children. So whatever ends
    /// meanwhile is found at the next poll, and never counts twice.
    pub fn poll(&mut self) {
        let start_ns = self
            .history
            .intervals
            .last()
            .map_or(0, |last| last.span_ns.end);
        let mut interval = Interval::new(start_ns..self.age().as_nanos() as u64);
        let mut reaped_faults = Reaped::read().faults - self.reaped_before.faults;
        let mut gone = std::mem::take(&mut self.live);
        let mut parents_of_gone = Vec::new();
        for (pid, parent) in members() {
            let stat = Stat::of(pid);
            let Some(key) = stat.start_ticks().map(|ticks| (pid, ticks)) else {
                parents_of_gone.extend(parent);
                continue;
            };
            let mut process = gone
                .remove(&key)
                .unwrap_or_else(|| self.history.add_process(pid, &stat));
            reaped_faults += stat.faults_of_children();
            // /proc does not show SA_NOCLDWAIT, but then a child that ends adds nothing to its parent.
            let forgets_children =
                stat.ignores_children() || process.has_lost_child && stat.faults_of_children() == 0;
            interval.may_have_lost_children |= forgets_children && stat.faults() > process.faults;
            process.faults = stat.faults();
            process.read(pid, &mut self.history, &mut interval);
            self.live.insert(key, process);
        }
        for process in gone.into_values() {
            parents_of_gone.extend(
                self.history.processes[process.row]
                    .parent
                    .map(|row| self.history.processes[row].pid),
            );
            self.faults_of_gone += process.faults;
            interval.unseen_processes_ns += NS_OF_AN_EXIT;
            interval.gone.extend(
                process
                    .threads
                    .into_values()
                    .map(|thread| (thread.row, thread.latest)),
            );
        }
        for ((pid, _), process) in &mut self.live {
            process.has_lost_child |= parents_of_gone.contains(pid);
        }
        let new_faults = reaped_faults.saturating_sub(self.faults_of_gone + self.unseen_faults);
        self.unseen_faults += new_faults;
        interval.unseen_processes_ns += new_faults as f64 * NS_PER_FAULT;
        self.history.intervals.push(interval);
    }

    /// All the command's processes must have ended.
    pub fn into_history(mut self) -> CounterHistory {
        let measured = self.history.intervals.len();
        let is_stopped = |process: &SeenProcess| self.history.processes[process.row].is_stopped;
        self.history.was_stopped = self.live.values().any(is_stopped);
        self.poll();
        self.history
            .close(measured, Reaped::read().usage - self.reaped_before.usage);
        self.history
    }
}

impl CounterHistory {
    fn add_process(&mut self, pid: u32, stat: &Stat) -> SeenProcess {
        let parent = self
            .processes
            .iter()
            .rposition(|row| Some(row.pid) == stat.parent_pid());
        self.processes.push(ProcessRow {
            pid,
            parent,
            name: String::new(),
            is_stopped: false,
        });
        SeenProcess {
            row: self.processes.len() - 1,
            ..SeenProcess::default()
        }
    }
}

impl SeenProcess {
    fn read(&mut self, pid: u32, history: &mut CounterHistory, interval: &mut Interval) {
        let clock =
            clock_getcpuclockid(Pid::from_raw(pid.cast_signed())).and_then(|clock| clock.now());
        let cpu_ns = clock.map_or(self.cpu_ns, |time| time.num_nanoseconds() as f64);
        if std::mem::replace(&mut self.cpu_ns, cpu_ns) == cpu_ns {
            // None of its threads has run.
            self.threads
                .values_mut()
                .for_each(|thread| thread.latest = Usage::default());
            return;
        }
        let mut gone = std::mem::take(&mut self.threads);
        for tid in procfs::tids(pid) {
            let status = Status::of(pid, tid);
            let Some(so_far) = usage_of(pid, tid, &status) else {
                continue;
            };
            let known = gone
                .remove(&tid)
                .filter(|known| known.so_far.wakeups <= so_far.wakeups);
            let (row, before) = known.map_or((history.threads.len(), Usage::default()), |known| {
                (known.row, known.so_far)
            });
            if row == history.threads.len() {
                history.threads.push(ThreadRow {
                    tid,
                    process: self.row,
                    name: String::new(),
                });
            }
            let latest = so_far - before;
            if latest != Usage::default() {
                let name = procfs::thread_name(pid, tid);
                if tid == pid && !name.is_empty() {
                    history.processes[self.row].name.clone_from(&name);
                }
                if !name.is_empty() {
                    history.threads[row].name = name;
                }
                history.processes[self.row].is_stopped = status.is_stopped();
                interval.seen.push((row, latest));
                self.of_threads_ns += latest.cpu_ns;
            }
            self.threads.insert(
                tid,
                SeenThread {
                    row,
                    so_far,
                    latest,
                },
            );
        }
        interval
            .gone
            .extend(gone.into_values().map(|thread| (thread.row, thread.latest)));
        let of_unseen_ns = (cpu_ns - self.of_threads_ns - self.of_unseen_ns).max(0.0);
        self.of_unseen_ns += of_unseen_ns;
        interval.unseen_threads_ns += of_unseen_ns;
    }
}

/// `None` if the thread has just ended.
fn usage_of(pid: u32, tid: u32, status: &Status) -> Option<Usage> {
    let times = procfs::text(pid, format!("task/{tid}/schedstat"));
    let mut times_ns = times
        .split_whitespace()
        .map(|number| number.parse().unwrap_or(0.0));
    Some(Usage {
        wakeups: status.voluntary_switches()? as f64,
        cpu_ns: times_ns.next().unwrap_or(0.0),
        delay_ns: times_ns.next().unwrap_or(0.0),
    })
}
