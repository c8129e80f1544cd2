//! Draws a graph of who wakes whom, between actors such as threads that come in groups.

use std::collections::BTreeMap;

use foldhash::HashMap;
use indexmap::IndexSet;

use super::drawing::{Drawing, DrawnEdge, DrawnNode, EdgeStyle, NodeShape};
use crate::messages::{Message, Setting, Wording};
use crate::order::SharedSort;

/// As many as stay readable on one screen.
const USUAL_NODES: usize = 16;
const LEAST_EDGE_SHARE: f64 = 0.005;
/// What is left of a change that cancels out, after rounding.
const NO_WEIGHT: f64 = 1e-9;
const MOST_NAME_CHARS: usize = 48;

/// A node of an [`ActorGraph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Actor<'a> {
    group: Option<&'a str>,
    name: &'a str,
}

impl<'a> Actor<'a> {
    /// One in no group comes from outside, as an interrupt does, and is sized by what it wakes.
    pub fn new(name: &'a str, group: Option<&'a str>) -> Self {
        Self { group, name }
    }
}

/// How often each actor wakes each other one.
#[derive(Clone, Debug)]
pub struct ActorGraph<'a> {
    edges: BTreeMap<(Actor<'a>, Actor<'a>), f64>,
    total: f64,
    is_change: bool,
}

#[derive(Clone, Copy, Default)]
struct Traffic {
    woken: f64,
    wakes: f64,
}

impl<'a> ActorGraph<'a> {
    /// Shares are of `total`. With `is_change`, weights are changes in a rate per second.
    pub fn new(total: f64, is_change: bool) -> Self {
        Self {
            edges: BTreeMap::new(),
            total: total.max(f64::MIN_POSITIVE),
            is_change,
        }
    }

    /// Adds to an edge.
    pub fn add(&mut self, waker: Actor<'a>, woken: Actor<'a>, weight: f64) {
        *self.edges.entry((waker, woken)).or_default() += weight;
    }

    /// Takes the heaviest edges for as long as their nodes fit, so that no node is left alone.
    /// A `node_count` of 0 is no limit. Without one, light edges are left out too.
    pub fn draw(&self, node_count: Option<usize>, wording: &Wording) -> Drawing {
        let budget = match node_count {
            Some(0) => usize::MAX,
            count => count.unwrap_or(USUAL_NODES).max(2),
        };
        let least_share = if node_count.is_some() {
            0.0
        } else {
            LEAST_EDGE_SHARE
        };
        let mut heaviest: Vec<_> = self
            .edges
            .iter()
            .filter(|(_, weight)| weight.abs() > NO_WEIGHT)
            .collect();
        heaviest.order_by(|(_, a), (_, b)| b.abs().total_cmp(&a.abs()));

        let mut drawing = Drawing {
            title: "Who wakes whom".to_owned(),
            ..Drawing::default()
        };
        let mut actors = IndexSet::new();
        for &(&(waker, woken), &weight) in &heaviest {
            let newcomers = [waker, woken]
                .into_iter()
                .filter(|actor| !actors.contains(actor))
                .count();
            if actors.len() + newcomers <= budget && self.share(weight).abs() >= least_share {
                drawing.edges.push(DrawnEdge {
                    from: actors.insert_full(waker).0,
                    to: actors.insert_full(woken).0,
                    label: vec![self.amount(weight)],
                    tooltip: format!(
                        "{} wakes {}: {}",
                        waker.name,
                        woken.name,
                        self.amount(weight)
                    ),
                    style: EdgeStyle::Wakes,
                    share: self.share(weight),
                    points_up: false,
                });
            }
        }
        let traffic = self.traffic();
        let mut groups = IndexSet::new();
        for actor in &actors {
            let cluster = actor.group.map(|group| groups.insert_full(group).0);
            drawing.nodes.push(DrawnNode {
                cluster,
                ..self.draw_node(*actor, traffic[actor])
            });
        }
        drawing.clusters = groups.into_iter().map(str::to_owned).collect();

        if heaviest.is_empty() && self.is_change {
            drawing.legend.push("No difference".to_owned());
        } else if drawing.edges.len() < heaviest.len() {
            let nodes = traffic.len() - actors.len();
            let edges = heaviest.len() - drawing.edges.len();
            let dropped =
                Message::from(format!("Dropped {nodes} lighter nodes and {edges} edges; "));
            drawing
                .legend
                .push(wording.spell(&(dropped + Setting::NodeCount + " 0 shows all")));
        }
        drawing
    }

    fn traffic(&self) -> HashMap<Actor<'a>, Traffic> {
        let mut traffic = HashMap::<_, Traffic>::default();
        for (&(waker, woken), weight) in &self.edges {
            traffic.entry(woken).or_default().woken += weight;
            traffic.entry(waker).or_default().wakes += weight;
        }
        traffic
    }

    fn share(&self, weight: f64) -> f64 {
        (weight / self.total).clamp(-1.0, 1.0)
    }

    fn amount(&self, weight: f64) -> String {
        if self.is_change {
            format!("{weight:+.1}/s")
        } else {
            weight.to_string()
        }
    }

    fn draw_node(&self, actor: Actor<'_>, Traffic { woken, wakes }: Traffic) -> DrawnNode {
        let (name, weight, shape) = match actor.group {
            Some(group) => (
                format!("{} in {group}", actor.name),
                woken,
                NodeShape::Thread,
            ),
            None => (actor.name.to_owned(), wakes, NodeShape::Interrupt),
        };
        let share = self.share(weight);
        DrawnNode {
            name_lines: vec![actor.name.chars().take(MOST_NAME_CHARS).collect()],
            amount_lines: vec![format!(
                "{} ({:.1}%)",
                self.amount(weight),
                100.0 * weight / self.total
            )],
            tooltip: format!(
                "{name}: woken {}, wakes {}",
                self.amount(woken),
                self.amount(wakes)
            ),
            name,
            shape,
            font_points: 11.0 + 12.0 * share.abs().sqrt(),
            share,
            cluster: None,
        }
    }
}
