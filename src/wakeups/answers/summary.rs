//! The figures that `summary` prints, as values.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::wakeups::analyses::WakeupTiming;

/// Who woke the CPU in a trace. It serializes to the JSON of the `summary` report.
///
/// With [`crate::TraceOptions::all_wakeups`], every count of idle wakeups also includes the
/// wakeups that found the CPU busy.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The length of the analysed window.
    pub duration_s: f64,
    /// How often a thread other than the idle thread started running.
    pub context_switches: u64,
    /// The context switches that took a CPU out of idle.
    pub idle_wakeups: u64,
    /// Idle wakeups per second; `None` if the window has no length.
    pub rate: Option<f64>,
    /// The idle wakeups whose waker was an interrupt or DPC.
    pub by_interrupt: u64,
    /// Events that the recorder says it lost.
    pub lost_events: u64,
    /// The idle wakeups of `wakegraph record` itself, which are left out of all other figures.
    /// `None` if it did not make the trace.
    pub recorder_wakeups: Option<u64>,
    /// What limits the trust in these figures.
    pub warnings: Vec<String>,
    /// What to look at. The programs that the recorder followed come first, and the kernel's
    /// housekeeping last. A program's bursts and its runtime's threads come after its own steady
    /// code. Otherwise the finding that explains more wakeups is earlier.
    pub findings: Vec<Finding>,
    /// The processes that ran, those that woke most often first.
    pub processes: Vec<ProcessCost>,
    /// Idle wakeups by the waker's process, or `interrupt`, `DPC` or `Unknown`.
    pub wakers: BTreeMap<String, u64>,
    /// Idle wakeups by the index of the idle state that the CPU left, 0 being the shallowest.
    pub c_states: BTreeMap<u32, u64>,
    /// The threads that woke, most often first.
    pub threads: Vec<ThreadSummary>,
    /// The change against a base trace, if one was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<Diff>,
    /// The width of a bin of each thread's timeline. The last bin may be cut short.
    #[serde(skip)]
    pub bin_s: f64,
    /// The counts include the wakeups that found the CPU busy.
    #[serde(skip)]
    pub counts_busy_wakeups: bool,
    /// As `wakers`, but for every context switch, whether or not it is an idle wakeup.
    #[serde(skip)]
    pub wakers_of_all_switches: BTreeMap<String, u64>,
}

/// What one process costs. A value that the trace cannot give is `None`.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ProcessCost {
    /// Its id.
    pub pid: Option<u32>,
    /// Its name.
    pub process: Option<String>,
    /// A Chrome process's label, such as `renderer`.
    pub process_type: Option<String>,
    /// How often one of its threads took a CPU out of idle.
    pub idle_wakeups: u64,
    /// Those per second.
    pub rate: Option<f64>,
    /// The idle wakeups of other processes' threads whose waker was one of its own.
    pub caused_wakeups: u64,
    /// Those per second.
    pub caused_rate: Option<f64>,
    /// Its CPU time, in milliseconds a second.
    pub cpu_ms_per_s: Option<f64>,
}

/// The idle wakeups of one thread. A value that the trace cannot give is `None`.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ThreadSummary {
    /// The process id.
    pub pid: Option<u32>,
    /// The thread id.
    pub tid: u32,
    /// The process's name.
    pub process: Option<String>,
    /// A Chrome process's label, such as `browser`, `renderer` or `NetworkService`.
    pub process_type: Option<String>,
    /// A Chrome process's type, in which all utilities are `utility`.
    pub chrome_type: Option<String>,
    /// What a Chrome utility process does, such as `NetworkService`.
    pub chrome_subtype: Option<String>,
    /// The thread's last name.
    pub name: Option<String>,
    /// How often the thread took a CPU out of idle.
    pub idle_wakeups: u64,
    /// Those per second.
    pub rate: Option<f64>,
    /// Those whose waker was an interrupt or DPC.
    pub by_interrupt: u64,
    /// Those per second.
    pub interrupt_rate: Option<f64>,
    /// How often the thread started running, from idle or not.
    pub context_switches: u64,
    /// The distinct stacks at which it was waiting.
    pub woken_stacks: usize,
    /// The distinct stacks that woke it.
    pub waker_stacks: usize,
    /// The mean time from switch-out to the ready event.
    pub avg_wait_ms: Option<f64>,
    /// The longest such time.
    pub max_wait_ms: Option<f64>,
    /// The mean time from the ready event to switch-in.
    pub avg_ready_us: Option<f64>,
    /// The longest such time.
    pub max_ready_us: Option<f64>,
    /// The mean time from switch-in to switch-out.
    pub avg_run_us: Option<f64>,
    /// Its CPU time, in milliseconds a second.
    pub cpu_ms_per_s: Option<f64>,
    /// The median interval between its wakeups, if they are regular.
    pub period_ms: Option<f64>,
    /// The median timeout that it asked for, of the waits that lasted until theirs.
    pub timeout_ms: Option<f64>,
    /// The median time by which the kernel was allowed to prolong those.
    pub timer_slack_us: Option<f64>,
    /// On Windows, what it most often waited for, such as `DelayExecution`.
    pub wait_reason: Option<String>,
    /// Wakeups in each [`Summary::bin_s`] of the window.
    #[serde(skip)]
    pub timeline: Vec<u64>,
    /// Entry `n` counts the intervals between wakeups of at least 2ⁿ and under 2ⁿ⁺¹ µs.
    #[serde(skip)]
    pub intervals: Vec<u64>,
}

/// What kind of thing a [`Finding`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FindingKind {
    /// A thread wakes at a fixed interval.
    Periodic,
    /// A thread wakes, runs very briefly and wakes nobody.
    Polling,
    /// One origin sets off wakeups in other threads.
    Chain,
    /// A thread wakes often, with no pattern that the trace shows.
    Frequent,
    /// A thread waits long for a CPU after it was woken.
    ReadyDelay,
    /// Many processes or threads are started, and soon end.
    ShortLived,
    /// A busy thread is preempted, and resumes on a CPU that was idle.
    Preempted,
    /// A thread is held up for long, by a lock, by I/O or for want of a CPU.
    Stall,
    /// A device or a timer of the kernel's takes CPUs out of idle, and no thread then runs.
    Interrupts,
}

/// One thing to look at, in plain words.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// What was found.
    pub kind: FindingKind,
    /// The finding as a sentence or two.
    pub text: String,
    /// The idle wakeups that it explains. A stall and interrupts explain none.
    pub wakeups: u64,
    /// The CPU time of all that those set running, in milliseconds a second.
    pub cpu_ms_per_s: Option<f64>,
    /// When they happen, or when the stall does.
    pub timing: Option<WakeupTiming>,
    /// The process, with its Chrome type if it has one.
    pub process: Option<String>,
    /// The thread's name.
    pub thread: Option<String>,
    /// The thread id; 0 for interrupts.
    pub tid: u32,
    /// The ids of all the threads that it is about.
    #[serde(skip)]
    pub tids: Vec<u32>,
    /// The function in which the thread waits, the callback that it runs, or the function that
    /// starts the short-lived ones.
    pub function: Option<String>,
    /// That function's `file:line`.
    pub source: Option<String>,
    /// That function, if it is the user's own and not the system's or a runtime's.
    pub code: Option<OwnCode>,
    /// The interval, if the wakeups are regular.
    pub period_ms: Option<f64>,
    /// What stops these wakeups, if their cause is a well-known one. The text has it too.
    pub cure: Option<String>,
}

impl Finding {
    /// One that is about no thread.
    pub(super) fn new(kind: FindingKind, text: String) -> Self {
        Self {
            kind,
            text,
            wakeups: 0,
            cpu_ms_per_s: None,
            timing: None,
            process: None,
            thread: None,
            tid: 0,
            tids: Vec::new(),
            function: None,
            source: None,
            code: None,
            period_ms: None,
            cure: None,
        }
    }
}

/// A place in the user's own code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct OwnCode {
    /// The function's name, or without a symbol `module+0xoffset`.
    pub function: String,
    /// The path of its source file.
    pub file: Option<String>,
    /// From 1.
    pub line: Option<u32>,
}

/// The change from a base trace, in wakeups per second.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// The length of the base's window.
    pub base_duration_s: f64,
    /// The base's idle wakeups per second.
    pub base_rate: f64,
    /// Threads matched by process and name, the largest change first.
    pub threads: Vec<ThreadChange>,
}

/// The rates of all the threads that share a process name and a thread name.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ThreadChange {
    /// The process, with its Chrome type if it has one.
    pub process: Option<String>,
    /// The threads' name.
    pub name: Option<String>,
    /// Idle wakeups per second in the base.
    pub base_rate: f64,
    /// Idle wakeups per second now.
    pub rate: f64,
    /// `rate - base_rate`.
    pub change: f64,
}

/// A path along which wakeups spread, from its origin.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Chain {
    /// The origin, such as `timer`, then each thread that the one before it woke.
    pub steps: Vec<String>,
    /// The idle wakeups of the last thread that came this way.
    pub wakeups: u64,
    /// The idle wakeups of all the threads on the way.
    pub total_wakeups: u64,
    /// Their CPU time when they came this way, in milliseconds a second.
    pub cpu_ms_per_s: Option<f64>,
    /// When the last thread's wakeups happen.
    pub timing: Option<WakeupTiming>,
}
