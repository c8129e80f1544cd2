//! Turns addresses into functions, lines and inlines, and finds source and machine code.
//!
//! A damaged symbol file can make one of the crates that read them panic. That is caught and
//! becomes a warning, but the panic's message is printed unless the program's hook hides it.

mod annotate;
mod batch;
#[cfg(not(feature = "symbols"))]
mod disabled;
mod formats;
mod frame;
mod locate;
mod module;
mod module_cache;
mod options;
mod profiles;
#[cfg(all(feature = "cli", target_os = "linux"))]
pub(crate) mod recording;
mod saved;
mod server;
mod symbolizer;
mod unwind;

pub use annotate::disassemble::Instruction;
pub use annotate::{Annotated, AnnotatedCode, AnnotatedSource, Charge, SourceLine};
pub(crate) use batch::FrameWriter;
pub(crate) use formats::kallsyms::Kallsyms;
#[cfg(feature = "cli")]
pub(crate) use formats::partial_copy::CopyDetail;
#[cfg(all(feature = "cli", target_os = "linux"))]
pub(crate) use formats::perf_map::parse_jit_map;
pub(crate) use formats::perf_map::{is_jit_map, jit_map_path};
pub(crate) use formats::symbol_table::{SymbolTable, SymbolTableBuilder};
pub(crate) use frame::{SymbolFrame, demangle};
pub(crate) use locate::build_ids::WindowsKeys;
pub(crate) use locate::build_ids::hex;
pub(crate) use locate::identity::LoadedModule;
pub use options::{Demangling, SymbolOptions};
#[cfg(all(feature = "cli", target_os = "linux"))]
pub(crate) use saved::SavedModule;
pub(crate) use saved::{SavedIndex, SavedSymbols};
#[cfg(all(feature = "cli", feature = "https"))]
pub(crate) use server::http::crypto_provider;
pub use symbolizer::Symbolizer;
#[cfg(all(feature = "cli", target_os = "linux"))]
pub(crate) use unwind::is_python_module;
pub(crate) use unwind::{Unwinders, Unwound, UserState};
