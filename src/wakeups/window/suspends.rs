//! How long and how often the machine slept, and what woke it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::util::text::{grouped, listed};
use crate::wakeups::scope::Scope;

const SHOWN_SOURCES: usize = 5;
/// On a clock that stands still during a suspend, one seems shorter than this.
const SHORTEST_SUSPEND_S: f64 = 0.01;

/// The suspends of a machine.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Suspends {
    /// How often it was suspended.
    pub count: u64,
    /// For how long in all; `None` if the trace's clock stood still meanwhile.
    pub duration_s: Option<f64>,
    /// How many each wakeup source ended, of those for which the trace names one.
    pub ended_by: BTreeMap<String, u64>,
}

impl Suspends {
    /// `None` if there is none in the window.
    pub(crate) fn of(scope: &Scope) -> Option<Self> {
        let (mut count, mut duration_s, mut ended_by) = (0, 0.0, BTreeMap::new());
        for (number, time) in scope.trace.traced_times().enumerate() {
            let counting = scope.sums.counting_of(number);
            let counts = |time_ns| {
                (counting.from_ns..=counting.to_ns).contains(time_ns)
                    && time
                        .span_ns
                        .as_ref()
                        .is_none_or(|span_ns| span_ns.contains(time_ns))
            };
            for suspend in time
                .suspends
                .iter()
                .filter(|suspend| counts(&suspend.time_ns))
            {
                count += 1;
                duration_s += suspend.length_ns as f64 / 1e9;
                if let Some(source) = &suspend.ended_by {
                    *ended_by.entry(source.clone()).or_default() += 1;
                }
            }
        }
        (count > 0).then(|| Self {
            count,
            duration_s: (duration_s >= count as f64 * SHORTEST_SUSPEND_S).then_some(duration_s),
            ended_by,
        })
    }

    /// `Suspended 3 times, for 60.0 s in all, which is left out. Woken by alarmtimer (2), wlan (1).`
    pub fn note(&self) -> String {
        let times = match self.count {
            1 => "once".to_owned(),
            count => format!("{} times", grouped(count)),
        };
        let length = match self.duration_s {
            Some(duration_s) => format!("for {duration_s:.1} s in all, which is left out"),
            None => "for a time that only the boot clock shows".to_owned(),
        };
        let mut sources: Vec<_> = self.ended_by.iter().collect();
        sources.sort_by_key(|&(_, count)| Reverse(count));
        let sources: Vec<_> = sources
            .iter()
            .map(|(name, count)| format!("{name} ({count})"))
            .collect();
        let woken = match sources.is_empty() {
            true => String::new(),
            false => format!(" Woken by {}.", listed(&sources, SHOWN_SOURCES)),
        };
        format!("Suspended {times}, {length}.{woken}")
    }
}
