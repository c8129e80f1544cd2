//! The body of a file with `call_tree`, where a function is a routine for each path to it.
//!
//! A large profile has millions of paths, so each is written as it is found, and none is kept.

use std::io::{self, Write};
use std::ops::Range;

use super::costs::{Position, Routine, RoutineId, find_positions};
use super::events::{CostEvent, count_column, sample_count};
use super::names::routine_names;
use super::syntax::{Aliases, Mention, push_number};
use crate::graph::SamplePaths;
use crate::profile::{Role, Sample, View};
use crate::util::text::Terminal;

/// A routine at the end of one path. The default is the root.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct PathEnd {
    number: u64,
    routine: u32,
    /// The routine's lowest address and line, which is where its calls are said to land.
    entry: (u64, i64),
}

/// A sample on its way down one of its stacks.
struct Descent {
    sample: u32,
    /// Where in the list of all stacks' places the rest of it is.
    rest: Range<usize>,
    /// The place that it has reached.
    position: u32,
}

/// What a place costs by itself, or through one call.
struct PathLine<'a> {
    caller: PathEnd,
    position: Position,
    callee: Option<PathEnd>,
    /// Whether this is the first line that names the callee.
    is_first_call: bool,
    samples: i64,
    costs: &'a [i64],
}

pub(super) struct RoutineTree<'a> {
    view: &'a View,
    events: &'a [CostEvent],
    /// Those that cost something.
    samples: Vec<Sample<'a>>,
    count_column: Option<usize>,
    routines: Vec<Routine<'a>>,
    positions: Vec<Position>,
    /// How many paths lead to each routine.
    path_counts: Vec<u64>,
    /// For each event.
    pub totals: Vec<i64>,
}

impl<'a> RoutineTree<'a> {
    pub fn new(paths: &SamplePaths<'a>, events: &'a [CostEvent]) -> io::Result<Self> {
        let view = paths.view();
        let (routines, positions) = find_positions(paths);
        let costs_something =
            |sample: &Sample<'_>| events.iter().any(|event| event.cost(sample.values) > 0);
        let samples = view.profile().samples().filter(costs_something).collect();
        let mut path_counts = vec![0; routines.len()];
        let mut totals = vec![0_i64; events.len()];
        let tree = Self {
            view,
            events,
            samples,
            count_column: count_column(view),
            routines,
            positions,
            path_counts: Vec::new(),
            totals: Vec::new(),
        };
        tree.walk(&mut |line| {
            match line.callee {
                Some(callee) => {
                    path_counts[callee.routine as usize] += u64::from(line.is_first_call)
                }
                None => totals
                    .iter_mut()
                    .zip(line.costs)
                    .for_each(|(total, &cost)| *total = total.saturating_add(cost)),
            }
            Ok(())
        })?;
        Ok(Self {
            path_counts,
            totals,
            ..tree
        })
    }

    /// The places of every sample's stack on one side, and where each sample's are.
    fn descents(&self, role: Role) -> (Vec<u32>, Vec<Descent>) {
        // The waker's sites follow the woken side's, and the root's place comes before both.
        let first_position = 1 + if role == Role::Waker {
            self.view.frames().iter().len()
        } else {
            0
        };
        let mut positions = Vec::new();
        let mut descents = Vec::new();
        for (sample, number) in self.samples.iter().zip(0..) {
            let stack = if role == Role::Waker {
                sample.wakers.first().unwrap_or_default()
            } else {
                sample.stack
            };
            let start = positions.len();
            self.view
                .frames()
                .of(stack)
                .for_each(|step| positions.push((first_position + step.frame.index()) as u32));
            if role == Role::Woken || !stack.is_empty() {
                descents.push(Descent {
                    sample: number,
                    rest: start..positions.len(),
                    position: 0,
                });
            }
        }
        (positions, descents)
    }

    /// A waker's cost flows down its own stack and over one more call, into the code that it woke.
    fn add_up(&self, rows: &[Descent], role: Role, is_woken_end: bool, costs: &mut [i64]) {
        for (cost, event) in costs.iter_mut().zip(self.events) {
            let has_waker =
                |sample: &Sample<'_>| sample.wakers.first().is_some_and(|stack| !stack.is_empty());
            let samples = rows.iter().map(|row| &self.samples[row.sample as usize]);
            let charged =
                samples.filter(|sample| event.role == role || (is_woken_end && has_waker(sample)));
            *cost = self
                .view
                .format()
                .divided(charged.map(|sample| event.cost(sample.values)).sum());
        }
    }

    /// Visits each path's lines together, after the line that calls it.
    fn walk(&self, visit: &mut dyn FnMut(&PathLine<'_>) -> io::Result<()>) -> io::Result<()> {
        let mut woken_ends = vec![None; self.samples.len()];
        let mut costs = vec![0; self.events.len()];
        let mut paths = 0;
        for role in [Role::Woken, Role::Waker] {
            let (positions, mut descents) = self.descents(role);
            let next_position = |row: &Descent| {
                positions[row.rest.clone()]
                    .first()
                    .map(|&position| &self.positions[position as usize])
            };
            let next_routine =
                |row: &Descent| next_position(row).map(|position| position.routine.0);
            let mut waiting = vec![(PathEnd::default(), 0..descents.len())];
            while let Some((caller, range)) = waiting.pop() {
                let mut start = range.start;
                let line_of = |row: &Descent| {
                    (
                        row.position,
                        woken_ends[row.sample as usize].filter(|_| row.rest.is_empty()),
                    )
                };
                descents[range.clone()]
                    .sort_unstable_by_key(|row| (next_routine(row), line_of(row)));
                let mut ended = &[][..];
                for group in
                    descents[range.clone()].chunk_by(|a, b| next_routine(a) == next_routine(b))
                {
                    let callee = next_routine(&group[0]).map(|routine| {
                        paths += 1;
                        let entries = group
                            .iter()
                            .filter_map(next_position)
                            .map(|position| (position.address, position.line));
                        PathEnd {
                            number: paths,
                            routine,
                            entry: entries.min().unwrap_or_default(),
                        }
                    });
                    for (index, rows) in group.chunk_by(|a, b| line_of(a) == line_of(b)).enumerate()
                    {
                        let (position, woken) = line_of(&rows[0]);
                        self.add_up(
                            rows,
                            role,
                            role == Role::Woken && callee.is_none() && caller.number > 0,
                            &mut costs,
                        );
                        visit(&PathLine {
                            caller,
                            position: self.positions[position as usize],
                            callee: callee.or(woken),
                            is_first_call: index == 0 && callee.is_some(),
                            samples: rows
                                .iter()
                                .map(|row| {
                                    sample_count(
                                        self.count_column,
                                        self.samples[row.sample as usize].values,
                                    )
                                })
                                .sum(),
                            costs: &costs,
                        })?;
                    }
                    match callee {
                        Some(callee) => waiting.push((callee, start..start + group.len())),
                        None => ended = group,
                    }
                    start += group.len();
                }
                if role == Role::Woken && caller.number > 0 {
                    ended
                        .iter()
                        .for_each(|row| woken_ends[row.sample as usize] = Some(caller));
                }
                for row in &mut descents[range] {
                    row.position = row.rest.next().map_or(row.position, |next| positions[next]);
                }
            }
        }
        Ok(())
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let used = (0..self.routines.len() as u32)
            .filter(|&routine| self.path_counts[routine as usize] > 0);
        let names = routine_names(&self.routines, used.map(RoutineId));
        let mut named = vec![0; self.routines.len()];
        let mut modules = Aliases::default();
        let mut files = Aliases::default();
        let mut aliases = vec![None; self.routines.len()];
        let mut mentions = 0;
        let mut push_routine = |text: &mut Vec<u8>,
                                [module_key, file_key, name_key]: [&str; 3],
                                end: PathEnd,
                                is_new: bool| {
            mentions += 1;
            let at = Mention::heading(mentions);
            let index = end.routine as usize;
            let routine = &self.routines[index];
            let (module, file) = *aliases[index].get_or_insert_with(|| {
                (modules.of(routine.module, at), files.of(routine.file, at))
            });
            module.push(text, module_key, at, || routine.module);
            file.push(text, file_key, at, || routine.file);
            push_number::<10>(text, name_key, end.number + 1);
            text.push(b')');
            if is_new {
                write!(text, " {}", Terminal(names[index].trim()))?;
                named[index] += 1;
                if self.path_counts[index] > 1 {
                    write!(text, " [{}/{}]", named[index], self.path_counts[index])?;
                }
            }
            text.write_all(b"\n")
        };
        let mut text = Vec::new();
        let mut heading = None;
        self.walk(&mut |line| {
            text.clear();
            if heading != Some(line.caller) {
                push_routine(
                    &mut text,
                    ["\nob=", "fl=", "fn=("],
                    line.caller,
                    heading.is_none(),
                )?;
                heading = Some(line.caller);
            }
            if let Some(callee) = line.callee {
                push_routine(
                    &mut text,
                    ["cob=", "cfl=", "cfn=("],
                    callee,
                    line.is_first_call,
                )?;
                push_number::<10>(&mut text, "calls=", line.samples.max(1) as u64);
                push_number::<16>(&mut text, " 0x", callee.entry.0);
                push_number::<10>(&mut text, " ", callee.entry.1 as u64);
                text.push(b'\n');
            }
            push_number::<16>(&mut text, "0x", line.position.address);
            push_number::<10>(&mut text, " ", line.position.line as u64);
            line.costs
                .iter()
                .for_each(|&cost| push_number::<10>(&mut text, " ", cost as u64));
            text.push(b'\n');
            out.write_all(&text)
        })
    }
}
