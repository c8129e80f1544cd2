//! How often a candidate wakes: at a period, in bursts, in one burst, or at some rate.

use super::bursts::Burst;
use super::candidates::Candidate;
use crate::wakeups::stats::distribution::{TimingKind, WakeupTiming};

use crate::wakeups::chains::sums::Trigger;
use crate::wakeups::scope::Scope;

/// A rhythm that lasts for less than this share of the window is said not to last.
const BRIEF_SHARE: f64 = 0.1;
/// One burst has at least this share of a candidate's wakeups, in at most that of the window.
const BURST_WAKEUP_SHARE: f64 = 0.8;
const BURST_TIME_SHARE: f64 = 0.25;
const MIN_IN_BURST: u64 = 10;
const MAX_TURN_RATIO: f64 = 4.0;
/// Wakeups that all come within so many periods do not have that period.
const MIN_PERIODS: f64 = 3.0;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Cadence {
    Period {
        ms: f64,
    },
    Bursts {
        period_ms: f64,
    },
    /// Two timeouts come in turn.
    InTurn {
        ms: [f64; 2],
    },
    OneBurst(Burst),
    #[default]
    Irregular,
}

impl Cadence {
    /// The period of a callback goes first, as a loop may wait for it in pieces, or have others.
    pub fn of(scope: &Scope, candidate: &Candidate<'_>, callback_period_ms: Option<f64>) -> Self {
        let rhythm = scope.sums.periods.threads.get(candidate.thread);
        let by_interrupt = rhythm.filter(|_| matches!(candidate.trigger(), Trigger::Interrupt(_)));
        let period_ms = by_interrupt.and_then(|rhythm| {
            rhythm
                .by_interrupt
                .period_ms()
                .or_else(|| scope.timer_period_ms(candidate.thread))
        });
        let turns_ms = by_interrupt.and_then(|rhythm| rhythm.by_interrupt.turns_ms());
        // Very unequal gaps are rather those of two timers with one period.
        let turns_ms = turns_ms.filter(|[long, short]| *long <= MAX_TURN_RATIO * short);
        if let Some(ms) = turns_ms {
            Self::InTurn { ms }
        } else if let Some(ms) = callback_period_ms
            .or(period_ms)
            .or(scope.period_ms(candidate.thread))
        {
            Self::Period { ms }
        } else if let Some(burst) = only_burst(scope, candidate) {
            Self::OneBurst(burst)
        } else if let Some(period_ms) = rhythm.and_then(|rhythm| rhythm.all.burst_period_ms()) {
            Self::Bursts { period_ms }
        } else {
            Self::Irregular
        }
    }

    /// A thread's period may be that of other wakeups than those with this timing.
    pub fn if_it_fits(self, timing: Option<WakeupTiming>) -> Self {
        let burst = timing.filter(|timing| timing.kind == TimingKind::Burst);
        match burst.zip(self.period_ms()) {
            Some((burst, ms)) if (burst.end_s - burst.start_s) * 1e3 < MIN_PERIODS * ms => {
                Self::Irregular
            }
            _ => self,
        }
    }

    pub fn period_ms(self) -> Option<f64> {
        match self {
            Self::Period { ms } | Self::Bursts { period_ms: ms } => Some(ms),
            Self::InTurn { ms } => Some(ms[0] + ms[1]),
            Self::OneBurst(_) | Self::Irregular => None,
        }
    }
}

fn only_burst(scope: &Scope, candidate: &Candidate<'_>) -> Option<Burst> {
    let bursts = candidate
        .threads
        .iter()
        .filter_map(|&thread| scope.sums.bursts.largest.get(thread));
    let burst = bursts
        .copied()
        .filter(|burst| burst.wakeups > 0)
        .reduce(|all, next| Burst {
            wakeups: all.wakeups + next.wakeups,
            start_ns: all.start_ns.min(next.start_ns),
            end_ns: all.end_ns.max(next.end_ns),
        })?;
    let totals = candidate
        .threads
        .iter()
        .filter_map(|&thread| scope.sums.totals.threads.get(thread));
    let all: u64 = totals.map(|totals| totals.wakeups).sum();
    let is_most =
        burst.wakeups >= MIN_IN_BURST && burst.wakeups as f64 >= BURST_WAKEUP_SHARE * all as f64;
    let is_brief =
        (burst.end_ns - burst.start_ns) as f64 <= BURST_TIME_SHARE * scope.sums.duration_ns as f64;
    (is_most && is_brief).then_some(burst)
}

/// How long a period holds, if that is only a small part of the window.
pub(super) fn brief_rhythm_ns(
    scope: &Scope,
    candidate: &Candidate<'_>,
    period_ms: f64,
) -> Option<f64> {
    let rhythms = candidate
        .threads
        .iter()
        .filter_map(|&thread| scope.sums.periods.threads.get(thread));
    let active_ns = rhythms.map(|rhythm| rhythm.all.count()).sum::<u64>() as f64 * period_ms * 1e6;
    let is_brief = active_ns < BRIEF_SHARE * scope.sums.duration_ns as f64;
    is_brief.then_some(active_ns)
}
