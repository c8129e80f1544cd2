//! Says in plain words what is worth looking at. Each wakeup is explained once, by the thread
//! at which its chain started.

pub(crate) mod bursts;
pub(crate) mod cadence;
pub(crate) mod callbacks;
pub(crate) mod candidates;
pub(crate) mod code_location;
pub(crate) mod cures;
mod goroutines;
pub(crate) mod period;
pub(crate) mod place;
pub(crate) mod ranking;
pub(crate) mod recent_samples;
mod sentence;
mod sightings;
pub(crate) mod stalls;
pub(crate) mod starters;
pub(crate) mod story;
mod usual_wait;

use std::cmp::Reverse;

use super::chains::origins_by_thread;
use super::chains::sums::{CauseSums, Trigger};
use super::exits;
use super::names::stem;
use super::own_code::Ownership;
use super::scope::Scope;
use super::stats::distribution::{TimingKind, WakeupTiming};

use super::summary::totals::ThreadTotals;
use super::summary::{Finding, FindingKind, FindingTrigger};
use super::waits::sums::Delay;
use super::wake_graph::{CodeRole, GraphScope, wake_graph};
use crate::trace::interrupts::InterruptKind;
use crate::trace::{ProcessRole, ThreadId};

use cadence::Cadence;
use callbacks::Callback;
use candidates::{Candidate, MIN_WAKEUPS, candidates};
use code_location::{CodeLocation, are_alike, work_set_off};
use place::Place;
use ranking::{RankClass, Unranked};
use starters::{ShortLives, short_lives};
use story::{Plot, Remark, Story, Waking};
use usual_wait::UsualWait;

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
pub(super) fn candidate_threads(scope: &Scope) -> Vec<ThreadId> {
    let origins = origins_by_thread(scope);
    let named = |candidate: &Candidate<'_>| match short_lives(scope, candidate, &origins)
        .and_then(|lives| lives.starter)
    {
        Some(starter) => starter.child,
        None => candidate.thread,
    };
    let delayed = delayed_threads(scope).map(|(thread, _)| thread);
    candidates(scope, &origins)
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
            rank_class: RankClass::Plain,
        });
    }
    for (candidate, code_location) in with_locations(scope, &ownership, candidates(scope, &origins))
    {
        let has_stalled = stalls
            .iter()
            .any(|stall| stall.pause.thread == candidate.thread);
        let lives = short_lives(scope, &candidate, &origins);
        all.push(explain(
            scope,
            &ownership,
            &candidate,
            &code_location,
            lives,
            has_stalled,
        ));
    }
    all.extend(
        delayed_threads(scope)
            .map(|(thread, totals)| explain_delay(scope, &ownership, thread, totals)),
    );
    let shown = GraphScope {
        only_findings: true,
        ..GraphScope::default()
    };
    let mut findings = wake_graph(scope, None, ranking::rank(scope, all), &shown).findings;
    ranking::put_causes_first(&mut findings);
    for finding in &mut findings {
        finding.text = sentence::text(finding);
        finding.key = key(finding);
        finding.rate = scope.rate(finding.wakeups);
    }
    findings
}

/// It has no id, line, period or count, as those differ from run to run and from build to build.
fn key(finding: &Finding) -> String {
    let cause = match finding.kind {
        FindingKind::Periodic
        | FindingKind::Polling
        | FindingKind::Chain
        | FindingKind::Frequent => "wakes",
        FindingKind::ReadyDelay => "ready_delay",
        FindingKind::ShortLived => "short_lived",
        FindingKind::Preempted => "preempted",
        FindingKind::Stall => "stall",
        FindingKind::Interrupts => "interrupts",
    };
    let thread = finding.thread.as_deref().map(stem);
    let parts = [
        Some(cause),
        finding.process.as_deref(),
        thread,
        finding.function.as_deref(),
    ];
    parts.map(Option::unwrap_or_default).join("|")
}

/// The threads that take turns at one process's tasks become one candidate.
fn with_locations<'a, 's>(
    scope: &Scope,
    ownership: &Ownership<'a>,
    candidates: Vec<Candidate<'s>>,
) -> Vec<(Candidate<'s>, CodeLocation<'a>)> {
    let mut all: Vec<(Candidate<'_>, CodeLocation<'_>)> = Vec::new();
    for candidate in candidates {
        let code_location = CodeLocation::of(
            scope,
            ownership,
            candidate.thread,
            Some(candidate.trigger()),
        );
        let shares_tasks = |(other, its_location): &&mut (Candidate<'_>, CodeLocation<'_>)| {
            code_location.moves_between_threads()
                && its_location.moves_between_threads()
                && are_alike(scope, other.thread, candidate.thread)
        };
        match all.iter_mut().find(shares_tasks) {
            Some((heavier, _)) => heavier.absorb(candidate),
            None => all.push((candidate, code_location)),
        }
    }
    all
}

/// The two threads that most often wait long for a CPU, if they do so regularly.
fn delayed_threads(scope: &Scope) -> impl Iterator<Item = (ThreadId, &ThreadTotals)> {
    let is_regular = |totals: &ThreadTotals| {
        totals.delayed >= MIN_WAKEUPS && totals.delayed * 5 >= totals.wakeups
    };
    let mut delayed: Vec<_> = scope
        .threads()
        .filter(|(_, totals)| is_regular(totals))
        .collect();
    delayed.sort_by_key(|(_, totals)| Reverse(totals.delayed));
    delayed.into_iter().take(2)
}

/// A finding about a thread, whose text is still to be written.
fn finding_on(
    scope: &Scope,
    thread: ThreadId,
    kind: FindingKind,
    wakeups: u64,
    place: Option<&Place>,
    plot: Plot,
) -> Finding {
    let story = Story {
        subject: scope
            .names
            .title(thread)
            .map_or_else(|| scope.names.long_label(thread), str::to_owned),
        window_ns: scope.sums.span_ns(),
        plot,
        ..Story::default()
    };
    Finding {
        wakeups,
        process: Some(scope.names.process_label(thread)),
        thread: scope.names.thread(thread).map(str::to_owned),
        tid: scope.names.tid(thread),
        tids: vec![scope.names.tid(thread)],
        threads: vec![thread],
        pid: scope.names.pid(thread),
        mean_run_us: scope
            .sums
            .totals
            .threads
            .get(thread)
            .and_then(|totals| totals.run.mean_ns())
            .map(|ns| ns / 1e3),
        function: place.map(|place| place.function.clone()),
        source: place.and_then(Place::source),
        code: place.and_then(Place::code),
        ..Finding::new(kind, story)
    }
}

fn explain(
    scope: &Scope,
    ownership: &Ownership<'_>,
    candidate: &Candidate<'_>,
    code_location: &CodeLocation<'_>,
    lives: Option<ShortLives>,
    has_stalled: bool,
) -> Unranked {
    let cadence = Cadence::of(
        scope,
        candidate,
        code_location
            .callback()
            .and_then(|callback| callback.period_ms),
    );
    // What the sentence is about says more than the rest, such as a start's reads from the disk.
    let is_about_all = lives.is_some() || matches!(cadence, Cadence::OneBurst(_));
    let main = candidate
        .origins
        .iter()
        .filter(|origin| is_about_all || origin.trigger == candidate.trigger());
    let mut main_sums = CauseSums::default();
    main.for_each(|origin| main_sums.merge(&origin.sums));
    let timing = main_sums.distribution.timing(scope.sums.span_ns());
    let cadence = cadence.if_it_fits(timing);
    let mut finding = match lives {
        Some(lives) => explain_short_lives(scope, ownership, candidate, &lives),
        None if candidate.trigger() == Trigger::Preemption => explain_preemption(scope, candidate),
        None => explain_waking(
            scope,
            ownership,
            candidate,
            code_location,
            cadence,
            has_stalled,
        ),
    };
    finding.threads.clone_from(&candidate.threads);
    let wait = code_location.wait.as_ref();
    finding.trigger = match candidate.trigger() {
        Trigger::Unknown => FindingTrigger::Unknown,
        Trigger::Preemption => FindingTrigger::Preemption,
        Trigger::Interrupt(InterruptKind::Timer)
            if wait.is_some_and(|wait| wait.signal.is_some()) =>
        {
            FindingTrigger::Signal
        }
        Trigger::Interrupt(InterruptKind::Timer) => FindingTrigger::Timer,
        Trigger::Interrupt(InterruptKind::Network) => FindingTrigger::Network,
        Trigger::Interrupt(InterruptKind::Disk) => FindingTrigger::Disk,
        Trigger::Interrupt(InterruptKind::Input) => FindingTrigger::Input,
        Trigger::Interrupt(InterruptKind::Other) => FindingTrigger::Interrupt,
    };
    if let Some(code) = &mut finding.code {
        code.role = match finding.kind {
            FindingKind::ShortLived => CodeRole::Spawns,
            _ if code_location.callback().is_some() => CodeRole::Runs,
            _ => CodeRole::Waits,
        };
    }
    finding.tids = candidate
        .threads
        .iter()
        .map(|&thread| scope.names.tid(thread))
        .collect();
    let mut sums = CauseSums::default();
    candidate
        .origins
        .iter()
        .for_each(|origin| sums.merge(&origin.sums));
    finding.cpu_ms_per_s = scope.ms_per_s(sums.cpu_ns);
    finding.all_idle_wakeups = sums.all_idle.min(finding.wakeups);
    finding.timing = timing;
    finding.story.others = candidate.threads.len() - 1;
    let process = scope.names.owner(candidate.thread).to_lowercase();
    let is_followed = scope.trace.role(candidate.thread) == ProcessRole::Followed;
    let language = wait
        .and_then(|wait| wait.language)
        .filter(|_| finding.kind != FindingKind::ShortLived);
    let remarks = [
        RECORDERS
            .contains(&process.as_str())
            .then_some(Remark::IsRecorder),
        language.map(Remark::UnnamedLanguage),
        (code_location.callbacks.has_glimpse && is_followed).then_some(Remark::MayMissCallback),
        scope
            .names
            .lacks_process_name(candidate.thread)
            .then_some(Remark::LacksProcessName),
    ];
    finding.story.remark = remarks.into_iter().flatten().next();
    let is_steady = finding
        .timing
        .is_some_and(|timing| timing.kind == TimingKind::Steady);
    let is_passing = matches!(cadence, Cadence::OneBurst(_))
        || candidate.trigger() == Trigger::Interrupt(InterruptKind::Disk) && !is_steady;
    let rank_class = match &finding.code {
        _ if is_passing => RankClass::Secondary,
        Some(_) => RankClass::Steady,
        None if code_location.callback().is_some() => RankClass::Steady,
        None if code_location.hides_code() => RankClass::UnnamedLoop,
        None if code_location.is_runtime() => RankClass::Secondary,
        None => RankClass::Plain,
    };
    Unranked {
        weight: finding.wakeups,
        finding,
        thread: Some(candidate.thread),
        rank_class,
    }
}

/// The wakeups of the candidate's own threads, by the trigger that it has most of or by any other.
fn direct_wakeups(candidate: &Candidate<'_>, by_main_trigger: bool) -> u64 {
    let main = candidate.trigger();
    let origins = candidate
        .origins
        .iter()
        .filter(|origin| (origin.trigger == main) == by_main_trigger);
    origins.map(|origin| origin.direct_wakeups).sum()
}

fn explain_waking(
    scope: &Scope,
    ownership: &Ownership<'_>,
    candidate: &Candidate<'_>,
    code_location: &CodeLocation<'_>,
    cadence: Cadence,
    has_stalled: bool,
) -> Finding {
    let trigger = candidate.trigger();
    let never_ran = ThreadTotals::default();
    let totals = scope
        .sums
        .totals
        .threads
        .get(candidate.thread)
        .unwrap_or(&never_ran);
    let direct = direct_wakeups(candidate, true);
    let otherwise = direct_wakeups(candidate, false);
    let indirect = candidate.wakeups - direct - otherwise;
    let brief_run_ns = totals
        .run
        .mean_ns()
        .filter(|&run_ns| run_ns < POLLING_RUN_NS && totals.wakeups >= MIN_WAKEUPS);
    let may_be_timer = matches!(
        trigger,
        Trigger::Interrupt(InterruptKind::Timer | InterruptKind::Other)
    );
    let is_polling = brief_run_ns.is_some()
        && !has_stalled
        && may_be_timer
        && totals.productive * 10 <= totals.wakeups;
    let kind = match cadence.period_ms() {
        _ if indirect * 4 >= candidate.wakeups => FindingKind::Chain,
        Some(_) => FindingKind::Periodic,
        None if is_polling => FindingKind::Polling,
        None => FindingKind::Frequent,
    };

    let signal = code_location.wait.as_ref().and_then(|wait| wait.signal);
    let callbacks = &code_location.callbacks.named;
    let set_off = (kind == FindingKind::Chain && callbacks.is_empty())
        .then(|| work_set_off(scope, ownership, &candidate.threads));
    let facts = Waking {
        cadence,
        brief_rhythm_ns: cadence
            .period_ms()
            .and_then(|ms| cadence::brief_rhythm_ns(scope, candidate, ms)),
        shares_period: code_location.moves_between_threads(),
        cause: match trigger {
            Trigger::Interrupt(InterruptKind::Timer) if signal.is_some() => {
                signal.map(str::to_owned)
            }
            Trigger::Interrupt(kind) => Some(scope.names.interrupt_label(candidate.thread, kind)),
            Trigger::Unknown | Trigger::Preemption => totals
                .usual_wait_reason()
                .and_then(|reason| reason.in_plain_words())
                .map(str::to_owned),
        },
        direct,
        otherwise,
        wait: code_location.wait.as_ref().map(UsualWait::facts),
        callbacks: callbacks.iter().map(Callback::facts).collect(),
        work_set_off: set_off.flatten().map(|callback| callback.place.label()),

        brief_run_ns,
    };
    let name = scope.names.thread(candidate.thread).unwrap_or_default();
    let polls = is_polling && kind != FindingKind::Chain;
    let cure = code_location.cure(name, polls).filter(|_| may_be_timer);

    Finding {
        polls,
        callbacks: callbacks.iter().map(Callback::data).collect(),
        period_ms: cadence.period_ms(),
        cure: cure.map(str::to_owned),
        ..finding_on(
            scope,
            candidate.thread,
            kind,
            candidate.wakeups,
            code_location.place(),
            Plot::Waking(facts),
        )
    }
}

fn explain_preemption(scope: &Scope, candidate: &Candidate<'_>) -> Finding {
    let plot = Plot::Preempted {
        times: direct_wakeups(candidate, true),
    };
    finding_on(
        scope,
        candidate.thread,
        FindingKind::Preempted,
        candidate.wakeups,
        None,
        plot,
    )
}

fn explain_short_lives(
    scope: &Scope,
    ownership: &Ownership<'_>,
    candidate: &Candidate<'_>,
    lives: &ShortLives,
) -> Finding {
    let starter = lives.starter.as_ref();
    let place = starter
        .and_then(|starter| Place::of_stack(scope, ownership, starter.stack))
        .filter(|place| place.is_own);
    let plot = Plot::ShortLived {
        count: lives.count as u64,
        are_processes: lives.are_processes,
        starter: starter.map(|starter| story::Starter {
            thread: scope.names.long_label(starter.thread),
            starts: starter.starts as u64,
            place: place.as_ref().map(Place::label),
        }),
    };
    let mut finding = finding_on(
        scope,
        candidate.thread,
        FindingKind::ShortLived,
        candidate.wakeups,
        place.as_ref(),
        plot,
    );
    if lives.are_processes {
        finding.story.subject = scope.names.process_label(candidate.thread);
    }
    finding
}

fn explain_delay(
    scope: &Scope,
    ownership: &Ownership<'_>,
    thread: ThreadId,
    totals: &ThreadTotals,
) -> Unranked {
    let wait = UsualWait::of(scope, ownership, thread, None);
    let plot = Plot::ReadyDelay {
        wait: wait.as_ref().map(UsualWait::facts),
        longest_ns: totals.ready.max_ns().unwrap_or(0.0),
    };
    let place = wait.as_ref().map(|wait| &wait.place);
    Unranked {
        finding: finding_on(
            scope,
            thread,
            FindingKind::ReadyDelay,
            totals.delayed,
            place,
            plot,
        ),
        weight: totals.delayed,
        thread: Some(thread),
        rank_class: if wait.as_ref().is_some_and(UsualWait::is_in_runtime) {
            RankClass::Secondary
        } else {
            RankClass::Plain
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
    let plot = Plot::Stall(stalls::facts(scope, ownership, stall, place.as_ref()));
    let finding = Finding {
        timing: Some(timing),
        ..finding_on(
            scope,
            pause.thread,
            FindingKind::Stall,
            0,
            place.as_ref(),
            plot,
        )
    };
    Unranked {
        finding,
        weight: 0,
        thread: Some(pause.thread),
        rank_class: RankClass::Stall,
    }
}
