//! Why threads were late: their time in each state, and the longest waits.

mod hold_ups;
pub(crate) mod sums;

use std::cmp::Reverse;

use serde::Serialize;

use super::findings::place::Place;
use super::options::Frames;
use super::own_code::Ownership;

use super::scheduler::facts::Waker;
use super::scope::Scope;
use super::stacks::call_stacks::InterruptKinds;
use super::subject::Subject;

use crate::trace::{StackId, ThreadId};
use crate::util::grouping::fold_by_key;
use crate::util::text::duration_in_prose;
pub(super) use hold_ups::{candidates, longest};
use hold_ups::{hold_ups, is_for_work};
use sums::{Delay, ThreadTimes, WaitState};

/// Why threads were late. It serializes to the JSON of the `waits` report.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct WaitReport {
    /// The length of the analysed window.
    pub duration_s: f64,
    /// Those that were blocked, ready or preempted for longest come first.
    pub threads: Vec<ThreadWaits>,
    /// The longest first, but with the waits for work after the others.
    pub longest: Vec<LongWait>,
    /// The report is of the programs that the recorder followed, as no other was named.
    pub is_of_followed: bool,
    /// The change from a base, if one was given, the largest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Vec<WaitChange>>,
    /// What limits the trust in these figures.
    pub warnings: Vec<String>,
}

/// One thread's time in each state. What the start or the end of the trace cuts is left out.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ThreadWaits {
    /// The process id.
    pub pid: Option<u32>,
    /// The thread id.
    pub tid: u32,
    /// The process's name.
    pub process: Option<String>,
    /// The thread's last name.
    pub name: Option<String>,
    /// On a CPU.
    pub run_ms: f64,
    /// See [`WaitState`], as for the next three.
    pub asleep_ms: f64,
    /// Blocked.
    pub blocked_ms: f64,
    /// Ready after a wakeup.
    pub ready_ms: f64,
    /// Preempted.
    pub preempted_ms: f64,
    /// The times from being woken to getting a CPU.
    pub ready_us: Percentiles,
}

/// They are `None` without values. The maximum is exact, and the others are within 1%.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Percentiles {
    /// The median.
    pub p50: Option<f64>,
    /// The 99th percentile.
    pub p99: Option<f64>,
    /// The largest.
    pub max: Option<f64>,
}

/// One wait.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LongWait {
    /// The thread's state.
    pub kind: WaitState,
    /// From the start of its trace.
    pub start_s: f64,
    /// How long it lasted.
    pub duration_ms: f64,
    /// The wait had not ended when the trace did, so it lasted at least that long.
    pub is_open: bool,
    /// The thread probably waited for work, and was not late.
    pub is_for_work: bool,
    /// The trace says that the thread was blocked on I/O, as Android's can.
    pub is_for_io: bool,
    /// The process id.
    pub pid: Option<u32>,
    /// The thread id.
    pub tid: u32,
    /// The process's name.
    pub process: Option<String>,
    /// The thread's last name.
    pub name: Option<String>,
    /// The functions in which it waited, innermost first.
    pub stack: Vec<String>,
    /// The innermost of those that is the user's, with its file and line.
    pub place: Option<String>,
    /// The waker, or the thread that had the CPU instead.
    pub by: Option<String>,
    /// The waker's functions, or those in which the other thread left the CPU.
    pub by_stack: Vec<String>,
    /// The innermost of those that is the user's.
    pub by_place: Option<String>,
    /// The wait that the waker was in meanwhile, then its waker's, and so on. Theirs are empty.
    pub critical_path: Vec<LongWait>,
    /// The thread could have run, and no thread of the subject had its CPU.
    #[serde(skip)]
    pub(crate) is_due_to_other_programs: bool,
}

impl LongWait {
    /// `258 ms`, or for an open one `at least 258 ms`.
    pub fn length(&self) -> String {
        let bound = if self.is_open { "at least " } else { "" };
        format!("{bound}{}", duration_in_prose(self.duration_ms * 1e6))
    }

    /// The thread, its state and its place, and what ended it, as a clause.
    pub fn description(&self) -> String {
        let in_place = |place: &Option<String>| {
            place
                .as_ref()
                .map(|place| format!(" in {place}"))
                .unwrap_or_default()
        };
        let by = self.by.as_ref().map(|by| match self.kind {
            WaitState::Asleep | WaitState::Blocked => {
                format!(", woken by {by}{}", in_place(&self.by_place))
            }
            WaitState::Ready | WaitState::Preempted => format!(", while the CPU ran {by}"),
        });
        let by = by.or_else(|| self.is_open.then(|| ", to the end of the trace".to_owned()));
        let name = self
            .name
            .as_deref()
            .or(self.process.as_deref())
            .unwrap_or("thread");
        format!(
            "{name} ({}) {}{}{}{}{}",
            self.tid,
            self.kind.name(),
            if self.is_for_io { " on I/O" } else { "" },
            in_place(&self.place),
            if self.is_for_work {
                ", probably for want of work"
            } else {
                ""
            },
            by.unwrap_or_default()
        )
    }
}

/// The threads of one name, before and after.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct WaitChange {
    /// The threads' name and process.
    pub name: String,
    /// Their time blocked, ready or preempted in the base, in milliseconds a second.
    pub base_late_ms_per_s: f64,
    /// The time blocked, ready or preempted now, in milliseconds a second.
    pub late_ms_per_s: f64,
    /// Their longest wait in the base.
    pub base_longest_ms: f64,
    /// The longest wait now.
    pub longest_ms: f64,
}

fn ms(ns: u64) -> f64 {
    ns as f64 / 1e6
}

fn late_ns(times: &ThreadTimes) -> u64 {
    let late = [WaitState::Blocked, WaitState::Ready, WaitState::Preempted];
    late.into_iter().fold(0, |sum, state| {
        times.off_ns[state as usize].saturating_add(sum)
    })
}

/// All but the warnings.
pub(crate) fn wait_report(scope: &Scope, base: Option<&Scope>) -> WaitReport {
    let mut threads: Vec<_> = scope
        .times()
        .filter(|(_, times)| times.run_ns > 0 || times.off_ns != [0; 4])
        .collect();
    threads.sort_by_key(|(_, times)| Reverse((late_ns(times), times.run_ns)));
    let ownership = Ownership::new(&scope.stacks);
    let with_path = |delay: &Delay| {
        let overlapping = delay.critical_path().skip(1);
        LongWait {
            critical_path: overlapping
                .map(|step| long_wait(scope, &ownership, step))
                .collect(),
            ..long_wait(scope, &ownership, delay)
        }
    };
    WaitReport {
        duration_s: scope.duration_s(),
        threads: threads
            .into_iter()
            .map(|(thread, times)| thread_waits(scope, thread, times))
            .collect(),
        longest: longest(scope).into_iter().map(with_path).collect(),
        is_of_followed: matches!(scope.selection.subject, Subject::Followed(_)),
        changes: base.map(|base| changes(scope, base)),
        warnings: Vec::new(),
    }
}

fn thread_waits(scope: &Scope, thread: ThreadId, times: &ThreadTimes) -> ThreadWaits {
    let off_ms = |state| ms(times.off_ns[state as usize]);
    let percentile_us = |percent| times.ready.percentile_ns(percent).map(|ns| ns as f64 / 1e3);
    ThreadWaits {
        pid: scope.names.pid(thread),
        tid: scope.names.tid(thread),
        process: scope.names.process(thread).map(str::to_owned),
        name: scope.names.thread(thread).map(str::to_owned),
        run_ms: ms(times.run_ns),
        asleep_ms: off_ms(WaitState::Asleep),
        blocked_ms: off_ms(WaitState::Blocked),
        ready_ms: off_ms(WaitState::Ready),
        preempted_ms: off_ms(WaitState::Preempted),
        ready_us: Percentiles {
            p50: percentile_us(50),
            p99: percentile_us(99),
            max: times.ready.max_ns().map(|ns| ns as f64 / 1e3),
        },
    }
}

fn functions(
    scope: &Scope,
    ownership: &Ownership<'_>,
    stack: StackId,
    is_interrupt: bool,
) -> Vec<String> {
    let frames = scope.frames.unwrap_or(Frames::App);
    let (shown, inlined) = match is_interrupt {
        true => (scope.stacks.shown(stack, frames, true), 0),
        false => ownership.shown(stack, frames),
    };
    let mut functions = Vec::new();
    for &frame in shown {
        let known = functions.len();
        functions.extend(scope.stacks.function_names(frame).map(str::to_owned));
        if functions.len() == known {
            functions.push(scope.stacks.code.address_name(frame));
        }
    }
    functions.split_off(inlined)
}

/// The waker, or the thread that had the CPU instead.
pub(super) fn by(scope: &Scope, delay: &Delay) -> Option<String> {
    let pause = &delay.pause;
    match pause.by {
        Waker::Unknown => None,
        Waker::Interrupt => Some(scope.names.interrupt_label(
            pause.thread,
            InterruptKinds::new(&scope.stacks).of(pause.by_stack),
        )),
        Waker::Thread(thread) => Some(scope.names.long_label(thread)),
    }
}

fn long_wait(scope: &Scope, ownership: &Ownership<'_>, delay: &Delay) -> LongWait {
    let pause = &delay.pause;
    let is_by_interrupt = pause.by == Waker::Interrupt;
    let place = |stack| Place::of_stack(scope, ownership, stack).map(|place| place.label());
    LongWait {
        kind: delay.state,
        start_s: pause.start_ns as f64 / 1e9,
        duration_ms: ms(delay.duration_ns()),
        is_open: pause.is_open,
        is_for_work: is_for_work(scope, delay),
        is_for_io: pause.is_for_io,
        pid: scope.names.pid(pause.thread),
        tid: scope.names.tid(pause.thread),
        process: scope.names.process(pause.thread).map(str::to_owned),
        name: scope.names.thread(pause.thread).map(str::to_owned),
        stack: functions(scope, ownership, pause.stack, false),
        place: place(pause.stack),
        by: by(scope, delay),
        by_stack: functions(scope, ownership, pause.by_stack, is_by_interrupt),
        by_place: place(pause.by_stack).filter(|_| !is_by_interrupt),
        critical_path: Vec::new(),
        is_due_to_other_programs: matches!(delay.state, WaitState::Ready | WaitState::Preempted)
            && !pause
                .by
                .thread()
                .is_some_and(|thread| scope.selection.is_of_subject(thread)),
    }
}

/// How late the threads of one name were in one trace.
#[derive(Default)]
struct Lateness {
    ms_per_s: f64,
    longest_ms: f64,
}

fn changes(scope: &Scope, base: &Scope) -> Vec<WaitChange> {
    let mut figures = Vec::new();
    for (side, scope) in [base, scope].into_iter().enumerate() {
        for (thread, times) in scope.times().filter(|(_, times)| late_ns(times) > 0) {
            let ms_per_s = scope.ms_per_s(late_ns(times)).unwrap_or(0.0);
            figures.push((scope.names.lasting_label(thread), (side, ms_per_s, 0.0)));
        }
        for delay in hold_ups(scope) {
            let name = scope.names.lasting_label(delay.pause.thread);
            figures.push((name, (side, 0.0, ms(delay.duration_ns()))));
        }
    }
    let add = |sides: &mut [Lateness; 2], (side, ms_per_s, longest_ms): (usize, f64, f64)| {
        sides[side].ms_per_s += ms_per_s;
        sides[side].longest_ms = sides[side].longest_ms.max(longest_ms);
    };
    let by_name = fold_by_key(figures, add);
    let change = |(name, [before, now]): (_, [Lateness; 2])| WaitChange {
        name,
        base_late_ms_per_s: before.ms_per_s,
        late_ms_per_s: now.ms_per_s,
        base_longest_ms: before.longest_ms,
        longest_ms: now.longest_ms,
    };
    let size = |change: &WaitChange| {
        (change.late_ms_per_s - change.base_late_ms_per_s)
            .abs()
            .max((change.longest_ms - change.base_longest_ms).abs())
    };
    let mut changes: Vec<_> = by_name.into_iter().map(change).collect();
    changes.sort_by(|a, b| size(b).total_cmp(&size(a)));
    changes
}
