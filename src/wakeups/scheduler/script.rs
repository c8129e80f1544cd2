//! Made events on one CPU, for the unit tests of the scheduler and the analyses.

use super::Scheduler;
use super::facts::Fact;
use crate::trace::{
    Event, EventKind, HandlerKind, SampledEventId, SeenBy, StackId, Switch, ThreadId, WokenBy,
};
use crate::wakeups::options::TraceOptions;
use crate::wakeups::window::{CountOptions, Window};

pub(crate) const A: ThreadId = ThreadId(0);
pub(crate) const B: ThreadId = ThreadId(1);

/// A thread stops at the stack whose number is one more than its own.
#[derive(Default)]
pub(crate) struct Script {
    events: Vec<Event>,
    pub options: TraceOptions,
}

impl Script {
    fn add(mut self, time_ns: u64, kind: EventKind) -> Self {
        self.events.push(Event {
            time_ns,
            cpu: Some(0),
            kind,
        });
        self
    }

    fn end_ns(&self) -> u64 {
        self.events.last().map_or(0, |event| event.time_ns)
    }

    fn ready(self, time_ns: u64, thread: ThreadId, source: WokenBy) -> Self {
        self.add(
            time_ns,
            EventKind::Ready {
                thread,
                source,
                stack: StackId::default(),
            },
        )
    }

    pub fn wake(self, time_ns: u64, thread: ThreadId) -> Self {
        self.add(time_ns, EventKind::Switch(Switch::new(None, Some(thread))))
    }

    pub fn sleep(self, time_ns: u64, thread: ThreadId) -> Self {
        let switch = Switch::new(Some(thread), None).stopping_at(StackId(thread.0 + 1));
        self.add(time_ns, EventKind::Switch(switch))
    }

    pub fn hand_over(self, time_ns: u64, from: ThreadId, to: ThreadId) -> Self {
        self.add(
            time_ns,
            EventKind::Switch(Switch::new(Some(from), Some(to))),
        )
    }

    pub fn preempt(self, time_ns: u64, from: ThreadId, to: ThreadId) -> Self {
        self.add(
            time_ns,
            EventKind::Switch(Switch::new(Some(from), Some(to)).preempted()),
        )
    }

    pub fn interrupt(self, time_ns: u64, thread: ThreadId) -> Self {
        self.ready(time_ns, thread, WokenBy::Interrupt)
    }

    /// The thread that is running makes this one ready.
    pub fn signal(self, time_ns: u64, thread: ThreadId) -> Self {
        self.ready(time_ns, thread, WokenBy::Running)
    }

    /// An interrupt wakes the thread, which starts 1 ns later and runs for 2.
    pub fn tick(self, time_ns: u64, thread: ThreadId) -> Self {
        self.interrupt(time_ns, thread)
            .wake(time_ns + 1, thread)
            .sleep(time_ns + 3, thread)
    }

    pub fn timer(self, time_ns: u64, thread: ThreadId, length_ns: u64) -> Self {
        self.add(
            time_ns,
            EventKind::Timer {
                thread,
                length_ns,
                slack_ns: 50_000,
            },
        )
    }

    pub fn sample(self, time_ns: u64, thread: ThreadId, stack: StackId) -> Self {
        self.add(
            time_ns,
            EventKind::CpuSample {
                renames: 0,
                thread,
                stack,
                event: SampledEventId::default(),
                period: 1,
                seen_by: Some(SeenBy::Clock),
            },
        )
    }

    pub fn enter(self, time_ns: u64) -> Self {
        self.add(time_ns, EventKind::IdleState(1))
    }

    pub fn exit(self, time_ns: u64) -> Self {
        self.add(time_ns, EventKind::IdleExit)
    }

    pub fn handle(self, time_ns: u64, handling: HandlerKind) -> Self {
        self.add(
            time_ns,
            EventKind::Handler {
                handling,
                code: StackId::default(),
                duration_ns: 0,
            },
        )
    }

    pub fn block(self, time_ns: u64, thread: ThreadId) -> Self {
        self.add(
            time_ns,
            EventKind::Switch(Switch::new(Some(thread), None).blocked()),
        )
    }

    pub fn gap(self) -> Self {
        let time_ns = self.end_ns();
        self.add(time_ns, EventKind::Gap)
    }

    pub fn facts(&self) -> Vec<Fact> {
        let mut facts = Vec::new();
        let mut scheduler = Scheduler::default();
        scheduler.add(&self.events, |fact| facts.push(*fact));
        scheduler.finish(self.end_ns(), |_| false, &mut |fact| facts.push(*fact));
        facts
    }

    pub fn window(&self) -> Window {
        Window::new(CountOptions::new(&self.options, true), 0, 0)
    }

    /// An analysis after it has been given all the facts.
    pub fn run<T: Default>(&self, add: fn(&mut T, &Fact, &Window)) -> T {
        let mut analysis = T::default();
        self.facts()
            .iter()
            .for_each(|fact| add(&mut analysis, fact, &self.window()));
        analysis
    }
}
