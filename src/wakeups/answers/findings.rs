//! Says in plain words what is worth looking at. Each wakeup is explained once, by the thread
//! at which its chain started.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;

use super::origins::origins_by_thread;
use super::summary::{Finding, FindingKind};
use super::suspects::{FEWEST_WAKEUPS, Suspect, suspects};
use crate::text::{duration_in_prose, file_name};
use crate::trace::ThreadId;
use crate::trace::interrupts::InterruptKind;
use crate::wakeups::analyses::{LONG_READY_NS, ThreadTotals};
use crate::wakeups::facts::Waker;
use crate::wakeups::options::Frames;
use crate::wakeups::scope::Scope;

const MAX_FINDINGS: usize = 8;
/// Threads without a pattern say the least, so only the heaviest of them get a finding.
const MAX_PATTERNLESS: usize = 3;
/// A thread that runs for less than this, and seldom wakes another, only looked for work.
const POLLING_RUN_NS: f64 = 1e6;
/// A rhythm that lasts for less than this share of the window is said not to last.
const BRIEF_SHARE: f64 = 0.1;

/// The threads whose code a finding may name.
pub(in crate::wakeups) fn suspect_threads(scope: &Scope) -> Vec<ThreadId> {
    let delayed = delayed_threads(scope).map(|(thread, _)| thread);
    suspects(scope, &origins_by_thread(scope))
        .iter()
        .map(|suspect| suspect.thread)
        .chain(delayed)
        .collect()
}

pub(super) fn findings(scope: &Scope) -> Vec<Finding> {
    let origins = origins_by_thread(scope);
    let mut patternless = 0;
    let has_room = |finding: &Finding| {
        patternless += usize::from(finding.kind == FindingKind::Frequent);
        finding.kind != FindingKind::Frequent || patternless <= MAX_PATTERNLESS
    };
    let mut findings: Vec<_> = suspects(scope, &origins)
        .iter()
        .map(|suspect| explain(scope, suspect))
        .filter(has_room)
        .take(MAX_FINDINGS)
        .collect();
    findings.extend(
        delayed_threads(scope).map(|(thread, totals)| explain_delay(scope, thread, totals)),
    );
    findings.sort_by_key(|finding| Reverse(finding.wakeups));
    findings
}

/// The two threads that most often wait long for a CPU, if they do so regularly.
fn delayed_threads(scope: &Scope) -> impl Iterator<Item = (ThreadId, &ThreadTotals)> {
    let is_regular = |totals: &ThreadTotals| {
        totals.delayed >= FEWEST_WAKEUPS && totals.delayed * 5 >= totals.wakeups
    };
    let mut delayed: Vec<_> = scope
        .threads()
        .filter(|(_, totals)| is_regular(totals))
        .collect();
    delayed.sort_by_key(|(_, totals)| Reverse(totals.delayed));
    delayed.into_iter().take(2)
}

/// A finding that names a thread and the place where it most often waits.
fn finding_on(scope: &Scope, thread: ThreadId, kind: FindingKind, wakeups: u64) -> Finding {
    let code = &scope.stacks.code;
    let mut places = BTreeMap::new();
    for (pair, weights) in scope
        .sums
        .pairs
        .wakeups
        .iter()
        .filter(|row| row.0.thread == thread)
    {
        let starts_a_chain = !matches!(pair.waker, Waker::Thread(_));
        if let Some(&frame) = scope.stacks.shown(pair.stack, Frames::App, false).first() {
            *places
                .entry((starts_a_chain || kind == FindingKind::ReadyDelay, frame))
                .or_insert(0) += weights.count;
        }
    }
    let frame = places
        .into_iter()
        .max_by_key(|&((fits, _), count)| (fits, count))
        .map(|((_, frame), _)| frame);
    // The outermost of a frame's lines is the function that really runs; the others may be inlined
    // library code.
    let line = frame.and_then(|frame| code.locations[frame].lines.last());
    let function = line.map(|line| &code.functions[line.function]);
    let file = function
        .map(|function| &code.strings[function.file])
        .filter(|file| !file.is_empty());
    Finding {
        kind,
        text: scope.names.long_label(thread),
        wakeups,
        process: Some(scope.names.process_label(thread)),
        thread: scope.names.thread(thread).map(str::to_owned),
        tid: scope.names.tid(thread),
        function: function
            .map(|function| code.strings[function.name].to_owned())
            .or(frame.map(|frame| code.address_name(frame))),
        source: file
            .zip(line.filter(|line| line.line > 0))
            .map(|(file, line)| format!("{}:{}", file_name(file), line.line)),
        period_ms: None,
    }
}

fn explain(scope: &Scope, suspect: &Suspect<'_>) -> Finding {
    let main = suspect.origins[0];
    let never_ran = ThreadTotals::default();
    let totals = scope
        .sums
        .totals
        .threads
        .get(suspect.thread)
        .unwrap_or(&never_ran);
    let rhythm = scope.sums.periods.threads.get(suspect.thread);
    let direct: u64 = suspect
        .origins
        .iter()
        .map(|origin| origin.direct_wakeups)
        .sum();
    let indirect = suspect.wakeups - direct;
    let period_ms = rhythm
        .and_then(|rhythm| rhythm.by_interrupt.period_ms())
        .filter(|_| main.interrupt.is_some())
        .or(scope.period_ms(suspect.thread));
    let burst_period_ms = rhythm.and_then(|rhythm| rhythm.all.burst_period_ms());
    let brief_run_ns = totals
        .run
        .mean_ns()
        .filter(|&run_ns| run_ns < POLLING_RUN_NS && totals.wakeups >= FEWEST_WAKEUPS);
    let may_be_timer = matches!(
        main.interrupt,
        Some(InterruptKind::Timer | InterruptKind::Other)
    );
    let is_polling =
        brief_run_ns.is_some() && may_be_timer && totals.productive * 10 <= totals.wakeups;
    let kind = match period_ms.or(burst_period_ms) {
        _ if indirect * 4 >= suspect.wakeups => FindingKind::Chain,
        Some(_) => FindingKind::Periodic,
        None if is_polling => FindingKind::Polling,
        None => FindingKind::Frequent,
    };
    let mut finding = Finding {
        period_ms: period_ms.or(burst_period_ms),
        ..finding_on(scope, suspect.thread, kind, suspect.wakeups)
    };

    let pace = match (period_ms, burst_period_ms, scope.rate(direct)) {
        (Some(period_ms), ..) => format!(
            " every {}{}",
            duration_in_prose(period_ms * 1e6),
            extent(scope, suspect, period_ms)
        ),
        (_, Some(period_ms), _) => {
            format!(" in bursts every {}", duration_in_prose(period_ms * 1e6))
        }
        (.., Some(rate)) if rate >= 2.0 => format!(" about {rate:.0} times a second"),
        _ => String::new(),
    };
    let source = match main.interrupt {
        Some(InterruptKind::Timer) => " on a timer".to_owned(),
        Some(kind) => format!(" on {}s", scope.names.interrupt_label(kind)),
        None => {
            let reason = totals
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
        "{company} wakes{pace}{source}{}",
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
                duration_in_prose(run_ns)
            )
        }
        (_, Some(run_ns)) if main.interrupt.is_none() => {
            write!(
                finding.text,
                ", and runs for {}.",
                duration_in_prose(run_ns)
            )
        }
        _ => write!(finding.text, "."),
    };
    finding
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

fn explain_delay(scope: &Scope, thread: ThreadId, totals: &ThreadTotals) -> Finding {
    let mut finding = finding_on(scope, thread, FindingKind::ReadyDelay, totals.delayed);
    let long = duration_in_prose(LONG_READY_NS as f64);
    let longest = duration_in_prose(totals.ready.max_ns().unwrap_or(0.0));
    let _ = write!(
        finding.text,
        " often waits over {long} for a CPU once woken{}, and up to {longest}: a long ready delay.",
        place(&finding)
    );
    finding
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
