//! A renderer of our own, which prints a call graph as a Mermaid flowchart.
//!
//!     cargo run --example own_renderer [FILE]

use std::io::Write;
use std::path::PathBuf;

use wakegraph::graph::{CallGraph, Pruning};
use wakegraph::profile::View;
use wakegraph::render::Renderer;
use wakegraph::{Input, QueryOptions, Result};

const SAMPLE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/fixtures/profiles/go-cpu.pb.gz"
);

struct Mermaid {
    node_count: usize,
}

impl Renderer for Mermaid {
    fn render(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        let graph = CallGraph::new(view, Pruning::USUAL.with_node_count(self.node_count));
        writeln!(out, "flowchart TD")?;
        for node in graph.nodes() {
            let name = escaped(&graph.name(node));
            let cum = escaped(&graph.format().text(graph.node(node).cum.value()));
            writeln!(out, "    n{}[\"{name}<br>{cum}\"]", node.index())?;
        }
        for (caller, callee, edge) in graph.edges() {
            // A residual edge passes over nodes that were pruned.
            let arrow = if edge.is_residual { "-.->" } else { "-->" };
            let amount = escaped(&graph.format().text(edge.amount.value()));
            let from = caller.index();
            let to = callee.index();
            writeln!(out, "    n{from} {arrow}|\"{amount}\"| n{to}")?;
        }
        Ok(())
    }
}

/// Names come from the profile, so they must not be able to end a label or start a tag.
fn escaped(text: &str) -> String {
    let escape = |letter: char| match letter {
        _ if letter.is_alphanumeric() || " ._/".contains(letter) => letter.to_string(),
        _ => format!("#{};", u32::from(letter)),
    };
    text.chars().map(escape).collect()
}

fn main() -> Result<()> {
    let path = std::env::args_os()
        .nth(1)
        .map_or(SAMPLE.into(), PathBuf::from);
    let view = Input::open(&[path])?
        .query(&QueryOptions::default())?
        .view()?;
    Mermaid { node_count: 12 }.render(&view, &mut std::io::stdout().lock())
}
