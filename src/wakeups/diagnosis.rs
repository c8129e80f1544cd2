//! Explains what a trace lacks, and how to record it.

use std::ops::Range;

use foldhash::HashSet;

use super::options::{Frames, Weight};
use super::scheduler::coverage::{Coverage, misses_many};
use super::scope::Scope;
use super::stacks::pairs::Pair;
use crate::messages::{Error, ErrorKind, Message, Result, Setting, Term, WarningKind, Warnings};
use crate::profile::Layer;
use crate::trace::{Os, SampledKind};
use crate::util::text::grouped;

/// Below this share of idle time, most wakeups find the CPU busy.
pub(super) const BUSY_IDLE_SHARE: f64 = 0.25;
/// It is worth a warning if the scheduler was traced for less than this share of a trace.
const TRACED_SHARE: f64 = 0.9;
/// A warning is given if over one in this many wakeups has no stack.
const WAKEUPS_PER_MISSING_STACK: u64 = 5;

/// What to say if a trace ends before the window starts.
pub(crate) fn missed_window(scope: &Scope) -> Option<String> {
    let from_ns = scope.sums.counting.from_ns;
    let traces = &scope.sums.coverage;
    let to_ns = scope.sums.counting.to_ns;
    let Some(short) = traces
        .iter()
        .rfind(|trace| from_ns > 0 && from_ns >= trace.length_ns)
    else {
        let is_missed =
            |span: &Range<u64>| !span.is_empty() && (from_ns >= span.end || to_ns <= span.start);
        let span = traces
            .iter()
            .map(Coverage::span_ns)
            .find(is_missed)
            .filter(|_| scope.sums.pairs.cpu_samples.is_empty())?;
        return Some(format!(
            "the scheduler was traced only {}, and the window misses that",
            from_to(&span)
        ));
    };
    let length_s = short.length_ns as f64 / 1e9;
    let trace = if traces.len() > 1 {
        "one of these"
    } else {
        "the trace"
    };
    Some(format!(
        "{trace} is only {length_s:.3} s long, and the window starts later; times count from its \
         start"
    ))
}

fn from_to(span_ns: &Range<u64>) -> String {
    format!(
        "from {:.3} s to {:.3} s",
        span_ns.start as f64 / 1e9,
        span_ns.end as f64 / 1e9
    )
}

/// The tracepoints beside the scheduler's own pass for CPU samples only if `names_an_event`.
pub(crate) fn require_cpu_samples(
    scope: &Scope,
    names_an_event: bool,
    warnings: &mut Warnings,
) -> Result<()> {
    let has_only_tracepoints = scope
        .sampled_events()
        .first()
        .is_some_and(|(_, event)| event.kind == SampledKind::Tracepoint);
    if scope.sums.has_cpu_samples()
        && (names_an_event || !has_only_tracepoints || !scope.sums.can_show_wakeups())
    {
        if scope.trace.has_capped_samples {
            warnings.add(
                WarningKind::MissingData,
                "The recorder sampled only the programs that it followed, and only the start of \
                 each run. For a profile of CPU time, use `perf record -g`.",
            );
        }
        return Ok(());
    } else if let idle @ 1.. = scope.trace.idle_samples {
        warnings.add(
            WarningKind::Empty,
            format!(
                "Every one of the {} samples found its CPU idle, so there is no code to show.",
                grouped(idle)
            ),
        );
        return Ok(());
    }
    let advice = match scope.trace.systems().next().unwrap_or_default() {
        Os::Linux => "`perf record -g -e cpu-clock`",
        Os::Windows => "`wpr -start CPU`",
    };
    let message = Message::from("the trace has no CPU samples, which ")
        + Setting::CpuWeight
        + format!(" needs. Record them with {advice}.");
    Err(Error::new(ErrorKind::MissingData, message))
}

/// Refuses to show what ran if there are wakeups, and no sample follows any of them.
pub(crate) fn require_ran_stacks(scope: &Scope) -> Result<()> {
    if !scope.sums.ran.shares.is_empty() || scope.sums.pairs.wakeups.is_empty() {
        return Ok(());
    }
    let advice = match scope.trace.systems().next().unwrap_or_default() {
        Os::Linux => {
            "`wakegraph record` takes them of a command or of the processes that it is given"
        }
        Os::Windows => "`wpr -start CPU` takes them",
    };
    let message = Setting::RanSide
        + format!(
            " needs samples of the code that ran after a wakeup, and the trace has none. {advice}."
        );
    Err(Error::new(ErrorKind::MissingData, message))
}

/// Refuses a trace that cannot show idle exits, and says what one that can lacks.
pub(crate) fn require_exits(scope: &Scope, warnings: &mut Warnings) -> Result<()> {
    if scope
        .sums
        .coverage
        .iter()
        .any(|trace| trace.logged_exits == 0 || trace.switches > 0)
    {
        require_switches(scope, &mut Warnings::default())?;
    }
    if scope.trace.has_unnamed_handlers {
        let text = "Timers and work items have no names. Record with `symbolize_ksyms: true` in ftrace_config, which needs root or a debug build of Android.";
        warnings.add(WarningKind::MissingData, text);
    }
    for (trace, os) in scope.sums.coverage.iter().zip(scope.trace.systems()) {
        let lack = match (os, trace.logged_exits, trace.handlers) {
            (Os::Linux, 0, _) => {
                "The trace has no cpu_idle events, so exits are inferred from its switches and \
                 interrupts. Record with `wakegraph record`."
            }
            (Os::Linux, _, 0) => {
                "The trace has no events of interrupts or timers, so an exit that reaches no \
                 thread has no known cause. Record with `wakegraph record`."
            }
            (Os::Windows, _, 0) => {
                "The trace has no DPCs or interrupts, so it shows only the exits that reach a \
                 thread. Add DPC+INTERRUPT to xperf's flags."
            }
            (Os::Windows, ..) => {
                "Windows logs no idle exits, so each cluster of interrupts, DPCs and a switch on \
                 an idle CPU counts as one."
            }
            (Os::Linux, ..) if trace.switches == 0 => {
                "The trace has no context switches, so no exit is charged to a thread."
            }
            (Os::Linux, ..) => continue,
        };
        warnings.add(WarningKind::MissingData, lack);
    }
    Ok(())
}

/// Refuses a trace without the switches of whole CPUs, and warns of the events that it lacks.
pub(crate) fn require_switches(scope: &Scope, warnings: &mut Warnings) -> Result<()> {
    let traces = &scope.sums.coverage;
    let sources = scope.trace.systems().zip(scope.trace.traced_times());
    for (number, (trace, (os, time))) in traces.iter().zip(sources).enumerate() {
        let name = match traces.len() {
            1 => "the trace".to_owned(),
            _ => format!("trace {} of these", number + 1),
        };
        check_events(scope, number, os, &name, warnings)?;
        // A source that leaves some time out has said so.
        if time.span_ns.is_none() {
            check_span(trace, warnings);
        }
        check_continuity(scope, number, os, warnings);
    }
    Ok(())
}

/// Refuses a trace without the switches of whole CPUs, and warns of what else limits its wakeups.
pub(crate) fn require_wakeups(scope: &Scope, warnings: &mut Warnings) -> Result<()> {
    require_switches(scope, warnings)?;
    check_stacks(scope, warnings);
    if !scope.trace.is_unwound && stacks_mostly_end_in_the_system(scope) {
        let text = "Most stacks end in the system's libraries, which have no frame pointers, so \
                    they do not show the program's code. Record with ";
        warnings.add(
            WarningKind::MissingData,
            Message::from(text) + Setting::DwarfStacks + ".",
        );
    }
    if !scope.sums.counting.all_wakeups {
        check_idleness(scope, warnings);
    }
    Ok(())
}

fn check_events(
    scope: &Scope,
    number: usize,
    os: Os,
    name: &str,
    warnings: &mut Warnings,
) -> Result<()> {
    let trace = &scope.sums.coverage[number];
    let advice = scope.trace.recording_advice(number);
    if trace.switches == 0 {
        let cause = format!("{name} has no context switches, so it cannot show wakeups. {advice}");
        let mut message = Message::from(cause);
        if trace.cpu_samples > 0 {
            message =
                message + " It does have CPU samples: see them with " + Term::Report("top") + ".";
        } else if scope.trace.idle_samples > 0 {
            message = message + " Every one of its samples found the CPU idle.";
        }
        return Err(Error::new(ErrorKind::MissingData, message));
    }
    if trace.is_of_some_tasks() && os == Os::Linux {
        let cause =
            "trace has no switch out of idle: it was recorded for some tasks only, without -a";
        if !scope.sums.counting.all_wakeups {
            let text = format!("the {cause}, so it cannot show who left idle. {advice}");
            return Err(Error::new(ErrorKind::MissingData, text));
        }
        let text = format!("The {cause}, so most wakeups are missing. {advice}");
        warnings.add(WarningKind::MissingData, text);
    }
    let lack = match (trace.ready_events, trace.stacks) {
        (0, 0) => "no ready events and no stacks, so wakers and code are unknown",
        (0, _) => "no ready events, so wakers are unknown",
        (_, 0) => "no stacks, so it shows threads but no code",
        _ => return Ok(()),
    };
    // Samples have stacks of their own.
    let subject = match (trace.stacks, trace.cpu_samples) {
        (0, 1..) => "Apart from its CPU samples, the trace",
        _ => "The trace",
    };
    warnings.add(
        WarningKind::MissingData,
        format!("{subject} has {lack}. {advice}"),
    );
    Ok(())
}

fn check_span(trace: &Coverage, warnings: &mut Warnings) {
    let span_ns = trace.span_ns();
    if ((span_ns.end - span_ns.start) as f64) < TRACED_SHARE * trace.length_ns as f64 {
        let length_s = trace.length_ns as f64 / 1e9;
        warnings.add(
            WarningKind::MissingData,
            format!(
                "The trace lasts {length_s:.3} s, but has the scheduler's events only {}. Rates \
                 are over that span.",
                from_to(&span_ns)
            ),
        );
    }
}

/// Switches that are missing matter only if they are the chosen threads'.
fn check_continuity(scope: &Scope, number: usize, os: Os, warnings: &mut Warnings) {
    let trace = &scope.sums.coverage[number];
    let (missed, switches) = if scope.selection.is_filtered {
        let own = scope
            .threads()
            .filter(|&(thread, _)| scope.trace.number_of_trace(thread) == number);
        own.fold((0, 0), |sum, (_, totals)| {
            (
                sum.0 + totals.missed,
                sum.1 + totals.switches + totals.missed,
            )
        })
    } else if trace.has_all_tasks {
        // Each thread's start has been restored, so no wakeup is missing.
        return;
    } else {
        (trace.breaks, trace.switches)
    };
    let is_broken = match os {
        Os::Windows => missed > 0,
        Os::Linux => misses_many(missed, switches) && !trace.is_of_some_tasks(),
    };
    let cause = match trace.has_all_tasks {
        true => "This kernel does not log them.",
        false => "The trace may have been filtered; if so, use the original.",
    };
    if is_broken {
        let [missed, switches] = [missed, switches].map(grouped);
        warnings.add(WarningKind::LostEvents, format!("Switches are missing, so counts are too low: {missed} of {switches} do not follow on from the one before on their CPU. {cause}"));
    }
}

/// A trace with no stacks at all has a warning of its own.
fn check_stacks(scope: &Scope, warnings: &mut Warnings) {
    let mut all = 0;
    let mut without = 0;
    let mut threads = HashSet::default();
    for (pair, weights) in scope.pairs(Weight::Wakeups) {
        all += weights.count;
        if lacks_stack(scope, pair)
            && scope.sums.coverage[scope.trace.number_of_trace(pair.thread)].stacks > 0
        {
            without += weights.count;
            threads.insert(pair.thread);
        }
    }
    // On Linux, a thread's first wakeup ends a wait that began before the trace.
    let firsts = threads
        .iter()
        .filter(|&&thread| scope.trace.os_of(thread) == Os::Linux)
        .count() as u64;
    if let Some(&thread) = threads.iter().min()
        && (without - firsts) * WAKEUPS_PER_MISSING_STACK > all
    {
        let advice = scope
            .trace
            .recording_advice(scope.trace.number_of_trace(thread));
        warnings.add(
            WarningKind::MissingData,
            format!(
                "{} of {} wakeups have no stack, or none of the program's, so they show a thread \
                 but not its code. {advice}",
                grouped(without),
                grouped(all)
            ),
        );
    }
}

/// Windows logs the two parts of a stack apart, and can lose the program's.
fn lacks_stack(scope: &Scope, pair: &Pair) -> bool {
    const WINDOWS_KERNEL_PID: u32 = 4;
    let has_two_parts = scope.trace.os_of(pair.thread) == Os::Windows
        && scope.names.pid(pair.thread) != Some(WINDOWS_KERNEL_PID);
    let frames = if has_two_parts {
        Frames::App
    } else {
        Frames::All
    };
    scope.stacks.shown(pair.stack, frames, false).is_empty()
}

fn check_idleness(scope: &Scope, warnings: &mut Warnings) {
    if let Some(busy) = &scope.with_busy_wakeups {
        let [all, idle] = [busy, scope]
            .map(|scope| grouped(scope.threads().map(|(_, totals)| totals.wakeups).sum()));
        let text = format!(
            "The CPUs were busy, so the findings and the wake graph count all {all} wakeups, and not only the \
             {idle} that found a CPU idle."
        );
        warnings.add(WarningKind::BusyCpus, text);
    } else if let Some(idle_share) = scope
        .sums
        .load
        .idle_share()
        .filter(|&share| share < BUSY_IDLE_SHARE)
    {
        let busy_percent = 100.0 * (1.0 - idle_share);
        let text = format!(
            "The CPUs were busy {busy_percent:.0}% of the time, so most wakeups found no idle CPU \
             and idle wakeups mislead. Use "
        );
        let message =
            Message::from(text) + Setting::AllWakeups + ", or record on a quieter machine.";
        warnings.add(WarningKind::BusyCpus, message);
    } else if scope.threads().all(|(_, totals)| totals.wakeups == 0) {
        let message = Message::from("None of the chosen threads woke an idle CPU in this window. ")
            + Setting::AllWakeups
            + " also counts wakeups of a busy one.";
        warnings.add(WarningKind::BusyCpus, message);
    }
}

fn stacks_mostly_end_in_the_system(scope: &Scope) -> bool {
    let mut in_system = 0;
    let mut in_application = 0;
    for (pair, weights) in scope
        .pairs(Weight::Wakeups)
        .filter(|(pair, _)| scope.trace.os_of(pair.thread) == Os::Linux)
    {
        let innermost = scope.stacks.shown(pair.stack, Frames::App, false).first();
        match innermost.map(|&frame| scope.stacks.layer(frame)) {
            Some(Layer::System) => in_system += weights.count,
            Some(Layer::Application) => in_application += weights.count,
            Some(Layer::Kernel) | None => {}
        }
    }
    in_system > in_application
}
