//! Named ranges of addresses: a symbol table, PE exports, kallsyms or a JIT map.

use std::ops::Range;

#[derive(Debug)]
struct SymbolRow {
    addresses: Range<u64>,
    name: Range<usize>,
    rank: u8,
}

#[derive(Debug, Default)]
pub(crate) struct SymbolTableBuilder(SymbolTable);

impl SymbolTableBuilder {
    /// Adds a symbol, which ends early if another starts inside it. Of those with one start, the
    /// last with the highest rank wins. An empty name only ends the symbol before it.
    pub fn push(&mut self, start: u64, size: u64, rank: u8, name: &str) {
        let SymbolTable { names, rows } = &mut self.0;
        let name_start = names.len();
        names.push_str(name);
        rows.push(SymbolRow {
            addresses: start..start.saturating_add(size),
            name: name_start..names.len(),
            rank,
        });
    }

    pub fn finish(mut self) -> SymbolTable {
        self.0
            .rows
            .sort_by_key(|row| (row.addresses.start, row.rank));
        self.0
    }
}

#[derive(Debug, Default)]
pub(crate) struct SymbolTable {
    names: String,
    rows: Vec<SymbolRow>,
}

impl SymbolTable {
    /// The symbol at an address, and its extent.
    pub fn find(&self, address: u64) -> Option<(&str, Range<u64>)> {
        let after = self
            .rows
            .partition_point(|row| row.addresses.start <= address);
        let row = &self.rows[after.checked_sub(1)?];
        let end = self
            .rows
            .get(after)
            .map_or(u64::MAX, |next| next.addresses.start)
            .min(row.addresses.end);
        (address < end && !row.name.is_empty())
            .then(|| (&self.names[row.name.clone()], row.addresses.start..end))
    }
}
