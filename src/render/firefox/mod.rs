//! Writes the Firefox Profiler's processed format: for a trace, a timed track for each thread.

mod file;
mod frames;
mod stacks;
mod track;
mod weights;

pub use file::Firefox;
