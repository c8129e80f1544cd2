//! The paths of threads along which wakeups spread, as a tree of bounded size.

use crate::util::intern::{IdMap, id};

use crate::trace::{ProcessRole, ThreadId, Trace};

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

#[derive(Clone, Debug, Default)]
pub struct PathTree {
    steps: Vec<PathStep>,
    /// By the path before a step, its thread and whether it skips.
    next: IdMap<(Option<PathId>, ThreadId, bool), PathId>,
}

impl PathTree {
    /// The path that goes on to `thread`. If it has been there already it goes back to that
    /// point, which folds a ping-pong into one step for each thread.
    pub fn extend(&mut self, path: Option<PathId>, thread: ThreadId) -> PathId {
        let known = self.next.get(&(path, thread, false)).copied();
        known.unwrap_or_else(|| self.fold_or_add(path, thread))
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
        *self.next.entry((before, thread, skips)).or_insert_with(|| {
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

/// The index of the step after the recorder's last, if the recorder has started that step's thread.
/// A chain starts there, at the recorder's command.
pub fn first_step_of_command(trace: &Trace, steps: &[PathStep]) -> Option<usize> {
    let is_recorder = |step: &PathStep| trace.role(step.thread) == ProcessRole::Recorder;
    let recorder = steps.iter().rposition(is_recorder)?;
    let (starter, _) = trace.thread(steps.get(recorder + 1)?.thread).starter?;
    (starter == steps[recorder].thread).then_some(recorder + 1)
}
