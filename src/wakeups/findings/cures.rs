//! The table of well-known causes of wakeups, and what stops each.

use crate::wakeups::own_code::known_code::fits_any;

/// What gives a cause away.
#[derive(Clone, Copy, Debug)]
enum Symptom {
    ThreadName(&'static str),
    /// Patterns for a function in the stack of the wait.
    WaitsIn(&'static str),
    /// Patterns for a function in the stack of a wait that the user's own code asks for, and after which
    /// it finds nothing to do.
    AsksFor(&'static str),
    /// Patterns for a function in the stacks of a callback that runs more than once a second.
    OftenRuns(&'static str),
    OftenRunsBoth(&'static str, &'static str),
    /// As `OftenRuns`, if the callback is the user's to change.
    OwnTimer(&'static str),
}

/// The first that fits is told.
const CURES: &[(Symptom, &str)] = &[
    (
        Symptom::ThreadName("VM Periodic Tas"),
        "This is the JVM's periodic task, which -XX:-UsePerfData stops.",
    ),
    (
        Symptom::WaitsIn("runtime.sysmon"),
        "This is Go's sysmon, which wakes whenever a goroutine has run: make the program's own \
         timers rarer.",
    ),
    (
        Symptom::OftenRuns("serverCron"),
        "Redis does this `hz` times a second: lower `hz` in its configuration.",
    ),
    (
        Symptom::OftenRunsBoth("timer_cb", "uv_fs_stat"),
        "Turn the watcher's polling off, so that it uses inotify, or lengthen its interval.",
    ),
    (
        Symptom::OwnTimer("listOnTimeout"),
        "This is a short setInterval or setTimeout: lengthen it, or wait for an event in its \
         place.",
    ),
    (
        Symptom::AsksFor(
            "*::recv_timeout *mpmc::*::recv* *::recv_deadline java.util.concurrent.*Queue.poll \
             java.util.concurrent.*Deque.poll* Queue.get g_async_queue_timeout_pop*",
        ),
        "This is a timeout on a queue: wait without one, and send a message when it is time to \
         stop.",
    ),
    (
        Symptom::AsksFor(
            "*pthread_cond_timedwait* *pthread_cond_clockwait* *Condvar::wait_timeout* \
             Condition.wait java.lang.Object.wait",
        ),
        "This is a timeout on a condition: if it only looks for work, wait without one and signal \
         the thread.",
    ),
];

/// What is known of a thread that a timer wakes.
#[derive(Debug, Default)]
pub(crate) struct Symptoms<'a> {
    pub thread: &'a str,
    pub waits_in: Vec<&'a str>,
    pub only_looks_for_work: bool,
    /// The code that is named is the user's own, and no package's.
    pub is_changeable: bool,
    pub often_runs: Vec<&'a str>,
}

impl Symptoms<'_> {
    pub fn cure(&self) -> Option<&'static str> {
        let has = |functions: &[&str], patterns| {
            functions
                .iter()
                .any(|function| fits_any(function, patterns))
        };
        let fits = |(symptom, _): &&(Symptom, &str)| match *symptom {
            Symptom::ThreadName(name) => self.thread.starts_with(name),
            Symptom::WaitsIn(patterns) => has(&self.waits_in, patterns),
            Symptom::AsksFor(patterns) => {
                self.is_changeable && self.only_looks_for_work && has(&self.waits_in, patterns)
            }
            Symptom::OwnTimer(patterns) => self.is_changeable && has(&self.often_runs, patterns),
            Symptom::OftenRunsBoth(one, other) => {
                has(&self.often_runs, one) && has(&self.often_runs, other)
            }
            Symptom::OftenRuns(patterns) => has(&self.often_runs, patterns),
        };
        CURES.iter().find(fits).map(|&(_, cure)| cure)
    }
}
