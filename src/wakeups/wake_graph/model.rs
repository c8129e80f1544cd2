//! The wake graph as data.

use std::ops::AddAssign;

use petgraph::graph::{DiGraph, NodeIndex};

use crate::wakeups::stacks::pairs::Pair;
use crate::wakeups::summary::Finding;

/// Some wakeups, and the time that goes with them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WakeCost {
    /// How many there are. From a profile, the weight of its samples.
    pub wakeups: u64,
    /// How long the woken threads then ran.
    pub run_ns: u64,
    /// How long they had waited.
    pub wait_ns: u64,
    /// How long they then waited for a CPU.
    pub ready_ns: u64,
    /// In a comparison, how many the base has.
    pub base_wakeups: u64,
    /// Further wakeups on the chains of findings, which do not count as they found the CPU busy.
    pub busy_wakeups: u64,
}

impl WakeCost {
    pub(super) fn map(self, part: impl Fn(u64) -> u64) -> Self {
        Self {
            wakeups: part(self.wakeups),
            run_ns: part(self.run_ns),
            wait_ns: part(self.wait_ns),
            ready_ns: part(self.ready_ns),
            base_wakeups: part(self.base_wakeups),
            busy_wakeups: part(self.busy_wakeups),
        }
    }
}

impl AddAssign for WakeCost {
    fn add_assign(&mut self, other: Self) {
        self.wakeups = self.wakeups.saturating_add(other.wakeups);
        self.run_ns = self.run_ns.saturating_add(other.run_ns);
        self.wait_ns = self.wait_ns.saturating_add(other.wait_ns);
        self.ready_ns = self.ready_ns.saturating_add(other.ready_ns);
        self.base_wakeups = self.base_wakeups.saturating_add(other.base_wakeups);
        self.busy_wakeups = self.busy_wakeups.saturating_add(other.busy_wakeups);
    }
}

/// What a [`WakeBox`] stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BoxKind {
    /// A thread, or a pool of like threads.
    #[default]
    Threads,
    /// The kernel's housekeeping threads.
    Kernel,
    /// One kind of interrupt.
    Interrupt,
    /// Wakers that the input does not tell, or that were pruned.
    Unknown,
}

/// A thread, a pool or an interrupt.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WakeBox {
    /// What the box stands for.
    pub kind: BoxKind,
    /// `poller`, `worker` or `timer`.
    pub name: String,
    /// The process, with its Chrome type if it has one.
    pub process: Option<String>,
    /// That process's id. A comparison has none.
    pub pid: Option<u32>,
    /// The ids of the box's threads.
    pub tids: Vec<u32>,
    /// The interval at which a timer wakes each of those, if it is regular.
    pub period_ms: Option<f64>,
    /// Indexes into [`WakeGraph::findings`].
    pub findings: Vec<usize>,
    /// The box's own wakeups.
    pub flat: WakeCost,
    /// Those, and all that the box sets off.
    pub cum: WakeCost,
    /// The own wakeups of all the boxes of its process.
    pub of_process: WakeCost,
    /// The chain of a large finding passes through the box, so pruning prefers it.
    pub(super) is_on_chain: bool,
}

impl WakeBox {
    /// Whether chains start here, and nothing wakes it.
    pub(crate) fn is_source(&self) -> bool {
        matches!(self.kind, BoxKind::Interrupt | BoxKind::Unknown)
    }
}

/// What a thread does in some code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CodeRole {
    /// The thread waits there.
    #[default]
    Waits,
    /// The thread's event loop wakes to call it.
    Runs,
    /// The thread wakes others from there.
    Wakes,
    /// The thread starts other threads or processes from there.
    Spawns,
}

/// The code of a [`WakeRow`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct RowCode {
    /// The function's name, or without a symbol `module+0xoffset`.
    pub function: String,
    /// The path of its source file; empty if unknown.
    pub file: String,
    /// From 1; 0 if unknown.
    pub line: u32,
    /// A helper that it waits or wakes through, and that has other callers too.
    pub helper: Option<String>,
    /// The kind of wait, such as `sleep`, `futex` or `pipe`.
    pub wait: Option<&'static str>,
}

/// One place in the code of a box. It is a node of the graph.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WakeRow {
    /// An index into [`WakeGraph::boxes`].
    pub owner: usize,
    /// What the threads do there.
    pub role: CodeRole,
    /// `None` for an interrupt, and where there is no stack.
    pub code: Option<RowCode>,
    /// The wakeups that end a wait here.
    pub flat: WakeCost,
    /// Those, and all that they or this code set off.
    pub cum: WakeCost,
    /// That of a callback.
    pub(super) period_ms: Option<f64>,
}

/// The wakeups of one row by another.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WakeEdge {
    /// Those that count. There may be none, if the edge only leads to others that do.
    pub flat: WakeCost,
    /// Those, and all that they set off.
    pub cum: WakeCost,
    /// The interval between them for each thread, if it is regular.
    pub period_ms: Option<f64>,
    /// The edge passes over threads that were pruned.
    pub is_shortened: bool,
}

/// The part of an edge's wakeups that came one way.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Link {
    /// The index of the link that had set the waker running. It is lower than this one's.
    pub before: Option<usize>,
    pub waker: NodeIndex,
    pub woken: NodeIndex,
    pub is_shortened: bool,
    pub cost: WakeCost,
    /// The stacks that it is made of, in a trace.
    pub pair: Option<Pair>,
}

/// Who wakes whom, and from which code. [`crate::Query::wake_graph`] makes one of any input, and
/// [`Self::new`] of a view with joined stacks.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WakeGraph {
    /// What the graph is of, such as a file's name.
    pub title: String,
    /// The findings of a trace.
    pub findings: Vec<Finding>,
    /// What else a reader must know, such as warnings.
    pub notes: Vec<String>,
    /// The length of the window, if it is known.
    pub duration_s: Option<f64>,
    /// In a comparison, the length of the base's window.
    pub base_duration_s: Option<f64>,
    /// What is counted, such as `idle wakeups`.
    pub measure: String,
    /// All the wakeups, with those that were pruned.
    pub total: WakeCost,
    /// The wakeups that were pruned.
    pub dropped: WakeCost,
    /// The names of the boxes that those were of, the heaviest first.
    pub dropped_from: Vec<String>,
    pub(super) boxes: Vec<WakeBox>,
    pub(super) graph: DiGraph<WakeRow, WakeEdge>,
    pub(crate) links: Vec<Link>,
}

impl WakeGraph {
    /// The threads, pools and interrupts.
    pub fn boxes(&self) -> &[WakeBox] {
        &self.boxes
    }

    /// The rows and the edges between them, for petgraph's algorithms.
    pub fn petgraph(&self) -> &DiGraph<WakeRow, WakeEdge> {
        &self.graph
    }

    /// The box that a row is in.
    pub fn box_of(&self, row: NodeIndex) -> &WakeBox {
        &self.boxes[self.graph[row].owner]
    }

    /// Each edge, after the row that wakes and the row that is woken.
    pub fn edges(&self) -> impl Iterator<Item = (NodeIndex, NodeIndex, &WakeEdge)> {
        let edges = self.graph.raw_edges().iter();
        edges.map(|edge| (edge.source(), edge.target(), &edge.weight))
    }

    /// Wakeups a second, if the window has a length.
    pub fn rate(&self, cost: WakeCost) -> Option<f64> {
        per_second(cost.wakeups, self.duration_s)
    }

    /// The base's wakeups a second, in a comparison.
    pub fn base_rate(&self, cost: WakeCost) -> Option<f64> {
        per_second(cost.base_wakeups, self.base_duration_s)
    }

    /// A part of the total, from 0 to 1. A comparison goes by the higher of the two rates.
    pub fn share(&self, cost: WakeCost) -> f64 {
        let size = |cost: WakeCost| match self.base_rate(cost) {
            Some(base_rate) => base_rate.max(self.rate(cost).unwrap_or(0.0)),
            None => cost.wakeups as f64,
        };
        size(cost) / size(self.total).max(f64::MIN_POSITIVE)
    }

    /// Gives each row's source file another path.
    pub(crate) fn rename_files(&mut self, mut rename: impl FnMut(&str) -> String) {
        for code in self.graph.node_weights_mut().flat_map(|row| &mut row.code) {
            code.file = rename(&code.file);
        }
    }
}

fn per_second(count: u64, duration_s: Option<f64>) -> Option<f64> {
    Some(count as f64 / duration_s.filter(|&seconds| seconds > 0.0)?)
}

/// A link, and then those that led to it.
pub(crate) fn back_from(links: &[Link], link: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(link), |&link| links[link].before)
}

/// For each of `count` things, the cost of all the links whose chain has it. A chain that comes
/// back to one counts once.
pub(super) fn cumulate<const N: usize>(
    links: &[Link],
    count: usize,
    things_of: impl Fn(usize) -> [usize; N],
) -> Vec<WakeCost> {
    let mut sums = vec![WakeCost::default(); count];
    let mut last_link = vec![usize::MAX; count];
    for (index, link) in links.iter().enumerate() {
        for thing in back_from(links, index).flat_map(&things_of) {
            if std::mem::replace(&mut last_link[thing], index) != index {
                sums[thing] += link.cost;
            }
        }
    }
    sums
}
