//! The paths of threads along which wakeups spread, as a tree of bounded size.

use crate::intern::{IdMap, id};
use crate::recent::RecentValues;
use crate::trace::ThreadId;

/// Past either limit a path keeps its start and its end, and skips what lies between.
const MAX_LENGTH: u32 = 16;
const MAX_PATHS: usize = 1 << 16;

id!(pub PathId => PathStep);

#[derive(Clone, Copy, Debug)]
pub struct PathStep {
    pub thread: ThreadId,
    /// Threads between the step before and this one were left out.
    pub skips: bool,
    before: Option<PathId>,
    /// The path's first thread.
    first: ThreadId,
    length: u32,
}

type PathSteps = smallvec::SmallVec<[PathStep; 4]>;

/// The path before a step, its thread and whether it skips, as one number.
type StepKey = u128;

#[inline]
fn step_key(before: Option<PathId>, thread: ThreadId, skips: bool) -> StepKey {
    let before = before.map_or(u32::MAX, |before| before.0);
    u128::from(skips) << u64::BITS | u128::from(before) << u32::BITS | u128::from(thread.0)
}

#[derive(Clone, Debug, Default)]
pub struct PathTree {
    steps: Vec<PathStep>,
    next: IdMap<StepKey, PathId>,
    recent: RecentValues<(Option<PathId>, ThreadId), PathId>,
}

impl PathTree {
    /// The path that goes on to `thread`. If it has been there already it goes back to that
    /// point, which folds a ping-pong into one step for each thread.
    #[inline]
    pub fn extend(&mut self, path: Option<PathId>, thread: ThreadId) -> PathId {
        let recent = self.recent.get(thread.0, (path, thread));
        recent.unwrap_or_else(|| self.find(path, thread))
    }

    #[inline(never)]
    fn find(&mut self, path: Option<PathId>, thread: ThreadId) -> PathId {
        let known = self.next.get(&step_key(path, thread, false)).copied();
        let found = known.unwrap_or_else(|| self.fold_or_add(path, thread));
        // What a path skips changes once the tree is full.
        if !self.steps[found].skips {
            self.recent.put(thread.0, (path, thread), found);
        }
        found
    }

    fn fold_or_add(&mut self, path: Option<PathId>, thread: ThreadId) -> PathId {
        if let Some(earlier) = self
            .back_from(path)
            .find(|&id| self.steps[id].thread == thread)
        {
            return earlier;
        }
        let (before, skips) = match path.map(|id| self.steps[id]) {
            Some(step) if step.length > 1 && self.steps.len() >= MAX_PATHS => {
                (self.back_from(path).last(), true)
            }
            Some(step) if step.length == MAX_LENGTH => (step.before, true),
            _ => (path, false),
        };
        *self
            .next
            .entry(step_key(before, thread, skips))
            .or_insert_with(|| {
                let length = before.map_or(0, |id| self.steps[id].length) + 1;
                self.steps.push(PathStep {
                    thread,
                    skips,
                    before,
                    first: before.map_or(thread, |id| self.steps[id].first),
                    length,
                });
                PathId::new(self.steps.len() - 1)
            })
    }

    fn back_from(&self, path: Option<PathId>) -> impl Iterator<Item = PathId> {
        std::iter::successors(path, |&id| self.steps[id].before)
    }

    /// The first thread and the last.
    pub fn ends(&self, path: PathId) -> [ThreadId; 2] {
        [self.steps[path].first, self.steps[path].thread]
    }

    /// From the first thread to the last.
    pub fn steps(&self, path: PathId) -> PathSteps {
        let mut steps: PathSteps = self
            .back_from(Some(path))
            .map(|id| self.steps[id])
            .collect();
        steps.reverse();
        steps
    }
}
