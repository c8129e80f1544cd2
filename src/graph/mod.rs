//! The weighted call graph and call tree of a view, and graphs that are ready to draw.

mod actors;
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

pub use actors::{Actor, ActorGraph};
pub use call_graph::CallGraph;
pub use call_tree::CallTree;
pub use drawing::{Drawing, DrawnEdge, DrawnNode, EdgeStyle, NodeShape};
pub use paths::{Hop, SamplePath, SamplePaths, SiteId};
/// The version that [`CallGraph::petgraph`] returns a graph of.
pub use petgraph;
pub use petgraph::graph::NodeIndex;
pub use pruning::Pruning;
pub use tree_walk::{TreeNode, TreeWalk};
pub use weigh::{Edge, Node};
