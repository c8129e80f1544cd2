//! Writes each routine's cost lines and calls.

use std::io::{self, Write};
use std::ops::Range;

use super::costs::{Costs, RoutineId};
use super::names::routine_names;
use super::syntax::{Mention, Numbers, push_number};
use crate::profile::{View, in_parts};

/// So many lines are put together side by side and then written, which bounds the memory.
const LINES_PER_BATCH: usize = 1 << 16;

pub(super) fn write(view: &View, costs: &Costs, out: &mut dyn Write) -> io::Result<()> {
    let body = Body::new(view, costs);
    for first in (0..body.lines.len()).step_by(LINES_PER_BATCH) {
        let count = LINES_PER_BATCH.min(body.lines.len() - first);
        for text in in_parts(count, |part| body.text(first + part.start..first + part.end)) {
            out.write_all(&text)?;
        }
    }
    Ok(())
}

struct Body<'a> {
    view: &'a View,
    costs: &'a Costs,
    /// The routine and row of each cost line, sorted.
    lines: Vec<(RoutineId, u32)>,
    names: Vec<String>,
    /// The lowest address and line of each routine, which is where its calls are said to land.
    entries: Vec<(u64, i64)>,
    modules: Numbers,
    files: Numbers,
    routines: Numbers,
}

impl<'a> Body<'a> {
    fn new(view: &'a View, costs: &'a Costs) -> Self {
        let keys = &costs.lines.keys;
        let mut lines: Vec<_> = keys.iter().zip(0..).map(|(key, row)| (costs.places[key.0].routine, row)).collect();
        lines.sort_unstable_by_key(|&(routine, row)| u64::from(routine.0) << 32 | u64::from(row));
        let mut entries = vec![(u64::MAX, 0); costs.routines.len()];
        for place in &costs.places {
            entries[place.routine.index()] = entries[place.routine.index()].min((place.address, place.line));
        }
        let strings = view.profile.code.strings.len();
        let [mut modules, mut files, mut routines] = [strings, strings, costs.routines.len()].map(Numbers::new);
        for (line, &(caller, row)) in lines.iter().enumerate() {
            for (id, mention) in [(caller, Mention::Heading(line)), (keys[row as usize].1, Mention::Callee(line))] {
                if routines.note(id.index(), mention) {
                    files.note(costs.routines[id].file.index(), mention);
                    modules.note(costs.routines[id].module.index(), mention);
                }
            }
        }
        let names = routine_names(view, &costs.routines, lines.chunk_by(|a, b| a.0 == b.0).map(|lines| lines[0].0));
        Self { view, costs, lines, names, entries, modules, files, routines }
    }

    fn text(&self, lines: Range<usize>) -> Vec<u8> {
        let mut text = Vec::new();
        for line in lines {
            let routine = self.lines[line].0;
            if line == 0 || self.lines[line - 1].0 != routine {
                self.push_module(&mut text, "\nob=", routine, Mention::Heading(line));
                self.push_routine(&mut text, ["fl=", "fn="], routine, Mention::Heading(line));
            }
            self.push_line(&mut text, line);
        }
        text
    }

    fn push_module(&self, text: &mut Vec<u8>, key: &str, id: RoutineId, mention: Mention) {
        let module = self.costs.routines[id].module;
        self.modules.push(text, key, module.index(), mention, || self.view.text(module));
    }

    fn push_routine(&self, text: &mut Vec<u8>, [file_key, name_key]: [&str; 2], id: RoutineId, mention: Mention) {
        let file = self.costs.routines[id].file;
        self.files.push(text, file_key, file.index(), mention, || self.view.text(file));
        self.routines.push(text, name_key, id.index(), mention, || &self.names[id.index()]);
    }

    fn push_line(&self, text: &mut Vec<u8>, line: usize) {
        let (costs, (caller, row)) = (self.costs, self.lines[line]);
        let ((place, callee), numbers) = (costs.lines.keys[row as usize], costs.lines.numbers(row as usize));
        if callee != RoutineId::default() {
            if costs.routines[callee].module != costs.routines[caller].module {
                self.push_module(text, "cob=", callee, Mention::Callee(line));
            }
            self.push_routine(text, ["cfl=", "cfn="], callee, Mention::Callee(line));
            // A profile does not count calls, but with `calls=0` the cost is taken for the caller's own.
            let (entry_address, entry_line) = self.entries[callee.index()];
            push_number::<10>(text, "calls=", numbers[0] as u64);
            push_number::<16>(text, " 0x", entry_address);
            push_number::<10>(text, " ", entry_line as u64);
            text.push(b'\n');
        }
        push_number::<16>(text, "0x", costs.places[place].address);
        push_number::<10>(text, " ", costs.places[place].line as u64);
        // Costs stay in the sample type's own unit, so that small ones are not rounded away.
        for &cost in &numbers[1..] {
            push_number::<10>(text, " ", self.view.format.divided(cost) as u64);
        }
        text.push(b'\n');
    }
}
