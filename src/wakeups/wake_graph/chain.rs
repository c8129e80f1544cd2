//! Follows a finding's commonest chain through the wake graph.

use std::collections::BTreeMap;

use petgraph::graph::NodeIndex;

use super::model::{Link, WakeCost, WakeGraph, cumulate};
use crate::wakeups::summary::{ChainStep, FindingKind};

/// A chain does not go on to a thread that has under one in so many of the last one's wakeups.
const RARE: u64 = 10;
const MIN_WAKEUPS: u64 = 3;
/// A longer chain is more than a reader follows.
const MAX_STEPS: usize = 6;

impl WakeGraph {
    /// Gives each finding its chain, and marks the boxes on the chains of the larger ones.
    pub(super) fn follow_findings(&mut self) {
        let sets_off = cumulate(&self.links, self.links.len(), |link| [link]);
        for index in 0..self.findings.len() {
            if matches!(
                self.findings[index].kind,
                FindingKind::Stall | FindingKind::ReadyDelay | FindingKind::Interrupts
            ) {
                continue;
            }
            let (boxes, chain) = self.chain_of(index, &sets_off);
            self.findings[index].chain = chain;
            if self.findings[index].wakeups * RARE >= self.total.wakeups {
                boxes
                    .into_iter()
                    .for_each(|owner| self.boxes[owner].is_on_chain = true);
            }
        }
    }

    /// From the finding's own threads to the last that they usually set off, on a busy CPU or not.
    fn chain_of(&self, finding: usize, sets_off: &[WakeCost]) -> (Vec<usize>, Vec<ChainStep>) {
        let all = |cost: WakeCost| cost.wakeups + cost.busy_wakeups;
        let owner = |row: NodeIndex| self.graph[row].owner;
        let mut next_box = self
            .boxes
            .iter()
            .position(|owner| owner.findings.contains(&finding));
        let starts = |link: &Link| {
            link.before.is_none()
                && self.box_of(link.waker).is_source()
                && Some(owner(link.woken)) == next_box
        };
        let mut arrivals: Vec<_> = (0..self.links.len())
            .filter(|&link| starts(&self.links[link]))
            .collect();
        let mut visited = Vec::new();
        let mut chain = Vec::new();
        while let Some(here) = next_box {
            visited.push(here);
            let mut onward = BTreeMap::<_, Vec<_>>::new();
            for (index, link) in self.links.iter().enumerate() {
                let follows = match link.before {
                    Some(before) => arrivals.binary_search(&before).is_ok(),
                    // The origin was running already.
                    None => chain.is_empty() && owner(link.waker) == here,
                };
                if follows && visited.len() < MAX_STEPS && !visited.contains(&owner(link.woken)) {
                    onward.entry(owner(link.woken)).or_default().push(index);
                }
            }
            let wakeups: u64 = arrivals
                .iter()
                .map(|&link| self.links[link].cost.wakeups)
                .sum();
            let weight =
                |links: &Vec<usize>| links.iter().map(|&link| all(sets_off[link])).sum::<u64>();
            let next = onward.into_values().max_by_key(weight).filter(|next| {
                weight(next) * RARE
                    >= arrivals
                        .iter()
                        .map(|&link| all(self.links[link].cost))
                        .sum::<u64>()
                        .max(MIN_WAKEUPS * RARE)
            });
            let next = next.unwrap_or_default();
            let commonest = |links: &[usize], row_of: fn(&Link) -> NodeIndex| {
                let mut counts = BTreeMap::new();
                for &link in links {
                    let function = self.graph[row_of(&self.links[link])]
                        .code
                        .as_ref()
                        .map(|code| &code.function);
                    *counts.entry(function).or_insert(0) += all(sets_off[link]);
                }
                counts
                    .into_iter()
                    .max_by_key(|&(_, count)| count)?
                    .0
                    .cloned()
            };
            chain.push(ChainStep {
                process: self.boxes[here].process.clone(),
                thread: self.boxes[here].name.clone(),
                waits_in: commonest(&arrivals, |link| link.woken),
                wakes_from: commonest(&next, |link| link.waker),
                wakeups,
            });
            next_box = next.first().map(|&link| owner(self.links[link].woken));
            arrivals = next;
        }
        (visited, chain)
    }
}
