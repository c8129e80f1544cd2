//! The renderer of tables, and what all of its reports share.

use std::io::{self, Write};

use crate::render::table::{Cell, Column, TableBuilder, write_wrapped};
use crate::{Setting, Wording};

/// How a report that is a table is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TableFormat {
    /// For a terminal; long tables are cut.
    #[default]
    Text,
    /// Everything, as JSON.
    Json,
    /// Every row, separated by tabs.
    Tsv,
}

/// A trace's summary, chains, processes, exits or waits, as a table.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tabular {
    pub(crate) format: TableFormat,
    pub(crate) wording: Wording,
}

impl Tabular {
    /// Tables in this format.
    pub fn new(format: TableFormat) -> Self {
        Self {
            format,
            wording: Wording::default(),
        }
    }

    /// Uses a program's own names for the other formats.
    #[must_use]
    pub fn with_wording(self, wording: Wording) -> Self {
        Self { wording, ..self }
    }

    /// The formats that leave no row out.
    pub(super) fn whole_formats(&self) -> String {
        self.wording
            .spell(&(Setting::Tsv + " and " + Setting::Json))
    }
}

pub(super) fn write_json(value: &impl serde::Serialize, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}

pub(super) fn write_warnings(warnings: &[String], out: &mut dyn Write) -> io::Result<()> {
    if !warnings.is_empty() {
        writeln!(out)?;
    }
    warnings
        .iter()
        .try_for_each(|warning| write_wrapped("Warning: ", warning, out))
}

/// The first rows, which are all that a terminal shows.
pub(crate) fn first<T>(rows: &[T], count: usize) -> &[T] {
    &rows[..rows.len().min(count)]
}

pub(super) fn percent_of(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| 100.0 * part as f64 / whole as f64)
}

/// Adds the columns of a comparison, whose rows have a rate in the base and one now.
pub(super) fn with_rates<T>(
    table: TableBuilder<'_, T>,
    rates: impl Fn(&T) -> [f64; 2],
) -> TableBuilder<'_, T> {
    let column = |key, title, page_title, help| {
        Column::new(key, title)
            .on_page(page_title)
            .help(help)
            .decimals(2, 2)
    };
    let change = |row: &T| rates(row)[1] - rates(row)[0];
    let largest = table
        .items()
        .iter()
        .map(|row| change(row).abs())
        .fold(f64::MIN_POSITIVE, f64::max);
    table
        .column(Column::page_only("Change").help("Per second"), |row| {
            Cell::change(change(row)).with_bar(change(row) / largest)
        })
        .column(
            column("base_rate", "Base/s", "Before", "Per second in the base"),
            |row| Cell::figure(rates(row)[0]),
        )
        .column(
            column("rate", "Now/s", "After", "Per second in the new trace"),
            |row| Cell::figure(rates(row)[1]),
        )
        .column(column("change", "Change/s", "", ""), |row| {
            Cell::change(change(row))
        })
}
