//! Writes a table as tab-separated values.

use std::io::{self, Write};

use super::{Cell, Table, Value};

impl Cell {
    pub fn for_spreadsheet(&self, decimals: usize) -> String {
        // A spreadsheet runs what starts like a formula, and strips quotes to find one.
        let is_formula = matches!(&self.value, Value::Text(text) if text.trim_start().starts_with(['=', '+', '-', '@', '"']));
        format!(
            "{}{}",
            if is_formula { "'" } else { "" },
            self.for_terminal(decimals)
        )
    }
}

impl Table {
    pub(super) fn write_tsv(&self, out: &mut dyn Write) -> io::Result<()> {
        let keys: Vec<_> = self.columns.iter().map(|(column, _)| column.key).collect();
        writeln!(out, "{}", keys.join("\t"))?;
        for row in self.rows() {
            let cells: Vec<_> = row
                .map(|(column, cell)| cell.for_spreadsheet(column.decimals[1]))
                .collect();
            writeln!(out, "{}", cells.join("\t"))?;
        }
        Ok(())
    }
}
