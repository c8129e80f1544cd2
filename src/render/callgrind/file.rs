//! The file as a whole: its header, then its costs.

use std::io::{self, Write};

use super::events::{CostEvent, events};
use super::tree::RoutineTree;
use super::{body, costs};
use crate::Result;
use crate::graph::SamplePaths;
use crate::profile::{Granularity, View};
use crate::render::renderer::Renderer;
use crate::util::text::Terminal;
use crate::util::timings;

/// A file for KCachegrind and `callgrind_annotate`, with every sample type.
#[derive(Clone, Copy, Debug, Default)]
pub struct Callgrind;

impl Renderer for Callgrind {
    fn render(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        let events = events(view)?;
        let phase = timings::phase("graph");
        let view = &match view.is_diff() {
            // Two builds share functions, but not addresses or lines.
            true => view
                .with_granularity(Granularity::FileFunctions, false)
                .netted(false)?,
            false => view.with_granularity(Granularity::Addresses, true),
        };
        let paths = SamplePaths::new(view);
        if view.options().call_tree {
            let tree = RoutineTree::new(&paths, &events)?;
            drop(phase);
            write_header(view, &events, &tree.totals, out)?;
            return Ok(tree.write(out)?);
        }
        let costs = costs::add_up(&paths, &events);
        drop(phase);
        write_header(view, &events, &costs.totals(view), out)?;
        Ok(body::write(view, &costs, out)?)
    }
}

fn write_header(
    view: &View,
    events: &[CostEvent],
    totals: &[i64],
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
        .chain(view.emptiness().map(|reason| reason.to_string()))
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
