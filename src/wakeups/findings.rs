//! Says in plain words what is worth looking at. Each wakeup is explained once, by the thread
//! at which its chain started.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;

use super::Wakeups;
use super::options::Frames;
use super::pairing::LONG_READY_NS;
use super::summary::{Finding, FindingKind};
use super::suspects::{FEWEST_WAKEUPS, Suspect};
use super::tally::{ThreadTally, Waker};
use crate::profile::file_name;
use crate::trace::ThreadId;
use crate::trace::interrupts::InterruptKind;

const MAX_FINDINGS: usize = 8;
/// Threads without a pattern say the least, so only the heaviest of them get a finding.
const MAX_PATTERNLESS: usize = 3;
/// A thread that runs for less than this, and seldom wakes another, only looked for work.
const POLLING_RUN_NS: f64 = 1e6;
/// A rhythm that lasts for less than this share of the window is said not to last.
const BRIEF_SHARE: f64 = 0.1;

/// `380 µs`, `11.7 ms`, `100 ms`, `1.02 s`
fn duration(ns: f64) -> String {
    let (amount, unit) = [(1e9, "s"), (1e6, "ms")]
        .into_iter()
        .find(|unit| ns >= unit.0)
        .map_or((ns / 1e3, "µs"), |unit| (ns / unit.0, unit.1));
    let decimals = if amount >= 99.95 || unit == "µs" {
        0
    } else if amount >= 10.0 {
        1
    } else {
        2
    };
    let digits = format!("{amount:.decimals$}");
    format!(
        "{} {unit}",
        if decimals > 0 {
            digits.trim_end_matches('0').trim_end_matches('.')
        } else {
            &digits
        }
    )
}

impl Wakeups {
    /// The threads whose code a finding may name.
    pub(super) fn suspect_threads(&self) -> Vec<ThreadId> {
        let delayed = self.delayed_threads().map(|(thread, _)| thread);
        self.suspects(&self.origins_by_thread())
            .iter()
            .map(|suspect| suspect.thread)
            .chain(delayed)
            .collect()
    }

    pub(super) fn findings(&self) -> Vec<Finding> {
        let origins = self.origins_by_thread();
        let mut patternless = 0;
        let has_room = |finding: &Finding| {
            patternless += usize::from(finding.kind == FindingKind::Frequent);
            finding.kind != FindingKind::Frequent || patternless <= MAX_PATTERNLESS
        };
        let mut findings: Vec<_> = self
            .suspects(&origins)
            .iter()
            .map(|suspect| self.explain(suspect))
            .filter(has_room)
            .take(MAX_FINDINGS)
            .collect();
        findings.extend(
            self.delayed_threads()
                .map(|(thread, tally)| self.explain_delay(thread, tally)),
        );
        findings.sort_by_key(|finding| Reverse(finding.wakeups));
        findings
    }

    /// The two threads that most often wait long for a CPU, if they do so regularly.
    fn delayed_threads(&self) -> impl Iterator<Item = (ThreadId, &ThreadTally)> {
        let is_regular = |tally: &ThreadTally| {
            tally.delayed >= FEWEST_WAKEUPS && tally.delayed * 5 >= tally.wakeups
        };
        let mut delayed: Vec<_> = self
            .selected_threads()
            .filter(|(_, tally)| is_regular(tally))
            .collect();
        delayed.sort_by_key(|(_, tally)| Reverse(tally.delayed));
        delayed.into_iter().take(2)
    }

    /// A finding that names a thread and the place where it most often waits.
    fn finding_on(&self, thread: ThreadId, kind: FindingKind, wakeups: u64) -> Finding {
        let code = &self.trace.code;
        let mut places = BTreeMap::new();
        for (pair, weights) in self
            .tally
            .wakeups
            .rows
            .iter()
            .filter(|row| row.0.thread == thread)
        {
            let starts_a_chain = !matches!(pair.waker, Waker::Thread(_));
            if let Some(&frame) = self
                .shown_frames(self.trace.stacks.frames(pair.stack), Frames::App, false)
                .first()
            {
                *places
                    .entry((starts_a_chain || kind == FindingKind::ReadyDelay, frame))
                    .or_insert(0) += weights.count;
            }
        }
        let frame = places
            .into_iter()
            .max_by_key(|&((fits, _), count)| (fits, count))
            .map(|((_, frame), _)| frame);
        // The outermost of a frame's lines is the function that really runs; the others may be inlined library code.
        let line = frame.and_then(|frame| code.locations[frame].lines.last());
        let function = line.map(|line| &code.functions[line.function]);
        let file = function
            .map(|function| &code.strings[function.file])
            .filter(|file| !file.is_empty());
        Finding {
            kind,
            text: self.long_label(thread),
            wakeups,
            process: Some(self.process_label(thread)),
            thread: self.thread_name(thread).map(str::to_owned),
            tid: self.trace.tasks.threads[thread].tid,
            function: function
                .map(|function| code.strings[function.name].to_owned())
                .or(frame.map(|frame| code.address_name(frame))),
            source: file
                .zip(line.filter(|line| line.line > 0))
                .map(|(file, line)| format!("{}:{}", file_name(file), line.line)),
            period_ms: None,
        }
    }

    fn explain(&self, suspect: &Suspect<'_>) -> Finding {
        let main = suspect.origins[0];
        let never_ran = ThreadTally::default();
        let tally = self
            .tally
            .threads
            .get(suspect.thread.index())
            .unwrap_or(&never_ran);
        let direct: u64 = suspect
            .origins
            .iter()
            .map(|origin| origin.direct_wakeups)
            .sum();
        let indirect = suspect.wakeups - direct;
        let period_ms = tally
            .interrupt_intervals
            .period_ms()
            .filter(|_| main.interrupt.is_some())
            .or(tally.period_ms());
        let burst_period_ms = tally.intervals.burst_period_ms();
        let brief_run_ns = tally
            .run
            .mean_ns()
            .filter(|&run_ns| run_ns < POLLING_RUN_NS && tally.wakeups >= FEWEST_WAKEUPS);
        let may_be_timer = matches!(
            main.interrupt,
            Some(InterruptKind::Timer | InterruptKind::Other)
        );
        let is_polling =
            brief_run_ns.is_some() && may_be_timer && tally.productive * 10 <= tally.wakeups;
        let kind = match period_ms.or(burst_period_ms) {
            _ if indirect * 4 >= suspect.wakeups => FindingKind::Chain,
            Some(_) => FindingKind::Periodic,
            None if is_polling => FindingKind::Polling,
            None => FindingKind::Frequent,
        };
        let mut finding = Finding {
            period_ms: period_ms.or(burst_period_ms),
            ..self.finding_on(suspect.thread, kind, suspect.wakeups)
        };

        let rhythm = match (period_ms, burst_period_ms, self.rate(direct)) {
            (Some(period_ms), ..) => format!(
                " every {}{}",
                duration(period_ms * 1e6),
                self.extent(suspect, period_ms)
            ),
            (_, Some(period_ms), _) => format!(" in bursts every {}", duration(period_ms * 1e6)),
            (.., Some(rate)) if rate >= 2.0 => format!(" about {rate:.0} times a second"),
            _ => String::new(),
        };
        let source = match main.interrupt {
            Some(InterruptKind::Timer) => " on a timer".to_owned(),
            Some(kind) => format!(" on {}s", self.interrupt_label(kind)),
            None => {
                let reason = tally
                    .commonest_wait_reason()
                    .and_then(|reason| reason.in_plain_words());
                reason
                    .map(|reason| format!(" {reason}"))
                    .unwrap_or_default()
            }
        };
        let company = company(suspect.threads.len() - 1, finding.period_ms.is_some());
        let _ = write!(
            finding.text,
            "{company} wakes{rhythm}{source}{}",
            place(&finding)
        );
        let _ = match (kind, brief_run_ns) {
            (FindingKind::Chain, _) => {
                let onward = suspect
                    .origins
                    .iter()
                    .flat_map(|origin| &origin.chains)
                    .filter(|chain| chain.steps.len() > 2);
                let commonest = onward
                    .rev()
                    .max_by_key(|chain| chain.wakeups)
                    .map(|chain| chain.steps[1..].join(" → "));
                write!(
                    finding.text,
                    ", and sets off {indirect} more wakeups: {}.",
                    commonest.unwrap_or_default()
                )
            }
            (_, Some(run_ns)) if is_polling => {
                write!(
                    finding.text,
                    ". Polling: it runs {}, wakes nobody.",
                    duration(run_ns)
                )
            }
            (_, Some(run_ns)) if main.interrupt.is_none() => {
                write!(finding.text, ", and runs for {}.", duration(run_ns))
            }
            _ => write!(finding.text, "."),
        };
        finding
    }

    /// Qualifies a period that would else overstate the rate, as that of a short burst does.
    fn extent(&self, suspect: &Suspect<'_>, period_ms: f64) -> String {
        let tallies = suspect
            .threads
            .iter()
            .filter_map(|thread| self.tally.threads.get(thread.index()));
        let active_ns =
            tallies.map(|tally| tally.intervals.count()).sum::<u64>() as f64 * period_ms * 1e6;
        let is_brief = active_ns < BRIEF_SHARE * self.tally.duration_ns as f64;
        if is_brief {
            format!(" (for {} in all)", duration(active_ns))
        } else {
            String::new()
        }
    }

    fn explain_delay(&self, thread: ThreadId, tally: &ThreadTally) -> Finding {
        let mut finding = self.finding_on(thread, FindingKind::ReadyDelay, tally.delayed);
        let long = duration(LONG_READY_NS as f64);
        let longest = duration(tally.ready.max_ns().unwrap_or(0.0));
        let _ = write!(
            finding.text,
            " often waits over {long} for a CPU once woken{}, and up to {longest}: a long ready delay.",
            place(&finding)
        );
        finding
    }
}

/// A period is each thread's own, whereas a rate is that of all together.
fn company(others: usize, has_period: bool) -> String {
    let threads = if others == 1 { "thread" } else { "threads" };
    match others {
        0 => String::new(),
        _ if has_period => format!(", like {others} other {threads},"),
        _ => format!(", together with {others} {threads} like it,"),
    }
}

fn place(finding: &Finding) -> String {
    match (&finding.function, &finding.source) {
        (Some(function), Some(source)) => format!(", in {function} ({source})"),
        (Some(function), None) => format!(", in {function}"),
        _ => String::new(),
    }
}
