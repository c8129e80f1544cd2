//! Writes the Firefox Profiler's processed format: for a trace, a timed track for each thread.

mod frames;
mod marker;
mod tracks;
mod weights;

pub use tracks::Firefox;
