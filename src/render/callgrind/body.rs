//! Writes each routine's cost lines and calls.

use std::io::{self, Write};
use std::ops::Range;

use rayon::prelude::*;

use super::costs::{Costs, LineKey, Position, PositionId, RoutineId};
use super::names::routine_names;
use super::syntax::{Alias, Aliases, Mention, push_number};
use crate::profile::View;

/// So many lines are put together side by side and then written, which bounds the memory.
const LINES_PER_BATCH: usize = 1 << 15;
/// So many lines are fetched in one tight loop, in which the cache misses overlap.
const LINES_PER_FETCH: usize = 128;
/// A thread puts this many together at a time.
const LINES_PER_PART: usize = 1 << 12;
const USUAL_LINE_BYTES: usize = 96;

pub(super) fn write(view: &View, costs: &Costs<'_>, out: &mut dyn Write) -> io::Result<()> {
    let body = Body::new(view, costs);
    for first in (0..body.lines.len()).step_by(LINES_PER_BATCH) {
        let end = body.lines.len().min(first + LINES_PER_BATCH);
        let starts = (first..end).into_par_iter().step_by(LINES_PER_PART);
        let parts = starts.map(|start| body.text(start..end.min(start + LINES_PER_PART)));
        for text in parts.collect::<Vec<_>>() {
            out.write_all(&text)?;
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct CostLine {
    caller: RoutineId,
    position: PositionId,
    callee: RoutineId,
    row: u32,
}

/// All that is written of a routine, kept together as calls need it in no order.
#[derive(Clone, Copy)]
struct RoutineLabel {
    module: Alias,
    file: Alias,
    name: Alias,
    /// The routine's lowest address and line, which is where its calls are said to land.
    entry: (u64, i64),
}

/// What a line refers to, from all over memory.
struct Fetched {
    callee: RoutineLabel,
    position: Position,
    samples: i64,
}

struct Body<'a> {
    view: &'a View,
    costs: &'a Costs<'a>,
    /// Sorted.
    lines: Vec<CostLine>,
    // By routine.
    labels: Vec<RoutineLabel>,
    names: Vec<String>,
}

fn labels(costs: &Costs<'_>, lines: &[CostLine]) -> Vec<RoutineLabel> {
    let none = Alias::default();
    let mut labels = vec![
        RoutineLabel {
            module: none,
            file: none,
            name: none,
            entry: (u64::MAX, 0)
        };
        costs.routines.len()
    ];
    for position in &costs.positions {
        let entry = &mut labels[position.routine.index()].entry;
        *entry = (position.address, position.line).min(*entry);
    }
    let mut modules = Aliases::default();
    let mut files = Aliases::default();
    let mut names = Aliases::default();
    for (index, line) in lines.iter().enumerate() {
        for (id, at) in [
            (line.caller, Mention::heading(index)),
            (line.callee, Mention::callee(index)),
        ] {
            let label = &mut labels[id.index()];
            let routine = &costs.routines[id.index()];
            if label.name == none {
                label.module = modules.of(routine.module, at);
                label.file = files.of(routine.file, at);
                label.name = names.of(id, at);
            }
        }
    }
    labels
}

impl<'a> Body<'a> {
    fn new(view: &'a View, costs: &'a Costs<'a>) -> Self {
        let line = |(&(position, callee), row): (&LineKey, _)| CostLine {
            caller: costs.positions[position.index()].routine,
            position,
            callee,
            row,
        };
        let mut lines: Vec<_> = costs.lines.keys.iter().zip(0..).map(line).collect();
        lines.sort_unstable_by_key(|line| u64::from(line.caller.0) << 32 | u64::from(line.row));
        let callers = lines
            .chunk_by(|a, b| a.caller == b.caller)
            .map(|lines| lines[0].caller);
        let names = routine_names(&costs.routines, callers);
        Self {
            view,
            costs,
            labels: labels(costs, &lines),
            lines,
            names,
        }
    }

    fn text(&self, lines: Range<usize>) -> Vec<u8> {
        let mut text = Vec::with_capacity(lines.len() * USUAL_LINE_BYTES);
        for first in lines.clone().step_by(LINES_PER_FETCH) {
            let group = &self.lines[first..lines.end.min(first + LINES_PER_FETCH)];
            let fetched: Vec<_> = group.iter().map(|line| self.fetch(line)).collect();
            for (index, (line, fetched)) in (first..).zip(group.iter().zip(fetched)) {
                if index == 0 || self.lines[index - 1].caller != line.caller {
                    self.push_module(&mut text, "\nob=", line.caller, Mention::heading(index));
                    self.push_routine(
                        &mut text,
                        ["fl=", "fn="],
                        line.caller,
                        Mention::heading(index),
                    );
                }
                self.push_line(&mut text, index, fetched);
            }
        }
        text
    }

    fn fetch(&self, line: &CostLine) -> Fetched {
        let samples = self.costs.lines.numbers(line.row as usize)[0];
        Fetched {
            callee: self.labels[line.callee.index()],
            position: self.costs.positions[line.position.index()],
            samples,
        }
    }

    fn push_module(&self, text: &mut Vec<u8>, key: &str, id: RoutineId, at: Mention) {
        self.labels[id.index()]
            .module
            .push(text, key, at, || self.costs.routines[id.index()].module);
    }

    fn push_routine(
        &self,
        text: &mut Vec<u8>,
        [file_key, name_key]: [&str; 2],
        id: RoutineId,
        at: Mention,
    ) {
        let label = &self.labels[id.index()];
        label
            .file
            .push(text, file_key, at, || self.costs.routines[id.index()].file);
        label
            .name
            .push(text, name_key, at, || &self.names[id.index()]);
    }

    fn push_line(
        &self,
        text: &mut Vec<u8>,
        index: usize,
        Fetched {
            callee: label,
            position,
            samples,
        }: Fetched,
    ) {
        let CostLine {
            caller,
            callee,
            row,
            ..
        } = self.lines[index];
        if callee != RoutineId::default() {
            let RoutineLabel {
                module,
                entry: (entry_address, entry_line),
                ..
            } = label;
            if module != self.labels[caller.index()].module {
                self.push_module(text, "cob=", callee, Mention::callee(index));
            }
            self.push_routine(text, ["cfl=", "cfn="], callee, Mention::callee(index));
            // A profile does not count calls, but with `calls=0` the cost is taken for the caller's
            // own.
            push_number::<10>(text, "calls=", samples.max(1) as u64);
            push_number::<16>(text, " 0x", entry_address);
            push_number::<10>(text, " ", entry_line as u64);
            text.push(b'\n');
        }
        push_number::<16>(text, "0x", position.address);
        push_number::<10>(text, " ", position.line as u64);
        // Costs stay in the sample type's own unit, so that small ones are not rounded away.
        for &cost in &self.costs.lines.numbers(row as usize)[1..] {
            push_number::<10>(text, " ", self.view.format().divided(cost) as u64);
        }
        text.push(b'\n');
    }
}
