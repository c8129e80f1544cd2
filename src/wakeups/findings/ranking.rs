//! Puts findings in the order in which a reader should meet them.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::trace::{ProcessRole, ThreadId};
use crate::wakeups::scope::Scope;
use crate::wakeups::summary::{Finding, FindingKind};

const MAX_FINDINGS: usize = 8;
/// Threads without a pattern say the least, so only the heaviest of them get a finding.
const MAX_PATTERNLESS: usize = 3;
/// A thread that wakes more often than this for each job that it is given has reasons of its own.
const MAX_SLEEPS_IN_JOB: u64 = 3;
/// What is secondary stays behind the steady code of its program unless it is so many times heavier.
const OUTWEIGHS: u64 = 10;
/// A stall matters more than fewer wakeups than this.
const TRIFLING_WAKEUPS: u64 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Tier {
    Followed,
    Other,
    Housekeeping,
}

/// What a finding is to the others of its program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum RankClass {
    /// The finding names the user's code, which keeps waking.
    Steady,
    /// An event loop keeps waking for code that was not seen.
    UnnamedLoop,
    Plain,
    /// The finding is of one burst or of reading the disk, as at a start, or it names only a
    /// runtime, which mostly wakes because the user's code does.
    Secondary,
    /// The finding explains no wakeups, and comes right after the heaviest finding of its program,
    /// unless that is a trifle.
    Stall,
}

#[derive(Debug)]
pub(crate) struct Unranked {
    pub finding: Finding,
    /// The finding's wakeups or its idle exits.
    pub weight: u64,
    pub thread: Option<ThreadId>,
    pub rank_class: RankClass,
}

/// The most wakeups come first. But what is secondary comes after the steady code of its program. Of
/// a whole machine, the programs that were followed come first, and the kernel's housekeeping last.
pub(crate) fn rank(scope: &Scope, mut all: Vec<Unranked>) -> Vec<Finding> {
    let program = |one: &Unranked| {
        let thread = one
            .thread
            .filter(|&thread| scope.trace.role(thread) != ProcessRole::Followed);
        (
            tier(scope, one.thread),
            thread.map(|thread| scope.trace.thread(thread).process),
        )
    };
    let mut heaviest = HashMap::default();
    for one in &all {
        let most = heaviest.entry((program(one), one.rank_class)).or_insert(0);
        *most = one.weight.max(*most);
    }
    all.sort_by_key(|one| {
        let betters: &[RankClass] = match one.rank_class {
            RankClass::Steady | RankClass::Plain => &[],
            RankClass::Stall => &[
                RankClass::Steady,
                RankClass::UnnamedLoop,
                RankClass::Plain,
                RankClass::Secondary,
            ],
            RankClass::UnnamedLoop => &[RankClass::Steady],
            RankClass::Secondary => &[RankClass::Steady, RankClass::UnnamedLoop],
        };
        let limits = betters
            .iter()
            .filter_map(|&better| heaviest.get(&(program(one), better)));
        let wakeups = one.weight;
        let weight = match one.rank_class {
            RankClass::Stall => limits
                .clone()
                .next()
                .map_or(0, |&most| most.max(TRIFLING_WAKEUPS)),
            _ => limits
                .clone()
                .copied()
                .filter(|&most| most * OUTWEIGHS > wakeups)
                .fold(wakeups, u64::min),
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

/// A thread that sleeps in the middle of a job starts chains of its own, but only because it was
/// given the job. So its finding goes behind that of the chain that gives it work.
pub(crate) fn put_causes_first(findings: &mut [Finding]) {
    let gives_work = |cause: &Finding, effect: &Finding| {
        let Some(worker) = effect.chain.first() else {
            return false;
        };
        cause.chain.iter().skip(1).any(|step| {
            (&step.process, &step.thread) == (&worker.process, &worker.thread)
                && step.waits_in != worker.waits_in
                && step.wakeups * MAX_SLEEPS_IN_JOB >= worker.wakeups
        })
    };
    for cause in 1..findings.len() {
        let is_effect = |other: &Finding| {
            gives_work(&findings[cause], other) && !gives_work(other, &findings[cause])
        };
        if let Some(effect) = findings[..cause].iter().position(is_effect) {
            findings[effect..=cause].rotate_right(1);
        }
    }
}

fn tier(scope: &Scope, thread: Option<ThreadId>) -> Tier {
    // Whatever wakes the subject matters by how often it does so.
    let Some(thread) = thread.filter(|_| !scope.selection.is_filtered) else {
        return Tier::Other;
    };

    if scope.trace.role(thread) == ProcessRole::Followed {
        Tier::Followed
    } else if scope.names.is_housekeeper(thread) {
        Tier::Housekeeping
    } else {
        Tier::Other
    }
}
