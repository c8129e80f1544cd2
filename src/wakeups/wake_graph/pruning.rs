//! Cuts a wake graph down to what a reader can take in, without breaking a chain.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use petgraph::graph::{EdgeIndex, NodeIndex};

use super::model::{BoxKind, CodeRole, Link, WakeBox, WakeCost, WakeGraph, WakeRow, back_from};
use crate::graph::Pruning;

/// Besides those that hold the chains together, a box brings so many edges at most.
const EDGES_PER_BOX: usize = 2;

/// A box without a heavy edge, or an edge among the kernel's threads, must weigh as much as so many
/// of the lightest edges.
const LIGHT_EDGES: f64 = 5.0;

impl WakeGraph {
    /// As much pruning as keeps a picture readable.
    pub const READABLE: Pruning = Pruning {
        node_count: Some(12),
        node_fraction: 0.02,
        edge_fraction: 0.01,
    };

    /// The heaviest boxes and edges, by all that they set off. Interrupts and what the findings
    /// name are kept beyond the limits. An edge that passes over pruned boxes is shortened, so each
    /// box can still be reached from an origin. Boxes and rows keep their figures.
    #[must_use]
    pub fn pruned(&self, pruning: Pruning) -> Self {
        let mut pruned = self.clone();
        let mut dropped = vec![WakeCost::default(); self.boxes.len() + 1];
        let is_kept = self.boxes_to_keep(pruning);
        pruned.shorten(&is_kept);
        let keeps_box = |link: &Link| is_kept[self.graph[link.woken].owner];
        let keeps: Vec<_> = pruned.links.iter().map(keeps_box).collect();
        pruned.keep_links(&keeps, &mut dropped);

        let edge_of_link = pruned.add_edges();
        let is_kept = pruned.edges_to_keep(pruning);
        let keeps: Vec<_> = edge_of_link.iter().map(|&edge| is_kept[edge]).collect();
        pruned.keep_links(&keeps, &mut dropped);
        pruned.graph = pruned.graph.filter_map(
            |_, row| Some(row.clone()),
            |index, edge| is_kept[index.index()].then(|| edge.clone()),
        );

        let mut losers: Vec<_> = self.boxes.iter().zip(dropped).collect();
        losers.retain(|&(_, cost)| self.share(cost) > 0.0);
        losers.sort_by(|a, b| self.share(b.1).total_cmp(&self.share(a.1)));
        pruned
            .dropped_from
            .extend(losers.iter().map(|(owner, _)| owner.name.clone()));
        pruned.drop_unused();
        pruned
    }

    fn boxes_to_keep(&self, pruning: Pruning) -> Vec<bool> {
        let is_pinned = |owner: &WakeBox| owner.is_source() || !owner.findings.is_empty();
        let mut is_kept: Vec<_> = self.boxes.iter().map(is_pinned).collect();
        let named = self.boxes.iter().filter(|owner| !owner.findings.is_empty());
        let room = pruning
            .node_count
            .unwrap_or(usize::MAX)
            .saturating_sub(named.count());
        let share = |index: usize| self.share(self.boxes[index].cum);
        let mut others: Vec<_> = (0..self.boxes.len())
            .filter(|&index| {
                !is_kept[index]
                    && (self.boxes[index].is_on_chain || share(index) >= pruning.node_fraction)
            })
            .collect();
        others.sort_by(|&a, &b| share(b).total_cmp(&share(a)));
        others.sort_by_key(|&index| !self.boxes[index].is_on_chain);
        others
            .into_iter()
            .take(room)
            .for_each(|index| is_kept[index] = true);
        is_kept
    }

    /// Makes each link start at the nearest waker in its chain that is kept.
    fn shorten(&mut self, is_kept: &[bool]) {
        let whole = self.links.clone();
        self.boxes.push(WakeBox {
            kind: BoxKind::Unknown,
            name: "other threads".to_owned(),
            ..WakeBox::default()
        });
        let owner = self.boxes.len() - 1;
        let others = self.graph.add_node(WakeRow {
            owner,
            role: CodeRole::Wakes,
            ..WakeRow::default()
        });
        for (index, link) in self.links.iter_mut().enumerate() {
            let kept =
                back_from(&whole, index).find(|&at| is_kept[self.graph[whole[at].waker].owner]);
            link.waker = kept.map_or(others, |at| whole[at].waker);
            link.is_shortened |= kept != Some(index);
        }
    }

    /// Adds the cost of the other links to `dropped`, by box.
    fn keep_links(&mut self, keeps: &[bool], dropped: &mut [WakeCost]) {
        let mut nearest_kept = Vec::with_capacity(keeps.len());
        for (link, &is_kept) in std::mem::take(&mut self.links).into_iter().zip(keeps) {
            let before = link.before.and_then(|before| nearest_kept[before]);
            if is_kept {
                nearest_kept.push(Some(self.links.len()));
                self.links.push(Link { before, ..link });
            } else {
                nearest_kept.push(before);
                dropped[self.graph[link.woken].owner] += link.cost;
                self.dropped += link.cost;
            }
        }
    }

    fn edges_to_keep(&self, pruning: Pruning) -> Vec<bool> {
        let edges: Vec<_> = self.edges().collect();
        let share = |edge: usize| self.share(self.graph[EdgeIndex::new(edge)].cum);
        let mut ranked: Vec<_> = (0..edges.len()).collect();
        ranked.sort_by_key(|&edge| Reverse(edges[edge].2.cum.busy_wakeups));
        ranked.sort_by(|&a, &b| share(b).total_cmp(&share(a)));
        let room = pruning
            .node_count
            .map_or(usize::MAX, |boxes| boxes.saturating_mul(EDGES_PER_BOX));
        let mut is_kept = vec![false; edges.len()];
        for &edge in ranked.iter().take(room) {
            let is_housekeeping = [edges[edge].0, edges[edge].1]
                .iter()
                .all(|&row| self.box_of(row).kind == BoxKind::Kernel);
            is_kept[edge] = share(edge) > 0.0
                && share(edge)
                    >= pruning.edge_fraction * if is_housekeeping { LIGHT_EDGES } else { 1.0 };
        }

        for (index, finding) in self.findings.iter().enumerate() {
            let is_named = |&&edge: &&usize| {
                let woken = edges[edge].1;
                let function = self.graph[woken].code.as_ref().map(|code| &code.function);
                self.box_of(woken).findings.contains(&index)
                    && function == finding.function.as_ref()
            };
            ranked
                .iter()
                .find(is_named)
                .into_iter()
                .for_each(|&edge| is_kept[edge] = true);
        }

        let owner = |row: NodeIndex| self.graph[row].owner;
        let ends: Vec<_> = edges
            .iter()
            .map(|&(waker, woken, _)| [owner(waker), owner(woken)])
            .collect();
        // A box that only light edges touch is not worth its room, unless there are many of them.
        let is_wanted = |owner: &WakeBox| {
            owner.is_on_chain
                || !owner.findings.is_empty()
                || self.share(owner.cum) > LIGHT_EDGES * pruning.edge_fraction
        };
        let mut wanted: Vec<_> = (0..self.boxes.len())
            .filter(|&index| is_wanted(&self.boxes[index]))
            .collect();
        wanted.extend(
            ends.iter()
                .zip(&is_kept)
                .filter(|&(_, &is_kept)| is_kept)
                .flat_map(|(&ends, _)| ends),
        );
        let mut ways_in = self.ways_in(&ends, &ranked);
        while let Some(index) = wanted.pop() {
            if let Some(edge) = ways_in[index].take() {
                is_kept[edge] = true;
                wanted.push(ends[edge][0]);
            }
        }
        is_kept
    }

    /// For each box, the last edge of a heavy way from an interrupt, or else from a thread that
    /// nothing woke. `ends` has each edge's boxes, and `ranked` the heaviest edge first.
    fn ways_in(&self, ends: &[[usize; 2]], ranked: &[usize]) -> Vec<Option<usize>> {
        let mut outward = vec![Vec::new(); self.boxes.len()];
        for (rank, &edge) in ranked.iter().enumerate() {
            outward[ends[edge][0]].push(Reverse(rank));
        }
        let firsts = self.links.iter().filter(|link| link.before.is_none());
        let mut origins: Vec<_> = firsts.map(|link| self.graph[link.waker].owner).collect();
        let mut is_reached: Vec<_> = self.boxes.iter().map(WakeBox::is_source).collect();
        let sources = (0..self.boxes.len()).filter(|&index| is_reached[index]);
        let mut frontier: BinaryHeap<_> =
            sources.flat_map(|index| outward[index].clone()).collect();
        let mut ways_in = vec![None; self.boxes.len()];
        loop {
            let way_in = frontier.pop().map(|Reverse(rank)| ranked[rank]);
            let Some(index) = way_in.map(|edge| ends[edge][1]).or_else(|| origins.pop()) else {
                return ways_in;
            };
            if !std::mem::replace(&mut is_reached[index], true) {
                ways_in[index] = way_in;
                frontier.extend(&outward[index]);
            }
        }
    }

    /// Takes out the rows that have no edge, and the boxes that have no row.
    fn drop_unused(&mut self) {
        let mut new_rows = vec![NodeIndex::end(); self.graph.node_count()];
        let mut new_boxes = vec![None; self.boxes.len()];
        let mut boxes = Vec::new();
        let mut count = 0;
        let keep_row = |index: NodeIndex, row: &WakeRow| {
            self.graph.neighbors_undirected(index).next()?;
            new_rows[index.index()] = NodeIndex::new(count);
            count += 1;
            let owner = *new_boxes[row.owner].get_or_insert_with(|| {
                boxes.push(self.boxes[row.owner].clone());
                boxes.len() - 1
            });
            Some(WakeRow {
                owner,
                ..row.clone()
            })
        };
        self.graph = self
            .graph
            .filter_map(keep_row, |_, edge| Some(edge.clone()));
        self.boxes = boxes;
        for link in &mut self.links {
            link.waker = new_rows[link.waker.index()];
            link.woken = new_rows[link.woken.index()];
        }
    }
}
