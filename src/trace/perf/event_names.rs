//! What the name of one of perf's events says about it.

use crate::trace::{SampledEvent, SampledKind, SeenBy};

/// The letters that may follow an event's name, as in `cycles:ppp`.
const MODIFIERS: &str = "ukhIGHpPSDWebR";
const CLOCKS: [&str; 2] = ["cpu-clock", "task-clock"];

/// What `record` calls its stacks of system calls, and of the callbacks that a program announces.
pub(crate) const SYSTEM_CALLS: &str = "syscalls";
pub(crate) const CALLBACKS: &str = "callbacks";

/// perf's names for the kernel's generic events, by their number.
pub(crate) const HARDWARE_EVENTS: &[&str] = &[
    "cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
];
pub(super) const SOFTWARE_EVENTS: &[&str] = &[
    "cpu-clock",
    "task-clock",
    "page-faults",
    "context-switches",
    "cpu-migrations",
    "minor-faults",
    "major-faults",
    "alignment-faults",
    "emulation-faults",
    "dummy",
    "bpf-output",
    "cgroup-switches",
];

/// `--off-cpu` stamps its samples with times far beyond this, so that they come last.
pub(super) const LAST_REAL_TIME_NS: u64 = i64::MAX as u64;

/// The kinds of core in one machine each have an event for the same thing, which gets one name.
pub(crate) fn describe(spelling: &str) -> SampledEvent {
    let (name, modifiers) = split(spelling);
    let name = if name == "cpu-cycles" { "cycles" } else { name };
    let is_clock = CLOCKS.contains(&name);
    let is_time = is_clock || name == "offcpu-time" || name.starts_with("sched:sched_stat_");
    let kind = match name {
        _ if is_clock => SampledKind::CpuTime,
        "cycles" | "ref-cycles" | "cpu_cycles" => SampledKind::CpuTime,
        _ if name.contains(':') => SampledKind::Tracepoint,
        _ => SampledKind::Other,
    };
    let mode = match (modifiers.contains('u'), modifiers.contains('k')) {
        (true, false) => ":u",
        (false, true) => ":k",
        _ => "",
    };
    let seen_by = match name {
        _ if kind == SampledKind::CpuTime => Some(SeenBy::Clock),
        SYSTEM_CALLS | "raw_syscalls:sys_enter" => Some(SeenBy::SystemCall),
        _ if name.starts_with("syscalls:sys_enter_") => Some(SeenBy::SystemCall),
        CALLBACKS => Some(SeenBy::Announcement),
        _ => None,
    };
    SampledEvent {
        name: [name, mode].concat(),
        seen_by,
        kind,
        unit: Some(if is_time { "nanoseconds" } else { "count" }),
    }
}

/// The event itself, and its modifiers.
fn split(spelling: &str) -> (&str, &str) {
    let Some((inner, modifiers)) = spelling.rsplit_once('/') else {
        let are_modifiers = |text: &str| text.chars().all(|letter| MODIFIERS.contains(letter));
        return spelling
            .rsplit_once(':')
            .filter(|(_, end)| are_modifiers(end))
            .unwrap_or((spelling, ""));
    };
    let (first, terms) = inner.split_once('/').unwrap_or((inner, ""));
    let is_core = first == "cpu"
        || ["cpu_", "armv", "apple_"]
            .iter()
            .any(|start| first.starts_with(start));
    let name = match terms.split(',').find(|term| !term.contains('=')) {
        // `cpu_core/cycles/`
        Some(event) if is_core && !event.is_empty() => match event.split_once(':') {
            // perf 6.5 has the modifiers inside: `cpu_core/cycles:P/`
            Some(with_modifiers) => return with_modifiers,
            None => event,
        },
        // `cpu-clock/period=100000/`
        None if !is_core && !terms.contains("event=") => first,
        _ => &spelling[..=inner.len()],
    };
    (name, modifiers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_loses_what_does_not_change_its_meaning() {
        for (spelling, name, kind) in [
            ("cycles:ppp", "cycles", SampledKind::CpuTime),
            ("cpu_atom/cpu-cycles/Pu", "cycles:u", SampledKind::CpuTime),
            (
                "cpu-clock/period=100000,call-graph=fp/",
                "cpu-clock",
                SampledKind::CpuTime,
            ),
            ("cpu/event=0x3c/k", "cpu/event=0x3c/:k", SampledKind::Other),
            ("page-faults", "page-faults", SampledKind::Other),
            (
                "block:block_rq_issue",
                "block:block_rq_issue",
                SampledKind::Tracepoint,
            ),
        ] {
            let event = describe(spelling);
            assert_eq!((&*event.name, event.kind), (name, kind));
        }
    }
}
