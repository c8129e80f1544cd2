//! Writes the callgrind format, for KCachegrind and `callgrind_annotate`.

mod body;
mod costs;
mod events;
mod file;
mod names;
mod syntax;
mod tree;
mod wakes;

pub use file::Callgrind;
