//! Writes a wake graph, in which a row is a function and a wakeup is a call.
//!
//! A chain that comes back to a row enters a second function for it, which ends in `'2` as
//! callgrind's own levels of recursion do. So a function's inclusive cost has each wakeup once.

use std::io::{self, Write};

use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use petgraph::graph::NodeIndex;

use super::file::Callgrind;
use super::syntax::UNKNOWN;
use crate::Result;
use crate::render::renderer::Renderer;
use crate::util::text::Terminal;
use crate::wakeups::{CodeRole, WakeCost, WakeGraph};

/// A row, and how often the chain has been in it before.
type Function = (NodeIndex, usize);

#[derive(Default)]
struct FunctionCosts {
    own: WakeCost,
    /// By callee: how many calls there are, and their inclusive cost.
    calls: IndexMap<usize, (u64, WakeCost), RandomState>,
}

fn functions(graph: &WakeGraph) -> IndexMap<Function, FunctionCosts, RandomState> {
    let mut functions = IndexMap::<Function, FunctionCosts, RandomState>::default();
    let mut paths: Vec<Vec<usize>> = Vec::new();
    for link in &graph.links {
        let mut path = link
            .before
            .map_or_else(Vec::new, |before| paths[before].clone());
        for row in [link.waker, link.woken] {
            let level = path
                .iter()
                .filter(|&&earlier| functions.keys()[earlier].0 == row)
                .count();
            let entry = functions.entry((row, level));
            path.push(entry.index());
            entry.or_default();
        }
        for (steps_left, &[caller, callee]) in path.array_windows().rev().enumerate() {
            let (count, cost) = functions[caller].calls.entry(callee).or_default();
            *cost += link.cost;
            // The last two calls are the waker's step to its waking code, and the wakeup.
            *count = count.saturating_add(if steps_left < 2 { link.cost.wakeups } else { 0 });
        }
        functions[path[path.len() - 1]].own += link.cost;
        paths.push(path);
    }
    functions
}

/// Wakeups, then the times if the graph has any, and then any base's wakeups.
fn columns(graph: &WakeGraph, cost: WakeCost) -> String {
    let times = [cost.run_ns, cost.wait_ns, cost.ready_ns]
        .into_iter()
        .filter(|_| has_times(graph));
    let base = graph.base_duration_s.map(|_| cost.base_wakeups);
    let numbers = [cost.wakeups].into_iter().chain(times).chain(base);
    numbers.map(|number| format!(" {number}")).collect()
}

fn has_times(graph: &WakeGraph) -> bool {
    graph.total.run_ns > 0 || graph.total.wait_ns > 0
}

fn write_header(graph: &WakeGraph, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "# callgrind format\nversion: 1\ncreator: wakegraph")?;
    if !graph.title.is_empty() {
        writeln!(out, "cmd: {}", Terminal(&graph.title))?;
    }
    for note in &graph.notes {
        writeln!(out, "desc: Note: {}", Terminal(note))?;
    }
    let mut events = vec![("Wakeups", graph.measure.as_str())];
    if has_times(graph) {
        events.push(("Run_ns", "time run after waking (ns)"));
        events.push(("Wait_ns", "time waited (ns)"));
        events.push(("Ready_ns", "time from waking to a CPU (ns)"));
    }
    events.extend(
        graph
            .base_duration_s
            .map(|_| ("Base_wakeups", "wakeups in the base")),
    );
    writeln!(out, "positions: line")?;
    for (name, description) in &events {
        writeln!(out, "event: {name} : {}", Terminal(description))?;
    }
    let names: Vec<_> = events.iter().map(|&(name, _)| name).collect();
    writeln!(out, "events: {}", names.join(" "))?;
    let mut kept = WakeCost::default();
    graph.links.iter().for_each(|link| kept += link.cost);
    writeln!(out, "summary:{}", columns(graph, kept))
}

/// A function's object, file and name. `shared_names` are those that several boxes have.
fn names(graph: &WakeGraph, shared_names: &HashSet<&str>, (row, level): Function) -> [String; 3] {
    let owner = graph.box_of(row);
    let row = &graph.petgraph()[row];
    let verb = match row.role {
        CodeRole::Waits => "waits",
        CodeRole::Runs => "runs",
        CodeRole::Wakes | CodeRole::Spawns => "wakes",
    };
    // Readers tell functions apart by their file and name, and not by their object.
    let thread = match (
        shared_names.contains(owner.name.as_str()),
        &owner.process,
        owner.pid,
    ) {
        (true, _, Some(pid)) => format!("{} of pid {pid}", owner.name),
        (true, Some(process), None) => format!("{} of {process}", owner.name),
        _ => owner.name.clone(),
    };
    let mut name = match &row.code {
        _ if owner.is_source() => owner.name.clone(),
        Some(code) => format!("{} [{thread} {verb}]", code.function),
        None => format!("[{thread} {verb}]"),
    };
    if level > 0 {
        name += &format!("'{}", level + 1);
    }
    let object = match &owner.process {
        Some(process) => format!("{process}: {}", owner.name),
        None => owner.name.clone(),
    };
    let file = row
        .code
        .as_ref()
        .map(|code| code.file.as_str())
        .filter(|file| !file.is_empty());
    [object, file.unwrap_or(UNKNOWN).to_owned(), name]
}

impl Renderer<WakeGraph> for Callgrind {
    fn render(&self, graph: &WakeGraph, out: &mut dyn Write) -> Result<()> {
        write_header(graph, out)?;
        let functions = functions(graph);
        let mut seen = HashSet::default();
        let box_names = graph.boxes().iter().map(|owner| owner.name.as_str());
        let shared_names = box_names.filter(|&name| !seen.insert(name)).collect();
        let names: Vec<_> = functions
            .keys()
            .map(|&function| names(graph, &shared_names, function))
            .collect();
        let line = |function: usize| {
            let code = &graph.petgraph()[functions.keys()[function].0].code;
            code.as_ref().map_or(0, |code| code.line)
        };
        // A name is written out once, after the number that stands for it from then on.
        let mut aliases: [IndexSet<&str>; 3] = Default::default();
        let mut write_names = |keys: [&str; 3], function: usize, out: &mut dyn Write| {
            for ((key, name), aliases) in keys.iter().zip(&names[function]).zip(&mut aliases) {
                match aliases.insert_full(name) {
                    (alias, true) => writeln!(out, "{key}=({}) {}", alias + 1, Terminal(name))?,
                    (alias, false) => writeln!(out, "{key}=({})", alias + 1)?,
                }
            }
            io::Result::Ok(())
        };
        for (function, costs) in functions.values().enumerate() {
            writeln!(out)?;
            write_names(["ob", "fl", "fn"], function, out)?;
            writeln!(out, "{}{}", line(function), columns(graph, costs.own))?;
            for (&callee, &(count, cost)) in &costs.calls {
                write_names(["cob", "cfl", "cfn"], callee, out)?;
                // With no calls, readers would take the cost for the caller's own.
                writeln!(out, "calls={} {}", count.max(1), line(callee))?;
                writeln!(out, "{}{}", line(function), columns(graph, cost))?;
            }
        }
        Ok(())
    }
}
