//! Lays out the lines of the screen.

use unicode_width::UnicodeWidthChar;

use super::console::LineStyle;
use super::figures::{RowId, Snapshot, WatchRow};
use crate::render::table::{Cell, Column, Medium, Table};
use crate::util::text::{Terminal, duration_in_prose};

pub(super) type ScreenLine = (LineStyle, String);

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

pub(super) fn totals(figures: &Snapshot) -> ScreenLine {
    let Snapshot { summary, exits, .. } = figures;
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
    (LineStyle::Heading, text)
}

/// A heading and `room` lines, scrolled so that the chosen row is among them.
pub(super) fn table(
    [id, name]: [&'static str; 2],
    rows: &[&WatchRow],
    chosen: Option<usize>,
    room: usize,
) -> Vec<ScreenLine> {
    let first = chosen.map_or(0, |chosen| (chosen + 1).saturating_sub(room));
    let period = |ms: f64| Cell::formatted(duration_in_prose(ms * 1e6), ms);
    let table = Table::of(
        &rows[first.min(rows.len())..rows.len().min(first + room)],
        Medium::Terminal,
    )
    .column(Column::shown(id).min_width(8), |row| {
        let (RowId::Process(id) | RowId::Thread(id)) = row.id;
        Cell::id(id)
    })
    .column(Column::shown(name), |row| {
        Cell::text(&*fitted(&row.name, NAME_COLUMNS))
    })
    .column(Column::shown("Wakeups/s"), |row| Cell::figure(row.rate))
    .column(Column::shown("Period").min_width(8), |row| {
        row.period_ms.map(period).unwrap_or_default()
    })
    .column(Column::shown("CPU ms/s"), |row| {
        Cell::figure(row.cpu_ms_per_s)
    })
    .column(Column::shown("Code"), |row| Cell::text(&*row.code));
    let mut lines = with_heading(&table.build_with_blank_columns());
    if let Some((style, _)) = chosen.and_then(|chosen| lines.get_mut(1 + chosen - first)) {
        *style = LineStyle::Chosen;
    }
    lines.resize(room + 1, (LineStyle::Plain, String::new()));
    lines
}

pub(super) fn exits(figures: &Snapshot, room: usize) -> Vec<ScreenLine> {
    let causes = &figures.exits.causes;
    let table = Table::of(&causes[..causes.len().min(room)], Medium::Terminal)
        .column(Column::shown("Kind").min_width(8), |cause| {
            Cell::text(cause.kind.name())
        })
        .column(Column::shown("Why the CPUs left idle"), |cause| {
            Cell::text(&*fitted(&cause.name, NAME_COLUMNS))
        })
        .column(Column::shown("Exits/s").min_width(9), |cause| {
            Cell::figure(cause.rate)
        });
    with_heading(&table.build_with_blank_columns())
}

fn with_heading(table: &Table) -> Vec<ScreenLine> {
    let looks = [LineStyle::Heading]
        .into_iter()
        .chain(std::iter::repeat(LineStyle::Plain));
    looks.zip(table.lines(usize::MAX)).collect()
}
