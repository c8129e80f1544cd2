//! Says in plain words what is worth looking at. Each wakeup is explained once, by the thread
//! at which its chain started.

use std::cmp::Reverse;

use super::origins::{chains_of, origins_by_thread};
use super::summary::{Finding, FindingKind};
use super::suspects::{FEWEST_WAKEUPS, Suspect, suspects};
use super::{costs, exits, stalls};
use crate::order::SharedSort;
use crate::text::{duration_in_prose, grouped};
use crate::trace::interrupts::InterruptKind;
use crate::trace::{Standing, ThreadId};
use crate::wakeups::analyses::{
    CauseSums, Delay, LONG_READY_NS, ThreadTotals, TimingKind, Trigger, WakeupTiming,
};
use crate::wakeups::answers::culprit::Culprit;
use crate::wakeups::answers::pace::{Pace, how_often};
use crate::wakeups::answers::place::{Place, UsualWait};
use crate::wakeups::answers::ranking;
use crate::wakeups::answers::ranking::{Bearing, Unranked};
use crate::wakeups::answers::starters::{ShortLives, short_lives};
use crate::wakeups::own_code::Ownership;
use crate::wakeups::scope::Scope;

/// A thread that runs for less than this, and seldom wakes another, only looked for work.
const POLLING_RUN_NS: f64 = 1e6;
/// The programs that record traces, in lower case.
const RECORDERS: &[&str] = &[
    "xperf.exe",
    "wpr.exe",
    "wprui.exe",
    "perfview.exe",
    "perf",
    "wakegraph",
    "wakegraph.exe",
    "trace-cmd",
];

/// The threads whose code or whose start a finding may name.
pub(in crate::wakeups) fn suspect_threads(scope: &Scope) -> Vec<ThreadId> {
    let origins = origins_by_thread(scope);
    let named = |suspect: &Suspect<'_>| match short_lives(scope, suspect, &origins)
        .and_then(|lives| lives.starter)
    {
        Some(starter) => starter.child,
        None => suspect.thread,
    };
    let delayed = delayed_threads(scope).map(|(thread, _)| thread);
    suspects(scope, &origins)
        .iter()
        .map(named)
        .chain(delayed)
        .collect()
}

pub(super) fn findings(scope: &Scope) -> Vec<Finding> {
    let origins = origins_by_thread(scope);
    let ownership = Ownership::new(&scope.stacks);
    let stalls = stalls::stalls(scope, &ownership);
    let mut all: Vec<_> = stalls
        .iter()
        .map(|stall| explain_stall(scope, &ownership, stall))
        .collect();
    for (finding, exits) in exits::findings(scope) {
        all.push(Unranked {
            finding,
            weight: exits,
            thread: None,
            bearing: Bearing::Plain,
        });
    }
    for (suspect, culprit) in with_culprits(scope, &ownership, suspects(scope, &origins)) {
        let has_stalled = stalls
            .iter()
            .any(|stall| stall.pause.thread == suspect.thread);
        let lives = short_lives(scope, &suspect, &origins);
        all.push(explain(
            scope,
            &ownership,
            &suspect,
            &culprit,
            lives,
            has_stalled,
        ));
    }
    all.extend(
        delayed_threads(scope)
            .map(|(thread, totals)| explain_delay(scope, &ownership, thread, totals)),
    );
    ranking::rank(scope, all)
}

/// The threads that take turns at one process's tasks become one suspect.
fn with_culprits<'a, 's>(
    scope: &Scope,
    ownership: &Ownership<'a>,
    suspects: Vec<Suspect<'s>>,
) -> Vec<(Suspect<'s>, Culprit<'a>)> {
    let process = |suspect: &Suspect<'_>| scope.trace.thread(suspect.thread).process;
    let mut all: Vec<(Suspect<'_>, Culprit<'_>)> = Vec::new();
    for suspect in suspects {
        let culprit = Culprit::of(scope, ownership, suspect.thread, Some(suspect.trigger()));
        let shares_tasks = |(other, its_culprit): &&mut (Suspect<'_>, Culprit<'_>)| {
            culprit.moves_between_threads()
                && its_culprit.moves_between_threads()
                && process(other) == process(&suspect)
        };
        match all.iter_mut().find(shares_tasks) {
            Some((heavier, _)) => heavier.absorb(suspect),
            None => all.push((suspect, culprit)),
        }
    }
    all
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
    delayed.order_by_key(|(_, totals)| Reverse(totals.delayed));
    delayed.into_iter().take(2)
}

/// A finding about a thread, whose text is still to be written.
fn finding_on(
    scope: &Scope,
    thread: ThreadId,
    kind: FindingKind,
    wakeups: u64,
    place: Option<&Place>,
) -> Finding {
    Finding {
        wakeups,
        process: Some(scope.names.process_label(thread)),
        thread: scope.names.thread(thread).map(str::to_owned),
        tid: scope.names.tid(thread),
        tids: vec![scope.names.tid(thread)],
        function: place.map(|place| place.function.clone()),
        source: place.and_then(Place::source),
        code: place.and_then(Place::code),
        ..Finding::new(kind, String::new())
    }
}

fn explain(
    scope: &Scope,
    ownership: &Ownership<'_>,
    suspect: &Suspect<'_>,
    culprit: &Culprit<'_>,
    lives: Option<ShortLives>,
    has_stalled: bool,
) -> Unranked {
    let pace = Pace::of(
        scope,
        suspect,
        culprit
            .callback
            .as_ref()
            .and_then(|callback| callback.period_ms),
    );
    let mut finding = match lives {
        Some(lives) => explain_short_lives(scope, ownership, suspect, &lives),
        None if suspect.trigger() == Trigger::Preemption => explain_preemption(scope, suspect),
        None => explain_waking(scope, suspect, culprit, pace, has_stalled),
    };
    finding.tids = suspect
        .threads
        .iter()
        .map(|&thread| scope.names.tid(thread))
        .collect();
    let mut sums = CauseSums::default();
    suspect
        .origins
        .iter()
        .for_each(|origin| sums.merge(&origin.sums));
    finding.cpu_ms_per_s = scope.ms_per_s(sums.cpu_ns);
    // What the sentence is about says more than the rest, such as a start's reads from the disk.
    let main = suspect
        .origins
        .iter()
        .filter(|origin| origin.trigger == suspect.trigger() || matches!(pace, Pace::OneBurst(_)));
    let mut main_sums = CauseSums::default();
    main.for_each(|origin| main_sums.merge(&origin.sums));
    finding.timing = main_sums.spread.timing(scope.sums.duration_ns);
    let says_when = matches!(pace, Pace::OneBurst(_)) && finding.kind != FindingKind::ShortLived;
    finding.text += &costs::sentence(finding.timing.filter(|_| !says_when), finding.cpu_ms_per_s);
    finding
        .text
        .extend(finding.cure.iter().map(|cure| format!(" {cure}")));
    let process = scope.names.owner(suspect.thread).to_lowercase();
    if RECORDERS.contains(&process.as_str()) {
        finding.text += " It is a recorder of traces.";
    } else if culprit.is_loop_without_callback()
        && scope.trace.standing(suspect.thread) == Standing::Followed
    {
        finding.text += " A longer recording may catch a brief callback.";
    } else if scope.names.lacks_process_name(suspect.thread) {
        finding.text += " The trace lacks its process's name.";
    }
    let is_passing = matches!(pace, Pace::OneBurst(_))
        || suspect.trigger() == Trigger::Interrupt(InterruptKind::Disk);
    let bearing = match &finding.code {
        _ if is_passing => Bearing::Secondary,
        Some(_) => Bearing::Steady,
        None if culprit.is_loop_without_callback() => Bearing::UnnamedLoop,
        None if culprit.is_runtime() => Bearing::Secondary,
        None => Bearing::Plain,
    };
    Unranked {
        weight: finding.wakeups,
        finding,
        thread: Some(suspect.thread),
        bearing,
    }
}

/// The wakeups of the suspect's own threads, by the trigger that it has most of or by any other.
fn direct_wakeups(suspect: &Suspect<'_>, by_main_trigger: bool) -> u64 {
    let main = suspect.trigger();
    let origins = suspect
        .origins
        .iter()
        .filter(|origin| (origin.trigger == main) == by_main_trigger);
    origins.map(|origin| origin.direct_wakeups).sum()
}

fn explain_waking(
    scope: &Scope,
    suspect: &Suspect<'_>,
    culprit: &Culprit<'_>,
    pace: Pace,
    has_stalled: bool,
) -> Finding {
    let trigger = suspect.trigger();
    let never_ran = ThreadTotals::default();
    let totals = scope
        .sums
        .totals
        .threads
        .get(suspect.thread)
        .unwrap_or(&never_ran);
    let direct = direct_wakeups(suspect, true);
    let otherwise = direct_wakeups(suspect, false);
    let indirect = suspect.wakeups - direct - otherwise;
    let brief_run_ns = totals
        .run
        .mean_ns()
        .filter(|&run_ns| run_ns < POLLING_RUN_NS && totals.wakeups >= FEWEST_WAKEUPS);
    let may_be_timer = matches!(
        trigger,
        Trigger::Interrupt(InterruptKind::Timer | InterruptKind::Other)
    );
    let is_polling = brief_run_ns.is_some()
        && !has_stalled
        && may_be_timer
        && totals.productive * 10 <= totals.wakeups;
    let kind = match pace.period_ms() {
        _ if indirect * 4 >= suspect.wakeups => FindingKind::Chain,
        Some(_) => FindingKind::Periodic,
        None if is_polling => FindingKind::Polling,
        None => FindingKind::Frequent,
    };

    let mut text = scope.names.long_label(suspect.thread);
    let each_has_the_period = pace.period_ms().is_some() && !culprit.moves_between_threads();
    text += &company(suspect.threads.len() - 1, each_has_the_period);
    text += " wakes";
    text += &pace.phrase(scope, suspect, direct);
    text += &match trigger {
        // A burst's count has the wakeups of every cause.
        Trigger::Interrupt(_) if matches!(pace, Pace::OneBurst(_)) && otherwise + indirect > 0 => {
            String::new()
        }
        Trigger::Interrupt(InterruptKind::Timer) => " on a timer".to_owned(),
        Trigger::Interrupt(kind) => {
            format!(" on {}s", scope.names.interrupt_label(suspect.thread, kind))
        }
        Trigger::Unknown | Trigger::Preemption => {
            let reason = totals
                .usual_wait_reason()
                .and_then(|reason| reason.in_plain_words());
            // The "other reasons" below need a first one.
            let has_others = matches!(pace, Pace::Irregular) && otherwise * 4 >= suspect.wakeups;
            reason
                .or(has_others.then_some("from a wait"))
                .map(|reason| format!(" {reason}"))
                .unwrap_or_default()
        }
    };
    text += &culprit.phrase();
    if matches!(pace, Pace::Irregular) && otherwise * 4 >= suspect.wakeups && otherwise <= direct {
        text += &format!(", and{} for other reasons", how_often(scope, otherwise));
    } else if otherwise > direct && !matches!(pace, Pace::OneBurst(_)) {
        text += &format!(
            ", and {} times in all for other reasons",
            grouped(otherwise)
        );
    }
    text += &match (kind, brief_run_ns) {
        (FindingKind::Chain, _) => format!(
            ", and sets off {indirect} more wakeup{}{}.",
            if indirect == 1 { "" } else { "s" },
            commonest_chain(scope, suspect)
        ),
        (_, Some(run_ns)) if is_polling => format!(
            ". Polling: it runs {}, wakes nobody.",
            duration_in_prose(run_ns)
        ),
        (_, Some(run_ns)) if trigger == Trigger::Unknown => {
            format!(", and runs for {}.", duration_in_prose(run_ns))
        }
        _ => ".".to_owned(),
    };
    let name = scope.names.thread(suspect.thread).unwrap_or_default();
    let cure = culprit.cure(name).filter(|_| may_be_timer);

    Finding {
        text,
        period_ms: pace.period_ms(),
        cure: cure.map(str::to_owned),
        ..finding_on(
            scope,
            suspect.thread,
            kind,
            suspect.wakeups,
            culprit.place(),
        )
    }
}

/// `: ui producer → relay`, or nothing if the wakeups stay among threads of one name.
fn commonest_chain(scope: &Scope, suspect: &Suspect<'_>) -> String {
    let onward = chains_of(scope, &suspect.origins)
        .into_iter()
        .filter(|chain| chain.steps.len() > 2);
    let commonest = onward.rev().max_by_key(|chain| chain.wakeups);
    commonest
        .map(|chain| format!(": {}", chain.steps[1..].join(" → ")))
        .unwrap_or_default()
}

fn explain_preemption(scope: &Scope, suspect: &Suspect<'_>) -> Finding {
    let text = format!(
        "{}{} is preempted and resumes on an idle CPU{}. It is busy, and was not waiting.",
        scope.names.long_label(suspect.thread),
        company(suspect.threads.len() - 1, false),
        how_often(scope, direct_wakeups(suspect, true))
    );
    Finding {
        text,
        ..finding_on(
            scope,
            suspect.thread,
            FindingKind::Preempted,
            suspect.wakeups,
            None,
        )
    }
}

fn explain_short_lives(
    scope: &Scope,
    ownership: &Ownership<'_>,
    suspect: &Suspect<'_>,
    lives: &ShortLives,
) -> Finding {
    let (name, what) = match lives.are_processes {
        true => (scope.names.process_label(suspect.thread), "processes"),
        false => (scope.names.long_label(suspect.thread), "threads"),
    };
    let mut text = format!(
        "{name} runs as {} short-lived {what}, which cause {} wakeups.",
        grouped(lives.count as u64),
        grouped(suspect.wakeups)
    );
    let place = lives
        .starter
        .as_ref()
        .and_then(|starter| Place::of_stack(scope, ownership, starter.stack));
    if let Some(starter) = &lives.starter {
        let name = scope.names.long_label(starter.thread);
        let often = how_often(scope, starter.starts as u64);
        let code = place
            .as_ref()
            .map(|place| format!(", in {}", place.label()));
        text += &format!(" {name} starts them{often}{}.", code.unwrap_or_default());
    }
    Finding {
        text,
        ..finding_on(
            scope,
            suspect.thread,
            FindingKind::ShortLived,
            suspect.wakeups,
            place.as_ref(),
        )
    }
}

fn explain_delay(
    scope: &Scope,
    ownership: &Ownership<'_>,
    thread: ThreadId,
    totals: &ThreadTotals,
) -> Unranked {
    let wait = UsualWait::of(scope, ownership, thread, None);
    let text = format!(
        "{} often waits over {} for a CPU once woken{}, and up to {}: a long ready delay.",
        scope.names.long_label(thread),
        duration_in_prose(LONG_READY_NS as f64),
        wait.as_ref().map(UsualWait::phrase).unwrap_or_default(),
        duration_in_prose(totals.ready.max_ns().unwrap_or(0.0))
    );
    let place = wait.as_ref().map(|wait| &wait.place);
    Unranked {
        finding: Finding {
            text,
            ..finding_on(
                scope,
                thread,
                FindingKind::ReadyDelay,
                totals.delayed,
                place,
            )
        },
        weight: totals.delayed,
        thread: Some(thread),
        bearing: if wait.as_ref().is_some_and(UsualWait::is_in_runtime) {
            Bearing::Secondary
        } else {
            Bearing::Plain
        },
    }
}

fn explain_stall(scope: &Scope, ownership: &Ownership<'_>, stall: &Delay) -> Unranked {
    let pause = &stall.pause;
    let place = Place::of_stack(scope, ownership, pause.stack);
    let timing = WakeupTiming {
        kind: TimingKind::Uneven,
        start_s: pause.start_ns as f64 / 1e9,
        end_s: pause.end_ns as f64 / 1e9,
    };
    let finding = Finding {
        text: stalls::text(scope, ownership, stall, place.as_ref()),
        timing: Some(timing),
        ..finding_on(scope, pause.thread, FindingKind::Stall, 0, place.as_ref())
    };
    Unranked {
        finding,
        weight: 0,
        thread: Some(pause.thread),
        bearing: Bearing::Stall,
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
