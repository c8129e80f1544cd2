//! Learns of processes, their command lines and their binaries, and follows them through time.

mod binaries;
mod change;
mod command_line;
mod process_files;
mod processes;
pub(in crate::record) mod procfs;
mod watcher;

pub(super) use binaries::MappedFile;
pub(super) use change::{Change, MappedRange, Parentage, TimedChange};
pub(super) use process_files::ProcessFiles;
pub(super) use processes::{LiveProcess, LiveProcesses};
pub(super) use watcher::{TaskWatcher, WatcherPlan};
