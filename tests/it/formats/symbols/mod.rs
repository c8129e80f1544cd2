//! Finding and reading symbols.

mod elf;
mod kernel;
mod pdb;
#[cfg(target_os = "linux")]
mod pprof_modes;
mod saved;
pub mod servers;
