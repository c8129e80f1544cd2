//! The sections that only a trace has: its threads, wakers, idle states and chains.

use std::cmp::Reverse;

use indexmap::IndexMap;

use super::budget::Budget;
use super::costs::CostSections;
use super::names::process_name;
use super::page::TracePage;
use super::rate_chart::RateChart;
use super::table::{HtmlTable, interval_bound};
use crate::render::svg::XmlText;
use crate::render::table::Medium::Page;
use crate::render::table::{Cell, Column, Table};
use crate::render::trace_reports::chains::chain_table;
use crate::render::trace_reports::summary::{change_table, thread_table};
use crate::wakeups::ThreadSummary;

pub(super) struct TraceSections {
    /// Added to the headings of a diff, where these sections describe only one of the traces.
    pub scope: &'static str,
    pub changes: Option<HtmlTable>,
    pub timeline: Option<RateChart>,
    pub threads: HtmlTable,
    pub intervals_hint: String,
    pub wakers: HtmlTable,
    pub knows_wakers: bool,
    /// The processes that the reader can pick, then the threads: each an id, its process's and a name.
    pub choices: [Vec<(u32, u32, XmlText)>; 2],
    pub costs: CostSections,
    pub c_states: Option<HtmlTable>,
    pub chains: Option<HtmlTable>,
    pub command_lines: Option<HtmlTable>,
}

impl TraceSections {
    pub fn new(trace: &TracePage, budget: &mut Budget) -> Self {
        let TracePage {
            summary,
            chains,
            command_lines,
            ..
        } = trace;
        let threads = budget.first_rows(&summary.threads, "threads", "summary");
        let thread_table = HtmlTable::new(
            "thread-table",
            thread_table(threads, summary.idle_wakeups, Page),
        );
        let bins = thread_table.interval_bins.clone();
        let intervals_hint = format!(
            "Intervals shows the times between a thread's wakeups, on a doubling scale from {} to \
             {}. One tall bar is the mark of a timer.",
            interval_bound(bins.start),
            interval_bound(bins.end)
        );
        let mut wakers: Vec<_> = summary
            .wakers
            .iter()
            .map(|(name, &count)| (name.clone(), count))
            .collect();
        wakers.sort_by_cached_key(|&(_, count)| Reverse(count));
        let wakers = budget.first_rows(&wakers, "wakers", "summary");
        let mut states: Vec<_> = summary
            .c_states
            .iter()
            .map(|(index, &count)| (format!("State {index}"), count))
            .collect();
        states.sort_by_key(|&(_, count)| Reverse(count));
        let states = budget.first_rows(&states, "idle states", "summary");
        let chains = budget.first_rows(chains, "chains", "chains");
        let command_lines = budget.first_rows(command_lines, "command lines", "processes");
        Self {
            scope: if summary.diff.is_some() {
                " in the new trace"
            } else {
                ""
            },
            changes: summary.diff.as_ref().map(|diff| {
                HtmlTable::new(
                    "change-table",
                    change_table(
                        budget.first_rows(&diff.threads, "changed threads", "summary"),
                        Page,
                    ),
                )
            }),
            timeline: RateChart::new(summary),
            costs: CostSections::new(trace, budget),
            intervals_hint: if bins.is_empty() {
                String::new()
            } else {
                intervals_hint
            },
            threads: thread_table.filtered_by("thread", summary.threads.len() - threads.len()),
            knows_wakers: summary.wakers.keys().any(|waker| waker != "Unknown"),
            choices: choices(if summary.diff.is_some() { &[] } else { threads }),
            wakers: count_table("waker-table", "Waker", wakers, summary.idle_wakeups),
            c_states: (!states.is_empty())
                .then(|| count_table("c-states", "C-state", states, summary.idle_wakeups)),
            chains: chains.iter().any(|chain| chain.steps.len() > 2).then(|| {
                HtmlTable::new(
                    "chain-table",
                    chain_table(
                        &Vec::from_iter(chains.iter().map(|chain| (None, chain))),
                        Page,
                    ),
                )
            }),
            command_lines: (!command_lines.is_empty()).then(|| command_line_table(command_lines)),
        }
    }
}

fn choices(threads: &[ThreadSummary]) -> [Vec<(u32, u32, XmlText)>; 2] {
    let choice = |id: u32, thread: &ThreadSummary, name: Option<String>| {
        let label = XmlText::capped(&format!("{} {id}", name.unwrap_or_default()), 50);
        (id, (id, thread.pid.unwrap_or(0), label))
    };
    let processes = threads
        .iter()
        .filter_map(|thread| Some(choice(thread.pid?, thread, process_name(thread))));
    let threads = threads.iter().map(|thread| {
        choice(
            thread.tid,
            thread,
            thread.name.clone().or(process_name(thread)),
        )
    });
    [processes.collect::<IndexMap<_, _>>(), threads.collect()]
        .map(|choices| choices.into_values().collect())
}

fn count_table(id: &str, title: &'static str, counts: &[(String, u64)], total: u64) -> HtmlTable {
    let table = Table::of(counts, Page)
        .column(Column::shown(title), |(name, _)| Cell::text(&**name))
        .column(Column::shown("Wakeups"), |&(_, count)| Cell::count(count))
        .column(
            Column::shown("Share").help("Of all wakeups"),
            |&(_, count)| Cell::share(count as f64, total as f64),
        );
    HtmlTable::new(id, table.build())
}

fn command_line_table(command_lines: &[(u32, String)]) -> HtmlTable {
    let table = Table::of(command_lines, Page)
        .column(Column::shown("Process"), |&(pid, _)| Cell::id(pid))
        .column(Column::shown("Command line"), |(_, line)| Cell {
            is_whole: true,
            ..Cell::text(&**line)
        });
    HtmlTable::new("command-lines", table.build())
}
