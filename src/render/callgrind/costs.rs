//! Adds up what each instruction costs by itself and through each of its calls.
//!
//! Viewers take a function's inclusive cost to be the sum of the calls into it. So a stack charges
//! only its first call into each function, and a made-up root calls the outermost one.

use crate::profile::View;
use foldhash::HashMap;

use super::events::{CostEvent, count_column, sample_count};
use crate::graph::{Hop, SamplePath, SamplePaths, SiteId};
use crate::profile::Role;

/// A callgrind function. The default is the root.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct RoutineId(pub u32);

impl RoutineId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An instruction in a routine: a site's index plus 1. The default is the root's only one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct PositionId(u32);

impl PositionId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Routine<'a> {
    pub name: &'a str,
    pub file: &'a str,
    pub module: &'a str,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Position {
    pub routine: RoutineId,
    pub address: u64,
    pub line: i64,
}

/// A cost line: a place, and the routine that it calls. The root stands for none.
pub(super) type LineKey = (PositionId, RoutineId);

/// How many of a place's lines are kept beside it. Few places have more: one call, and their own
/// cost.
const NEAR_LINES: usize = 2;
const UNUSED: (RoutineId, u32) = (RoutineId(u32::MAX), 0);

pub(super) struct CostLines {
    /// By row.
    pub keys: Vec<LineKey>,
    /// For each row: how many samples it has, then the cost of each event.
    numbers: Vec<i64>,
    width: usize,
    /// By place, the callees and rows of its first lines. Hashing every call would miss the cache.
    near: Vec<[(RoutineId, u32); NEAR_LINES]>,
    far: HashMap<LineKey, u32>,
}

impl CostLines {
    fn new(place_count: usize, width: usize) -> Self {
        let near = vec![[UNUSED; NEAR_LINES]; place_count];
        Self {
            keys: Vec::new(),
            numbers: Vec::new(),
            width,
            near,
            far: HashMap::default(),
        }
    }

    pub fn numbers(&self, row: usize) -> &[i64] {
        &self.numbers[row * self.width..][..self.width]
    }

    fn row(&mut self, key: LineKey) -> u32 {
        let [first, second] = self.near[key.0.index()];
        let (callee, row) = std::hint::select_unpredictable(first.0 == key.1, first, second);
        if callee == key.1 {
            row
        } else {
            self.far_row(key)
        }
    }

    fn far_row(&mut self, key: LineKey) -> u32 {
        let next = self.keys.len() as u32;
        let row = match self.near[key.0.index()]
            .iter_mut()
            .find(|slot| **slot == UNUSED)
        {
            Some(slot) => {
                *slot = (key.1, next);
                next
            }
            None => *self.far.entry(key).or_insert(next),
        };
        if row == next {
            self.keys.push(key);
            self.numbers.resize(self.numbers.len() + self.width, 0);
        }
        row
    }

    fn charge(&mut self, key: LineKey, amounts: &[i64]) {
        let row = self.row(key);
        self.charge_rows(&[row], amounts);
    }

    fn charge_rows(&mut self, rows: &[u32], amounts: &[i64]) {
        for (column, amount) in amounts.iter().enumerate() {
            let numbers = self.numbers.get_mut(column..).unwrap_or_default();
            let width = self.width;
            rows.iter()
                .for_each(|&row| numbers[row as usize * width] += amount);
        }
    }
}

pub(super) struct Costs<'a> {
    pub routines: Vec<Routine<'a>>,
    pub positions: Vec<Position>,
    pub lines: CostLines,
}

impl Costs<'_> {
    /// For each event, as the file has its costs.
    pub fn totals(&self, view: &View) -> Vec<i64> {
        let mut totals = vec![0_i64; self.lines.width - 1];
        let own_costs = self
            .lines
            .keys
            .iter()
            .enumerate()
            .filter(|(_, (_, callee))| *callee == RoutineId::default());
        for (row, _) in own_costs {
            for (total, &cost) in totals.iter_mut().zip(&self.lines.numbers(row)[1..]) {
                *total = total.saturating_add(view.format().divided(cost));
            }
        }
        totals
    }
}

fn position_of(site: SiteId) -> PositionId {
    PositionId(site.index() as u32 + 1)
}

pub(super) fn find_positions<'a>(paths: &SamplePaths<'a>) -> (Vec<Routine<'a>>, Vec<Position>) {
    let mut routines = vec![Routine::default()];
    let mut positions = vec![Position::default()];
    let mut ids = HashMap::default();
    for site in paths.sites() {
        let (frame, role) = paths.site(site);
        let frame = paths.view().frame(frame);
        let routine = Routine {
            name: frame.function(),
            file: frame.file(),
            module: frame.module(),
            role,
        };
        let routine = *ids.entry(routine).or_insert_with(|| {
            routines.push(routine);
            RoutineId(routines.len() as u32 - 1)
        });
        positions.push(Position {
            routine,
            address: frame.address(),
            line: frame.line().max(0),
        });
    }
    (routines, positions)
}

/// One thread's sums.
struct CostBook<'a> {
    /// For each place.
    routines: &'a [RoutineId],
    count_column: Option<usize>,
    lines: CostLines,
    /// For each routine, the last sample that entered it.
    last_sample: Vec<usize>,
    // Reused from sample to sample.
    calls: Vec<LineKey>,
    rows: Vec<u32>,
    amounts: Vec<i64>,
}

impl CostBook<'_> {
    fn add(&mut self, events: &[CostEvent], sample: usize, values: &[i64], path: &SamplePath) {
        if !self.set_amounts(events, Role::Woken, values) {
            return;
        }
        let woken = self.descend(&path.woken, sample);
        self.lines
            .charge((woken, RoutineId::default()), &self.amounts);
        if path.waker.is_empty() {
            return;
        }
        // A waker's cost flows down its own stack and over one more call, into the code that it
        // woke.
        self.set_amounts(events, Role::Waker, values);
        let waker = self.descend(&path.waker, sample);
        self.lines
            .charge((waker, self.routines[woken.index()]), &self.amounts);
        if !path.woken.is_empty() {
            self.lines
                .charge((woken, RoutineId::default()), &self.amounts);
        }
    }

    /// Returns whether the sample costs anything.
    fn set_amounts(&mut self, events: &[CostEvent], role: Role, values: &[i64]) -> bool {
        self.amounts.clear();
        self.amounts.push(sample_count(self.count_column, values));
        self.amounts.extend(events.iter().map(|event| {
            if event.role == role {
                event.cost(values)
            } else {
                0
            }
        }));
        self.amounts[1..].iter().any(|&cost| cost > 0)
    }

    /// Charges the calls of a stack, and returns its innermost place.
    fn descend(&mut self, hops: &[Hop], sample: usize) -> PositionId {
        self.calls
            .resize(hops.len().max(self.calls.len()), LineKey::default());
        // The first calls are gathered without a branch, so that their look-ups can then overlap.
        let calls = self.calls.as_mut_slice();
        let last_sample = self.last_sample.as_mut_slice();
        let mut count = 0;
        let mut caller = PositionId::default();
        for position in hops.iter().map(|hop| position_of(hop.site())) {
            let callee = self.routines[position.index()];
            calls[count] = (std::mem::replace(&mut caller, position), callee);
            count +=
                usize::from(std::mem::replace(&mut last_sample[callee.index()], sample) != sample);
        }
        self.rows.clear();
        self.rows
            .extend(calls[..count].iter().map(|&call| self.lines.row(call)));
        self.lines.charge_rows(&self.rows, &self.amounts);
        caller
    }
}

pub(super) fn add_up<'a>(paths: &SamplePaths<'a>, events: &[CostEvent]) -> Costs<'a> {
    let (routines, positions) = find_positions(paths);
    let routine_of_position: Vec<_> = positions.iter().map(|position| position.routine).collect();
    let new = || CostBook {
        routines: &routine_of_position,
        count_column: count_column(paths.view()),
        lines: CostLines::new(positions.len(), 1 + events.len()),
        last_sample: vec![0; routines.len()],
        calls: Vec::new(),
        rows: Vec::new(),
        amounts: Vec::new(),
    };
    let (CostBook { mut lines, .. }, others) = paths
        .sum_in_parts(new, |book, number, sample, path| {
            book.add(events, number, sample.values, path)
        });
    for other in others {
        other
            .lines
            .keys
            .iter()
            .enumerate()
            .for_each(|(row, &key)| lines.charge(key, other.lines.numbers(row)));
    }
    Costs {
        routines,
        positions,
        lines,
    }
}
