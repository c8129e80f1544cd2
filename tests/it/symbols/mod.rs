//! Symbols and annotated source.

mod elf;
mod inputs;
mod kernel;
mod pdb;
#[cfg(target_os = "linux")]
mod pprof_modes;
mod saved;
pub mod servers;
mod source;
