//! The figures that `summary` prints, as values.

pub(crate) mod activity;
pub(crate) mod build;
pub(crate) mod load;
pub(crate) mod periods;
pub(crate) mod process_costs;
pub(crate) mod timeouts;
pub(crate) mod totals;

use std::collections::BTreeMap;

use serde::Serialize;

use super::findings::story::Story;
use super::stats::distribution::WakeupTiming;
use super::wake_graph::CodeRole;
use super::window::start_up::SkippedStartUp;
use super::window::suspends::Suspends;
use crate::trace::ThreadId;

/// Who woke the CPU in a trace. It serializes to the JSON of the `summary` report.
///
/// With [`crate::TraceOptions::all_wakeups`], every count of idle wakeups also includes the
/// wakeups that found the CPU busy.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The length of the analysed window.
    pub duration_s: f64,
    /// When the window starts, from the start of the trace.
    pub start_s: f64,
    /// The start-up of a recorded command, which the window leaves out.
    pub start_up: Option<SkippedStartUp>,
    /// The time that the machine slept within the window, which all figures leave out.
    pub suspends: Option<Suspends>,
    /// How often a thread other than the idle thread started running.
    pub context_switches: u64,
    /// The context switches that took a CPU out of idle.
    pub idle_wakeups: u64,
    /// Idle wakeups per second; `None` if the window has no length.
    pub rate: Option<f64>,
    /// The idle wakeups that ended a spell in which every CPU was idle. They keep the whole chip
    /// from its deep states, and cost the most.
    pub all_idle_wakeups: u64,
    /// The idle wakeups whose waker was an interrupt or DPC.
    pub by_interrupt: u64,
    /// Events that the recorder says it lost.
    pub lost_events: u64,
    /// The idle wakeups of `wakegraph record` itself, which are left out of all other figures.
    /// `None` if it did not make the trace.
    pub recorder_wakeups: Option<u64>,
    /// The recorder sampled some of the threads, and their CPU and run times include what that cost.
    pub includes_sampling: bool,
    /// What limits the trust in these figures.
    pub warnings: Vec<String>,
    /// What to look at. Mostly, the finding that explains more wakeups is earlier. A program's bursts
    /// and its runtime's threads come after its own steady code, unless they are ten times heavier.
    pub findings: Vec<Finding>,
    /// The wakeups that the findings have shares of. They are the idle wakeups, or all wakeups if
    /// other programs kept the CPUs busy.
    pub counted_wakeups: u64,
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
    /// The names of the programs that the recorder followed, if those are what it is about.
    #[serde(skip)]
    pub followed: Vec<String>,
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
    /// The process's id.
    pub pid: Option<u32>,
    /// The process's name.
    pub process: Option<String>,
    /// A Chrome process's label, such as `renderer`.
    pub process_type: Option<String>,
    /// How often one of its threads took a CPU out of idle.
    pub idle_wakeups: u64,
    /// Those per second.
    pub rate: Option<f64>,
    /// Its idle wakeups that ended a spell in which every CPU was idle.
    pub all_idle_wakeups: u64,
    /// The idle wakeups of other processes' threads whose waker was one of its own.
    pub caused_wakeups: u64,
    /// Those per second.
    pub caused_rate: Option<f64>,
    /// The process's CPU time, in milliseconds a second.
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
    /// The thread's CPU time, in milliseconds a second.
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
    /// How many of [`Summary::counted_wakeups`] it explains. A stall and interrupts explain none.
    pub wakeups: u64,
    /// How many of those ended a spell in which every CPU was idle.
    pub all_idle_wakeups: u64,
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
    pub tids: Vec<u32>,
    /// Their process's id.
    pub pid: Option<u32>,
    /// The same for the same cause in another trace.
    pub key: String,
    /// The wakeups that it explains, per second.
    pub rate: Option<f64>,
    /// How long its thread runs each time, on average.
    pub mean_run_us: Option<f64>,
    /// What starts its chains.
    pub trigger: FindingTrigger,
    /// The thread runs very briefly and wakes nobody, so it only looked for work.
    pub polls: bool,
    /// Its threads, and then those that they most often set off.
    pub chain: Vec<ChainStep>,
    #[serde(skip)]
    pub(crate) threads: Vec<ThreadId>,
    #[serde(skip)]
    pub(crate) story: Story,
    /// The function in which the thread waits, the callback that it runs, or the function that
    /// starts the short-lived ones.
    pub function: Option<String>,
    /// That function's `file:line`.
    pub source: Option<String>,
    /// That function, if it is the user's own and not the system's or a runtime's.
    pub code: Option<OwnCode>,
    /// The callbacks that its event loop wakes for, the most frequent first. That one is `function`.
    pub callbacks: Vec<LoopCallback>,
    /// The interval, if the wakeups are regular. Of two that come in turn, it is their sum.
    pub period_ms: Option<f64>,
    /// What stops these wakeups, if their cause is a well-known one. The text has it too.
    pub cure: Option<String>,
}

impl Finding {
    /// One that is about no thread.
    pub(super) fn new(kind: FindingKind, story: Story) -> Self {
        Self {
            kind,
            story,
            text: String::new(),
            wakeups: 0,
            all_idle_wakeups: 0,
            cpu_ms_per_s: None,
            timing: None,
            process: None,
            thread: None,
            tid: 0,
            tids: Vec::new(),
            pid: None,
            key: String::new(),
            rate: None,
            mean_run_us: None,
            trigger: FindingTrigger::Unknown,
            polls: false,
            chain: Vec::new(),
            threads: Vec::new(),
            function: None,
            source: None,
            code: None,
            callbacks: Vec::new(),
            period_ms: None,
            cure: None,
        }
    }
}

/// What starts the chains of a [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FindingTrigger {
    /// A timer or a timeout.
    Timer,
    /// A timer that sends a signal.
    Signal,
    /// A network device.
    Network,
    /// A disk.
    Disk,
    /// A keyboard, a mouse or a touch screen.
    Input,
    /// Another interrupt, or one whose kind the trace does not tell.
    Interrupt,
    /// A busy thread was moved to an idle CPU.
    Preemption,
    /// The trace does not tell.
    Unknown,
}

/// A function that an event loop keeps waking to run.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LoopCallback {
    /// The function's name, or without a symbol `module+0xoffset`.
    pub function: String,
    /// The path of its source file.
    pub file: Option<String>,
    /// From 1.
    pub line: Option<u32>,
    /// The interval between its runs, if it is regular.
    pub period_ms: Option<f64>,
    /// Its runs per second.
    pub rate: f64,
}

impl LoopCallback {
    /// The part of an amount that falls to the callback at `index`, by its rate. The parts add up.
    pub(crate) fn part_of(callbacks: &[Self], index: usize, amount: u64) -> u64 {
        let rate = |count: usize| {
            callbacks[..count]
                .iter()
                .map(|callback| callback.rate)
                .sum::<f64>()
        };
        let up_to = |count| (amount as f64 * (rate(count) / rate(callbacks.len()))).round() as u64;
        up_to(index + 1) - up_to(index)
    }
}

/// A thread or a pool in the chain of a [`Finding`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ChainStep {
    /// The process, with its Chrome type if it has one.
    pub process: Option<String>,
    /// The name of its box in the wake graph.
    pub thread: String,
    /// The function in which it waits, or the callback that it runs.
    pub waits_in: Option<String>,
    /// The function from which it wakes the next.
    pub wakes_from: Option<String>,
    /// Its wakeups that came this way.
    pub wakeups: u64,
}

/// The wakeups per second of the findings that have one key.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct FindingChange {
    /// The process, the thread and the function of one of them.
    #[serde(skip)]
    pub(crate) process: Option<String>,
    #[serde(skip)]
    pub(crate) thread: Option<String>,
    #[serde(skip)]
    pub(crate) function: Option<String>,
    /// As in [`Finding::key`].
    pub key: String,
    /// In the base; 0 if it has no such finding.
    pub base_rate: f64,
    /// Now; 0 if there is no such finding.
    pub rate: f64,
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
    /// What the thread does there.
    pub role: CodeRole,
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
    /// Findings matched by their keys, the largest change first.
    pub findings: Vec<FindingChange>,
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
