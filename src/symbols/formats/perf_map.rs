//! Reads the perf maps in which a JIT or an interpreter lists the code that it wrote.

use super::symbol_table::{SymbolTable, SymbolTableBuilder};

/// Where a process writes its map, which also names the module of its code.
pub(crate) fn jit_map_path(pid: u32) -> String {
    format!("/tmp/perf-{pid}.map")
}

pub(crate) fn is_jit_map(path: &str) -> bool {
    path.strip_prefix("/tmp/perf-")
        .and_then(|rest| rest.strip_suffix(".map"))
        .is_some_and(|pid| pid.parse::<u32>().is_ok())
}

/// Reads lines such as `7f3c5e0412c0 1a4 JS:*tick /app/main.js:3:14`.
pub(crate) fn parse_jit_map(bytes: &[u8]) -> SymbolTable {
    let mut table = SymbolTableBuilder::default();
    let number = |text: &str| u64::from_str_radix(text.trim_start_matches("0x"), 16).ok();
    for line in String::from_utf8_lossy(bytes).lines() {
        let mut fields = line.splitn(3, ' ');
        if let (Some(start), Some(size), Some(name)) = (
            fields.next().and_then(number),
            fields.next().and_then(number),
            fields.next(),
        ) {
            table.push(start, size, 0, name.trim());
        }
    }
    table.finish()
}
