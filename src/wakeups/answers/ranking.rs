//! Puts findings in the order in which a reader should meet them.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::summary::{Finding, FindingKind};
use crate::order::SharedSort;
use crate::trace::{Os, Standing, ThreadId};
use crate::wakeups::scope::Scope;

const MAX_FINDINGS: usize = 8;
/// Threads without a pattern say the least, so only the heaviest of them get a finding.
const MAX_PATTERNLESS: usize = 3;
/// A stall matters more than fewer wakeups than this.
const TRIFLING_WAKEUPS: u64 = 20;

/// How the names of Linux's own threads start, whose work is for other code.
const HOUSEKEEPERS: &[&str] = &[
    "rcu_",
    "rcuo",
    "rcub/",
    "rcuc/",
    "kworker/",
    "ksoftirqd/",
    "ktimers",
    "migration/",
    "kcompactd",
    "khugepaged",
    "kswapd",
    "irq_work/",
    "watchdog/",
    "khungtaskd",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Tier {
    Followed,
    Other,
    Housekeeping,
}

/// What a finding is to the others of its program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Bearing {
    /// It names the user's code, which keeps waking.
    Steady,
    /// An event loop keeps waking for code that was not seen.
    UnnamedLoop,
    Plain,
    /// It is of one burst or of reading the disk, as at a start, or it names only a runtime, which
    /// mostly wakes because the user's code does.
    Secondary,
    /// It explains no wakeups, and comes right after the heaviest finding of its program, unless
    /// that is a trifle.
    Stall,
}

#[derive(Debug)]
pub(super) struct Unranked {
    pub finding: Finding,
    /// Its wakeups or its idle exits.
    pub weight: u64,
    pub thread: Option<ThreadId>,
    pub bearing: Bearing,
}

/// The most wakeups come first. But the programs that were followed come before all others, what is
/// secondary comes after the steady code of its program, and the kernel's housekeeping comes last.
pub(super) fn rank(scope: &Scope, mut all: Vec<Unranked>) -> Vec<Finding> {
    let program = |one: &Unranked| {
        let thread = one
            .thread
            .filter(|&thread| scope.trace.standing(thread) != Standing::Followed);
        (
            tier(scope, one.thread),
            thread.map(|thread| scope.trace.thread(thread).process),
        )
    };
    let mut heaviest = HashMap::default();
    for one in &all {
        let most = heaviest.entry((program(one), one.bearing)).or_insert(0);
        *most = one.weight.max(*most);
    }
    all.order_by_key(|one| {
        let betters: &[Bearing] = match one.bearing {
            Bearing::Steady | Bearing::Plain => &[],
            Bearing::Stall => &[
                Bearing::Steady,
                Bearing::UnnamedLoop,
                Bearing::Plain,
                Bearing::Secondary,
            ],
            Bearing::UnnamedLoop => &[Bearing::Steady],
            Bearing::Secondary => &[Bearing::Steady, Bearing::UnnamedLoop],
        };
        let limits = betters
            .iter()
            .filter_map(|&better| heaviest.get(&(program(one), better)));
        let wakeups = one.weight;
        let weight = match one.bearing {
            Bearing::Stall => limits
                .clone()
                .next()
                .map_or(0, |&most| most.max(TRIFLING_WAKEUPS)),
            _ => limits.clone().copied().fold(wakeups, u64::min),
        };
        (
            tier(scope, one.thread),
            Reverse(weight),
            limits.count(),
            Reverse(wakeups),
        )
    });

    let mut listed = 0;
    let mut patternless = 0;
    let has_room = |finding: &Finding| {
        patternless += usize::from(finding.kind == FindingKind::Frequent);
        match finding.kind {
            FindingKind::ReadyDelay | FindingKind::Stall => true,
            FindingKind::Frequent if patternless > MAX_PATTERNLESS => false,
            _ => {
                listed += 1;
                listed <= MAX_FINDINGS
            }
        }
    };
    all.into_iter()
        .map(|one| one.finding)
        .filter(has_room)
        .collect()
}

fn tier(scope: &Scope, thread: Option<ThreadId>) -> Tier {
    let Some(thread) = thread else {
        return Tier::Other;
    };
    let name = scope.names.thread(thread).unwrap_or_default();
    if scope.trace.standing(thread) == Standing::Followed {
        Tier::Followed
    } else if scope.trace.os_of(thread) == Os::Linux
        && HOUSEKEEPERS.iter().any(|start| name.starts_with(start))
    {
        Tier::Housekeeping
    } else {
        Tier::Other
    }
}
