//! The text reports on a view. Those that pprof also has are laid out as it lays them out.

mod call_tree;
mod graph;
mod lines;
mod raw;
mod samples;

pub use call_tree::IndentedTree;
pub use graph::{Peek, Top, Tree};
pub use raw::Raw;
pub use samples::{Comments, Tags, Traces};
