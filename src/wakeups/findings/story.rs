//! What a finding's sentence tells beyond the finding's public fields.

use std::ops::Range;

use super::cadence::Cadence;
use crate::wakeups::waits::sums::WaitState;

#[derive(Clone, Debug, Default)]
pub(crate) struct Story {
    /// The thread with its process.
    pub subject: String,
    /// How many more threads like it the finding is about.
    pub others: usize,
    /// From the start of the trace.
    pub window_ns: Range<u64>,
    pub plot: Plot,
    pub remark: Option<Remark>,
}

#[derive(Clone, Debug)]
pub(crate) enum Plot {
    Waking(Waking),
    Preempted {
        times: u64,
    },
    ShortLived {
        count: u64,
        are_processes: bool,
        starter: Option<Starter>,
    },
    ReadyDelay {
        wait: Option<WaitPlace>,
        longest_ns: f64,
    },
    Stall(Stall),
    /// The finding's function is the device or the timer.
    Interrupts {
        exits: u64,
        rate: f64,
    },
}

impl Default for Plot {
    fn default() -> Self {
        Self::Waking(Waking::default())
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Waking {
    pub cadence: Cadence,
    /// How long the period holds, if that is only a small part of the window.
    pub brief_rhythm_ns: Option<f64>,
    /// The period is that of a task that moves between the threads.
    pub shares_period: bool,
    /// The kind of interrupt in the system's own word, or else what the thread usually waits for.
    pub cause: Option<String>,
    /// The threads' own wakeups by the finding's trigger, and by any other.
    pub direct: u64,
    pub otherwise: u64,
    pub wait: Option<WaitPlace>,
    /// The most frequent first.
    pub callbacks: Vec<CallbackRuns>,
    /// What the next thread of its chain runs.
    pub work_set_off: Option<String>,

    /// The mean run, if it is short enough to tell.
    pub brief_run_ns: Option<f64>,
}

/// Places are labels, such as `poll_for_work (metronome.c:19)`.
#[derive(Clone, Debug, Default)]
pub(crate) struct WaitPlace {
    pub place: String,
    pub is_own: bool,
    pub is_in_loop: bool,
    /// The caller of what may be only a way to wait.
    pub caller: Option<String>,
    /// What the place calls to wait, if that is no function of the system's.
    pub helper: Option<String>,

    /// How many of how many wakeups were there, if that is under half.
    pub minority: Option<(u64, u64)>,
    /// How many dumps of its runtime the place is known from; 0 if it is known for each wait.
    pub dumps: usize,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct CallbackRuns {
    pub place: String,
    /// The function of the user's that it was mostly in, if that is another.
    pub inner: Option<String>,
    pub period_ms: Option<f64>,
    /// Runs a second.
    pub rate: f64,
    pub runs: usize,
    /// The runs in which any callback was seen.
    pub all_runs: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Starter {
    pub thread: String,
    pub starts: u64,
    pub place: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Stall {
    pub state: WaitState,
    pub span_ns: Range<u64>,
    /// The wait outlasts the trace.
    pub is_open: bool,
    pub place: Option<String>,
    /// What ended the wait or had the CPU, and where.
    pub by: Option<String>,
    pub by_place: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Remark {
    IsRecorder,
    MayMissCallback,
    /// The functions of this language have no names.
    UnnamedLanguage(&'static str),
    LacksProcessName,
}
