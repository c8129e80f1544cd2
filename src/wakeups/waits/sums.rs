//! Each thread's time on and off the CPU, and its longest waits with the waits behind them.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use crate::trace::StackId;
use crate::wakeups::scheduler::facts::{Fact, Pause, Start, Waker};
use crate::wakeups::stats::per_thread::{PerThread, UntilGap};
use crate::wakeups::stats::quantiles::Quantiles;
use crate::wakeups::window::Window;

/// So many of a thread's longest waits of each class are kept.
pub const MAX_LONGEST: usize = 20;
/// Shorter waits than this are no part of a critical path, which has at most so many steps.
const SHORTEST_STEP_NS: u64 = 1_000_000;
const MAX_STEPS: u8 = 8;
const SHORTEST_KEPT_FOR_STACKS_NS: u64 = 10_000_000;

/// Why a thread is off the CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WaitState {
    /// The thread waits, and a signal could end that.
    Asleep,
    /// The thread waits for I/O or for the kernel, and cannot be interrupted.
    Blocked,
    /// The thread has been woken, and has no CPU yet.
    Ready,
    /// The thread's CPU was taken from it.
    Preempted,
}

impl WaitState {
    /// What the JSON calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Asleep => "asleep",
            Self::Blocked => "blocked",
            Self::Ready => "ready",
            Self::Preempted => "preempted",
        }
    }
}

#[derive(Debug)]
pub struct Delay {
    pub state: WaitState,
    pub pause: Pause,
    /// The wait that its waker was in meanwhile.
    pub before: Option<Arc<Delay>>,
    steps: u8,
}

impl Delay {
    pub fn duration_ns(&self) -> u64 {
        self.pause.end_ns - self.pause.start_ns
    }

    /// The delay itself, then the wait that its waker was in meanwhile, and so on.
    pub fn critical_path(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |step| step.before.as_deref())
            .take_while(|step| step.pause.end_ns >= self.pause.start_ns)
    }
}

/// The delay with no more than so many steps, itself included.
fn nearest_steps(delay: Arc<Delay>, steps: u8) -> Arc<Delay> {
    if delay.steps <= steps {
        return delay;
    }
    let before = delay.before.as_ref().filter(|_| steps > 1);
    Arc::new(Delay {
        before: before.map(|before| nearest_steps(Arc::clone(before), steps - 1)),
        steps,
        ..*delay
    })
}

/// Sleeps that may be timeouts have classes of their own, so that they push out no stall.
const CLASSES: usize = 6;

fn class(state: WaitState, pause: &Pause) -> usize {
    match (state, pause.by) {
        (WaitState::Asleep, _) if pause.has_run_out => CLASSES - 1,
        (WaitState::Asleep, Waker::Interrupt) => CLASSES - 2,
        _ => state as usize,
    }
}

#[derive(Clone, Debug, Default)]
pub struct ThreadTimes {
    pub run_ns: u64,
    /// That of the runs that the trace's start or end cuts.
    pub cut_run_ns: u64,
    /// By [`WaitState`].
    pub off_ns: [u64; 4],
    pub ready: Quantiles,
    /// The longest first.
    longest: [Vec<Arc<Delay>>; CLASSES],
    /// What a wait must exceed to be among those.
    least_ns: [u64; CLASSES],
    /// The longest for each stack and waker's stack, which harmless waits cannot push out.
    by_stacks: BTreeMap<(StackId, StackId), Arc<Delay>>,
}

impl ThreadTimes {
    pub fn cpu_ns(&self) -> u64 {
        self.run_ns.saturating_add(self.cut_run_ns)
    }

    pub fn longest(&self) -> impl Iterator<Item = &Delay> {
        let listed = || self.longest.iter().flatten();
        let others = self
            .by_stacks
            .values()
            .filter(move |delay| listed().all(|other| !Arc::ptr_eq(other, delay)));
        listed().chain(others).map(Arc::as_ref)
    }

    fn keep_for_its_stacks(&mut self, delay: &Arc<Delay>) {
        let kept = self
            .by_stacks
            .entry((delay.pause.stack, delay.pause.by_stack))
            .or_insert_with(|| Arc::clone(delay));
        if delay.duration_ns() > kept.duration_ns() {
            *kept = Arc::clone(delay);
        }
    }

    fn keep(&mut self, class: usize, delay: &Arc<Delay>) {
        let longest = &mut self.longest[class];
        longest.insert(
            longest.partition_point(|other| other.duration_ns() >= delay.duration_ns()),
            Arc::clone(delay),
        );
        longest.truncate(MAX_LONGEST);
        self.least_ns[class] = longest
            .get(MAX_LONGEST - 1)
            .map_or(0, |last| last.duration_ns());
    }
}

#[derive(Clone, Debug, Default)]
struct RecentDelays {
    own: Option<Arc<Delay>>,
    /// That of its latest waker.
    of_waker: Option<Arc<Delay>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Waits {
    pub threads: PerThread<ThreadTimes>,
    recent: UntilGap<RecentDelays>,
}

impl Waits {
    pub fn add(&mut self, fact: &Fact, window: &Window) {
        match fact {
            Fact::Run(run) => {
                let times = self.threads.entry(run.thread);
                times.run_ns = times
                    .run_ns
                    .saturating_add(window.overlap_ns(run.start_ns, run.end_ns));
            }
            Fact::CutRun(run) => {
                let times = self.threads.entry(run.thread);
                times.cut_run_ns = times
                    .cut_run_ns
                    .saturating_add(window.overlap_ns(run.start_ns, run.end_ns));
            }
            Fact::Ready(ready) => {
                self.recent.entry(ready.thread).of_waker = match ready.waker {
                    Waker::Thread(waker) => self.recent.entry(waker).own.clone(),
                    Waker::Interrupt | Waker::Unknown => None,
                };
            }
            Fact::Wait(pause) if pause.is_blocked => {
                self.add_pause(WaitState::Blocked, pause, window)
            }
            Fact::Wait(pause) | Fact::OpenSleep(pause) => {
                self.add_pause(WaitState::Asleep, pause, window)
            }
            Fact::OpenReady(pause) => self.add_pause(WaitState::Ready, pause, window),
            Fact::Preemption(pause) => self.add_pause(WaitState::Preempted, pause, window),
            Fact::Wakeup(start) => self.add_ready_delay(start, window),
            Fact::Gap(thread) => self.recent.forget(*thread),
            _ => {}
        }
    }

    fn add_ready_delay(&mut self, start: &Start, window: &Window) {
        let Some(ready_ns) = start.ready_ns() else {
            return;
        };
        if window.contains(start.time_ns) {
            self.threads.entry(start.thread).ready.add(ready_ns);
        }
        let hog = start
            .previous
            .filter(|_| start.previous_run_ns >= ready_ns / 2);
        let pause = Pause {
            thread: start.thread,
            stack: start.stack,
            start_ns: start.time_ns - ready_ns,
            end_ns: start.time_ns,
            is_blocked: false,
            is_for_io: false,
            is_open: false,
            has_run_out: false,
            by: hog.map_or(Waker::Unknown, Waker::Thread),
            by_stack: hog.map_or(StackId::default(), |_| start.previous_stack),
        };
        self.add_pause(WaitState::Ready, &pause, window);
    }

    fn add_pause(&mut self, state: WaitState, pause: &Pause, window: &Window) {
        let duration_ns = pause.end_ns - pause.start_ns;
        let overlap_ns = window.overlap_ns(pause.start_ns, pause.end_ns);
        let class = class(state, pause);
        let times = self.threads.entry(pause.thread);
        times.off_ns[state as usize] = times.off_ns[state as usize].saturating_add(overlap_ns);
        let is_among_longest = overlap_ns > 0 && duration_ns > times.least_ns[class];
        if is_among_longest || duration_ns >= SHORTEST_STEP_NS {
            let delay = self.delay(state, pause);
            if is_among_longest {
                self.threads.entry(pause.thread).keep(class, &delay);
            }
            if overlap_ns > 0 && duration_ns >= SHORTEST_KEPT_FOR_STACKS_NS {
                self.threads.entry(pause.thread).keep_for_its_stacks(&delay);
            }
            self.remember(delay);
        }
    }

    /// The pause, with the wait that its waker was in meanwhile.
    fn delay(&mut self, state: WaitState, pause: &Pause) -> Arc<Delay> {
        let is_wait = matches!(state, WaitState::Asleep | WaitState::Blocked)
            && matches!(pause.by, Waker::Thread(_));
        let is_step = |before: &Arc<Delay>| is_wait && before.pause.end_ns > pause.start_ns;
        let of_waker = self.recent.entry(pause.thread).of_waker.take();
        let before = of_waker
            .filter(is_step)
            .map(|before| nearest_steps(before, MAX_STEPS - 1));
        Arc::new(Delay {
            state,
            pause: *pause,
            steps: before.as_ref().map_or(1, |before| before.steps + 1),
            before,
        })
    }

    fn remember(&mut self, delay: Arc<Delay>) {
        let recent = self.recent.entry(delay.pause.thread);
        // A short delay right after a long one does not explain more.
        let says_more = |last: &Arc<Delay>| {
            delay.duration_ns() >= last.duration_ns()
                || delay.pause.end_ns.saturating_sub(last.pause.end_ns) >= last.duration_ns() / 4
        };
        if delay.duration_ns() >= SHORTEST_STEP_NS && recent.own.as_ref().is_none_or(says_more) {
            recent.own = Some(delay);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wakeups::scheduler::script::{A, B, Script};

    const MS: u64 = 1_000_000;

    #[test]
    fn the_four_states_are_kept_apart_and_a_wait_leads_back_to_its_wakers() {
        let script = Script::default()
            .wake(0, B)
            .block(MS, B)
            .wake(2 * MS, A)
            .sleep(3 * MS, A)
            .interrupt(300 * MS, B)
            .wake(302 * MS, B)
            .signal(303 * MS, A)
            .preempt(304 * MS, B, A)
            .hand_over(311 * MS, A, B);
        let waits = script.run(Waits::add);
        let off_ms = |thread| waits.threads.get(thread).unwrap().off_ns.map(|ns| ns / MS);
        assert_eq!([off_ms(A), off_ms(B)], [[300, 0, 1, 0], [0, 299, 2, 7]]);

        let longest = waits.threads.get(A).unwrap().longest().next().unwrap();
        let before = longest.before.as_ref().unwrap();
        assert_eq!(
            (longest.pause.by, before.state, before.pause.by),
            (Waker::Thread(B), WaitState::Blocked, Waker::Interrupt)
        );
    }
}
