//! The wake graph: who wakes whom, from which code, and what started each chain.

mod arrow_ids;
mod builder;
mod chain;
mod model;
mod of_trace;
mod of_view;
mod pools;
mod pruning;
pub(super) mod steps;
mod wait_kinds;

pub(crate) use arrow_ids::ArrowIds;
pub use model::{BoxKind, CodeRole, RowCode, WakeBox, WakeCost, WakeEdge, WakeGraph, WakeRow};
pub(crate) use of_trace::{GraphScope, wake_graph};
