//! Chooses the code that a finding names.

use std::collections::BTreeMap;

use crate::profile::LocationId;
use crate::text::file_name;
use crate::trace::{StackId, ThreadId};
use crate::wakeups::facts::Waker;
use crate::wakeups::options::Frames;
use crate::wakeups::scope::Scope;

/// A place is named only if it has one in this many of the wakeups.
const LEAST_PART: u64 = 5;

#[derive(Clone, Debug)]
pub(super) struct Place {
    pub function: String,
    /// `file:line`
    pub source: Option<String>,
    /// How many of how many wakeups were there, if that is under half.
    pub minority: Option<(u64, u64)>,
}

impl Place {
    fn at(scope: &Scope, frame: LocationId) -> Self {
        let location = scope.stacks.code.location(frame);
        // The outermost of a frame's lines is the function that really runs; the others may be
        // inlined library code.
        let line = location.lines().last();
        let has_source = line.filter(|line| line.line > 0 && !line.file.is_empty());
        Self {
            function: line.map_or_else(|| location.address_name(), |line| line.function.to_owned()),
            source: has_source.map(|line| format!("{}:{}", file_name(line.file), line.line)),
            minority: None,
        }
    }

    pub fn of_stack(scope: &Scope, stack: StackId) -> Option<Self> {
        Some(Self::at(
            scope,
            *scope.stacks.shown(stack, Frames::App, false).first()?,
        ))
    }

    /// Where a thread most often waits. With `at_origin`, the waits that another thread ends count
    /// only if there are no others.
    pub fn of_waits(scope: &Scope, thread: ThreadId, at_origin: bool) -> Option<Self> {
        let pairs = || {
            scope
                .sums
                .pairs
                .wakeups
                .iter()
                .filter(|(pair, _)| pair.thread == thread)
        };
        let starts_a_chain = |waker| !matches!(waker, Waker::Thread(_));
        let at_origin = at_origin && pairs().any(|(pair, _)| starts_a_chain(pair.waker));
        let mut all = 0;
        let mut by_frame = BTreeMap::new();
        for (pair, weights) in pairs().filter(|(pair, _)| !at_origin || starts_a_chain(pair.waker))
        {
            all += weights.count;
            if let Some(&frame) = scope.stacks.shown(pair.stack, Frames::App, false).first() {
                *by_frame.entry(frame).or_insert(0) += weights.count;
            }
        }
        let (&frame, _) = by_frame.iter().max_by_key(|&(_, count)| count)?;
        let place = Self::at(scope, frame);
        let in_function = by_frame
            .iter()
            .filter(|&(&other, _)| Self::at(scope, other).function == place.function);
        let count: u64 = in_function.map(|(_, count)| count).sum();
        (count * LEAST_PART >= all).then(|| Self {
            minority: (count * 2 < all).then_some((count, all)),
            ..place
        })
    }

    /// `, in poll_for_work (metronome.c:19)`
    pub fn phrase(place: Option<&Self>) -> String {
        let Some(place) = place else {
            return String::new();
        };
        let source = place
            .source
            .as_ref()
            .map(|source| format!(" ({source})"))
            .unwrap_or_default();
        let share = place
            .minority
            .map(|(count, all)| format!("{count} times of {all} "))
            .unwrap_or_default();
        format!(", {share}in {}{source}", place.function)
    }
}
