//! Sums samples into rows, such as lines or instructions.

use smallvec::SmallVec;

use crate::profile::{FrameKind, LocationId, View, Weight};

/// The weight of a line, an instruction or a whole function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Weights {
    pub flat: i64,
    /// Takes a sample once, however often it recurses through the row.
    pub cum: i64,
}

#[derive(Clone, Copy)]
struct Link {
    row: usize,
    /// The row is the location's innermost frame, not one that it was inlined into.
    takes_flat: bool,
}

pub(super) struct Tally<'a> {
    view: &'a View,
    /// For each location.
    links: Vec<SmallVec<[Link; 1]>>,
    row_count: usize,
}

impl<'a> Tally<'a> {
    pub fn new(view: &'a View) -> Self {
        Self {
            view,
            links: vec![SmallVec::new(); view.profile.code.locations.len()],
            row_count: 0,
        }
    }

    /// Returns the first one's number.
    pub fn add_rows(&mut self, count: usize) -> usize {
        self.row_count += count;
        self.row_count - count
    }

    pub fn link(&mut self, location: LocationId, row: usize, takes_flat: bool) {
        self.links[location.index()].push(Link { row, takes_flat });
    }

    /// Where a sample's flat weight goes. A joined one has a leaf on each side of its `--`.
    fn leaves(&self, stack: &[LocationId]) -> [Option<usize>; 2] {
        let code = &self.view.profile.code;
        let is_joint = |&id: &LocationId| {
            code.locations[id]
                .lines
                .first()
                .is_some_and(|line| code.functions[line.function].kind == FrameKind::Wakes)
        };
        match self
            .view
            .is_joined
            .then(|| stack.iter().position(is_joint))
            .flatten()
        {
            Some(joint) => [joint.checked_sub(1), Some(joint + 1)],
            None => [Some(0), None],
        }
    }

    /// The weights of each row.
    pub fn sum(self) -> Vec<Weights> {
        // With each sum, the last sample that it took.
        let mut flats = vec![(Weight::default(), usize::MAX); self.row_count];
        let mut cums = flats.clone();
        for (number, (sample, weight)) in self.view.samples().enumerate() {
            let add_once = |(sum, last): &mut (Weight, usize)| {
                if std::mem::replace(last, number) != number {
                    *sum += weight;
                }
            };
            for link in sample
                .stack
                .iter()
                .flat_map(|location| &self.links[location.index()])
            {
                add_once(&mut cums[link.row]);
            }
            let leaves = self
                .leaves(sample.stack)
                .into_iter()
                .filter_map(|depth| sample.stack.get(depth?));
            for link in leaves
                .flat_map(|location| &self.links[location.index()])
                .filter(|link| link.takes_flat)
            {
                add_once(&mut flats[link.row]);
            }
        }
        flats
            .iter()
            .zip(cums)
            .map(|((flat, _), (cum, _))| Weights {
                flat: flat.value(),
                cum: cum.value(),
            })
            .collect()
    }
}

/// The locations that are in a sample with weight.
pub(super) fn sampled_locations(view: &View) -> Vec<LocationId> {
    let mut is_sampled = vec![false; view.profile.code.locations.len()];
    view.samples()
        .flat_map(|(sample, _)| sample.stack)
        .for_each(|location| is_sampled[location.index()] = true);
    (0..is_sampled.len())
        .filter(|&index| is_sampled[index])
        .map(LocationId::new)
        .collect()
}
