//! The renderer of tables, and what all of its reports share.

use std::io::{self, Write};

use super::grid::write_wrapped;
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
    pub(super) format: TableFormat,
    pub(super) wording: Wording,
}

impl Tabular {
    /// Tables in this format.
    pub fn new(format: TableFormat) -> Self {
        Self {
            format,
            wording: Wording::default(),
        }
    }

    /// The same, with a program's own names for the other formats.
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
