//! Turns each sample into the nodes that it passes through.

use foldhash::HashMap;

use crate::intern::id;
use crate::profile::{FrameId, FrameKind, LocationId, Step, View};

id! {
    /// A possible node: a frame on one side of a wakeup, and with `--call-tree` in one context.
    SiteId
}

/// Which stack of a joined sample a frame is in. A plain sample is all `Woken`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Side {
    #[default]
    Woken,
    Waker,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Hop {
    pub site: SiteId,
    pub is_inline: bool,
}

/// A sample's two stacks, each from its root to its leaf.
#[derive(Debug, Default)]
pub(crate) struct Path {
    pub woken: Vec<Hop>,
    pub waker: Vec<Hop>,
}

impl Path {
    /// Where the sample's flat weight goes.
    pub fn leaf(&self) -> Option<SiteId> {
        self.woken.last().or(self.waker.last()).map(|hop| hop.site)
    }

    pub fn hops(&self) -> impl Iterator<Item = &Hop> {
        self.woken.iter().chain(&self.waker)
    }
}

/// The contexts seen so far: a site for each distinct path from a root.
#[derive(Default)]
struct Contexts {
    sites: HashMap<(Option<SiteId>, SiteId), SiteId>,
    /// The site that each would be without contexts.
    plain: Vec<SiteId>,
}

impl Contexts {
    fn place(&mut self, hops: &mut [Hop]) {
        let mut parent = None;
        for hop in hops {
            hop.site = *self.sites.entry((parent, hop.site)).or_insert_with(|| {
                self.plain.push(hop.site);
                SiteId::new(self.plain.len() - 1)
            });
            parent = Some(hop.site);
        }
    }
}

pub(crate) struct Paths<'a> {
    pub view: &'a View,
    is_wakes: Vec<bool>,
    contexts: Option<Contexts>,
    path: Path,
}

impl<'a> Paths<'a> {
    pub fn new(view: &'a View, by_context: bool) -> Self {
        let is_wakes = if view.is_joined { view.profile.code.wakes_locations() } else { Vec::new() };
        let mut paths = Self { view, is_wakes, contexts: by_context.then(Contexts::default), path: Path::default() };
        if by_context {
            for (sample, _) in view.samples() {
                paths.of(sample.stack);
            }
        }
        paths
    }

    pub fn site_count(&self) -> usize {
        match &self.contexts {
            Some(contexts) => contexts.plain.len(),
            None => self.view.frames.len() * if self.view.is_joined { 2 } else { 1 },
        }
    }

    pub fn site(&self, site: SiteId) -> (FrameId, Side) {
        let plain = self.contexts.as_ref().map_or(site, |contexts| contexts.plain[site.index()]).index();
        match plain.checked_sub(self.view.frames.len()) {
            Some(frame) => (FrameId::new(frame), Side::Waker),
            None => (FrameId::new(plain), Side::Woken),
        }
    }

    pub fn kind(&self, site: SiteId) -> FrameKind {
        self.view.frames[self.site(site).0].kind
    }

    #[inline]
    pub fn of(&mut self, stack: &[LocationId]) -> &Path {
        let (frames, Path { woken, waker }) = (&self.view.frames, &mut self.path);
        let hop = |step: &Step, offset: usize| Hop {
            site: SiteId::new(step.frame.index() + offset),
            is_inline: step.is_inline,
        };
        woken.clear();
        waker.clear();
        let joint = self.view.is_joined.then(|| stack.iter().rposition(|at| self.is_wakes[at.index()])).flatten();
        for &location in stack[joint.map_or(0, |at| at + 1)..].iter().rev() {
            match frames.at(location) {
                [step] => woken.push(hop(step, 0)),
                steps => woken.extend(steps.iter().map(|step| hop(step, 0))),
            }
        }
        // bcc can chain several wakers. The first is the one that woke this stack.
        let wakers = &stack[..joint.unwrap_or(0)];
        let first = wakers.iter().rposition(|at| self.is_wakes[at.index()]).map_or(0, |at| at + 1);
        waker.extend(wakers[first..].iter().flat_map(|&at| frames.at(at)).map(|step| hop(step, frames.len())));
        if let Some(contexts) = &mut self.contexts {
            contexts.place(woken);
            contexts.place(waker);
        }
        &self.path
    }
}
