//! Sums samples into rows, such as lines or instructions.

use smallvec::SmallVec;

use crate::Warning;
use crate::messages::Warnings;
use crate::profile::{Amount, LocationId, ValueFormat, View};

/// The functions that match a pattern, with their source or machine code.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Annotated<T> {
    /// By name.
    pub functions: Vec<T>,
    /// The view's total.
    pub total: i64,
    /// Writes the amounts.
    pub format: ValueFormat,
    /// Those of the view's profile.
    pub caveats: Vec<String>,
    /// The files that were not found.
    pub warnings: Vec<Warning>,
}

impl<T> Annotated<T> {
    pub(super) fn new(view: &View, functions: Vec<T>, warnings: Warnings) -> Self {
        Self {
            functions,
            total: view.total(),
            format: view.format().clone(),
            caveats: view.profile().caveats().map(str::to_owned).collect(),
            warnings: warnings.into_vec(),
        }
    }
}

/// What a line, an instruction or a whole function accounts for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Charge {
    /// The samples that end there. A joined sample has an end on each side.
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

pub(super) struct ChargeSheet<'a> {
    view: &'a View,
    /// For each location.
    links: Vec<SmallVec<[Link; 1]>>,
    row_count: usize,
}

impl<'a> ChargeSheet<'a> {
    pub fn new(view: &'a View) -> Self {
        Self {
            view,
            links: vec![SmallVec::new(); view.profile().code.locations.len()],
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

    /// The charge of each row.
    pub fn sum(self) -> Vec<Charge> {
        // With each sum, the last sample that it took.
        let mut flats = vec![(Amount::default(), usize::MAX); self.row_count];
        let mut cums = flats.clone();
        for (number, (sample, weight)) in self.view.samples().enumerate() {
            let add_once = |(sum, last): &mut (Amount, usize)| {
                if std::mem::replace(last, number) != number {
                    *sum += weight;
                }
            };
            for link in sample
                .locations()
                .flat_map(|location| &self.links[location.index()])
            {
                add_once(&mut cums[link.row]);
            }
            let stacks = std::iter::once(sample.stack).chain(sample.wakers.first());
            let leaves = stacks.filter_map(<[_]>::first);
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
            .map(|((flat, _), (cum, _))| Charge {
                flat: flat.value(),
                cum: cum.value(),
            })
            .collect()
    }
}

/// The locations that are in a sample with weight.
pub(super) fn sampled_locations(view: &View) -> Vec<LocationId> {
    let mut is_sampled = vec![false; view.profile().code.locations.len()];
    view.samples()
        .flat_map(|(sample, _)| sample.locations())
        .for_each(|location| is_sampled[location.index()] = true);
    (0..is_sampled.len())
        .filter(|&index| is_sampled[index])
        .map(LocationId::new)
        .collect()
}
