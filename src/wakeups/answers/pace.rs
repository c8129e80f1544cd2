//! How often a suspect wakes: at a period, in bursts, in one burst, or at some rate.

use super::suspects::Suspect;
use crate::text::{duration_in_prose, grouped};
use crate::wakeups::analyses::{Burst, Trigger};
use crate::wakeups::scope::Scope;

/// A rhythm that lasts for less than this share of the window is said not to last.
const BRIEF_SHARE: f64 = 0.1;
/// One burst has at least this share of a suspect's wakeups, in at most that of the window.
const BURST_WAKEUP_SHARE: f64 = 0.8;
const BURST_TIME_SHARE: f64 = 0.25;
const FEWEST_IN_BURST: u64 = 10;
/// A burst this close to an end of the window, as a share of it, is at that end.
const EDGE_SHARE: f64 = 0.01;

#[derive(Clone, Copy, Debug)]
pub(super) enum Pace {
    Period { ms: f64 },
    Bursts { period_ms: f64 },
    OneBurst(Burst),
    Irregular,
}

impl Pace {
    /// The period of a callback goes first, as a loop may wait for it in pieces, or have others.
    pub fn of(scope: &Scope, suspect: &Suspect<'_>, callback_period_ms: Option<f64>) -> Self {
        let rhythm = scope.sums.periods.threads.get(suspect.thread);
        let by_interrupt = rhythm.filter(|_| matches!(suspect.trigger(), Trigger::Interrupt(_)));
        let period_ms = by_interrupt.and_then(|rhythm| {
            rhythm
                .by_interrupt
                .period_ms()
                .or_else(|| scope.timer_period_ms(suspect.thread))
        });
        if let Some(ms) = callback_period_ms
            .or(period_ms)
            .or(scope.period_ms(suspect.thread))
        {
            Self::Period { ms }
        } else if let Some(burst) = only_burst(scope, suspect) {
            Self::OneBurst(burst)
        } else if let Some(period_ms) = rhythm.and_then(|rhythm| rhythm.all.burst_period_ms()) {
            Self::Bursts { period_ms }
        } else {
            Self::Irregular
        }
    }

    pub fn period_ms(self) -> Option<f64> {
        match self {
            Self::Period { ms } | Self::Bursts { period_ms: ms } => Some(ms),
            Self::OneBurst(_) | Self::Irregular => None,
        }
    }

    /// What follows "wakes". `wakeups` are those that the phrase is about.
    pub fn phrase(self, scope: &Scope, suspect: &Suspect<'_>, wakeups: u64) -> String {
        let prose = |ms: f64| duration_in_prose(ms * 1e6);
        match self {
            Self::Period { ms } => format!(" every {}{}", prose(ms), extent(scope, suspect, ms)),
            Self::Bursts { period_ms } => format!(" in bursts every {}", prose(period_ms)),
            Self::OneBurst(burst) => format!(
                " {} times in one burst {}",
                grouped(burst.wakeups),
                when(scope, burst)
            ),
            Self::Irregular => how_often(scope, wakeups),
        }
    }
}

/// ` about 7 times a second`, or the count where a rate would round badly.
pub(super) fn how_often(scope: &Scope, count: u64) -> String {
    match (scope.rate(count), count) {
        (_, 0) => String::new(),
        (_, 1) => " once".to_owned(),
        (Some(rate @ 1.5..), 5..) => format!(" about {rate:.0} times a second"),
        (Some(0.75..1.25), 5..) => " about once a second".to_owned(),
        _ => format!(" {} times", grouped(count)),
    }
}

fn only_burst(scope: &Scope, suspect: &Suspect<'_>) -> Option<Burst> {
    let bursts = suspect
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
    let totals = suspect
        .threads
        .iter()
        .filter_map(|&thread| scope.sums.totals.threads.get(thread));
    let all: u64 = totals.map(|totals| totals.wakeups).sum();
    let is_most =
        burst.wakeups >= FEWEST_IN_BURST && burst.wakeups as f64 >= BURST_WAKEUP_SHARE * all as f64;
    let is_brief =
        (burst.end_ns - burst.start_ns) as f64 <= BURST_TIME_SHARE * scope.sums.duration_ns as f64;
    (is_most && is_brief).then_some(burst)
}

fn when(scope: &Scope, burst: Burst) -> String {
    let window_ns = scope.sums.duration_ns as f64;
    let start_ns = burst.start_ns as f64;
    let end_ns = burst.end_ns as f64;
    if window_ns - end_ns <= EDGE_SHARE * window_ns {
        format!("in the last {}", duration_in_prose(window_ns - start_ns))
    } else if start_ns <= EDGE_SHARE * window_ns {
        format!("in the first {}", duration_in_prose(end_ns))
    } else {
        format!(
            "of {}, starting after {}",
            duration_in_prose(end_ns - start_ns),
            duration_in_prose(start_ns)
        )
    }
}

/// Qualifies a period that would else overstate the rate, as that of a short burst does.
fn extent(scope: &Scope, suspect: &Suspect<'_>, period_ms: f64) -> String {
    let rhythms = suspect
        .threads
        .iter()
        .filter_map(|&thread| scope.sums.periods.threads.get(thread));
    let active_ns = rhythms.map(|rhythm| rhythm.all.count()).sum::<u64>() as f64 * period_ms * 1e6;
    let is_brief = active_ns < BRIEF_SHARE * scope.sums.duration_ns as f64;
    if is_brief {
        format!(" (for {} in all)", duration_in_prose(active_ns))
    } else {
        String::new()
    }
}
