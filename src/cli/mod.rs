//! The command line.

mod pprof_spelling;
mod profile_args;
mod record;
mod symbol_args;
