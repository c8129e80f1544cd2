//! Lays out the lines of the screen.

use unicode_width::UnicodeWidthChar;

use super::console::Look;
use super::figures::{Figures, RowId, WatchRow};
use crate::text::{Terminal, duration_in_prose};

pub(super) type ScreenLine = (Look, String);

const NAME_COLUMNS: usize = 28;

/// Escaped, and cut or padded to exactly this width.
pub(super) fn fitted(text: &str, columns: usize) -> String {
    let mut fitted = String::new();
    let mut used = 0;
    for letter in Terminal(text).to_string().chars() {
        let width = letter.width().unwrap_or(0);
        if used + width > columns {
            break;
        }
        used += width;
        fitted.push(letter);
    }
    fitted + &" ".repeat(columns - used)
}

pub(super) fn totals(figures: &Figures) -> ScreenLine {
    let Figures { summary, exits, .. } = figures;
    let what = if summary.counts_busy_wakeups {
        "wakeups"
    } else {
        "idle wakeups"
    };
    let lost = if summary.lost_events > 0 {
        "; events were lost, so these are too low"
    } else {
        ""
    };
    let text = format!(
        "wakegraph: {:.1} {what} and {:.1} idle exits a second, in the last {:.0} s{lost}",
        summary.rate.unwrap_or(0.0),
        exits.idle_exits as f64 / exits.duration_s,
        summary.duration_s
    );
    (Look::Heading, text)
}

fn columns(id: &str, name: &str, [rate, period, cpu]: [&str; 3], code: &str) -> String {
    format!(
        "{id:>8}  {}  {rate:>9}  {period:>8}  {cpu:>8}  {code}",
        fitted(name, NAME_COLUMNS)
    )
}

/// A heading and `room` lines, scrolled so that the chosen row is among them.
pub(super) fn table(
    [id, name]: [&str; 2],
    rows: &[&WatchRow],
    chosen: Option<usize>,
    room: usize,
) -> Vec<ScreenLine> {
    let mut lines = vec![(
        Look::Heading,
        columns(id, name, ["Wakeups/s", "Period", "CPU ms/s"], "Code"),
    )];
    let first = chosen.map_or(0, |chosen| (chosen + 1).saturating_sub(room));
    for (place, row) in rows.iter().enumerate().skip(first).take(room) {
        let (RowId::Process(id) | RowId::Thread(id)) = row.id;
        let period = row
            .period_ms
            .map(|ms| duration_in_prose(ms * 1e6))
            .unwrap_or_default();
        let text = columns(
            &id.to_string(),
            &row.name,
            [
                &format!("{:.1}", row.rate),
                &period,
                &format!("{:.1}", row.cpu_ms_per_s),
            ],
            &row.code,
        );
        lines.push((
            if chosen == Some(place) {
                Look::Chosen
            } else {
                Look::Plain
            },
            text,
        ));
    }
    lines.resize(room + 1, (Look::Plain, String::new()));
    lines
}

pub(super) fn exits(figures: &Figures, room: usize) -> Vec<ScreenLine> {
    let line = |kind: &str, name: &str, rate: &str| {
        format!("{kind:>8}  {}  {rate:>9}", fitted(name, NAME_COLUMNS))
    };
    let causes = figures.exits.causes.iter().take(room);
    let rows = causes.map(|cause| {
        (
            Look::Plain,
            line(
                cause.kind.name(),
                &cause.name,
                &format!("{:.1}", cause.rate.unwrap_or(0.0)),
            ),
        )
    });
    [(
        Look::Heading,
        line("Kind", "Why the CPUs left idle", "Exits/s"),
    )]
    .into_iter()
    .chain(rows)
    .collect()
}
