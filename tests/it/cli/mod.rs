//! The command line: its commands, spellings and exit codes.

mod check;
mod command_line;
mod idlewakeups;
#[cfg(target_os = "linux")]
mod manual;
mod pprof_spelling;
#[cfg(all(feature = "https", feature = "serve", target_os = "linux"))]
mod program;
