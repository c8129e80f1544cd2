//! Turns addresses into functions, lines and inlines.

#[cfg(not(feature = "symbols"))]
mod absent;
mod batch;
mod binary;
mod calls;
#[cfg(feature = "symbols")]
mod debug_info;
mod decode;
mod disassemble;
#[cfg(feature = "symbols")]
mod download;
mod files;
mod finder;
mod frame;
mod guard;
mod hint;
mod identity;
mod kallsyms;
mod kernel;
mod module;
mod modules;
mod options;
mod saved;
mod search_path;
mod servers;
mod source_files;
mod symbolizer;
mod table;
mod trouble;
mod unwind;

#[cfg(not(feature = "symbols"))]
use absent::{debug_info, download};
pub(crate) use binary::hex;
pub(crate) use disassemble::{Disassembly, Instruction};
pub use options::SymbolOptions;
pub(crate) use saved::SavedSymbols;
pub(crate) use source_files::SourceFiles;
pub(crate) use symbolizer::Symbolizer;
pub(crate) use unwind::{LoadedModule, UserState};
