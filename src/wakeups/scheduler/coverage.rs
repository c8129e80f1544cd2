//! Counts of what a trace holds, from which its gaps and limits are told.

use std::ops::Range;

/// What a whole trace had, whatever the window, to explain an empty result.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Coverage {
    pub length_ns: u64,
    /// The time of the first scheduler event, and of the last.
    pub first_ns: Option<u64>,
    pub last_ns: u64,
    pub switches: u64,
    pub from_idle: u64,
    /// Switches from a thread that was not the one last seen on that CPU.
    pub breaks: u64,
    /// Places at which events were lost.
    pub gaps: u64,
    /// Switches that name only one of their threads.
    pub partial: u64,
    pub ready_events: u64,
    pub stacks: u64,
    pub cpu_samples: u64,
    pub logged_exits: u64,
    pub handlers: u64,
    /// The trace's recorder says that it is of all tasks.
    pub has_all_tasks: bool,
}

impl Coverage {
    /// Whether it follows some tasks only. It then has their switches to idle, but none back.
    pub fn is_of_some_tasks(&self) -> bool {
        const SWITCHES_PER_BREAK: u64 = 4;
        !self.has_all_tasks
            && self.from_idle == 0
            && (self.breaks + self.partial) * SWITCHES_PER_BREAK > self.switches
    }

    /// Whether so many switches are missing that a thread may well have run unseen.
    pub fn is_filtered(&self) -> bool {
        !self.has_all_tasks && misses_many(self.breaks, self.switches)
    }

    /// The span in which the scheduler was traced, or without switches the whole trace.
    pub fn span_ns(&self) -> Range<u64> {
        match self.first_ns {
            Some(first_ns) if self.switches > 0 => first_ns..self.last_ns,
            _ => 0..self.length_ns,
        }
    }
}

/// Whether more switches are missing than the few that a whole trace lacks, where its CPUs start to be
/// recorded.
pub(crate) fn misses_many(missed: u64, switches: u64) -> bool {
    const SWITCHES_PER_MISS: u64 = 100;
    missed > 1 && missed * SWITCHES_PER_MISS > switches
}
