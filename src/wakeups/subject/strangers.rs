//! Finds the programs and stacks that no output may show.
//!
//! A program that is not the subject may be named only if it lies on a chain that woke the subject.
//! Any other is a stranger. A [`crate::wakeups::Scope`] has neither its names nor its frames, so no answer
//! or renderer can give them away.

use foldhash::HashSet;

use super::{Selection, Subject};
use crate::trace::{ProcessRole, StackId, ThreadId, Trace};
use crate::wakeups::chains::sums::Trigger;
use crate::wakeups::options::Weight;
use crate::wakeups::scheduler::facts::Waker;
use crate::wakeups::sums::Sums;
use crate::wakeups::waits::sums::{Delay, WaitState};

/// How much of a stack may be shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Visibility {
    Hidden,
    /// The frames of an interrupt, without the code that it landed on.
    Interrupt,
    Whole,
}

/// What must be hidden of a trace.
pub(crate) struct Strangers {
    /// By thread.
    pub is_stranger: Vec<bool>,
    /// By stack.
    pub visibility: Vec<Visibility>,
}

impl Strangers {
    /// `None` if the subject is the whole machine.
    pub fn find(trace: &Trace, sums: &Sums, selection: &Selection) -> Option<Self> {
        if selection.subject == Subject::Machine {
            return None;
        }
        let program = |thread| trace.thread(thread).process.ok_or(thread);
        let on_chains: HashSet<_> = wakers_of_selected(trace, sums, selection)
            .into_iter()
            .map(program)
            .collect();
        let is_stranger = |thread| {
            !selection.is_of_subject(thread)
                && !on_chains.contains(&program(thread))
                && trace.role(thread) != ProcessRole::Recorder
        };
        let mut strangers = Self {
            is_stranger: trace.thread_ids().map(is_stranger).collect(),
            // A stack that nothing below accounts for stays hidden.
            visibility: vec![Visibility::Hidden; trace.stacks.len()],
        };
        strangers.reveal_stacks(trace, sums);
        Some(strangers)
    }

    fn reveal(&mut self, owner: Waker, stack: StackId) {
        let visibility = match owner {
            Waker::Thread(thread) if !self.is_stranger[thread.index()] => Visibility::Whole,
            Waker::Interrupt => Visibility::Interrupt,
            Waker::Thread(_) | Waker::Unknown => return,
        };
        let known = &mut self.visibility[stack.index()];
        *known = visibility.max(*known);
    }

    /// Goes through every stack that the sums refer to.
    fn reveal_stacks(&mut self, trace: &Trace, sums: &Sums) {
        for weight in [
            Weight::Wakeups,
            Weight::Cpu,
            Weight::Blocked,
            Weight::Preempted,
        ] {
            for pair in sums.pairs.by(weight).keys() {
                self.reveal(Waker::Thread(pair.thread), pair.stack);
                self.reveal(pair.waker, pair.waker_stack);
            }
        }
        for pair in sums.steps.steps.keys().map(|step| step.pair) {
            self.reveal(Waker::Thread(pair.thread), pair.stack);
            self.reveal(pair.waker, pair.waker_stack);
        }
        for (pair, shares) in &sums.ran.shares {
            for &stack in shares.keys() {
                self.reveal(Waker::Thread(pair.thread), stack);
            }
        }
        for (thread, recent_samples) in sums.recent_samples.threads.iter() {
            for recent_sample in recent_samples {
                self.reveal(Waker::Thread(thread), recent_sample.stack);
            }
        }
        let delays = sums
            .waits
            .threads
            .iter()
            .flat_map(|(_, times)| times.longest());
        for Delay { pause, .. } in delays.flat_map(Delay::critical_path) {
            self.reveal(Waker::Thread(pause.thread), pause.stack);
            self.reveal(pause.by, pause.by_stack);
        }
        for (cause, _) in sums.causes.all() {
            if let Trigger::Interrupt(stack) = cause.trigger {
                self.reveal(Waker::Interrupt, stack);
            }
        }
        for (starter, stack) in trace
            .tasks
            .threads
            .iter()
            .filter_map(|thread| thread.starter)
        {
            self.reveal(Waker::Thread(starter), stack);
        }
        // These are single frames, which name the kernel's handlers.
        for exit in sums
            .exits
            .traces
            .iter()
            .flat_map(|trace| trace.causes.keys())
        {
            self.visibility[exit.code.index()] = Visibility::Whole;
        }
    }
}

/// The threads on the chains that woke the selected ones.
fn wakers_of_selected(trace: &Trace, sums: &Sums, selection: &Selection) -> HashSet<ThreadId> {
    let mut wakers = HashSet::default();
    let paths = &sums.causes.paths;
    for (cause, caused) in sums.causes.all() {
        let [_, last] = paths.ends(cause.path);
        if caused.wakeups > 0 && selection.has(last) {
            let steps = paths.steps(cause.path);
            let first =
                crate::wakeups::chains::paths::first_step_of_command(trace, &steps).unwrap_or(0);
            wakers.extend(steps[first..].iter().map(|step| step.thread));
        }
    }
    // A path leaves out a waker that the thread had woken itself, and wakeups of a busy CPU.
    for (_, totals) in sums
        .totals
        .threads
        .iter()
        .filter(|&(thread, _)| selection.has(thread))
    {
        wakers.extend(
            totals
                .switches_by_waker
                .keys()
                .filter_map(|waker| waker.thread()),
        );
    }
    for (_, times) in sums
        .waits
        .threads
        .iter()
        .filter(|&(thread, _)| selection.has(thread))
    {
        let waits = times
            .longest()
            .flat_map(Delay::critical_path)
            .filter(|delay| matches!(delay.state, WaitState::Asleep | WaitState::Blocked));
        wakers.extend(waits.filter_map(|wait| wait.pause.by.thread()));
    }
    wakers
}
