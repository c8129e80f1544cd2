//! Finds what starts a crowd of short-lived threads or processes.

use foldhash::{HashMap, HashSet};

use super::candidates::Candidate;
use crate::trace::{StackId, ThreadId};
use crate::util::grouping::fold_by_key;
use crate::wakeups::chains::ThreadOrigin;
use crate::wakeups::scope::Scope;

/// Fewer threads than this are not a pattern.
const MIN_STARTS: usize = 5;
/// A script's commands can be started through a few short-lived shells.
const MAX_GENERATIONS: usize = 4;

pub(crate) struct ShortLives {
    /// How many of the threads and their quiet namesakes both started and ended in the trace.
    pub count: usize,
    /// Each is in a process of its own.
    pub are_processes: bool,
    pub starter: Option<Starter>,
}

pub(crate) struct Starter {
    pub thread: ThreadId,
    /// Where it most often starts one.
    pub stack: StackId,
    /// One of the threads that it started there.
    pub child: ThreadId,
    pub starts: usize,
}

/// `None` unless most of the candidate's threads are short-lived. `origins` are those of all threads.
pub(super) fn short_lives(
    scope: &Scope,
    candidate: &Candidate<'_>,
    origins: &[ThreadOrigin],
) -> Option<ShortLives> {
    let row = |thread| scope.trace.thread(thread);
    let is_brief = |&thread: &ThreadId| row(thread).has_ended && row(thread).starter.is_some();
    let mut brief: Vec<_> = candidate.threads.iter().copied().filter(is_brief).collect();
    if brief.len() < MIN_STARTS || brief.len() * 2 < candidate.threads.len() {
        return None;
    }
    let quiet = quiet_namesakes(scope, candidate.thread, origins);
    brief.extend(quiet.into_iter().filter(is_brief));
    let is_new_process = |&&thread: &&ThreadId| {
        row(thread)
            .starter
            .is_some_and(|(starter, _)| row(starter).process != row(thread).process)
    };
    Some(ShortLives {
        count: brief.len(),
        are_processes: brief.iter().filter(is_new_process).count() * 2 > brief.len(),
        starter: common_starter(scope, brief),
    })
}

/// The threads of this one's name and program that ran and set off no wakeup, as when each timer
/// found its CPU busy. They were started all the same.
fn quiet_namesakes(scope: &Scope, thread: ThreadId, origins: &[ThreadOrigin]) -> Vec<ThreadId> {
    let waking: HashSet<_> = origins.iter().map(|origin| origin.id).collect();
    let name = scope.names.thread(thread);
    let program = scope.names.process_label(thread);
    let mut namesakes = Vec::new();
    for (other, totals) in scope.threads() {
        if totals.switches > 0
            && !waking.contains(&other)
            && scope.names.thread(other) == name
            && scope.names.process_label(other) == program
        {
            namesakes.push(other);
        }
    }
    namesakes
}

/// The nearest ancestor of most of the threads.
fn common_starter(scope: &Scope, mut generation: Vec<ThreadId>) -> Option<Starter> {
    let all = generation.len();
    for _ in 0..MAX_GENERATIONS {
        let links = generation
            .iter()
            .filter_map(|&child| Some((child, scope.trace.thread(child).starter?)));
        let starts = links
            .clone()
            .map(|(child, (starter, stack))| (starter, (stack, child)));
        let (thread, children) = fold_by_key(starts, Vec::push)
            .into_iter()
            .max_by_key(|(_, children)| children.len())?;
        if children.len() * 2 >= all {
            let mut by_stack = HashMap::default();
            for &(stack, child) in &children {
                by_stack
                    .entry(scope.trace.stacks.distinct_number(stack))
                    .or_insert((0, stack, child))
                    .0 += 1;
            }
            let (_, stack, child) = by_stack.into_values().max()?;
            return Some(Starter {
                thread,
                stack,
                child,
                starts: children.len(),
            });
        }
        generation = links.map(|(_, (starter, _))| starter).collect();
    }
    None
}
