//! Writes the callgrind format, for KCachegrind and `callgrind_annotate`.

mod costs;
mod events;
mod names;

use std::io::{self, Write};

use costs::{Costs, Place, RoutineId};
use events::Event;
use names::Numbers;

use super::terminal::Terminal;
use crate::error::Result;
use crate::profile::View;
use crate::timings;

pub(crate) fn write(view: &View, out: &mut dyn Write) -> Result<()> {
    let events = events::events(view)?;
    let phase = timings::phase("graph");
    let costs = costs::add_up(view, &events);
    drop(phase);
    write_header(view, &events, &costs.totals, out)?;

    let mut lines: Vec<_> = costs
        .lines
        .iter()
        .map(|(&(place, callee), &start)| (costs.places[place].routine, place, callee, start))
        .collect();
    lines.sort_unstable();
    let mut body = Body::new(view, &costs);
    for routine in lines.chunk_by(|a, b| a.0 == b.0) {
        body.start_routine(routine[0].0, out)?;
        for &(_, place, callee, start) in routine {
            body.write_line(costs.places[place], callee, &costs.numbers[start..=start + events.len()], out)?;
        }
    }
    Ok(())
}

fn write_header(view: &View, events: &[Event], totals: &[i64], out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "# callgrind format\nversion: 1\ncreator: wakegraph")?;
    if let Some(program) = view.program() {
        writeln!(out, "cmd: {}", Terminal(program))?;
    }
    let filters = view.active_filters().into_iter().map(|filter| format!("filtered by {filter}"));
    for remark in view.remarks().map(str::to_owned).chain(filters).chain(view.emptiness.map(str::to_owned)) {
        writeln!(out, "desc: Note: {}", Terminal(&remark))?;
    }
    writeln!(out, "positions: instr line")?;
    for event in events {
        writeln!(out, "event: {} : {}", event.name, Terminal(&event.description))?;
    }
    writeln!(out, "events: {}", events.iter().map(|event| event.name.as_str()).collect::<Vec<_>>().join(" "))?;
    write!(out, "summary:")?;
    write_costs(view, totals, out)
}

/// Costs stay in the sample type's own unit, so that small ones are not rounded away.
fn write_costs(view: &View, costs: &[i64], out: &mut dyn Write) -> io::Result<()> {
    costs.iter().try_for_each(|&cost| write!(out, " {}", view.format.divided(cost)))?;
    writeln!(out)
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
}

impl<'a> Body<'a> {
    fn new(view: &'a View, costs: &'a Costs) -> Self {
        let mut entries = vec![(u64::MAX, 0); costs.routines.len()];
        for place in &costs.places {
            entries[place.routine.index()] = entries[place.routine.index()].min((place.address, place.line.max(0)));
        }
        let strings = view.profile.code.strings.len();
        Self {
            view,
            costs,
            names: names::routine_names(view, &costs.routines),
            entries,
            modules: Numbers::new(strings),
            files: Numbers::new(strings),
            routines: Numbers::new(costs.routines.len()),
        }
    }

    fn write_names(&mut self, id: RoutineId, keys: [&str; 3], out: &mut dyn Write) -> io::Result<()> {
        let routine = &self.costs.routines[id];
        let module = self.modules.compress(routine.module.index(), self.view.text(routine.module));
        let file = self.files.compress(routine.file.index(), self.view.text(routine.file));
        let name = self.routines.compress(id.index(), &self.names[id.index()]);
        writeln!(out, "{}={module}\n{}={file}\n{}={name}", keys[0], keys[1], keys[2])
    }

    fn start_routine(&mut self, id: RoutineId, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out)?;
        self.write_names(id, ["ob", "fl", "fn"], out)
    }

    fn write_line(&mut self, place: Place, callee: RoutineId, numbers: &[i64], out: &mut dyn Write) -> io::Result<()> {
        if callee != RoutineId::default() {
            self.write_names(callee, ["cob", "cfl", "cfn"], out)?;
            // A profile does not count calls, but with `calls=0` the cost is taken for the caller's own.
            let (address, line) = self.entries[callee.index()];
            writeln!(out, "calls={} {address:#x} {line}", numbers[0])?;
        }
        write!(out, "{:#x} {}", place.address, place.line.max(0))?;
        write_costs(self.view, &numbers[1..], out)
    }
}
