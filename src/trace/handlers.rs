//! The kernel's handlers of interrupts, timers and deferred work, which say why a CPU left idle.

use serde::{Deserialize, Serialize};

/// What kind of thing took a CPU out of idle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ExitKind {
    /// A thread ran.
    Thread,
    /// A kernel worker ran an item of work.
    Work,
    /// A timer's function ran, or on Windows a timer's DPC.
    Timer,
    /// A softirq ran, or on Windows a DPC.
    Softirq,
    /// A device interrupted.
    Irq,
    /// Another CPU interrupted.
    Ipi,
    /// The scheduler's tick came.
    Tick,
    /// The trace does not say.
    Unknown,
}

impl ExitKind {
    /// What the JSON calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Thread => "thread",
            Self::Work => "work",
            Self::Timer => "timer",
            Self::Softirq => "softirq",
            Self::Irq => "irq",
            Self::Ipi => "ipi",
            Self::Tick => "tick",
            Self::Unknown => "unknown",
        }
    }
}

/// The kinds of handler, from the one that says least about why a CPU woke.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum HandlerKind {
    /// The timer's interrupt, before any timer has run.
    TimerInterrupt,
    /// A softirq that the tick or another CPU raises as a matter of course.
    RoutineSoftirq,
    Ipi,
    Tick,
    Softirq,
    Irq,
    Timer,
    Work,
}

impl HandlerKind {
    pub fn kind(self) -> ExitKind {
        match self {
            Self::TimerInterrupt | Self::Tick => ExitKind::Tick,
            Self::RoutineSoftirq | Self::Softirq => ExitKind::Softirq,
            Self::Ipi => ExitKind::Ipi,
            Self::Irq => ExitKind::Irq,
            Self::Timer => ExitKind::Timer,
            Self::Work => ExitKind::Work,
        }
    }
}

/// A tracepoint of Linux at the start of a handler.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct HandlerTracepoint {
    pub group: &'static str,
    pub name: &'static str,
    pub handling: HandlerKind,
}

const fn at(group: &'static str, name: &'static str, handling: HandlerKind) -> HandlerTracepoint {
    HandlerTracepoint {
        group,
        name,
        handling,
    }
}

pub(crate) const HANDLER_TRACEPOINTS: &[HandlerTracepoint] = &[
    at("timer", "hrtimer_expire_entry", HandlerKind::Timer),
    at("timer", "timer_expire_entry", HandlerKind::Timer),
    at("workqueue", "workqueue_execute_start", HandlerKind::Work),
    at("irq", "irq_handler_entry", HandlerKind::Irq),
    at("irq", "softirq_entry", HandlerKind::Softirq),
    at(
        "irq_vectors",
        "local_timer_entry",
        HandlerKind::TimerInterrupt,
    ),
    at("irq_vectors", "reschedule_entry", HandlerKind::Ipi),
    at("irq_vectors", "call_function_entry", HandlerKind::Ipi),
    at(
        "irq_vectors",
        "call_function_single_entry",
        HandlerKind::Ipi,
    ),
    at("ipi", "ipi_entry", HandlerKind::Ipi),
];

/// By their numbers.
const SOFTIRQS: [&str; 10] = [
    "HI", "TIMER", "NET_TX", "NET_RX", "BLOCK", "IRQ_POLL", "TASKLET", "SCHED", "HRTIMER", "RCU",
];
const TICK_FUNCTIONS: [&str; 3] = [
    "tick_sched_timer",
    "tick_nohz_handler",
    "tick_nohz_highres_handler",
];

pub(super) fn softirq_name(number: u64) -> &'static str {
    let name = usize::try_from(number)
        .ok()
        .and_then(|number| SOFTIRQS.get(number));
    name.unwrap_or(&"another softirq")
}

impl HandlerTracepoint {
    /// What is handled and its name, given the function, device or softirq that a sample names.
    pub(super) fn describe<'a>(&self, subject: &'a str) -> (HandlerKind, &'a str) {
        match (self.handling, subject) {
            (HandlerKind::Timer, _) if TICK_FUNCTIONS.contains(&subject) => {
                (HandlerKind::Tick, "tick")
            }
            (HandlerKind::Softirq, "TIMER" | "HRTIMER" | "SCHED" | "RCU") => {
                (HandlerKind::RoutineSoftirq, subject)
            }
            // Arm has these as interrupts of devices.
            (HandlerKind::Irq, "arch_timer") => (HandlerKind::TimerInterrupt, subject),
            (HandlerKind::Irq, "IPI") => (HandlerKind::Ipi, subject),
            (handling @ (HandlerKind::Ipi | HandlerKind::TimerInterrupt), _) => {
                (handling, self.name.trim_end_matches("_entry"))
            }
            (handling, _) => (handling, subject),
        }
    }
}
