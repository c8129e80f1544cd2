//! The graph of who wakes whom between threads.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Wakeups;
use super::names::Kinds;
use super::options::Ids;
use super::tally::Waker;
use crate::graph::drawing::{Drawing, DrawnEdge, DrawnNode, EdgeStyle, NodeShape};
use crate::trace::ThreadId;

/// As many as stay readable on one screen.
const DEFAULT_NODES: usize = 16;
const LEAST_EDGE_SHARE: f64 = 0.005;

/// Threads of one process that share a name are one node, as a pool's are.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Node {
    /// `None` for an interrupt or an unknown waker.
    process: Option<String>,
    name: String,
}

impl Wakeups {
    fn thread_node(&self, thread: ThreadId, ids: Option<Ids>, is_diff: bool) -> Node {
        let tid = self.trace.tasks.threads[thread].tid;
        let name = match self.thread_name(thread) {
            Some(name) if ids == Some(Ids::Thread) && !is_diff => format!("{name} ({tid})"),
            Some(name) => name.to_owned(),
            None if is_diff => "threads without a name".to_owned(),
            None => format!("thread {tid}"),
        };
        let process = match self.pid(thread).filter(|_| !is_diff) {
            Some(pid) => format!("{} {pid}", self.process_label(thread)),
            None => self.process_label(thread),
        };
        Node {
            process: Some(process),
            name,
        }
    }

    /// Wakeups by (waker, woken).
    fn thread_edges(&self, ids: Option<Ids>, is_diff: bool) -> BTreeMap<(Node, Node), u64> {
        let mut kinds = Kinds::default();
        let mut by_thread = BTreeMap::new();
        for (pair, weights) in self.selected_pairs(&self.tally.wakeups) {
            let kind = (pair.waker == Waker::Interrupt).then(|| kinds.of(self, pair.waker_stack));
            *by_thread
                .entry((pair.waker, kind, pair.thread))
                .or_insert(0) += weights.count;
        }
        let mut edges = BTreeMap::new();
        for ((waker, kind, thread), count) in by_thread {
            let waker = match (waker, kind) {
                (Waker::Thread(waker), _) => self.thread_node(waker, ids, is_diff),
                (_, Some(kind)) => Node {
                    process: None,
                    name: self.interrupt_label(kind),
                },
                _ => Node {
                    process: None,
                    name: "unknown waker".to_owned(),
                },
            };
            *edges
                .entry((waker, self.thread_node(thread, ids, is_diff)))
                .or_default() += count;
        }
        edges
    }

    /// With a base, weights are changes in rate.
    pub fn thread_graph(
        &self,
        base: Option<&Self>,
        ids: Option<Ids>,
        node_count: Option<usize>,
    ) -> Drawing {
        let mut edges: BTreeMap<_, f64> = BTreeMap::new();
        let mut total = 0.0;
        for (wakeups, sign) in [(Some(self), 1.0), (base, -1.0)] {
            let Some(wakeups) = wakeups else { continue };
            total = 0.0;
            for (edge, count) in wakeups.thread_edges(ids, base.is_some()) {
                let weight = if base.is_some() {
                    wakeups.rate(count).unwrap_or(0.0)
                } else {
                    count as f64
                };
                *edges.entry(edge).or_default() += sign * weight;
                total += weight;
            }
        }
        let scale = Scale {
            total: total.max(f64::MIN_POSITIVE),
            is_diff: base.is_some(),
        };
        let budget = match node_count {
            Some(0) => usize::MAX,
            count => count.unwrap_or(DEFAULT_NODES).max(2),
        };
        let mut drawing = draw(
            &edges,
            scale,
            budget,
            if node_count.is_some() {
                0.0
            } else {
                LEAST_EDGE_SHARE
            },
        );
        let what = if self.all_wakeups {
            "wakeups"
        } else {
            "idle wakeups"
        };
        drawing.legend.insert(
            0,
            match base {
                Some(_) => format!(
                    "Who wakes whom: change in {what} per second; the base has {total:.1}/s"
                ),
                None => format!(
                    "Who wakes whom: {total} {what} in {:.2} s",
                    self.duration_s()
                ),
            },
        );
        drawing
    }
}

#[derive(Clone, Copy)]
struct Scale {
    total: f64,
    is_diff: bool,
}

impl Scale {
    fn share(self, weight: f64) -> f64 {
        (weight / self.total).clamp(-1.0, 1.0)
    }

    fn amount(self, weight: f64) -> String {
        if self.is_diff {
            format!("{weight:+.1}/s")
        } else {
            weight.to_string()
        }
    }
}

/// Takes the heaviest edges for as long as their nodes fit, so that no node is left alone.
fn draw(
    edges: &BTreeMap<(Node, Node), f64>,
    scale: Scale,
    budget: usize,
    least_share: f64,
) -> Drawing {
    // What each node was woken, and what it woke.
    let mut weights: BTreeMap<&Node, [f64; 2]> = BTreeMap::new();
    for ((waker, woken), weight) in edges {
        weights.entry(woken).or_default()[0] += weight;
        weights.entry(waker).or_default()[1] += weight;
    }
    let mut heaviest: Vec<_> = edges
        .iter()
        .filter(|(_, weight)| weight.abs() > 1e-9)
        .collect();
    heaviest.sort_by_key(|(_, weight)| Reverse(weight.abs().to_bits()));
    let mut drawing = Drawing {
        title: "Who wakes whom".to_owned(),
        ..Drawing::default()
    };
    let mut places: BTreeMap<&Node, usize> = BTreeMap::new();
    let mut clusters: BTreeMap<&String, usize> = BTreeMap::new();
    for &((waker, woken), &weight) in &heaviest {
        let newcomers = [waker, woken]
            .iter()
            .filter(|node| !places.contains_key(**node))
            .count();
        if places.len() + newcomers > budget || scale.share(weight).abs() < least_share {
            continue;
        }
        let [from, to] = [waker, woken].map(|node| {
            *places.entry(node).or_insert_with(|| {
                let cluster = node.process.as_ref().map(|process| {
                    *clusters.entry(process).or_insert_with(|| {
                        drawing.clusters.push(process.clone());
                        drawing.clusters.len() - 1
                    })
                });
                drawing.nodes.push(DrawnNode {
                    cluster,
                    ..draw_node(node, weights[node], scale)
                });
                drawing.nodes.len() - 1
            })
        });
        let label = vec![scale.amount(weight)];
        let tooltip = format!(
            "{} wakes {}: {}",
            waker.name,
            woken.name,
            scale.amount(weight)
        );
        drawing.edges.push(DrawnEdge {
            from,
            to,
            label,
            tooltip,
            style: EdgeStyle::Wakes,
            share: scale.share(weight),
            points_up: false,
        });
    }
    if heaviest.is_empty() && scale.is_diff {
        drawing.legend.push("No difference".to_owned());
    } else if drawing.edges.len() < heaviest.len() {
        let nodes = weights.len() - places.len();
        let edges = heaviest.len() - drawing.edges.len();
        drawing.legend.push(format!(
            "Dropped {nodes} lighter nodes and {edges} edges; --nodecount 0 shows all"
        ));
    }
    drawing
}

fn draw_node(node: &Node, [woken, wakes]: [f64; 2], scale: Scale) -> DrawnNode {
    let (weight, shape) = if node.process.is_some() {
        (woken, NodeShape::Thread)
    } else {
        (wakes, NodeShape::Interrupt)
    };
    let share = scale.share(weight);
    let name = node.process.as_ref().map_or(node.name.clone(), |process| {
        format!("{} in {process}", node.name)
    });
    DrawnNode {
        label: vec![
            node.name.chars().take(48).collect(),
            format!(
                "{} ({:.1}%)",
                scale.amount(weight),
                100.0 * weight / scale.total
            ),
        ],
        tooltip: format!(
            "{name}: woken {}, wakes {}",
            scale.amount(woken),
            scale.amount(wakes)
        ),
        name,
        shape,
        font_points: 11.0 + 12.0 * share.abs().sqrt(),
        share,
        cluster: None,
    }
}
