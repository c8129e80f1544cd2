//! The sections on what waking costs: processes, idle exits and waits.

use std::cmp::Reverse;

use indexmap::IndexMap;

use super::budget::Budget;
use super::page::TracePage;
use super::table::{Cell, Table};
use crate::render::amounts::ratio;
use crate::text::{duration, rounded, signed};
use crate::wakeups::{IdleExits, LongWait, ProcessCost, WaitReport};

pub(super) struct ExitSection {
    pub notes: Vec<String>,
    pub causes: Table,
    pub changes: Option<Table>,
    pub spans: Table,
    pub states: Option<Table>,
}

pub(super) struct WaitSection {
    pub is_of_followed: bool,
    pub longest: Option<Table>,
    pub changes: Option<Table>,
    pub threads: Table,
}

pub(super) struct CostSections {
    /// `None` if each program is one process.
    pub programs: Option<Table>,
    pub processes: Table,
    pub exits: Option<ExitSection>,
    pub waits: Option<WaitSection>,
}

impl CostSections {
    pub fn new(trace: &TracePage, budget: &mut Budget) -> Self {
        let exits = trace.exits.as_ref().filter(|exits| exits.idle_exits > 0);
        let waits = trace
            .waits
            .as_ref()
            .filter(|waits| !waits.threads.is_empty());
        Self {
            programs: program_table(&trace.summary.processes, budget),
            processes: process_table(budget.first_rows(
                &trace.summary.processes,
                "processes",
                "summary",
            )),
            exits: exits.map(|exits| exit_section(exits, budget)),
            waits: waits.map(|waits| wait_section(waits, budget)),
        }
    }
}

fn figure(value: f64) -> Cell {
    Cell::number(value, &rounded(value))
}

fn time(seconds: f64) -> Cell {
    Cell::number(
        seconds,
        &if seconds == 0.0 {
            "0".to_owned()
        } else {
            duration(seconds)
        },
    )
}

fn id(id: u32) -> Option<Cell> {
    Some(Cell::number(id.into(), &id.to_string()))
}

/// The processes of each name, added up.
fn program_table(processes: &[ProcessCost], budget: &mut Budget) -> Option<Table> {
    let mut programs = IndexMap::<Option<&str>, Vec<&ProcessCost>>::new();
    for process in processes {
        programs
            .entry(process.process.as_deref())
            .or_default()
            .push(process);
    }
    let mut programs: Vec<_> = programs
        .into_iter()
        .filter_map(|(name, processes)| Some((name?, processes)))
        .collect();
    programs.retain(|(_, processes)| processes.len() > 1);
    programs.sort_by_cached_key(|(_, processes)| {
        Reverse(
            processes
                .iter()
                .map(|process| process.idle_wakeups)
                .sum::<u64>(),
        )
    });
    let sum = |processes: &[&ProcessCost], of: fn(&ProcessCost) -> Option<f64>| {
        processes
            .iter()
            .map(|process| of(process))
            .sum::<Option<f64>>()
            .map(figure)
    };
    let table = Table::of(
        "program-table",
        budget.first_rows(&programs, "programs", "summary"),
    )
    .text("Program", |(name, _)| Cell::text(name))
    .number("Processes", "", |(_, processes)| {
        Some(Cell::count(processes.len() as u64))
    })
    .number("Wakeups", "Per second", |(_, processes)| {
        sum(processes, |process| process.rate)
    })
    .descending()
    .number("CPU ms", "Per second", |(_, processes)| {
        sum(processes, |process| process.cpu_ms_per_s)
    });
    (!programs.is_empty()).then(|| table.build())
}

fn process_table(processes: &[ProcessCost]) -> Table {
    Table::of("process-table", processes)
        .text("Process", |process| {
            let kind = process
                .process_type
                .as_ref()
                .map(|kind| format!(" ({kind})"));
            let name = format!(
                "{}{}",
                process.process.as_deref().unwrap_or("–"),
                kind.unwrap_or_default()
            );
            Cell::text(&name)
                .with_note(&process.pid.map_or_else(String::new, |pid| pid.to_string()))
        })
        .number("Wakeups", "Per second", |process| process.rate.map(figure))
        .descending()
        .number(
            "Of others",
            "Wakeups per second that it causes in other processes",
            |process| process.caused_rate.map(figure),
        )
        .number("CPU ms", "Per second", |process| {
            process
                .cpu_ms_per_s
                .map(|ms| figure(ms).with_bar(ratio(ms, 1e3)))
        })
        .build()
}

fn exit_section(exits: &IdleExits, budget: &mut Budget) -> ExitSection {
    let idle_s = exits.spans.iter().map(|class| class.idle_s).sum();
    let changes = exits.changes.as_ref().map(|changes| {
        Table::of(
            "exit-changes",
            budget.first_rows(changes, "changed causes", "exits"),
        )
        .text("Cause", |cause| {
            Cell::text(&cause.name).with_note(cause.kind.name())
        })
        .number("Change", "In exits per second", |cause| {
            Some(Cell::number(cause.change, &signed(cause.change)))
        })
        .number("Before", "", |cause| Some(figure(cause.base_rate)))
        .number("After", "", |cause| Some(figure(cause.rate)))
        .build()
    });
    let states = Table::of(
        "residency",
        budget.first_rows(&exits.states, "stays in idle states", "exits"),
    )
    .number("CPU", "", |state| id(state.cpu.into()))
    .number("C-state", "", |state| id(state.index))
    .number("Entries", "", |state| Some(Cell::count(state.entries)))
    .number("Time", "Of the window", |state| {
        Some(Cell::share(ratio(state.residency_s, exits.duration_s)))
    });
    ExitSection {
        notes: exits.warnings.clone(),
        causes: Table::of(
            "exit-table",
            budget.first_rows(&exits.causes, "causes of exits", "exits"),
        )
        .text("Cause", |cause| {
            Cell::text(&cause.name).with_note(cause.kind.name())
        })
        .number("Exits", "", |cause| Some(Cell::count(cause.exits)))
        .descending()
        .number("Per second", "", |cause| cause.rate.map(figure))
        .number("Share", "", |cause| {
            Some(Cell::share(ratio(
                cause.exits as f64,
                exits.idle_exits as f64,
            )))
        })
        .number(
            "After 10 ms",
            "Exits that ended an idle span of 10 ms or more",
            |cause| Some(Cell::count(cause.long_exits)),
        )
        .build(),
        changes,
        spans: Table::of("idle-spans", &exits.spans)
            .text("Idle span", |class| Cell::text(&class.label()))
            .number("Count", "", |class| Some(Cell::count(class.spans)))
            .number("Time", "Of all idle time", |class| {
                Some(Cell::share(ratio(class.idle_s, idle_s)))
            })
            .build(),
        states: (!exits.states.is_empty()).then(|| states.build()),
    }
}

fn critical_path(wait: &LongWait) -> String {
    let step = |step: &LongWait| {
        format!(
            "after {} of {}",
            duration(step.duration_ms / 1e3),
            step.description()
        )
    };
    wait.critical_path
        .iter()
        .map(step)
        .collect::<Vec<_>>()
        .join("; ")
}

fn wait_section(waits: &WaitReport, budget: &mut Budget) -> WaitSection {
    let ms = |ms: f64| Some(time(ms / 1e3));
    let us = |us: Option<f64>| us.map(|us| time(us / 1e6));
    let longest = Table::of("longest-waits", &waits.longest)
        .number("Length", "", |wait| ms(wait.duration_ms))
        .descending()
        .number("At", "Seconds from the start of the trace", |wait| {
            Some(Cell::number(
                wait.start_s,
                &format!("{:.3} s", wait.start_s),
            ))
        })
        .text("Wait", |wait| {
            Cell::text(&wait.description()).with_note(&critical_path(wait))
        });
    let changes = waits.changes.as_ref().map(|changes| {
        Table::of(
            "wait-changes",
            budget.first_rows(changes, "changed waits", "waits"),
        )
        .text("Thread", |thread| Cell::text(&thread.name))
        .number(
            "Late before",
            "Blocked, ready or preempted, per second",
            |thread| ms(thread.base_late_ms_per_s),
        )
        .number("Late after", "The same in the new trace", |thread| {
            ms(thread.late_ms_per_s)
        })
        .number("Longest before", "", |thread| ms(thread.base_longest_ms))
        .number("Longest after", "", |thread| ms(thread.longest_ms))
        .build()
    });
    WaitSection {
        is_of_followed: waits.is_of_followed,
        longest: (!waits.longest.is_empty()).then(|| longest.build()),
        changes,
        threads: Table::of(
            "wait-table",
            budget.first_rows(&waits.threads, "threads' times", "waits"),
        )
        .text("Thread", |thread| {
            Cell::text(
                thread
                    .name
                    .as_deref()
                    .or(thread.process.as_deref())
                    .unwrap_or("thread"),
            )
            .with_note(&thread.tid.to_string())
        })
        .number("Run", "", |thread| ms(thread.run_ms))
        .number("Asleep", "", |thread| ms(thread.asleep_ms))
        .number(
            "Blocked",
            "In waits that cannot be interrupted, as for a disk",
            |thread| ms(thread.blocked_ms),
        )
        .number(
            "Preempted",
            "Kept off the CPU by another thread",
            |thread| ms(thread.preempted_ms),
        )
        .number(
            "Ready: median",
            "From being woken to getting a CPU",
            |thread| us(thread.ready_us.p50),
        )
        .number("99%", "", |thread| us(thread.ready_us.p99))
        .number("Max", "", |thread| us(thread.ready_us.max))
        .build(),
    }
}
