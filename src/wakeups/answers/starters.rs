//! Finds what starts a crowd of short-lived threads or processes.

use foldhash::HashMap;

use crate::order::fold_by_key;
use crate::trace::{StackId, ThreadId};
use crate::wakeups::scope::Scope;

/// Fewer threads than this are not a pattern.
const FEWEST_STARTS: usize = 5;
/// A script's commands can be started through a few short-lived shells.
const MOST_GENERATIONS: usize = 4;

pub(super) struct ShortLives {
    /// How many of the threads both started and ended in the trace.
    pub count: usize,
    /// Each is in a process of its own.
    pub are_processes: bool,
    pub starter: Option<Starter>,
}

pub(super) struct Starter {
    pub thread: ThreadId,
    /// Where it most often starts one.
    pub stack: StackId,
    /// One of the threads that it started there.
    pub child: ThreadId,
    pub starts: usize,
}

/// `None` unless most of the threads are short-lived.
pub(super) fn short_lives(scope: &Scope, threads: &[ThreadId]) -> Option<ShortLives> {
    let row = |thread| scope.trace.thread(thread);
    let is_brief = |&thread: &ThreadId| row(thread).has_ended && row(thread).starter.is_some();
    let brief: Vec<_> = threads.iter().copied().filter(is_brief).collect();
    if brief.len() < FEWEST_STARTS || brief.len() * 2 < threads.len() {
        return None;
    }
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

/// The nearest ancestor of most of the threads.
fn common_starter(scope: &Scope, mut generation: Vec<ThreadId>) -> Option<Starter> {
    let all = generation.len();
    for _ in 0..MOST_GENERATIONS {
        let links = generation
            .iter()
            .filter_map(|&child| Some((child, scope.trace.thread(child).starter?)));
        let starts = links
            .clone()
            .map(|(child, (starter, stack))| (starter, (stack, child)));
        let (thread, children) = fold_by_key(starts.collect(), Vec::push)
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
