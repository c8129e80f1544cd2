//! Ties the arrows of a wake graph to the samples of a page, by a label.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::model::WakeGraph;
use super::of_trace::{GraphScope, wake_graph};
use crate::wakeups::scope::Scope;
use crate::wakeups::stacks::pairs::Pair;

/// For each pair, a number for its edge in the whole wake graph. It is made of the edge's names, so
/// that it is the same in every request to a server.
#[derive(Debug)]
pub(crate) struct ArrowIds(HashMap<Pair, u32>);

impl ArrowIds {
    pub fn new(scope: &Scope) -> Self {
        let findings = scope.findings().to_vec();
        let graph = wake_graph(scope.of_findings(), None, findings, &GraphScope::default());
        let names = |row| {
            let owner = graph.box_of(row);
            let code = graph.graph[row].code.as_ref();
            (&owner.name, owner.pid, code.map(|code| &code.function))
        };
        let mut ids = HashMap::default();
        for link in &graph.links {
            let id = || FixedState::default().hash_one([link.waker, link.woken].map(names)) as u32;
            if let Some(pair) = link.pair {
                ids.entry(pair).or_insert_with(id);
            }
        }
        Self(ids)
    }

    pub fn of_pair(&self, pair: &Pair) -> Option<u32> {
        self.0.get(pair).copied()
    }

    /// Those that each edge of a graph stands for, which may have been pruned.
    pub fn of_edges(&self, graph: &WakeGraph) -> Vec<Vec<u32>> {
        let mut by_ends = HashMap::<_, BTreeSet<_>>::default();
        for link in graph.links.iter().filter(|link| link.cost.wakeups > 0) {
            let ids = by_ends.entry((link.waker, link.woken, link.is_shortened));
            ids.or_default()
                .extend(link.pair.and_then(|pair| self.of_pair(&pair)));
        }
        let edges = graph.edges();
        edges
            .map(|(waker, woken, edge)| by_ends.remove(&(waker, woken, edge.is_shortened)))
            .map(|ids| ids.into_iter().flatten().collect())
            .collect()
    }
}
