//! Finds where a thread most often waits.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::place::{Place, unnamed_language};
use super::story::WaitPlace;
use crate::trace::interrupts::InterruptKind;
use crate::trace::{StackId, ThreadId};
use crate::util::grouping::fold_by_key;
use crate::wakeups::chains::sums::Trigger;
use crate::wakeups::own_code::helpers::{Helpers, is_named_for_waiting};
use crate::wakeups::own_code::known_code::{CodeOwner, is_top_level};
use crate::wakeups::own_code::{self, Call, Ownership};
use crate::wakeups::scheduler::facts::Waker;
use crate::wakeups::scope::Scope;
use crate::wakeups::stacks::call_stacks::InterruptKinds;
use crate::wakeups::stacks::pairs::{Pair, Weights};

/// A place is named only if it has one in this many of the wakeups.
const MIN_PART: u64 = 5;
/// A function with such a name, around a system call with such a name, only wraps that.
const POLLS: &str = "*poll *poll_* *select";
/// The kernel's functions that turn a timer into a signal.
const TIMER_SIGNALS: [(&str, &str); 2] = [
    ("it_real_fn", "SIGALRM, the signal of its timer"),
    ("posix_timer_fn", "the signal of its timer"),
];

/// Where a thread most often waits.
#[derive(Debug)]
pub(crate) struct UsualWait<'a> {
    pub place: Place,
    /// Those of the commonest stack with that place, innermost first.
    pub calls: Vec<Call<'a>>,
    /// How many of the user's functions there are helpers, inside the place.
    helpers: usize,
    /// The interpreter's, if its program's functions have no names.
    pub language: Option<&'static str>,
    /// The signal that ends the waits, in words.
    pub signal: Option<&'static str>,
    /// How many of how many wakeups were there, if that is under half.
    minority: Option<(u64, u64)>,
    /// How many dumps of its runtime the place is known from; 0 if it is known for each wait.
    dumps: usize,
}

impl<'a> UsualWait<'a> {
    /// With a `trigger`, only the waits that it ends count, unless there are none.
    pub fn of(
        scope: &Scope,
        ownership: &Ownership<'a>,
        thread: ThreadId,
        trigger: Option<Trigger<InterruptKind>>,
    ) -> Option<Self> {
        let mut kinds = InterruptKinds::new(&scope.stacks);
        let is_by_trigger = |(pair, _): &(&Pair, _)| match (trigger, pair.waker) {
            (Some(Trigger::Interrupt(kind)), Waker::Interrupt) => {
                kinds.of(pair.waker_stack) == kind
            }
            (Some(Trigger::Unknown | Trigger::Preemption), Waker::Unknown) => true,
            _ => false,
        };
        let pairs = scope
            .sums
            .pairs
            .wakeups
            .iter()
            .filter(|(pair, _)| pair.thread == thread);
        let (by_trigger, others): (Vec<_>, Vec<_>) = pairs.partition(is_by_trigger);
        let pairs = if by_trigger.is_empty() {
            others
        } else {
            by_trigger
        };
        let counts = pairs
            .iter()
            .map(|(pair, weights)| (pair.stack, weights.count));
        let by_stack = fold_by_key(counts, |sum: &mut u64, count| *sum += count);
        let all: u64 = by_stack.values().sum();
        let helpers = helpers_of(scope, ownership, thread);
        let placed = |(stack, count)| {
            let own = own_calls(&ownership.calls(stack));
            let telling = own
                .get(helpers.count(&functions_of(&own)))
                .map(Place::of_call);
            Some((
                telling.or_else(|| Place::of_stack(scope, ownership, stack))?,
                count,
                stack,
            ))
        };
        let placed: Vec<_> = by_stack.into_iter().filter_map(placed).collect();

        // A stack that stops short of the user's code says less than one that reaches it.
        let own = placed.iter().filter(|(place, ..)| place.is_own);
        let prefers_own = own.map(|(_, count, _)| count).sum::<u64>() * MIN_PART >= all;
        let mut counts = BTreeMap::new();
        for (place, count, _) in placed
            .iter()
            .filter(|(place, ..)| place.is_own || !prefers_own)
        {
            *counts.entry(place.clone()).or_insert(0) += count;
        }
        let (place, count) =
            Place::commonest(&counts).filter(|(_, count)| count * MIN_PART >= all)?;
        let there = placed.iter().filter(|(other, ..)| other == place);
        let &(_, _, stack) = there.max_by_key(|(_, count, _)| count)?;
        let calls = ownership.calls(stack);
        let is_dumped = calls
            .last()
            .is_some_and(|call| call.location.mapping().is_none());
        Some(Self {
            place: place.clone(),
            helpers: helpers.count(&functions_of(&own_calls(&calls))),
            language: unnamed_language(&calls).filter(|_| !place.is_own),
            signal: timer_signal(scope, &pairs),
            minority: (count * 2 < all).then_some((count, all)),
            dumps: if is_dumped && place.is_own {
                scope.trace.thread(thread).dumps
            } else {
                0
            },
            calls,
        })
    }

    /// Whether the thread waits in an event loop that calls the user's code back.
    pub fn is_in_loop(&self) -> bool {
        !self.place.is_own && own_code::has_loop(&self.calls)
    }

    /// Whether the thread waits in an event loop whose tasks move between threads.
    pub fn is_in_shared_loop(&self) -> bool {
        self.is_in_loop()
            && self
                .calls
                .iter()
                .any(|call| call.code_owner == CodeOwner::SharedLoop)
    }

    pub fn is_in_script(&self) -> bool {
        self.calls
            .iter()
            .any(|call| call.is_script() && call.line.is_some())
    }

    /// Whether it is a thread of a runtime, which shows none of the user's code.
    pub fn is_in_runtime(&self) -> bool {
        let is_runtime = |call: &Call<'_>| call.code_owner == CodeOwner::Runtime || call.is_loop();
        !self.place.is_own && self.calls.iter().any(is_runtime)
    }

    pub fn facts(&self) -> WaitPlace {
        let own = own_calls(&self.calls);
        let (helpers, rest) = own.split_at(self.helpers);
        // What may be only a way to wait is given with the first function that is more.

        let polls = self
            .calls
            .iter()
            .any(|call| call.is_in_c_library() && call.is_named(POLLS));
        let is_way_to_wait = |call: &&Call<'_>| {
            is_named_for_waiting(&call.function()) || polls && call.is_named(POLLS)
        };
        let caller = rest
            .iter()
            .find(|call| !is_way_to_wait(call))
            .filter(|_| rest.first().is_some_and(|call| is_way_to_wait(&call)));
        let package = self
            .calls
            .iter()
            .find(|call| call.code_owner == CodeOwner::Package);
        let package = package
            .filter(|_| self.place.owner == CodeOwner::Own && is_top_level(&self.place.function));
        let label = |call: &Call<'_>| Place::of_call(call).label();
        WaitPlace {
            place: match self.language {
                Some(_) => format!("the system call {}", self.place.function),
                None => self.place.label(),
            },
            is_own: self.place.is_own,
            is_in_loop: self.is_in_loop(),
            caller: caller.filter(|call| call.line.is_some()).map(label),
            helper: helpers
                .last()
                .or(package)
                .filter(|_| self.place.has_name() && caller.is_none_or(|call| call.line.is_none()))
                .map(label),
            minority: self.minority,
            dumps: self.dumps,
        }
    }
}

/// The user's functions that have led to a wait, innermost first.
fn own_calls<'a>(calls: &[Call<'a>]) -> Vec<Call<'a>> {
    own_code::users(own_code::inside_loop(calls))
        .copied()
        .collect()
}

fn functions_of(calls: &[Call<'_>]) -> Vec<String> {
    calls.iter().map(Call::function).collect()
}

/// Those of the waits of all the processes of a thread's program.
fn helpers_of(scope: &Scope, ownership: &Ownership<'_>, thread: ThreadId) -> Rc<Helpers> {
    const ENOUGH_USERS: usize = 2;
    let program = scope.names.owner(thread);
    ownership.helpers(program, || {
        let pairs = scope
            .sums
            .pairs
            .wakeups
            .keys()
            .filter(|pair| scope.names.owner(pair.thread) == program);
        let add_user = |users: &mut Vec<usize>, user| {
            if users.len() < ENOUGH_USERS && !users.contains(&user) {
                users.push(user);
            }
        };
        let mut helpers = Helpers::default();
        for (stack, users) in fold_by_key(
            pairs.map(|pair| (pair.stack, pair.thread.index())),
            add_user,
        ) {
            let functions = functions_of(&own_calls(&ownership.calls(stack)));
            users
                .into_iter()
                .for_each(|user| helpers.add(user, &functions));
        }
        helpers
    })
}

/// The signal that a timer sends to end most of these waits.
fn timer_signal(scope: &Scope, pairs: &[(&Pair, &Weights)]) -> Option<&'static str> {
    let stacks = &scope.stacks;
    let wakeups = |sender: Option<&str>| {
        let is_sent = |stack: StackId| {
            let mut functions = stacks
                .of_interrupt(stack)
                .iter()
                .flat_map(|&frame| stacks.function_names(frame));
            sender.is_none_or(|sender| functions.any(|function| function == sender))
        };
        let sent = pairs.iter().filter(|(pair, _)| is_sent(pair.waker_stack));
        sent.map(|(_, weights)| weights.count).sum::<u64>()
    };
    let (_, signal) = TIMER_SIGNALS
        .iter()
        .find(|(sender, _)| wakeups(Some(sender)) * 2 > wakeups(None))?;
    Some(signal)
}
