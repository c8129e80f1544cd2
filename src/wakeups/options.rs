//! Which wakeups of a trace count, and how reports show them.

use crate::{Error, ErrorKind, Result, Setting};

/// Which wakeups of a trace count, and how reports show them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TraceOptions {
    /// Count only the wakeups of these processes: names (any case, `.exe` optional) or ids. With
    /// none, a trace from `wakegraph record` counts the programs that it followed.
    pub processes: Vec<String>,
    /// Count the whole machine, though the recorder followed some programs.
    pub all_processes: bool,
    /// Also count the wakeups of the processes that those started, and so on.
    pub children: bool,
    /// Count only the wakeups of these threads: names (any case) or ids.
    pub threads: Vec<String>,
    /// Start the window this many seconds into the trace.
    pub from_s: Option<f64>,
    /// End the window this many seconds into the trace.
    pub to_s: Option<f64>,
    /// Also count the wakeups that found the CPU busy.
    pub all_wakeups: bool,
    /// Findings and the wake graph count only idle wakeups, even if other programs kept the CPUs busy.
    pub idle_only: bool,

    /// Among the longest waits, also list those that are no stall, such as a sleep.
    pub all_waits: bool,
    /// Whose stacks to show. By default both for graphs and HTML, else the woken thread's.
    pub side: Option<Side>,
    /// What to weigh stacks by. By default wakeups, or CPU samples if there are no switches.
    pub weight: Option<Weight>,
    /// Which frames to show. By default all for `pprof`, `traces` and `raw`, else the program's.
    pub frames: Option<Frames>,
    /// Keep processes or threads that share a name apart, by showing their ids.
    pub ids: Option<Ids>,
    /// What the nodes of `dot` and `svg` are.
    pub graph: GraphKind,
    /// Keep a row for each wakeup while reading. The Firefox export has the wakeups' times
    /// either way, but then takes no second pass over the events for them.
    pub timeline: bool,
}

impl TraceOptions {
    /// Finds the mistakes that can be found before any input is read.
    ///
    /// # Errors
    ///
    /// If the window ends before it starts.
    pub fn check(&self) -> Result<()> {
        if self
            .to_s
            .is_some_and(|to_s| to_s <= self.from_s.unwrap_or(0.0))
        {
            let text = "the window is empty: its end must come after its start";
            return Err(Error::new(ErrorKind::InvalidOption, text));
        }
        Ok(())
    }
    /// The first option in use that chooses among wakeups.
    pub(crate) fn first_filter(&self) -> Option<Setting> {
        let filters = [
            (Setting::Processes, !self.processes.is_empty()),
            (Setting::Threads, !self.threads.is_empty()),
            (Setting::From, self.from_s.is_some()),
            (Setting::To, self.to_s.is_some()),
        ];
        filters
            .into_iter()
            .find_map(|(name, is_used)| is_used.then_some(name))
    }

    /// The first option in use that decides how a trace becomes stacks.
    pub(crate) fn first_view_option(&self) -> Option<Setting> {
        let options = [
            (Setting::AllWakeups, self.all_wakeups),
            (Setting::IdleOnly, self.idle_only),
            (Setting::Weight, self.weight.is_some()),
            (Setting::Frames, self.frames.is_some()),
            (Setting::Ids, self.ids.is_some()),
        ];
        options
            .into_iter()
            .find_map(|(name, is_used)| is_used.then_some(name))
    }
}

macro_rules! choices {
    ($(#[$attribute:meta])* $name:ident { $($variants:tt)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
        $(#[$attribute])*
        #[non_exhaustive]
        pub enum $name { $($variants)* }
    };
}

choices! {
    /// Whose stacks a report shows.
    Side {
        /// Where the woken thread was waiting
        Woken,
        /// The code that woke it
        Waker,
        /// The two, joined
        Both,
        /// The code that the woken thread then ran
        Ran,
    }
}

choices! {
    /// What a stack weighs.
    Weight {
        /// The number of wakeups
        Wakeups,
        /// The time from switch-out to the ready event
        Wait,
        /// The time from the ready event to switch-in
        Ready,
        /// The time from switch-in to switch-out
        Run,
        /// The number of CPU samples
        Cpu,
        /// The time in waits that cannot be interrupted, as for a disk
        Blocked,
        /// The time for which a thread that could run was kept off the CPU
        Preempted,
    }
}

impl Weight {
    pub(crate) fn is_time(self) -> bool {
        !matches!(self, Self::Wakeups | Self::Cpu)
    }
}

choices! {
    /// Which frames of a trace's stacks are shown.
    Frames {
        /// Drop kernel frames and the system's wait and wake wrappers from the inner end
        App,
        /// Drop kernel frames
        User,
        /// Drop nothing
        All,
    }
}

choices! {
    /// Which pseudo-frames show their id.
    Ids {
        /// Processes
        Process,
        /// Threads and processes
        Thread,
    }
}

choices! {
    /// What the nodes of a graph are.
    #[derive(Default)]
    GraphKind {
        /// Wakes for a trace that has wakers, else calls
        #[default]
        Auto,
        /// Threads, with the code in which each waits and from which it wakes others
        Wakes,
        /// The functions of whole stacks
        Calls,
        /// Threads without their code
        Threads,
    }
}
