//! Writes each routine's cost lines and calls.

use std::io::{self, Write};

use super::costs::{Costs, Place, RoutineId};
use super::names::routine_names;
use super::syntax::{Numbers, push_number};
use crate::profile::View;

pub(super) fn write(view: &View, costs: &Costs, out: &mut dyn Write) -> io::Result<()> {
    let rows = costs.lines.keys.iter().enumerate();
    let mut lines: Vec<_> =
        rows.map(|(row, &(place, callee))| (costs.places[place].routine, place, callee, row)).collect();
    lines.sort_unstable_by_key(|&(routine, place, callee, _)| {
        u128::from(routine.0) << 64 | u128::from(place.0) << 32 | u128::from(callee.0)
    });
    let routines = || lines.chunk_by(|a, b| a.0 == b.0);
    let mut entries = vec![(u64::MAX, 0); costs.routines.len()];
    for place in &costs.places {
        entries[place.routine.index()] = entries[place.routine.index()].min((place.address, place.line));
    }
    let strings = view.profile.code.strings.len();
    let mut body = Body {
        view,
        costs,
        names: routine_names(view, &costs.routines, routines().map(|lines| lines[0].0)),
        entries,
        modules: Numbers::new(strings),
        files: Numbers::new(strings),
        routines: Numbers::new(costs.routines.len()),
        text: Vec::new(),
    };
    for routine in routines() {
        body.text.clear();
        body.push_module("\nob=", routine[0].0);
        body.push_routine(["fl=", "fn="], routine[0].0);
        for &(_, place, callee, row) in routine {
            body.push_line(costs.places[place], callee, costs.lines.numbers(row));
        }
        out.write_all(&body.text)?;
    }
    Ok(())
}

struct Body<'a> {
    view: &'a View,
    costs: &'a Costs,
    names: Vec<String>,
    /// The lowest address and line of each routine, which is where its calls are said to land.
    entries: Vec<(u64, i64)>,
    modules: Numbers,
    files: Numbers,
    routines: Numbers,
    text: Vec<u8>,
}

impl Body<'_> {
    fn push_module(&mut self, key: &str, id: RoutineId) {
        let module = self.costs.routines[id].module;
        self.modules.push(&mut self.text, key, module.index(), || self.view.text(module));
    }

    fn push_routine(&mut self, [file_key, name_key]: [&str; 2], id: RoutineId) {
        let file = self.costs.routines[id].file;
        self.files.push(&mut self.text, file_key, file.index(), || self.view.text(file));
        self.routines.push(&mut self.text, name_key, id.index(), || &self.names[id.index()]);
    }

    fn push_line(&mut self, place: Place, callee: RoutineId, numbers: &[i64]) {
        if callee != RoutineId::default() {
            if self.costs.routines[callee].module != self.costs.routines[place.routine].module {
                self.push_module("cob=", callee);
            }
            self.push_routine(["cfl=", "cfn="], callee);
            // A profile does not count calls, but with `calls=0` the cost is taken for the caller's own.
            let (address, line) = self.entries[callee.index()];
            push_number::<10>(&mut self.text, "calls=", numbers[0] as u64);
            push_number::<16>(&mut self.text, " 0x", address);
            push_number::<10>(&mut self.text, " ", line as u64);
            self.text.push(b'\n');
        }
        push_number::<16>(&mut self.text, "0x", place.address);
        push_number::<10>(&mut self.text, " ", place.line as u64);
        // Costs stay in the sample type's own unit, so that small ones are not rounded away.
        for &cost in &numbers[1..] {
            push_number::<10>(&mut self.text, " ", self.view.format.divided(cost) as u64);
        }
        self.text.push(b'\n');
    }
}
