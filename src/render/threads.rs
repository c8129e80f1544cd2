//! Hands the graph of who wakes whom to the renderers of drawings.

use crate::Wording;
use crate::graph::{Actor, ActorGraph, Drawing};
use crate::wakeups::{ThreadGraph, ThreadNode};

/// The threads grouped by process, for [`super::Dot`] or [`super::Svg`]. A `node_count` of 0
/// shows all, and none as many as stay readable.
pub fn draw_threads(
    threads: &ThreadGraph,
    node_count: Option<usize>,
    wording: &Wording,
) -> Drawing {
    let total = threads.total;
    let mut graph = ActorGraph::new(total, threads.is_diff);
    for edge in &threads.edges {
        graph.add(actor(&edge.waker), actor(&edge.woken), edge.weight);
    }
    let what = if threads.counts_busy_wakeups {
        "wakeups"
    } else {
        "idle wakeups"
    };
    let heading = match threads.is_diff {
        true => format!("Who wakes whom: change in {what} per second; the base has {total:.1}/s"),
        false => format!(
            "Who wakes whom: {total} {what} in {:.2} s",
            threads.duration_s
        ),
    };
    let mut drawing = graph.draw(node_count, wording);
    drawing.legend.insert(0, heading);
    drawing
}

fn actor(node: &ThreadNode) -> Actor<'_> {
    Actor::new(&node.name, node.process.as_deref())
}
