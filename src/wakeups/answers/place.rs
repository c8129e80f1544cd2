//! Chooses the code that a finding names.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::summary::OwnCode;
use crate::order::fold_by_key;
use crate::text::file_name;
use crate::trace::interrupts::InterruptKind;
use crate::trace::{StackId, ThreadId};
use crate::wakeups::analyses::{Pair, Trigger};
use crate::wakeups::call_stacks::InterruptKinds;
use crate::wakeups::facts::Waker;
use crate::wakeups::options::Frames;
use crate::wakeups::own_code::{self, Call, Ownership};
use crate::wakeups::plumbing::{Whose, fits_any};
use crate::wakeups::scope::Scope;

/// A place is named only if it has one in this many of the wakeups.
const LEAST_PART: u64 = 5;
const NAMELESS: &str = "(anonymous) *<lambda>";
/// A function with such a name may only be a way to wait, so its caller is named too.
const WAIT_HELPERS: &str = "*sleep* *Sleep* *wait* *Wait* *delay* *Delay* *pause* *nap*";

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Place {
    /// It is in the user's own code.
    pub is_own: bool,
    pub function: String,
    /// The file's path, and the line or 0.
    source: Option<(String, i64)>,
}

impl Place {
    pub fn of_call(call: &Call<'_>) -> Self {
        let with_file = call.line.filter(|line| !line.file.is_empty());
        Self {
            is_own: matches!(call.whose, Whose::Own | Whose::Package),
            function: call.function(),
            source: with_file.map(|line| (line.file.to_owned(), line.line)),
        }
    }

    /// The same for all calls of one function. Only its line tells one without a name from others.
    pub fn of_function(call: &Call<'_>) -> Self {
        let mut place = Self::of_call(call);
        if let Some((_, line)) = &mut place.source
            && !fits_any(&place.function, NAMELESS)
        {
            *line = 0;
        }
        place
    }

    /// The innermost function of the user's, or else the innermost that says something.
    pub fn of_stack(scope: &Scope, ownership: &Ownership<'_>, stack: StackId) -> Option<Self> {
        let calls = ownership.calls(stack);
        let named_loop = || {
            calls
                .iter()
                .find(|call| call.is_loop() && call.line.is_some())
                .copied()
        };
        let call = own_code::innermost(&calls)
            .or_else(named_loop)
            .or_else(|| {
                let frame = *scope.stacks.shown(stack, Frames::App, false).first()?;
                let location = scope.stacks.code.location(frame);
                // The outermost line is the function that really runs; the others are inlined.
                Some(Call {
                    location,
                    line: location.lines().last(),
                    whose: Whose::System,
                })
            })?;
        Some(Self::of_call(&call))
    }

    /// `file:line`
    pub fn source(&self) -> Option<String> {
        let (file, line) = self.source.as_ref().filter(|(_, line)| *line > 0)?;
        Some(format!("{}:{line}", file_name(file)))
    }

    pub fn code(&self) -> Option<OwnCode> {
        self.is_own.then(|| OwnCode {
            function: self.function.clone(),
            file: self.source.as_ref().map(|(file, _)| file.clone()),
            line: self
                .source
                .as_ref()
                .and_then(|&(_, line)| line.try_into().ok())
                .filter(|&line| line > 0),
        })
    }

    /// `poll_for_work (metronome.c:19)`
    pub fn label(&self) -> String {
        let file = || Some(file_name(&self.source.as_ref()?.0).to_owned());
        match self.source().or_else(file) {
            Some(source) => format!("{} ({source})", self.function),
            None => self.function.clone(),
        }
    }

    /// The commonest function's commonest place, and that function's count.
    pub fn commonest(counts: &BTreeMap<Self, u64>) -> Option<(&Self, u64)> {
        let mut by_function = HashMap::default();
        for (place, count) in counts {
            *by_function.entry(&place.function).or_insert(0) += count;
        }
        let rank = |(place, count): &(&Self, &u64)| (by_function[&place.function], **count);
        let (place, _) = counts.iter().max_by_key(rank)?;
        Some((place, by_function[&place.function]))
    }
}

/// Where a thread most often waits.
#[derive(Debug)]
pub(super) struct UsualWait<'a> {
    pub place: Place,
    /// Those of the commonest stack with that place, innermost first.
    pub calls: Vec<Call<'a>>,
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
        let by_stack = fold_by_key(counts.collect(), |sum: &mut u64, count| *sum += count);
        let all: u64 = by_stack.iter().map(|(_, count)| count).sum();
        let placed =
            |(stack, count)| Some((Place::of_stack(scope, ownership, stack)?, count, stack));
        let placed: Vec<_> = by_stack.into_iter().filter_map(placed).collect();

        // A stack that stops short of the user's code says less than one that reaches it.
        let own = placed.iter().filter(|(place, ..)| place.is_own);
        let prefers_own = own.map(|(_, count, _)| count).sum::<u64>() * LEAST_PART >= all;
        let mut counts = BTreeMap::new();
        for (place, count, _) in placed
            .iter()
            .filter(|(place, ..)| place.is_own || !prefers_own)
        {
            *counts.entry(place.clone()).or_insert(0) += count;
        }
        let (place, count) =
            Place::commonest(&counts).filter(|(_, count)| count * LEAST_PART >= all)?;
        let there = placed.iter().filter(|(other, ..)| other == place);
        let &(_, _, stack) = there.max_by_key(|(_, count, _)| count)?;
        let calls = ownership.calls(stack);
        let is_dumped = calls
            .last()
            .is_some_and(|call| call.location.mapping().is_none());
        Some(Self {
            place: place.clone(),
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
        !self.place.is_own && self.calls.iter().any(Call::is_loop)
    }

    /// The same, if the loop's tasks move between threads.
    pub fn is_in_shared_loop(&self) -> bool {
        !self.place.is_own
            && self
                .calls
                .iter()
                .any(|call| call.whose == Whose::SharedLoop)
    }

    /// Whether it is a thread of a runtime, which shows none of the user's code.
    pub fn is_in_runtime(&self) -> bool {
        let is_runtime = |call: &Call<'_>| call.whose == Whose::Runtime || call.is_loop();
        !self.place.is_own && self.calls.iter().any(is_runtime)
    }

    /// `, in poll_for_work (metronome.c:19)`
    pub fn phrase(&self) -> String {
        let share = self
            .minority
            .map(|(count, all)| format!("{count} times of {all} "))
            .unwrap_or_default();
        let evidence = match self.dumps {
            0 => String::new(),
            1 => ", going by one dump of its stack".to_owned(),
            dumps => format!(", going by {dumps} dumps of its stack"),
        };
        let caller = own_code::users(&self.calls)
            .nth(1)
            .filter(|_| self.place.is_own && fits_any(&self.place.function, WAIT_HELPERS));
        let caller = caller.map(|call| format!(" from {}", Place::of_call(call).label()));
        format!(
            ", {share}in {}{}{evidence}",
            self.place.label(),
            caller.unwrap_or_default()
        )
    }
}
