//! Idle exits by their causes, and the time in each idle state.

use std::hash::{Hash, Hasher};

use crate::trace::{ExitKind, StackId, ThreadId};
use crate::util::intern::IdMap;
use crate::wakeups::scheduler::facts::Fact;
use crate::wakeups::window::Window;

/// Where each class of idle span starts.
pub const SPAN_STARTS_NS: [u64; 5] = [0, 100_000, 1_000_000, 10_000_000, 100_000_000];

fn span_class(idle_ns: u64) -> usize {
    SPAN_STARTS_NS
        .iter()
        .filter(|&&start| start <= idle_ns)
        .count()
        - 1
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExitKey {
    pub kind: ExitKind,
    pub thread: Option<ThreadId>,
    pub code: StackId,
}

/// As one number. The kind is left out, as few keys differ in that alone.
impl Hash for ExitKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let thread = self.thread.map_or(u32::MAX, |thread| thread.0);
        state.write_u64(u64::from(thread) << u32::BITS | u64::from(self.code.0));
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ExitCounts {
    pub exits: u64,
    /// Of the spans that they ended, the number and the total time in each class.
    pub spans: [(u64, u64); SPAN_STARTS_NS.len()],
}

#[derive(Clone, Debug, Default)]
pub struct ExitTally {
    pub causes: IdMap<ExitKey, ExitCounts>,
    /// By CPU, then by state.
    usual_states: Vec<[Option<Stays>; USUAL_STATES]>,
    other_states: IdMap<(u16, u32), Stays>,
}

/// Within these limits, states are found without hashing.
const USUAL_CPUS: u16 = 1024;
const USUAL_STATES: usize = 16;

/// Entries and nanoseconds.
type Stays = (u64, u64);

impl ExitTally {
    fn stays(&mut self, cpu: u16, state: u32) -> &mut Stays {
        if cpu >= USUAL_CPUS || state as usize >= USUAL_STATES {
            return self.other_states.entry((cpu, state)).or_default();
        }
        if self.usual_states.len() <= usize::from(cpu) {
            self.usual_states
                .resize(usize::from(cpu) + 1, Default::default());
        }
        self.usual_states[usize::from(cpu)][state as usize].get_or_insert_default()
    }

    /// By CPU and state, in no order.
    pub fn states(&self) -> Vec<((u16, u32), Stays)> {
        let mut states: Vec<_> = self.other_states.clone().into_iter().collect();
        for (cpu, stays) in (0..=u16::MAX).zip(&self.usual_states) {
            for (state, stays) in (0..).zip(stays) {
                states.extend(stays.map(|stays| ((cpu, state), stays)));
            }
        }
        states
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Exits {
    /// One for each trace that has ended.
    pub traces: Vec<ExitTally>,
    logged: ExitTally,
    inferred: ExitTally,
}

impl Exits {
    pub fn add(&mut self, fact: &Fact, window: &Window) {
        match fact {
            Fact::IdleExit(exit) if window.contains(exit.time_ns) => {
                let key = ExitKey {
                    kind: exit.kind,
                    thread: exit.thread,
                    code: exit.code,
                };
                let counts = self.tally(exit.is_inferred).causes.entry(key).or_default();
                counts.exits += 1;
                if let Some(idle_ns) = exit.idle_ns {
                    let (spans, sum_ns) = &mut counts.spans[span_class(idle_ns)];
                    *spans += 1;
                    *sum_ns = sum_ns.saturating_add(idle_ns);
                }
            }
            Fact::IdleStay(stay) => {
                let overlap_ns = window.overlap_ns(stay.start_ns, stay.end_ns);
                if overlap_ns > 0 || window.contains(stay.start_ns) {
                    let (entries, sum_ns) =
                        self.tally(stay.is_inferred).stays(stay.cpu, stay.state);
                    *entries += u64::from(window.contains(stay.start_ns));
                    *sum_ns = sum_ns.saturating_add(overlap_ns);
                }
            }
            _ => {}
        }
    }

    fn tally(&mut self, is_inferred: bool) -> &mut ExitTally {
        if is_inferred {
            &mut self.inferred
        } else {
            &mut self.logged
        }
    }

    /// Inferred exits count only in a trace that logs none.
    pub fn end_trace(&mut self, logs_exits: bool) {
        let logged = std::mem::take(&mut self.logged);
        let inferred = std::mem::take(&mut self.inferred);
        self.traces.push(if logs_exits { logged } else { inferred });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wakeups::scheduler::script::{A, Script};

    #[test]
    fn unusual_cpus_and_states_are_counted_too() {
        let keys = [(0, 15), (0, 16), (1023, 0), (1024, 0)];
        let mut tally = ExitTally::default();
        for (cpu, state) in keys.into_iter().chain(keys) {
            tally.stays(cpu, state).0 += 1;
        }
        let mut states = tally.states();
        states.sort_unstable();
        assert_eq!(states, keys.map(|key| (key, (2, 0))));
    }

    #[test]
    fn a_stay_counts_as_far_as_it_is_in_the_window() {
        let mut script = Script::default()
            .tick(0, A)
            .enter(10)
            .exit(30)
            .enter(40)
            .exit(100);
        script.options.from_s = Some(20e-9);
        let mut exits = script.run(Exits::add);
        exits.end_trace(true);
        assert_eq!(exits.traces[0].states(), [((0, 1), (1, 70))]);
        assert_eq!(
            exits.traces[0]
                .causes
                .values()
                .map(|counts| counts.exits)
                .sum::<u64>(),
            2
        );
    }
}
