//! What each report says, and how its real reader takes it.

mod callgrind;
mod causes;
mod comparisons;
mod diffs;
mod dot;
mod exits;
mod findings;
mod joined;
mod parity;
mod pictures;
mod properties;
mod sentences;
mod source;
mod strangers;
mod summary;
mod text;
mod views;
pub mod waits;
mod wake_graph;
mod warnings;
