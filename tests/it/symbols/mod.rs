//! Symbols, annotated source and recording.

mod elf;
mod inputs;
mod kernel;
mod pdb;
#[cfg(target_os = "linux")]
mod pprof_modes;
mod record;
mod saved;
mod servers;
mod source;
