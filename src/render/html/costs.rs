//! The sections on what waking costs: processes, idle exits and waits.

use std::cmp::Reverse;

use indexmap::IndexMap;

use super::budget::Budget;
use super::page::TracePage;
use super::table::HtmlTable;
use crate::render::table::Medium::Page;
use crate::render::table::{Cell, Column, Table};
use crate::render::trace_reports::{exits, summary, waits};
use crate::util::text::grouped;
use crate::wakeups::{IdleExits, ProcessCost, WaitReport};

pub(super) struct ExitSection {
    /// What stands for it while it is folded.
    pub figure: String,
    pub notes: Vec<String>,
    pub causes: HtmlTable,
    pub changes: Option<HtmlTable>,
    pub spans: HtmlTable,
    pub states: Option<HtmlTable>,
}

pub(super) struct WaitSection {
    pub figure: String,
    pub is_of_followed: bool,
    pub longest: Option<HtmlTable>,
    pub changes: Option<HtmlTable>,
    pub threads: HtmlTable,
}

pub(super) struct CostSections {
    /// `None` if each program is one process.
    pub programs: Option<HtmlTable>,
    pub processes: HtmlTable,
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
            processes: HtmlTable::new(
                "process-table",
                summary::process_table(
                    budget.first_rows(&trace.summary.processes, "processes", "summary"),
                    Page,
                ),
            ),
            exits: exits.map(|exits| exit_section(exits, budget)),
            waits: waits.map(|waits| wait_section(waits, budget)),
        }
    }
}

/// The processes of each name, added up.
fn program_table(processes: &[ProcessCost], budget: &mut Budget) -> Option<HtmlTable> {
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
    let has_several = programs.iter().any(|(_, processes)| processes.len() > 1);
    programs.sort_by_cached_key(|(_, processes)| {
        Reverse(
            processes
                .iter()
                .map(|process| process.idle_wakeups)
                .sum::<u64>(),
        )
    });
    let sum = |processes: &[&ProcessCost], of: fn(&ProcessCost) -> Option<f64>| {
        Cell::figure(
            processes
                .iter()
                .map(|process| of(process))
                .sum::<Option<f64>>(),
        )
    };
    let table = Table::of(budget.first_rows(&programs, "programs", "summary"), Page)
        .column(Column::shown("Program"), |&(name, _)| Cell::text(name))
        .column(Column::shown("Processes"), |(_, processes)| {
            Cell::count(processes.len() as u64)
        })
        .column(Column::shown("Wakeups/s").sort_key(), |(_, processes)| {
            sum(processes, |process| process.rate)
        })
        .column(Column::shown("CPU ms/s"), |(_, processes)| {
            sum(processes, |process| process.cpu_ms_per_s)
        });
    has_several.then(|| HtmlTable::new("program-table", table.build()))
}

fn exit_section(report: &IdleExits, budget: &mut Budget) -> ExitSection {
    let changes = report
        .changes
        .as_ref()
        .map(|changes| budget.first_rows(changes, "changed causes", "exits"));
    let states = budget.first_rows(&report.states, "stays in idle states", "exits");
    let causes = budget.first_rows(&report.causes, "causes of exits", "exits");
    ExitSection {
        figure: format!(
            "{} times, for wakeups and for interrupts",
            grouped(report.idle_exits)
        ),
        notes: report
            .warnings
            .iter()
            .map(|note| note.replace('`', ""))
            .collect(),
        causes: HtmlTable::new(
            "exit-table",
            exits::cause_table(causes, report.idle_exits, Page),
        ),
        changes: changes
            .map(|changes| HtmlTable::new("exit-changes", exits::change_table(changes, Page))),
        spans: HtmlTable::new("idle-spans", exits::span_table(&report.spans, Page)),
        states: (!states.is_empty()).then(|| {
            HtmlTable::new(
                "residency",
                exits::state_table(states, report.duration_s, Page),
            )
        }),
    }
}

fn wait_section(report: &WaitReport, budget: &mut Budget) -> WaitSection {
    let changes = report
        .changes
        .as_ref()
        .map(|changes| budget.first_rows(changes, "changed waits", "waits"));
    let threads = budget.first_rows(&report.threads, "threads' times", "waits");
    let late: Vec<_> = report
        .longest
        .iter()
        .filter(|wait| !wait.is_for_work)
        .cloned()
        .collect();
    WaitSection {
        figure: match late.first() {
            Some(wait) => format!("the longest for {}, {}", wait.length(), wait.kind.name()),
            None => "none was".to_owned(),
        },
        is_of_followed: report.is_of_followed,
        longest: (!late.is_empty())
            .then(|| HtmlTable::new("longest-waits", waits::longest_table(&late))),
        changes: changes
            .map(|changes| HtmlTable::new("wait-changes", waits::change_table(changes, Page))),
        threads: HtmlTable::new("wait-table", waits::thread_table(threads, Page)),
    }
}
