//! Readers for the files that name code: binaries, debug information and lists of symbols.

pub(crate) mod binary;
#[cfg(feature = "debug-info")]
pub(crate) mod dwarf;
pub(crate) mod go_table;
pub(crate) mod kallsyms;
pub(crate) mod partial_copy;
#[cfg(feature = "debug-info")]
pub(crate) mod pdb;
pub(crate) mod perf_map;
pub(crate) mod symbol_table;

#[cfg(not(feature = "debug-info"))]
pub(crate) use super::disabled::{dwarf, pdb};
