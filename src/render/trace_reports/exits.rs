//! The `exits` report.

use std::cmp::Reverse;
use std::io::{self, Write};

use super::tabular::{
    TableFormat, Tabular, first, percent_of, with_rates, write_json, write_warnings,
};
use crate::Result;
use crate::render::Renderer;
use crate::render::table::{Cell, Column, Medium, Table, TableBuilder, write_wrapped};
use crate::trace::ExitKind;
use crate::util::text::{duration_in_prose, grouped};
use crate::wakeups::{ExitCause, ExitChange, IdleExits, SpanClass, StateResidency};

const SHOWN_CAUSES: usize = 20;
const SHOWN_CUTTERS: usize = 4;

impl Renderer<IdleExits> for Tabular {
    fn render(&self, exits: &IdleExits, out: &mut dyn Write) -> Result<()> {
        match (self.format, &exits.changes) {
            (TableFormat::Json, _) => write_json(exits, out)?,
            (TableFormat::Tsv, Some(changes)) => {
                change_table(changes, Medium::Spreadsheet).write(out)?
            }
            (TableFormat::Tsv, None) => {
                cause_table(&exits.causes, exits.idle_exits, Medium::Spreadsheet).write(out)?
            }
            (TableFormat::Text, _) => write_text(exits, &self.whole_formats(), out)?,
        }
        Ok(())
    }
}

fn write_text(exits: &IdleExits, whole_formats: &str, out: &mut dyn Write) -> io::Result<()> {
    if let Some(changes) = &exits.changes {
        writeln!(out, "Idle exits by cause, compared as rates.\n")?;
        change_table(first(changes, SHOWN_CAUSES), Medium::Terminal).write(out)?;
        writeln!(out, "\nNow:")?;
    }
    let is_threadless =
        |cause: &&ExitCause| !matches!(cause.kind, ExitKind::Thread | ExitKind::Work);
    let threadless = exits
        .causes
        .iter()
        .filter(is_threadless)
        .map(|cause| cause.exits)
        .sum();
    let rate: f64 = exits.causes.iter().filter_map(|cause| cause.rate).sum();
    writeln!(
        out,
        "{} idle exits in {:.3} s, {:.1} per second. {} of them reached no thread.",
        grouped(exits.idle_exits),
        exits.duration_s,
        rate.abs(),
        grouped(threadless)
    )?;
    if !exits.causes.is_empty() {
        writeln!(out)?;
        cause_table(
            first(&exits.causes, SHOWN_CAUSES),
            exits.idle_exits,
            Medium::Terminal,
        )
        .write(out)?;
        if let Some(more @ 1..) = exits.causes.len().checked_sub(SHOWN_CAUSES) {
            writeln!(
                out,
                "{more} rarer causes are left out. {whole_formats} have them all."
            )?;
        }
        writeln!(out)?;
        span_table(&exits.spans, Medium::Terminal).write(out)?;
        write_cutters(&exits.causes, out)?;
    }
    if !exits.states.is_empty() {
        writeln!(out)?;
        state_table(&exits.states, exits.duration_s, Medium::Terminal).write(out)?;
    }
    write_warnings(&exits.warnings, out)
}

fn write_cutters(causes: &[ExitCause], out: &mut dyn Write) -> io::Result<()> {
    let mut cutters: Vec<_> = causes.iter().filter(|cause| cause.long_exits > 0).collect();
    cutters.sort_by_cached_key(|cause| Reverse(cause.long_exits));
    let all = cutters.iter().map(|cause| cause.long_exits).sum();
    let share = |cause: &&ExitCause| {
        Some(format!(
            "{} {:.0}%",
            cause.name,
            percent_of(cause.long_exits, all)?
        ))
    };
    let listed: Vec<_> = cutters
        .iter()
        .take(SHOWN_CUTTERS)
        .filter_map(share)
        .collect();
    if listed.is_empty() {
        return Ok(());
    }
    write_wrapped(
        "Spans of 10 ms or more are ended by ",
        &listed.join(", "),
        out,
    )
}

/// A page starts each row with its cause, and the other media end it so, as names can be long.
fn with_cause<'a, T>(
    table: TableBuilder<'a, T>,
    cause: impl Fn(&T) -> (ExitKind, &str),
    figures: impl Fn(TableBuilder<'a, T>) -> TableBuilder<'a, T>,
) -> Table {
    let table = table.column(Column::page_only("Cause"), |row| match cause(row) {
        (ExitKind::Unknown, _) => Cell::text("nothing that the trace logs"),
        (kind, name) => Cell::text(name).with_note(Some(kind.name())),
    });
    figures(table)
        .column(Column::new("kind", "Kind").not_on_page(), |row| {
            Cell::text(cause(row).0.name())
        })
        .column(Column::new("name", "Cause").not_on_page(), |row| {
            Cell::text(cause(row).1)
        })
        .build()
}

/// `all` is the exits of all causes.
pub(crate) fn cause_table(causes: &[ExitCause], all: u64, medium: Medium) -> Table {
    let long = Column::new("long_exits", "After 10 ms")
        .help("Exits that ended an idle span of 10 ms or more");
    with_cause(
        Table::of(causes, medium),
        |cause| (cause.kind, &cause.name),
        |table| {
            table
                .column(Column::new("exits", "Exits").sort_key(), |cause| {
                    Cell::count(cause.exits)
                })
                .column(
                    Column::new("rate", "Per s")
                        .on_page("Per second")
                        .decimals(1, 1),
                    |cause| Cell::figure(cause.rate),
                )
                .column(
                    Column::new("percent", "%").on_page("Share").decimals(1, 1),
                    |cause| Cell::share(cause.exits as f64, all as f64),
                )
                .column(long, |cause| Cell::count(cause.long_exits))
        },
    )
}

pub(crate) fn change_table(changes: &[ExitChange], medium: Medium) -> Table {
    with_cause(
        Table::of(changes, medium),
        |cause| (cause.kind, &cause.name),
        |table| with_rates(table, |cause| [cause.base_rate, cause.rate]),
    )
}

pub(crate) fn span_table(classes: &[SpanClass], medium: Medium) -> Table {
    let idle_s = classes.iter().map(|class| class.idle_s).sum();
    Table::of(classes, medium)
        .column(Column::shown("Idle span"), |class| {
            Cell::text(&*class.label())
        })
        .column(Column::shown("Count"), |class| Cell::count(class.spans))
        .column(Column::shown("Seconds").decimals(3, 3), |class| {
            Cell::figure(class.idle_s)
        })
        .column(
            Column::shown("% of idle")
                .on_page("Time")
                .help("Of all idle time"),
            |class| Cell::share(class.idle_s, idle_s),
        )
        .build()
}

pub(crate) fn state_table(states: &[StateResidency], duration_s: f64, medium: Medium) -> Table {
    let mean_stay = |state: &StateResidency| {
        let stay_ns = 1e9 * state.residency_s / state.entries as f64;
        if state.entries == 0 {
            Cell::default()
        } else {
            Cell::formatted(duration_in_prose(stay_ns), stay_ns)
        }
    };
    Table::of(states, medium)
        .column(Column::shown("CPU"), |state| Cell::id(u32::from(state.cpu)))
        .column(Column::shown("C-state"), |state| Cell::id(state.index))
        .column(Column::shown("Entries"), |state| Cell::count(state.entries))
        .column(Column::shown("Seconds").decimals(3, 3), |state| {
            Cell::figure(state.residency_s)
        })
        .column(
            Column::shown("% of time")
                .on_page("Time")
                .help("Of the window"),
            |state| Cell::share(state.residency_s, duration_s),
        )
        .column(Column::shown("Mean stay"), mean_stay)
        .build()
}
