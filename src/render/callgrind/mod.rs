//! Writes the callgrind format, for KCachegrind and `callgrind_annotate`.

mod body;
mod costs;
mod events;
mod names;
mod syntax;

use std::io::{self, Write};

use costs::{Costs, RoutineId};
use events::Event;

use super::terminal::Terminal;
use crate::graph::Paths;
use crate::profile::View;
use crate::{Result, timings};

pub(crate) fn write(view: &View, out: &mut dyn Write) -> Result<()> {
    let events = events::events(view)?;
    let phase = timings::phase("graph");
    let samples = view.net_samples(false)?;
    let costs = costs::add_up(&Paths::new(view, &samples, view.options.call_tree), &events);
    drop(phase);
    write_header(view, &events, &costs, out)?;
    Ok(body::write(view, &costs, out)?)
}

fn write_header(
    view: &View,
    events: &[Event],
    costs: &Costs,
    out: &mut dyn Write,
) -> io::Result<()> {
    writeln!(out, "# callgrind format\nversion: 1\ncreator: wakegraph")?;
    if let Some(program) = view.program() {
        writeln!(out, "cmd: {}", Terminal(program))?;
    }
    let filters = view
        .active_filters()
        .into_iter()
        .map(|filter| format!("filtered by {filter}"));
    for remark in view
        .remarks()
        .map(str::to_owned)
        .chain(filters)
        .chain(view.emptiness.map(str::to_owned))
    {
        writeln!(out, "desc: Note: {}", Terminal(&remark))?;
    }
    writeln!(out, "positions: instr line")?;
    for event in events {
        writeln!(
            out,
            "event: {} : {}",
            event.name,
            Terminal(&event.description)
        )?;
    }
    writeln!(
        out,
        "events: {}",
        events
            .iter()
            .map(|event| event.name.as_str())
            .collect::<Vec<_>>()
            .join(" ")
    )?;

    let mut totals = vec![0_i64; events.len()];
    for (row, _) in costs
        .lines
        .keys
        .iter()
        .enumerate()
        .filter(|(_, (_, callee))| *callee == RoutineId::default())
    {
        for (total, &cost) in totals.iter_mut().zip(&costs.lines.numbers(row)[1..]) {
            *total = total.saturating_add(view.format.divided(cost));
        }
    }
    writeln!(
        out,
        "summary: {}",
        totals
            .iter()
            .map(i64::to_string)
            .collect::<Vec<_>>()
            .join(" ")
    )
}
