//! The weighted call graph and call tree of a view, and graphs that are ready to draw.

mod call_graph;
mod call_tree;
mod contexts;
mod draw;
mod drawing;
mod nodelets;
mod paths;
mod pruning;
mod select;
mod tree_walk;
mod weigh;

pub use call_graph::CallGraph;
pub use call_tree::CallTree;
pub use drawing::{Drawing, DrawnEdge, DrawnNode, DrawnRow, EdgeStyle, NodeShape};
pub(crate) use paths::Hop;
pub(crate) use paths::SamplePath;
pub(crate) use paths::SamplePaths;
pub(crate) use paths::SiteId;
/// The version that [`CallGraph::petgraph`] returns a graph of.
pub use petgraph;
pub use petgraph::graph::NodeIndex;
pub use pruning::Pruning;
pub use tree_walk::{TreeNode, TreeWalk};
pub use weigh::{Edge, Node};
