//! The part of the scheduler's state machine that follows one CPU into idle and out of it.
//!
//! Some CPUs handle the interrupt that wakes them before they log their exit from idle, and others
//! after. So all that is handled from one entry into idle until the next belongs to one exit.

use super::facts::{Fact, IdleExit, IdleStay};
use crate::trace::{ExitKind, HandlerKind, StackId, ThreadId};

/// Where exits are not logged, work that follows other work within this time needs no new exit.
const SAME_EXIT_NS: u64 = 100_000;

#[derive(Clone, Copy, Debug)]
pub(crate) struct CpuIdleState {
    cpu: u16,
    logs_exits: bool,
    /// The last switch was to the idle thread.
    is_idle: bool,
    /// When it entered its idle state, or else ran out of threads.
    since_ns: Option<u64>,
    state: Option<u32>,
    /// When the last handler ended.
    handled_ns: Option<u64>,
    /// The exit whose cause may still become clearer.
    open: Option<IdleExit>,
    /// The handler that says most, of that exit or of the one that is about to be logged.
    handler: Option<(HandlerKind, StackId)>,
}

impl CpuIdleState {
    pub fn new(cpu: u16) -> Self {
        Self {
            cpu,
            logs_exits: false,
            is_idle: false,
            since_ns: None,
            state: None,
            handled_ns: None,
            open: None,
            handler: None,
        }
    }

    /// Tells of the open exit.
    pub fn close(&mut self, tell: &mut impl FnMut(&Fact)) {
        if self.open.is_some() {
            self.tell_exit(tell);
        }
    }

    fn tell_exit(&mut self, tell: &mut impl FnMut(&Fact)) {
        let Some(open) = &self.open else {
            return;
        };
        let says_most = |&(handling, _): &(HandlerKind, StackId)| {
            open.thread.is_none() || handling == HandlerKind::Work
        };
        let (kind, code) = match (self.handler.take().filter(says_most), open.thread) {
            (Some((handling, code)), _) => (handling.kind(), code),
            (None, Some(_)) => (ExitKind::Thread, StackId::default()),
            (None, None) => (ExitKind::Unknown, StackId::default()),
        };
        tell(&Fact::IdleExit(IdleExit {
            kind,
            code,
            ..*open
        }));
        self.open = None;
    }

    /// Events are missing.
    pub fn forget(&mut self, tell: &mut impl FnMut(&Fact)) {
        self.close(tell);
        *self = Self {
            logs_exits: self.logs_exits,
            ..Self::new(self.cpu)
        };
    }

    fn open(&mut self, time_ns: u64, is_inferred: bool, tell: &mut impl FnMut(&Fact)) {
        self.close(tell);
        let since_ns = if is_inferred {
            self.since_ns.max(self.handled_ns)
        } else {
            self.since_ns
        };
        self.open = Some(IdleExit {
            time_ns,
            cpu: self.cpu,
            idle_ns: since_ns.map(|since_ns| time_ns.saturating_sub(since_ns)),
            kind: ExitKind::Unknown,
            thread: None,
            code: StackId::default(),
            is_inferred,
        });
    }

    fn open_unless_awake(&mut self, time_ns: u64, tell: &mut impl FnMut(&Fact)) {
        let is_awake = self.open.is_some()
            && self
                .handled_ns
                .is_some_and(|handled_ns| time_ns <= handled_ns + SAME_EXIT_NS);
        if !self.logs_exits && !is_awake {
            self.open(time_ns, true, tell);
        }
    }

    pub fn end_stay(&mut self, end_ns: u64, is_inferred: bool, tell: &mut impl FnMut(&Fact)) {
        if let (Some(state), Some(start_ns)) = (self.state.take(), self.since_ns.take()) {
            tell(&Fact::IdleStay(IdleStay {
                cpu: self.cpu,
                state,
                start_ns,
                end_ns,
                is_inferred,
            }));
        }
    }

    pub fn finish(mut self, end_ns: u64, tell: &mut impl FnMut(&Fact)) {
        self.close(tell);
        self.end_stay(end_ns, !self.logs_exits, tell);
    }

    pub fn enter(&mut self, time_ns: u64, state: u32, tell: &mut impl FnMut(&Fact)) {
        self.close(tell);
        self.handler = None;
        self.since_ns = Some(time_ns);
        self.state = Some(state);
    }

    /// The state of the stay that the next switch ends. `first_ns` is the start of the trace, if
    /// the CPU has been idle since then.
    pub fn name_state(&mut self, state: u32, first_ns: Option<u64>) {
        self.state = Some(state);
        self.since_ns = self.since_ns.or(first_ns);
    }

    pub fn exit(&mut self, time_ns: u64, tell: &mut impl FnMut(&Fact)) {
        // The handlers before the first logged exit were taken for an exit of their own.
        if self.open.as_ref().is_some_and(|exit| exit.is_inferred) {
            self.open = None;
        }
        self.logs_exits = true;
        self.open(time_ns, false, tell);
        self.end_stay(time_ns, false, tell);
    }

    pub fn handle(
        &mut self,
        end_ns: u64,
        duration_ns: u32,
        handler: (HandlerKind, StackId),
        tell: &mut impl FnMut(&Fact),
    ) {
        if self.is_idle {
            self.open_unless_awake(end_ns.saturating_sub(duration_ns.into()), tell);
            self.handled_ns = Some(end_ns);
        }
        if self.handler.is_none_or(|(best, _)| handler.0 > best) {
            self.handler = Some(handler);
        }
    }

    pub fn switch(
        &mut self,
        time_ns: u64,
        from: Option<ThreadId>,
        to: Option<ThreadId>,
        tell: &mut impl FnMut(&Fact),
    ) {
        if from.is_none() {
            self.open_unless_awake(time_ns, tell);
            self.end_stay(time_ns, true, tell);
            if let Some(exit) = &mut self.open {
                exit.thread = exit.thread.or(to);
            }
        } else {
            self.close(tell);
            self.handler = None;
        }
        self.is_idle = to.is_none();
        self.since_ns = self.is_idle.then_some(time_ns);
        self.handled_ns = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wakeups::scheduler::script::{A, Script};

    const US: u64 = 1000;

    fn exits(script: &Script) -> Vec<(ExitKind, Option<u64>)> {
        let exit = |fact| match fact {
            Fact::IdleExit(exit) => Some((exit.kind, exit.idle_ns)),
            _ => None,
        };
        script.facts().into_iter().filter_map(exit).collect()
    }

    #[test]
    fn an_exit_has_its_most_specific_cause_whether_that_is_logged_before_or_after() {
        let script = Script::default()
            .enter(0)
            .handle(8, HandlerKind::Tick)
            .handle(9, HandlerKind::RoutineSoftirq)
            .exit(10)
            .enter(20)
            .exit(25)
            .handle(26, HandlerKind::Irq)
            .handle(27, HandlerKind::Softirq)
            .enter(30)
            .handle(31, HandlerKind::Timer)
            .exit(32)
            .wake(33, A)
            .handle(34, HandlerKind::Irq)
            .sleep(35, A)
            .enter(40)
            .exit(41)
            .wake(42, A)
            .handle(43, HandlerKind::Work)
            .sleep(44, A)
            .enter(50)
            .exit(57);
        let expected = [
            (ExitKind::Tick, 10),
            (ExitKind::Irq, 5),
            (ExitKind::Thread, 2),
            (ExitKind::Work, 1),
            (ExitKind::Unknown, 7),
        ];
        assert_eq!(
            exits(&script),
            expected.map(|(kind, idle_ns)| (kind, Some(idle_ns)))
        );
    }

    #[test]
    fn without_logged_exits_each_cluster_of_work_is_one() {
        let script = Script::default()
            .sleep(0, A)
            .handle(1000 * US, HandlerKind::Irq)
            .handle(1020 * US, HandlerKind::Softirq)
            .handle(3020 * US, HandlerKind::Timer)
            .wake(3030 * US, A)
            .sleep(4000 * US, A)
            .wake(4500 * US, A);
        let expected = [
            (ExitKind::Irq, 1000),
            (ExitKind::Thread, 2000),
            (ExitKind::Thread, 500),
        ];
        assert_eq!(
            exits(&script),
            expected.map(|(kind, idle_us)| (kind, Some(idle_us * US)))
        );
    }
}
