//! The weighted call graph and call tree of a profile.

mod call_graph;
mod call_tree;
mod draw;
pub(crate) mod drawing;
mod nodelets;
mod paths;
mod select;
mod short_name;
mod weigh;

pub(crate) use call_graph::CallGraph;
pub(crate) use call_tree::{CallTree, TreeNode};
pub(crate) use draw::draw;
pub(crate) use paths::{Hop, Path, Paths, Side, SiteId};
pub(crate) use short_name::{elide, short_name};
pub(crate) use weigh::{Edge, Node};
