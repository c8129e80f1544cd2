//! Prints the heaviest path through the pruned call graph of a profile or a trace.
//!
//!     cargo run --example walk_graph [FILE]

use std::path::PathBuf;

use wakegraph::graph::{CallGraph, NodeIndex, Pruning};
use wakegraph::{Input, QueryOptions, Result};

const SAMPLE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/fixtures/profiles/go-cpu.pb.gz"
);

fn main() -> Result<()> {
    let path = std::env::args_os()
        .nth(1)
        .map_or(SAMPLE.into(), PathBuf::from);
    let input = Input::open(&[path])?;
    let view = input.query(&QueryOptions::default())?.view()?;
    let graph = CallGraph::new(&view, Pruning::USUAL.with_node_count(40));

    for node in heaviest_path(&graph) {
        let cum = graph.format().text(graph.node(node).cum.value());
        println!("{cum:>10}  {}", graph.name(node));
    }
    Ok(())
}

/// From the heaviest root, always along the heaviest call.
fn heaviest_path(graph: &CallGraph) -> Vec<NodeIndex> {
    let roots = graph.nodes().filter(|&node| graph.callers(node).is_empty());
    let mut next = roots.max_by_key(|&node| graph.node(node).cum.value());
    let mut path = Vec::new();
    while let Some(node) = next {
        path.push(node);
        // Recursion makes circles, so a node is taken only once.
        let calls = graph.callees(node).into_iter();
        next = calls
            .filter(|(callee, _)| !path.contains(callee))
            .max_by_key(|(_, call)| call.amount.value())
            .map(|(callee, _)| callee);
    }
    path
}
