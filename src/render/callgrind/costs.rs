//! Adds up what each instruction costs by itself and through each of its calls.
//!
//! Viewers take a function's inclusive cost to be the sum of the calls into it. So a stack charges
//! only its first call into each function, and a made-up root calls the outermost one.

use foldhash::HashMap;

use super::events::Event;
use crate::graph::{Hop, Paths, Side};
use crate::intern::{StrId, id};
use crate::profile::{FrameId, View};

id! {
    /// A callgrind function. The default is the root.
    RoutineId => Routine
}

id! {
    /// An instruction in a routine. The default is the root's only one.
    PlaceId => Place
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Routine {
    pub name: StrId,
    pub file: StrId,
    pub module: StrId,
    pub side: Side,
    /// With `--call-tree`, the routine that calls it.
    caller: RoutineId,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Place {
    pub routine: RoutineId,
    pub address: u64,
    pub line: i64,
}

/// A cost line: a place, and the routine that it calls. The root stands for none.
pub(super) type LineKey = (PlaceId, RoutineId);

pub(super) struct Costs {
    pub routines: Vec<Routine>,
    pub places: Vec<Place>,
    /// Where each line's numbers start: how many samples it has, then the cost of each event.
    pub lines: HashMap<LineKey, usize>,
    pub numbers: Vec<i64>,
    pub totals: Vec<i64>,
}

/// Gives ids to routines and places as stacks reach them.
struct Places<'a> {
    view: &'a View,
    routines: Vec<Routine>,
    routine_ids: HashMap<Routine, RoutineId>,
    places: Vec<Place>,
    /// By site, unless there is a routine for each caller.
    by_site: Vec<Option<(PlaceId, RoutineId)>>,
    by_caller: HashMap<(RoutineId, usize), (PlaceId, RoutineId)>,
}

impl Places<'_> {
    #[inline]
    fn of(&mut self, hop: Hop, side: Side, caller: RoutineId) -> (PlaceId, RoutineId) {
        match self.by_site[hop.site.index()] {
            Some(known) => known,
            None => self.find(hop.site.index(), side, caller),
        }
    }

    fn find(&mut self, site: usize, side: Side, caller: RoutineId) -> (PlaceId, RoutineId) {
        if !self.view.options.call_tree {
            let found = self.add(site, side, RoutineId::default());
            return *self.by_site[site].insert(found);
        }
        let found = self.by_caller.get(&(caller, site)).copied().unwrap_or_else(|| self.add(site, side, caller));
        *self.by_caller.entry((caller, site)).or_insert(found)
    }

    fn add(&mut self, site: usize, side: Side, caller: RoutineId) -> (PlaceId, RoutineId) {
        let frame = &self.view.frames[FrameId::new(site % self.view.frames.len())];
        let routine = Routine { name: frame.function, file: frame.file, module: frame.module, side, caller };
        let routine = *self.routine_ids.entry(routine).or_insert_with(|| {
            self.routines.push(routine);
            RoutineId::new(self.routines.len() - 1)
        });
        self.places.push(Place { routine, address: frame.address, line: frame.line });
        (PlaceId::new(self.places.len() - 1), routine)
    }
}

struct Ledger<'a> {
    places: Places<'a>,
    lines: HashMap<LineKey, usize>,
    numbers: Vec<i64>,
    /// For each routine, the last stack that entered it.
    last_stack: Vec<usize>,
    stack_count: usize,
}

impl Ledger<'_> {
    #[inline]
    fn charge(&mut self, key: LineKey, amounts: &[i64]) {
        let start = *self.lines.entry(key).or_insert_with(|| {
            self.numbers.resize(self.numbers.len() + amounts.len(), 0);
            self.numbers.len() - amounts.len()
        });
        self.numbers[start..].iter_mut().zip(amounts).for_each(|(sum, amount)| *sum += amount);
    }

    /// Charges the calls of a stack, and returns its innermost place.
    fn descend(&mut self, hops: &[Hop], side: Side, amounts: &[i64]) -> PlaceId {
        self.stack_count += 1;
        let (mut place, mut caller) = Default::default();
        for &hop in hops {
            let (next, callee) = self.places.of(hop, side, caller);
            if self.last_stack.len() <= callee.index() {
                self.last_stack.resize(callee.index() + 1, 0);
            }
            if std::mem::replace(&mut self.last_stack[callee.index()], self.stack_count) != self.stack_count {
                self.charge((place, callee), amounts);
            }
            (place, caller) = (next, callee);
        }
        place
    }

    /// A waker's cost flows down its own stack and over one more call, into the code that it woke.
    fn charge_waker(&mut self, hops: &[Hop], woken: Option<PlaceId>, amounts: &[i64]) {
        let innermost = self.descend(hops, Side::Waker, amounts);
        if let Some(woken) = woken {
            self.charge((innermost, self.places.places[woken].routine), amounts);
        }
        self.charge((woken.unwrap_or(innermost), RoutineId::default()), amounts);
    }
}

pub(super) fn add_up(view: &View, events: &[Event]) -> Costs {
    let mut paths = Paths::new(view, false);
    let places = Places {
        view,
        routines: vec![Routine::default()],
        routine_ids: HashMap::default(),
        places: vec![Place::default()],
        by_site: vec![None; paths.site_count()],
        by_caller: HashMap::default(),
    };
    let mut ledger =
        Ledger { places, lines: HashMap::default(), numbers: Vec::new(), last_stack: Vec::new(), stack_count: 0 };
    let (mut totals, mut amounts) = (vec![0; events.len()], Vec::new());
    for sample in view.profile.samples.iter() {
        let path = paths.of(sample.stack);
        let mut woken = None;
        for side in [Side::Woken, Side::Waker].into_iter().take(if path.waker.is_empty() { 1 } else { 2 }) {
            amounts.clear();
            amounts.push(1);
            amounts.extend(events.iter().map(|event| if event.side == side { event.cost(sample.values) } else { 0 }));
            if amounts[1..].iter().all(|&cost| cost == 0) {
                break;
            }
            totals.iter_mut().zip(&amounts[1..]).for_each(|(total, cost)| *total += cost);
            if side == Side::Waker {
                ledger.charge_waker(&path.waker, woken, &amounts);
            } else {
                let innermost = ledger.descend(&path.woken, side, &amounts);
                ledger.charge((innermost, RoutineId::default()), &amounts);
                woken = Some(innermost).filter(|_| !path.woken.is_empty());
            }
        }
    }
    let Ledger { places: Places { routines, places, .. }, lines, numbers, .. } = ledger;
    Costs { routines, places, lines, numbers, totals }
}
