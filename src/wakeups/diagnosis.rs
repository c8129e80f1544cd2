//! Explains what a trace lacks, and how to record it.

use super::options::{Frames, Weight};
use super::scheduler::Coverage;
use super::scope::Scope;
use crate::messages::{Error, ErrorKind, Message, Result, Setting, Term, WarningKind, Warnings};
use crate::profile::Layer;
use crate::trace::Os;

/// Below this share of idle time, most wakeups find the CPU busy.
const BUSY_IDLE_SHARE: f64 = 0.25;
/// A trace of some tasks only has a break at more than one in this many switches.
const SWITCHES_PER_BREAK: u64 = 4;

fn recording_advice(os: Os) -> &'static str {
    match os {
        Os::Linux => {
            "Record with `wakegraph record`, or with `perf record -a -g -e sched:sched_switch -e \
             sched:sched_waking -e sched:sched_wakeup_new -e power:cpu_idle`."
        }
        Os::Windows => {
            "Record with `wpr -start CPU`, or with `xperf -on \
             PROC_THREAD+LOADER+CSWITCH+DISPATCHER -stackwalk CSwitch+ReadyThread`."
        }
    }
}

/// What to say if a trace ends before the window starts.
pub(crate) fn missed_window(scope: &Scope) -> Option<String> {
    let from_ns = scope.sums.counting.from_ns;
    let traces = &scope.sums.coverage;
    let short = traces
        .iter()
        .rfind(|trace| from_ns > 0 && from_ns >= trace.length_ns)?;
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

pub(crate) fn require_cpu_samples(scope: &Scope) -> Result<()> {
    if scope.sums.has_cpu_samples() {
        return Ok(());
    }
    let advice = match scope.trace.os {
        Os::Linux => "`perf record -g -e cpu-clock`",
        Os::Windows => "`wpr -start CPU`",
    };
    let message = Message::from("the trace has no CPU samples, which ")
        + Setting::CpuWeight
        + format!(" needs. Record them with {advice}.");
    Err(Error::new(ErrorKind::MissingData, message))
}

/// Refuses a trace that cannot show wakeups, and warns of what limits one that can.
pub(crate) fn require_wakeups(scope: &Scope, warnings: &mut Warnings) -> Result<()> {
    let traces = &scope.sums.coverage;
    for (number, trace) in (1..).zip(traces) {
        let name = match traces.len() {
            1 => "the trace".to_owned(),
            _ => format!("trace {number} of these"),
        };
        check_events(scope, trace, &name, warnings)?;
    }
    if scope.trace.os == Os::Linux && stacks_mostly_end_in_the_system(scope) {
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
    trace: &Coverage,
    name: &str,
    warnings: &mut Warnings,
) -> Result<()> {
    let advice = recording_advice(scope.trace.os);
    if trace.switches == 0 {
        let cause = format!("{name} has no context switches, so it cannot show wakeups. {advice}");
        let mut message = Message::from(cause);
        if trace.cpu_samples > 0 {
            message =
                message + " It does have CPU samples: see them with " + Term::Report("top") + ".";
        }
        return Err(Error::new(ErrorKind::MissingData, message));
    }
    // One task's recording has its switches to idle, but never the idle thread's back.
    let is_broken = trace.breaks * SWITCHES_PER_BREAK > trace.switches;
    if trace.from_idle == 0 && is_broken && scope.trace.os == Os::Linux {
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
    warnings.add(
        WarningKind::MissingData,
        format!("The trace has {lack}. {advice}"),
    );
    Ok(())
}

fn check_idleness(scope: &Scope, warnings: &mut Warnings) {
    if let Some(idle_share) = scope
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
    for (pair, weights) in scope.pairs(Weight::Wakeups) {
        let innermost = scope.stacks.shown(pair.stack, Frames::App, false).first();
        match innermost.map(|&frame| scope.stacks.layer(frame)) {
            Some(Layer::System) => in_system += weights.count,
            Some(Layer::Application) => in_application += weights.count,
            Some(Layer::Kernel) | None => {}
        }
    }
    in_system > in_application
}
