//! The sections that only a trace has: its threads, wakers, idle states and chains.

use std::cmp::Reverse;
use std::ops::Range;

use indexmap::IndexMap;

use super::budget::Budget;
use super::costs::CostSections;
use super::names::process_name;
use super::page::TracePage;
use super::rate_chart::RateChart;
use super::table::{Cell, Table, interval_bound};
use crate::render::amounts::ratio;
use crate::render::svg::XmlText;
use crate::text::{duration, rounded, signed};
use crate::wakeups::{Chain, Diff, ThreadSummary};

pub(super) struct TraceSections {
    /// Added to the headings of a diff, where these sections describe only one of the traces.
    pub scope: &'static str,
    pub changes: Option<Table>,
    pub timeline: Option<RateChart>,
    pub threads: Table,
    pub intervals_hint: String,
    pub wakers: Table,
    pub knows_wakers: bool,
    /// The ids and the names of the processes that the reader can pick, then of the threads.
    pub choices: [Vec<(u32, XmlText)>; 2],
    pub costs: CostSections,
    pub c_states: Option<Table>,
    pub chains: Option<Table>,
    pub command_lines: Option<Table>,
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
        let bins = interval_bins(threads);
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
        let states: Vec<_> = summary
            .c_states
            .iter()
            .map(|(index, &count)| (format!("State {index}"), count))
            .collect();
        let states = budget.first_rows(&states, "idle states", "summary");
        let chains = budget.first_rows(chains, "chains", "chains");
        let command_lines = budget.first_rows(command_lines, "command lines", "processes");
        Self {
            scope: if summary.diff.is_some() {
                " in the new trace"
            } else {
                ""
            },
            changes: summary.diff.as_ref().map(|diff| change_table(diff, budget)),
            timeline: RateChart::new(summary),
            costs: CostSections::new(trace, budget),
            intervals_hint: if bins.is_empty() {
                String::new()
            } else {
                intervals_hint
            },
            threads: Table {
                omitted: summary.threads.len() - threads.len(),
                ..thread_table(threads, summary.idle_wakeups, bins)
            },
            knows_wakers: summary.wakers.keys().any(|waker| waker != "Unknown"),
            choices: choices(if summary.diff.is_some() { &[] } else { threads }),
            wakers: count_table("waker-table", "Waker", wakers, summary.idle_wakeups),
            c_states: (!states.is_empty())
                .then(|| count_table("c-states", "C-state", states, summary.idle_wakeups)),
            chains: chains
                .iter()
                .any(|chain| chain.steps.len() > 2)
                .then(|| chain_table(chains)),
            command_lines: (!command_lines.is_empty()).then(|| command_line_table(command_lines)),
        }
    }
}

fn choices(threads: &[ThreadSummary]) -> [Vec<(u32, XmlText)>; 2] {
    let choice = |id: u32, name: Option<String>| {
        (
            id,
            XmlText::capped(&format!("{} {id}", name.unwrap_or_default()), 50),
        )
    };
    let processes = threads
        .iter()
        .filter_map(|thread| Some(choice(thread.pid?, process_name(thread))));
    let threads = threads
        .iter()
        .map(|thread| choice(thread.tid, thread.name.clone()));
    [processes.collect::<IndexMap<_, _>>(), threads.collect()]
        .map(|choices| choices.into_iter().collect())
}

/// The bins that any of the threads uses. All histograms show these, so that they line up.
fn interval_bins(threads: &[ThreadSummary]) -> Range<usize> {
    let used = threads
        .iter()
        .flat_map(|thread| thread.intervals.iter().enumerate())
        .filter(|bin| *bin.1 > 0);
    used.map(|(bin, _)| bin..bin + 1)
        .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
        .unwrap_or(0..0)
}

fn rate_cell(rate: f64) -> Cell {
    Cell::number(rate, &rounded(rate))
}

fn thread_table(threads: &[ThreadSummary], total: u64, bins: Range<usize>) -> Table {
    let time = |value: Option<f64>, unit_s: f64| {
        value.map(|value| Cell::number(value, &duration(value * unit_s)))
    };
    let knows_interrupts = threads.iter().any(|thread| thread.by_interrupt > 0);
    Table::of("thread-table", threads)
        .text("Thread", |thread| {
            Cell::text(thread.name.as_deref().unwrap_or("thread"))
                .with_note(&thread.tid.to_string())
        })
        .text("Process", |thread| {
            Cell::text(process_name(thread).as_deref().unwrap_or("–"))
                .with_note(&thread.pid.map_or_else(String::new, |pid| pid.to_string()))
        })
        .number("Wakeups", "", |thread| {
            Some(Cell::count(thread.idle_wakeups))
        })
        .descending()
        .number("Per second", "", |thread| thread.rate.map(rate_cell))
        .number("Share", "Of all wakeups", |thread| {
            Some(Cell::share(ratio(thread.idle_wakeups as f64, total as f64)))
        })
        .number(
            "By interrupt",
            "Wakeups that came from a timer or a device, not from another thread",
            |thread| knows_interrupts.then(|| Cell::count(thread.by_interrupt)),
        )
        .number(
            "Period",
            "The median interval, if the wakeups are regular",
            |thread| time(thread.period_ms, 1e-3),
        )
        .number("Intervals", "", |thread| {
            Cell::intervals(&thread.intervals, bins.clone())
        })
        .number("Wait", "Mean time asleep before a wakeup", |thread| {
            time(thread.avg_wait_ms, 1e-3)
        })
        .number(
            "Ready",
            "Mean time from being woken to getting a CPU",
            |thread| time(thread.avg_ready_us, 1e-6),
        )
        .number("Run", "Mean time on the CPU after a wakeup", |thread| {
            time(thread.avg_run_us, 1e-6)
        })
        .filtered_by("thread")
        .build()
}

fn change_table(diff: &Diff, budget: &mut Budget) -> Table {
    let changes = budget.first_rows(&diff.threads, "changed threads", "summary");
    let largest = changes
        .iter()
        .map(|thread| thread.change.abs())
        .fold(0.0, f64::max);
    Table::of("change-table", changes)
        .text("Thread", |thread| {
            Cell::text(thread.name.as_deref().unwrap_or("unnamed threads"))
        })
        .text("Process", |thread| {
            Cell::text(thread.process.as_deref().unwrap_or("–"))
        })
        .number("Change", "In wakeups per second", |thread| {
            Some(
                Cell::number(thread.change, &signed(thread.change))
                    .with_bar(ratio(thread.change, largest)),
            )
        })
        .number("Before", "Wakeups per second in the base", |thread| {
            Some(rate_cell(thread.base_rate))
        })
        .number("After", "Wakeups per second in the new trace", |thread| {
            Some(rate_cell(thread.rate))
        })
        .build()
}

fn count_table(id: &str, title: &'static str, counts: &[(String, u64)], total: u64) -> Table {
    Table::of(id, counts)
        .text(title, |(name, _)| Cell::text(name))
        .number("Wakeups", "", |&(_, count)| Some(Cell::count(count)))
        .number("Share", "Of all wakeups", |&(_, count)| {
            Some(Cell::share(ratio(count as f64, total as f64)))
        })
        .build()
}

fn chain_table(chains: &[Chain]) -> Table {
    Table::of("chain-table", chains)
        .text("Chain", |chain| Cell::text(&chain.steps.join(" → ")))
        .number(
            "All steps",
            "Wakeups of all the threads on the way",
            |chain| Some(Cell::count(chain.total_wakeups)),
        )
        .number(
            "Last step",
            "Wakeups of the last thread that came this way",
            |chain| Some(Cell::count(chain.wakeups)),
        )
        .number(
            "CPU ms/s",
            "Per second, of all the threads on the way",
            |chain| chain.cpu_ms_per_s.map(rate_cell),
        )
        .text("When", |chain| {
            Cell::text(
                &chain
                    .timing
                    .map(|timing| timing.label())
                    .unwrap_or_default(),
            )
        })
        .build()
}

fn command_line_table(command_lines: &[(u32, String)]) -> Table {
    Table::of("command-lines", command_lines)
        .number("Process", "", |(pid, _)| {
            Some(Cell::number(f64::from(*pid), &pid.to_string()))
        })
        .text("Command line", |(_, line)| Cell::whole_text(line))
        .build()
}
