//! Writes the perf.data, and gathers the symbols that are attached to it.

mod description;
mod file;
mod records;
mod used_code;

pub(super) use description::{Description, SavedEvent};
pub(super) use file::DataFile;
pub(super) use records::{Records, SavedSample, Stamp};
pub(super) use used_code::UsedCode;
