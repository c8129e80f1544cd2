//! Ranks the origins of wakeups by all that they set off.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use serde::Serialize;

use super::Wakeups;
use super::names::Kinds;
use super::summary::Chain;
use crate::trace::ThreadId;
use crate::trace::interrupts::InterruptKind;

/// Stands for threads that were left out of a very long path.
const SKIPPED: &str = "…";

/// Wakeups by the threads that they came through.
type PathCounts<'a> = BTreeMap<Vec<&'a str>, u64>;

/// A thread that an interrupt or something unknown wakes, with all the wakeups that follow.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Origin {
    /// `timer`, `network`, `disk`, `input`, `interrupt`, `DPC` or `unknown`.
    pub source: &'static str,
    pub thread: String,
    pub process: String,
    /// All the wakeups that it causes, direct or not.
    pub wakeups: u64,
    /// Those of its own thread.
    pub direct_wakeups: u64,
    /// The commonest first.
    pub chains: Vec<Chain>,
    #[serde(skip)]
    pub(super) id: ThreadId,
    /// `None` if the source is unknown.
    #[serde(skip)]
    pub(super) interrupt: Option<InterruptKind>,
}

impl Wakeups {
    /// The heaviest first. A process's threads of one name, such as a pool's, are one origin.
    pub fn origins(&self) -> Vec<Origin> {
        let mut namesakes = HashMap::default();
        let starts: BTreeSet<_> = self
            .tally
            .causes
            .keys()
            .map(|cause| self.tally.paths.steps(cause.path)[0].thread)
            .collect();
        let first_namesake = |thread: ThreadId| match (
            self.trace.tasks.threads[thread].process,
            self.thread_name(thread),
        ) {
            (Some(process), Some(name)) => {
                (thread, *namesakes.entry((process, name)).or_insert(thread))
            }
            _ => (thread, thread),
        };
        let firsts: HashMap<_, _> = starts.into_iter().map(first_namesake).collect();
        self.origins_by(|thread| firsts[&thread])
    }

    pub(super) fn origins_by_thread(&self) -> Vec<Origin> {
        self.origins_by(|thread| thread)
    }

    fn origins_by(&self, representative: impl Fn(ThreadId) -> ThreadId) -> Vec<Origin> {
        let mut kinds = Kinds::default();
        let labels: Vec<_> = (0..self.trace.tasks.threads.len())
            .map(|_| std::cell::OnceCell::new())
            .collect();
        let label = |thread: ThreadId| {
            labels[thread.index()]
                .get_or_init(|| self.short_label(thread))
                .as_str()
        };
        let mut by_origin: BTreeMap<_, PathCounts<'_>> = BTreeMap::new();
        for (cause, &count) in &self.tally.causes {
            let steps = self.tally.paths.steps(cause.path);
            if steps
                .last()
                .is_some_and(|last| self.is_selected(last.thread))
            {
                let origin = (
                    representative(steps[0].thread),
                    cause.interrupt.map(|stack| kinds.of(self, stack)),
                );
                let path = steps.iter().flat_map(|step| {
                    step.skips
                        .then_some(SKIPPED)
                        .into_iter()
                        .chain([label(step.thread)])
                });
                // Threads of one pool have one name, and are one step.
                let mut path: Vec<_> = path.collect();
                path.dedup();
                *by_origin
                    .entry(origin)
                    .or_default()
                    .entry(path)
                    .or_default() += count;
            }
        }
        let origin =
            |((id, interrupt), paths): ((ThreadId, Option<InterruptKind>), PathCounts<'_>)| {
                let source = interrupt.map_or("unknown", |kind| {
                    kind.name().unwrap_or(self.interrupt_word())
                });
                Origin {
                    source,
                    thread: label(id).to_owned(),
                    process: self.process_label(id),
                    wakeups: paths.values().sum(),
                    direct_wakeups: paths.get(&[label(id)][..]).copied().unwrap_or(0),
                    chains: longest_chains(source, &paths),
                    id,
                    interrupt,
                }
            };
        let mut origins: Vec<_> = by_origin.into_iter().map(origin).collect();
        origins.sort_by_key(|origin| std::cmp::Reverse(origin.wakeups));
        origins
    }
}

/// The paths that end somewhere. A step that is rarely taken does not count as going on, or
/// each chain would be shown with its rarest tail.
fn longest_chains(source: &str, paths: &PathCounts<'_>) -> Vec<Chain> {
    const RARE: u64 = 10;
    let wakeups_of = |path: &[&str]| paths.get(path).copied().unwrap_or(0);
    let mut onwards: BTreeMap<&[&str], u64> = BTreeMap::new();
    for (path, &wakeups) in paths {
        for length in 1..path.len() {
            let most = onwards.entry(&path[..length]).or_default();
            *most = wakeups.max(*most);
        }
    }
    let ends =
        |path: &[&str], wakeups: u64| onwards.get(path).is_none_or(|&most| most * RARE < wakeups);
    let chain = |(path, &wakeups): (&Vec<&str>, &u64)| Chain {
        steps: std::iter::once(&source)
            .chain(path)
            .map(|&step| step.to_owned())
            .collect(),
        wakeups,
        total_wakeups: (1..=path.len())
            .map(|length| wakeups_of(&path[..length]))
            .sum(),
    };
    let mut chains: Vec<_> = paths
        .iter()
        .filter(|(path, wakeups)| ends(path, **wakeups))
        .map(chain)
        .collect();
    chains.sort_by_key(|chain| std::cmp::Reverse((chain.wakeups, chain.total_wakeups)));
    chains
}

impl Wakeups {
    /// The chains of every origin, the heaviest origin's first.
    pub fn chains(&self) -> Vec<Chain> {
        self.origins()
            .into_iter()
            .flat_map(|origin| origin.chains)
            .collect()
    }

    /// (origin, base rate, rate) of the wakeups that each origin causes, the largest change first.
    pub fn origin_changes(&self, base: &Self) -> Vec<(String, f64, f64)> {
        let mut rates = BTreeMap::new();
        for (side, wakeups) in [base, self].into_iter().enumerate() {
            for origin in wakeups.origins() {
                let thread = wakeups
                    .thread_name(origin.id)
                    .unwrap_or("a thread without a name");
                let name = format!("{} → {thread}  [{}]", origin.source, origin.process);
                rates.entry(name).or_insert([0.0; 2])[side] +=
                    wakeups.rate(origin.wakeups).unwrap_or(0.0);
            }
        }
        let mut changes: Vec<_> = rates
            .into_iter()
            .map(|(name, [before, now])| (name, before, now))
            .collect();
        changes.sort_by(|a, b| (b.2 - b.1).abs().total_cmp(&(a.2 - a.1).abs()));
        changes
    }
}
