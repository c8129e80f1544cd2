//! Turns addresses into functions, lines and inlines, and finds source and machine code.
//!
//! A damaged symbol file can make one of the crates that read them panic. That is caught and
//! becomes a warning, but the panic's message is printed unless the program's hook hides it.

#[cfg(not(feature = "symbols"))]
mod absent;
mod annotate;
mod batch;
mod binary;
mod calls;
#[cfg(feature = "debug-info")]
mod debug_info;
mod decode;
mod disassemble;
#[cfg(feature = "symbols")]
mod download;
mod files;
mod finder;
mod frame;
mod go_table;
mod hint;
mod identity;
mod jit;
mod kallsyms;
mod kernel;
mod keys;
mod misses;
mod module;
mod modules;
mod options;
mod profiles;
#[cfg(all(feature = "cli", target_os = "linux"))]
pub(crate) mod recording;
mod saved;
mod search_path;
mod servers;
mod source_files;
mod symbolizer;
mod table;
mod terms;
mod trouble;
mod unwind;
mod unwind_tables;

#[cfg(not(feature = "debug-info"))]
use absent::debug_info;
#[cfg(not(feature = "symbols"))]
use absent::download;
pub use annotate::{Annotated, AnnotatedCode, AnnotatedSource, Charge, SourceLine};
pub(crate) use batch::FrameWriter;
pub use disassemble::Instruction;
#[cfg(all(feature = "cli", feature = "https"))]
pub(crate) use download::system_tls;
pub(crate) use frame::{SymbolFrame, demangle};
pub(crate) use identity::LoadedModule;
#[cfg(all(feature = "cli", target_os = "linux"))]
pub(crate) use jit::parse_jit_map;
pub(crate) use jit::{is_jit_map, jit_map_path};
pub(crate) use kallsyms::Kallsyms;
pub use keys::WindowsKeys;
pub(crate) use keys::hex;
pub use options::{Demangling, SymbolOptions};
#[cfg(all(feature = "cli", target_os = "linux"))]
pub(crate) use saved::SavedModule;
pub(crate) use saved::{SavedIndex, SavedSymbols};
pub use symbolizer::Symbolizer;
pub(crate) use table::{SymbolTable, SymbolTableBuilder};
#[cfg(all(feature = "cli", target_os = "linux"))]
pub(crate) use unwind::is_python_module;
pub(crate) use unwind::{Unwinders, UserState};
