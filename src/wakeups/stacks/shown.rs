//! The frames of threads' stacks, as the locations of a profile that is being built.

use foldhash::HashMap;

use crate::profile::{LocationId, ProfileBuilder};
use crate::trace::StackId;
use crate::wakeups::options::Frames;
use crate::wakeups::own_code::Ownership;
use crate::wakeups::scope::Scope;

pub(crate) struct ShownStacks<'a> {
    pub(in crate::wakeups) ownership: Ownership<'a>,
    frames: Frames,
    known: HashMap<StackId, Vec<LocationId>>,
    /// Locations that have lost so many of their inlined functions.
    cut: HashMap<(LocationId, usize), LocationId>,
}

impl<'a> ShownStacks<'a> {
    pub fn new(scope: &'a Scope, frames: Frames) -> Self {
        Self {
            ownership: Ownership::new(&scope.stacks),
            frames,
            known: HashMap::default(),
            cut: HashMap::default(),
        }
    }

    /// Innermost first. `builder` has the trace's locations.
    pub fn of(&mut self, stack: StackId, builder: &mut ProfileBuilder) -> &[LocationId] {
        self.known.entry(stack).or_insert_with(|| {
            let (shown, inlined) = self.ownership.shown(stack, self.frames);
            let mut frames = shown.to_vec();
            if inlined > 0 {
                let cut = self.cut.entry((frames[0], inlined));
                frames[0] = *cut.or_insert_with(|| builder.without_inlined(frames[0], inlined));
            }
            frames
        })
    }
}
