//! Turns each sample into the nodes that it passes through.

use std::ops::Range;

use foldhash::HashMap;

use crate::intern::id;
use crate::profile::{
    FrameId, FrameKind, LocationId, Sample, Samples, Step, View, Weight, in_parts,
};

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

/// A site, and in the lowest bit whether it was inlined into the hop before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Hop(u32);

impl Hop {
    /// Stands for a location that is not one hop on the woken side: it has inlines, or is a `--`.
    const SPECIAL: Self = Self(u32::MAX);

    fn new(site: usize, is_inline: bool) -> Self {
        Self((site as u32) << 1 | u32::from(is_inline))
    }

    pub fn site(self) -> SiteId {
        SiteId(self.0 >> 1)
    }

    pub fn is_inline(self) -> bool {
        self.0 & 1 == 1
    }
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
        self.woken
            .last()
            .or(self.waker.last())
            .map(|hop| hop.site())
    }
}

/// A site's caller, and the site that it would be without contexts.
type Context = (Option<SiteId>, SiteId);

/// A site for each distinct path from a root. Callers have lower ids than their callees.
#[derive(Default)]
struct Contexts {
    sites: HashMap<Context, SiteId>,
    rows: Vec<Context>,
}

pub(crate) struct Paths<'a> {
    pub view: &'a View,
    samples: &'a Samples,
    /// For each location.
    hops: Vec<Hop>,
    is_wakes: Vec<bool>,
    contexts: Option<Contexts>,
}

impl<'a> Paths<'a> {
    /// `samples` are the view's own, or its net ones.
    pub fn new(view: &'a View, samples: &'a Samples, by_context: bool) -> Self {
        let code = &view.profile.code;
        let is_wakes = if view.is_joined {
            code.wakes_locations()
        } else {
            vec![false; code.locations.len()]
        };
        let hop =
            |(location, &is_wakes): (usize, &bool)| match view.frames.at(LocationId::new(location))
            {
                [step] if !is_wakes => Hop::new(step.frame.index(), false),
                _ => Hop::SPECIAL,
            };
        let hops = is_wakes.iter().enumerate().map(hop).collect();
        let mut paths = Self {
            view,
            samples,
            hops,
            is_wakes,
            contexts: None,
        };
        paths.contexts = by_context.then(|| paths.find_contexts());
        paths
    }

    fn find_contexts(&self) -> Contexts {
        let mut contexts = Contexts::default();
        self.visit(0..self.samples.len(), |_, _, path| {
            for hops in [&path.woken, &path.waker] {
                hops.iter().fold(None, |caller, hop| {
                    Some(
                        *contexts
                            .sites
                            .entry((caller, hop.site()))
                            .or_insert_with_key(|&context| {
                                contexts.rows.push(context);
                                SiteId::new(contexts.rows.len() - 1)
                            }),
                    )
                });
            }
        });
        contexts
    }

    pub fn site_count(&self) -> usize {
        match &self.contexts {
            Some(contexts) => contexts.rows.len(),
            None => self.view.frames.len() * if self.view.is_joined { 2 } else { 1 },
        }
    }

    pub fn site(&self, site: SiteId) -> (FrameId, Side) {
        let plain = self
            .contexts
            .as_ref()
            .map_or(site, |contexts| contexts.rows[site.index()].1)
            .index();
        match plain.checked_sub(self.view.frames.len()) {
            Some(frame) => (FrameId::new(frame), Side::Waker),
            None => (FrameId::new(plain), Side::Woken),
        }
    }

    /// The one site that calls this one, if sites have contexts.
    pub fn caller(&self, site: SiteId) -> Option<SiteId> {
        self.contexts.as_ref()?.rows[site.index()].0
    }

    pub fn kind(&self, site: SiteId) -> FrameKind {
        self.view.frames[self.site(site).0].kind
    }

    /// The sizes of all weights.
    pub fn span(&self) -> i64 {
        self.samples
            .iter()
            .map(|sample| self.view.weight(&sample).sum.abs())
            .sum()
    }

    /// Visits the samples that weigh something, in order.
    pub fn for_each(&self, mut visit: impl FnMut(Sample<'_>, Weight, &Path)) {
        self.visit(0..self.samples.len(), |_, sample, path| {
            let weight = self.view.weight(&sample);
            if !weight.is_zero() {
                visit(sample, weight, path);
            }
        });
    }

    /// Adds every sample, with its number from 1, to one of several sums that are made side by side.
    pub fn sum_in_parts<S: Send>(
        &self,
        new: impl Fn() -> S + Sync,
        add: impl Fn(&mut S, usize, Sample<'_>, &Path) + Sync,
    ) -> (S, Vec<S>) {
        let mut parts = in_parts(self.samples.len(), |rows| {
            let mut sum = new();
            self.visit(rows, |number, sample, path| {
                add(&mut sum, number, sample, path)
            });
            sum
        });
        (parts.remove(0), parts)
    }

    #[inline]
    fn visit(&self, rows: Range<usize>, mut visit: impl FnMut(usize, Sample<'_>, &Path)) {
        let mut path = Path::default();
        let hops = self.hops.as_slice();
        let has_special = hops.contains(&Hop::SPECIAL);
        for (number, sample) in (rows.start + 1..).zip(self.samples.range(rows)) {
            path.woken.clear();
            path.waker.clear();
            // Read forwards and then reversed, as memory is prefetched in one direction only.
            path.woken
                .extend(sample.stack.iter().map(|location| hops[location.index()]));
            path.woken.reverse();
            if has_special && path.woken.contains(&Hop::SPECIAL) {
                self.expand(sample.stack, &mut path);
            }
            if let Some(contexts) = &self.contexts {
                for hops in [&mut path.woken, &mut path.waker] {
                    let mut caller = None;
                    for hop in hops {
                        let site = contexts.sites[&(caller, hop.site())];
                        *hop = Hop::new(site.index(), hop.is_inline());
                        caller = Some(site);
                    }
                }
            }
            visit(number, sample, &path);
        }
    }

    fn expand(&self, stack: &[LocationId], path: &mut Path) {
        let frames = &self.view.frames;
        let hop = |step: Step, offset: usize| Hop::new(step.frame.index() + offset, step.is_inline);
        // bcc can chain several wakers. The first is the one that woke this stack.
        let mut parts = stack.rsplit(|location| self.is_wakes[location.index()]);
        let woken = parts.next().unwrap_or_default();
        let waker = parts.next().unwrap_or_default();
        path.woken.clear();
        frames
            .of(woken)
            .for_each(|step| path.woken.push(hop(step, 0)));
        path.waker.extend(
            waker
                .iter()
                .flat_map(|&location| frames.at(location))
                .map(|&step| hop(step, frames.len())),
        );
    }
}
