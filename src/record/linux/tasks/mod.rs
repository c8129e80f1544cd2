//! Learns of processes, their command lines and their binaries, and follows them through time.

mod binaries;
mod change;
mod home;
mod processes;
pub(super) mod procfs;
mod watcher;

pub(super) use binaries::MappedFile;
pub(super) use change::{Change, MappedRange, Parentage, TimedChange};
pub(super) use home::Home;
pub(super) use processes::{LiveProcess, LiveProcesses};
pub(super) use watcher::Watcher;
