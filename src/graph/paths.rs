//! Turns each sample into the nodes that it passes through.

use std::ops::Range;

use super::contexts::Contexts;

use crate::profile::{Amount, FrameId, FrameKind, FrameTable, LocationId, Role, Sample, View};
use crate::util::intern::id;
use crate::util::parallel::in_parts;

id! {
    /// A possible node: a frame on one side of a wakeup, and in a call tree in one context.
    pub SiteId
}

/// One step of a [`SamplePath`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Hop(
    /// The site, and in the lowest bit whether it was inlined.
    u32,
);

impl Hop {
    fn new(site: usize, is_inline: bool) -> Self {
        Self((site as u32) << 1 | u32::from(is_inline))
    }

    /// Where it leads.
    pub fn site(self) -> SiteId {
        SiteId(self.0 >> 1)
    }

    /// Whether it was inlined into the hop before.
    pub fn is_inline(self) -> bool {
        self.0 & 1 == 1
    }
}

/// A sample's two stacks, each from its root to its leaf.
#[derive(Debug, Default)]
pub(crate) struct SamplePath {
    /// The sample's own stack.
    pub woken: Vec<Hop>,
    /// The waker's path, which is empty unless the sample is joined.
    pub waker: Vec<Hop>,
}

impl SamplePath {
    /// Where the sample's flat amount goes.
    pub fn leaf(&self) -> Option<SiteId> {
        self.woken
            .last()
            .or(self.waker.last())
            .map(|hop| hop.site())
    }
}

/// The samples of a view as paths through densely numbered sites, for sums that a
/// [`super::CallGraph`] does not have.
#[derive(Debug)]
pub(crate) struct SamplePaths<'a> {
    view: &'a View,
    frames: &'a FrameTable,
    frame_count: usize,
    /// For each location, unless some have inlined frames and so are several hops.
    hops: Option<Vec<Hop>>,
    contexts: Option<&'a Contexts>,
}

impl<'a> SamplePaths<'a> {
    /// Each frame is a site, or in a joined view one on each side.
    pub fn new(view: &'a View) -> Self {
        Self::in_contexts(view, None)
    }

    /// With contexts, a frame is a site for each path that leads to it.
    pub(super) fn in_contexts(view: &'a View, contexts: Option<&'a Contexts>) -> Self {
        let frames = view.frames();
        let hops = view
            .profile()
            .locations()
            .map(|location| match frames.at(location.id()) {
                [step] => Some(Hop::new(step.frame.index(), false)),
                _ => None,
            });
        Self {
            view,
            frames,
            frame_count: frames.iter().len(),
            hops: hops.collect(),
            contexts,
        }
    }

    /// The view that the samples are of.
    pub fn view(&self) -> &'a View {
        self.view
    }

    /// Every site, in the order of their ids.
    pub fn sites(&self) -> impl ExactSizeIterator<Item = SiteId> + use<> {
        let count = match &self.contexts {
            Some(contexts) => contexts.light() + 1,
            None if self.view.is_joined() => 2 * self.frame_count,
            None => self.frame_count,
        };
        (0..count).map(SiteId::new)
    }

    /// A site's frame, and the side that it is on.
    pub fn site(&self, site: SiteId) -> (FrameId, Role) {
        self.contexts.map_or_else(
            || self.plain_site(site),
            |contexts| contexts.get(site.index()),
        )
    }

    fn plain_site(&self, site: SiteId) -> (FrameId, Role) {
        match site.index().checked_sub(self.frame_count) {
            Some(frame) => (FrameId::new(frame), Role::Waker),
            None => (FrameId::new(site.index()), Role::Woken),
        }
    }

    /// Replaces each hop's site by the one for its context, and ends at the first that is light.
    fn place(&self, contexts: &Contexts, hops: &mut Vec<Hop>) {
        let mut caller = None;
        for depth in 0..hops.len() {
            caller = contexts.find(caller, self.plain_site(hops[depth].site()));
            let site = caller.map_or(contexts.light(), |number| number as usize);
            hops[depth] = Hop::new(site, hops[depth].is_inline());
            if caller.is_none() {
                return hops.truncate(depth + 1);
            }
        }
    }

    pub(super) fn kind(&self, site: SiteId) -> FrameKind {
        self.frames.get(self.site(site).0).kind()
    }

    /// Visits the samples that weigh something, in order.
    pub fn for_each(&self, mut visit: impl FnMut(Sample<'_>, Amount, &SamplePath)) {
        self.visit(self.all_rows(), |_, sample, path| {
            let amount = self.view.amount(&sample);
            if !amount.is_zero() {
                visit(sample, amount, path);
            }
        });
    }

    /// Adds every sample, with its number from 1, to one of several sums that are made on as many
    /// threads. Returns the first sum and the others, for the caller to add up.
    pub fn sum_in_parts<S: Send>(
        &self,
        new: impl Fn() -> S + Sync,
        add: impl Fn(&mut S, usize, Sample<'_>, &SamplePath) + Sync,
    ) -> (S, Vec<S>) {
        let mut parts = in_parts(self.all_rows().len(), |rows| {
            let mut sum = new();
            self.visit(rows, |number, sample, path| {
                add(&mut sum, number, sample, path)
            });
            sum
        });
        (parts.remove(0), parts)
    }

    fn all_rows(&self) -> Range<usize> {
        0..self.view.profile().samples.len()
    }

    /// Adds a hop for each frame of a stack, from its root, on the side whose sites start there.
    /// [`FrameTable::of`] gives the same steps, but its closures are not inlined here.
    fn add_hops(&self, stack: &[LocationId], first_site: usize, hops: &mut Vec<Hop>) {
        for &location in stack.iter().rev() {
            for step in self.frames.at(location) {
                hops.push(Hop::new(first_site + step.frame.index(), step.is_inline));
            }
        }
    }

    fn visit(&self, rows: Range<usize>, mut visit: impl FnMut(usize, Sample<'_>, &SamplePath)) {
        let mut path = SamplePath::default();
        for (number, sample) in (rows.start + 1..).zip(self.view.profile().samples.range(rows)) {
            path.woken.clear();
            path.waker.clear();
            if let Some(hops) = &self.hops {
                // Read forwards and then reversed, as memory is prefetched in one direction only.
                path.woken
                    .extend(sample.stack.iter().map(|location| hops[location.index()]));
                path.woken.reverse();
            } else {
                self.add_hops(sample.stack, 0, &mut path.woken);
            }
            if let Some(waker) = sample.wakers.first() {
                self.add_hops(waker, self.frame_count, &mut path.waker);
            }
            if let Some(contexts) = self.contexts {
                self.place(contexts, &mut path.woken);
                self.place(contexts, &mut path.waker);
            }
            visit(number, sample, &path);
        }
    }
}
