//! The reports on a trace that are tables: as text, tab-separated values or JSON.

pub(crate) mod chains;
#[cfg(feature = "cli")]
pub(crate) mod idlewakeups;
pub(crate) mod processes;
pub(crate) mod summary;
mod table;

use std::io::{self, Write};

fn write_json(value: &impl serde::Serialize, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}

fn write_warnings(warnings: &[String], out: &mut dyn Write) -> io::Result<()> {
    if !warnings.is_empty() {
        writeln!(out)?;
    }
    warnings
        .iter()
        .try_for_each(|warning| table::write_wrapped("Warning: ", warning, out))
}
