//! Turns the stacks of wakeups into rows and edges.

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};
use petgraph::graph::{DiGraph, NodeIndex};

use super::model::{
    BoxKind, CodeRole, Link, RowCode, WakeBox, WakeCost, WakeEdge, WakeGraph, WakeRow, cumulate,
};
use crate::wakeups::own_code::helpers::Helpers;
use crate::wakeups::stacks::pairs::Pair;

/// An edge shows its box's period if it has this share of the box's wakeups by timers.
const PERIODIC_SHARE: f64 = 0.8;
pub(super) const TIMER: &str = "timer";

/// What tells a box from all others, in a trace and in its base.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct BoxKey {
    pub kind: BoxKind,
    pub name: String,
    pub process: Option<String>,
    pub pid: Option<u32>,
}

impl BoxKey {
    pub fn outside_processes(kind: BoxKind, name: &str) -> Self {
        Self {
            kind,
            name: name.to_owned(),
            ..Self::default()
        }
    }
}

/// One side of a wakeup.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct End {
    pub owner: usize,
    pub role: CodeRole,
    /// The user's functions in the stack, innermost first.
    pub calls: Vec<RowCode>,
}

#[derive(Default)]
pub(super) struct WakeGraphBuilder {
    pub boxes: IndexMap<BoxKey, WakeBox, RandomState>,
    /// By box, the functions that findings name. They are never taken for helpers.
    pub named: HashSet<(usize, String)>,
    /// By box and function, the periods of callbacks.
    pub periods: HashMap<(usize, String), f64>,
    ends: IndexSet<End, RandomState>,
    /// They join ends, which are not yet rows.
    links: Vec<Link>,
}

impl WakeGraphBuilder {
    pub fn add_box(&mut self, key: BoxKey) -> usize {
        let entry = self.boxes.entry(key);
        let index = entry.index();
        entry.or_insert_with_key(|key| WakeBox {
            kind: key.kind,
            name: key.name.clone(),
            process: key.process.clone(),
            pid: key.pid,
            ..WakeBox::default()
        });
        index
    }

    pub fn add_end(&mut self, end: End) -> NodeIndex {
        NodeIndex::new(self.ends.insert_full(end).0)
    }

    /// The end of an interrupt, or of a waker that is not known.
    pub fn add_source(&mut self, kind: BoxKind, name: &str) -> NodeIndex {
        let owner = self.add_box(BoxKey::outside_processes(kind, name));
        self.add_end(End {
            owner,
            role: CodeRole::Wakes,
            calls: Vec::new(),
        })
    }

    pub fn link_count(&self) -> usize {
        self.links.len()
    }

    pub fn add_link(
        &mut self,
        before: Option<usize>,
        [waker, woken]: [NodeIndex; 2],
        cost: WakeCost,
        pair: Option<Pair>,
    ) -> usize {
        self.links.push(Link {
            before,
            waker,
            woken,
            is_shortened: false,
            cost,
            pair,
        });
        self.links.len() - 1
    }

    /// For each end, the innermost function that is no helper of several callers in its program.
    fn codes_of_ends(&self) -> Vec<Option<RowCode>> {
        let functions = |end: &'_ End| {
            end.calls
                .iter()
                .map(|call| call.function.clone())
                .collect::<Vec<_>>()
        };
        let mut programs = HashMap::<_, Helpers>::default();
        for (user, end) in self.ends.iter().enumerate() {
            programs
                .entry(&self.boxes[end.owner].process)
                .or_default()
                .add(user, &functions(end));
        }
        let code_of = |end: &End| {
            let innermost = end.calls.first()?;
            let functions = functions(end);
            let helpers = programs[&self.boxes[end.owner].process].count(&functions);
            let is_named = |function: &String| self.named.contains(&(end.owner, function.clone()));
            let helpers = functions[..helpers]
                .iter()
                .position(is_named)
                .unwrap_or(helpers);
            Some(RowCode {
                helper: helpers
                    .checked_sub(1)
                    .map(|at| end.calls[at].function.clone()),
                wait: innermost.wait,
                ..end.calls[helpers].clone()
            })
        };
        self.ends.iter().map(code_of).collect()
    }

    pub fn finish(self) -> WakeGraph {
        let mut weights = vec![0_u64; self.ends.len()];
        for link in &self.links {
            for end in [link.waker, link.woken] {
                weights[end.index()] = weights[end.index()].saturating_add(link.cost.wakeups);
            }
        }
        // A row has the line and the kind of wait of its heaviest end.
        let mut ends: Vec<_> = self.codes_of_ends().into_iter().enumerate().collect();
        ends.sort_by_key(|&(end, _)| std::cmp::Reverse(weights[end]));
        let mut graph = DiGraph::default();
        let mut rows = HashMap::default();
        let mut row_of_end = vec![NodeIndex::end(); ends.len()];
        for (index, code) in ends {
            let End { owner, role, .. } = self.ends[index];
            let function = code.as_ref().map(|code| code.function.clone());
            let period_ms = function
                .clone()
                .and_then(|function| self.periods.get(&(owner, function)).copied());
            row_of_end[index] = *rows.entry((owner, role, function)).or_insert_with(|| {
                graph.add_node(WakeRow {
                    owner,
                    role,
                    code,
                    period_ms: period_ms.filter(|_| role == CodeRole::Runs),
                    ..WakeRow::default()
                })
            });
        }
        let on_rows = |link: Link| Link {
            waker: row_of_end[link.waker.index()],
            woken: row_of_end[link.woken.index()],
            ..link
        };
        let mut graph = WakeGraph {
            boxes: self.boxes.into_values().collect(),
            graph,
            links: self.links.into_iter().map(on_rows).collect(),
            ..WakeGraph::default()
        };
        graph.weigh_rows_and_boxes();
        graph.add_edges();
        graph
    }
}

impl WakeGraph {
    fn weigh_rows_and_boxes(&mut self) {
        let rows_of = |link: usize| [self.links[link].waker, self.links[link].woken];
        let of_rows = cumulate(&self.links, self.graph.node_count(), |link| {
            rows_of(link).map(NodeIndex::index)
        });
        let of_boxes = cumulate(&self.links, self.boxes.len(), |link| {
            rows_of(link).map(|row| self.graph[row].owner)
        });
        self.graph
            .node_weights_mut()
            .zip(of_rows)
            .for_each(|(row, cum)| row.cum = cum);
        self.boxes
            .iter_mut()
            .zip(of_boxes)
            .for_each(|(owner, cum)| owner.cum = cum);
        for link in &self.links {
            let row = &mut self.graph[link.woken];
            row.flat += link.cost;
            self.boxes[row.owner].flat += link.cost;
            self.total += link.cost;
        }
        let mut processes = HashMap::<_, WakeCost>::default();
        for owner in &self.boxes {
            *processes
                .entry((owner.process.clone(), owner.pid))
                .or_default() += owner.flat;
        }
        for owner in &mut self.boxes {
            owner.of_process = processes[&(owner.process.clone(), owner.pid)];
        }
    }

    /// Replaces the edges with the sums of the links. Returns each link's edge.
    pub(super) fn add_edges(&mut self) -> Vec<usize> {
        let mut keys = IndexSet::<_, RandomState>::default();
        let key = |link: &Link| {
            keys.insert_full((link.waker, link.woken, link.is_shortened))
                .0
        };
        let edge_of_link: Vec<_> = self.links.iter().map(key).collect();
        let cums = cumulate(&self.links, keys.len(), |link| [edge_of_link[link]]);
        let mut flats = vec![WakeCost::default(); keys.len()];
        let mut by_timer = vec![0.0; self.boxes.len()];
        let is_timer = |graph: &Self, row| {
            let owner = graph.box_of(row);
            // An interrupt whose kind is not known may be a timer's.
            owner.kind == BoxKind::Interrupt
                && [TIMER, "interrupt", "DPC"].contains(&owner.name.as_str())
        };
        for (link, &edge) in self.links.iter().zip(&edge_of_link) {
            flats[edge] += link.cost;
            if is_timer(self, link.waker) && !link.is_shortened {
                by_timer[self.graph[link.woken].owner] += link.cost.wakeups as f64;
            }
        }
        self.graph.clear_edges();
        for ((waker, woken, is_shortened), (flat, cum)) in
            keys.into_iter().zip(flats.into_iter().zip(cums))
        {
            let is_main = flat.wakeups as f64 >= PERIODIC_SHARE * by_timer[self.graph[woken].owner];
            let period_ms = self.box_of(woken).period_ms.filter(|_| is_main);
            let is_timed = is_timer(self, waker) && !is_shortened && flat.wakeups > 0;
            let period_ms = self.graph[woken]
                .period_ms
                .or(period_ms)
                .filter(|_| is_timed);
            self.graph.add_edge(
                waker,
                woken,
                WakeEdge {
                    flat,
                    cum,
                    period_ms,
                    is_shortened,
                },
            );
        }
        edge_of_link
    }
}
