//! The `exits` report.

use std::cmp::Reverse;
use std::io::{self, Write};

use super::grid::{Entry, Grid, WIDTH, percent_of, write_wrapped};
use super::tabular::{TableFormat, Tabular, write_json, write_warnings};
use crate::Result;
use crate::render::Renderer;
use crate::text::{duration_in_prose, grouped};
use crate::trace::ExitKind;
use crate::wakeups::{ExitCause, ExitChange, IdleExits, SpanClass, StateResidency};

const SHOWN_CAUSES: usize = 20;
const SHOWN_CUTTERS: usize = 4;

impl Renderer<IdleExits> for Tabular {
    fn render(&self, exits: &IdleExits, out: &mut dyn Write) -> Result<()> {
        match (self.format, &exits.changes) {
            (TableFormat::Json, _) => write_json(exits, out)?,
            (TableFormat::Tsv, Some(changes)) => {
                change_table(changes, ["base_rate", "rate", "change", "kind", "name"])
                    .write_tsv(out)?
            }
            (TableFormat::Tsv, None) => {
                let headings = ["exits", "rate", "percent", "long_exits", "kind", "name"];
                cause_table(&exits.causes, exits.idle_exits, headings).write_tsv(out)?;
            }
            (TableFormat::Text, _) => write_text(exits, &self.whole_formats(), out)?,
        }
        Ok(())
    }
}

fn first<T>(rows: &[T]) -> &[T] {
    &rows[..rows.len().min(SHOWN_CAUSES)]
}

fn write_text(exits: &IdleExits, whole_formats: &str, out: &mut dyn Write) -> io::Result<()> {
    if let Some(changes) = &exits.changes {
        writeln!(out, "Idle exits by cause, compared as rates.\n")?;
        change_table(
            first(changes),
            ["Base/s", "Now/s", "Change/s", "Kind", "Cause"],
        )
        .write_aligned(WIDTH, out)?;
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
        let headings = ["Exits", "Per s", "%", "After 10 ms", "Kind", "Cause"];
        cause_table(first(&exits.causes), exits.idle_exits, headings).write_aligned(WIDTH, out)?;
        if let Some(more @ 1..) = exits.causes.len().checked_sub(SHOWN_CAUSES) {
            writeln!(
                out,
                "{more} rarer causes are left out. {whole_formats} have them all."
            )?;
        }
        writeln!(out)?;
        span_table(&exits.spans).write_aligned(WIDTH, out)?;
        write_cutters(&exits.causes, out)?;
    }
    if !exits.states.is_empty() {
        writeln!(out)?;
        state_table(&exits.states, exits.duration_s).write_aligned(WIDTH, out)?;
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

fn cause_table(causes: &[ExitCause], all: u64, headings: [&'static str; 6]) -> Grid {
    let row = |cause: &ExitCause| {
        vec![
            Entry::count(cause.exits),
            Entry::decimal(cause.rate, 1),
            Entry::decimal(percent_of(cause.exits, all), 1),
            Entry::count(cause.long_exits),
            Entry::text(cause.kind.name()),
            Entry::text(cause.name.as_str()),
        ]
    };
    Grid {
        headings: headings.to_vec(),
        rows: causes.iter().map(row).collect(),
    }
}

fn change_table(changes: &[ExitChange], headings: [&'static str; 5]) -> Grid {
    let row = |cause: &ExitChange| {
        vec![
            Entry::decimal(cause.base_rate, 2),
            Entry::decimal(cause.rate, 2),
            Entry::Number(format!("{:+.2}", cause.change)),
            Entry::text(cause.kind.name()),
            Entry::text(cause.name.as_str()),
        ]
    };
    Grid {
        headings: headings.to_vec(),
        rows: changes.iter().map(row).collect(),
    }
}

fn span_table(classes: &[SpanClass]) -> Grid {
    let idle_s: f64 = classes.iter().map(|class| class.idle_s).sum();
    let row = |class: &SpanClass| {
        vec![
            Entry::text(class.label().as_str()),
            Entry::count(class.spans),
            Entry::decimal(class.idle_s, 3),
            Entry::decimal((idle_s > 0.0).then(|| 100.0 * class.idle_s / idle_s), 1),
        ]
    };
    Grid {
        headings: vec!["Idle span", "Count", "Seconds", "% of idle"],
        rows: classes.iter().map(row).collect(),
    }
}

fn state_table(states: &[StateResidency], duration_s: f64) -> Grid {
    let row = |state: &StateResidency| {
        vec![
            Entry::id(u32::from(state.cpu)),
            Entry::id(state.index),
            Entry::count(state.entries),
            Entry::decimal(state.residency_s, 3),
            Entry::decimal(
                (duration_s > 0.0).then(|| 100.0 * state.residency_s / duration_s),
                1,
            ),
            Entry::Number(if state.entries == 0 {
                String::new()
            } else {
                duration_in_prose(1e9 * state.residency_s / state.entries as f64)
            }),
        ]
    };
    Grid {
        headings: vec![
            "CPU",
            "C-state",
            "Entries",
            "Seconds",
            "% of time",
            "Mean stay",
        ],
        rows: states.iter().map(row).collect(),
    }
}
