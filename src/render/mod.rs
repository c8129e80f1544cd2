//! The renderers, which write a view, a graph or an analysis's data in one format each.
//!
//! They use nothing but the crate's public interface, so yours can do whatever they do.

mod amounts;
mod callgrind;
mod dot;
mod firefox;
mod flamegraph;
mod folded;
mod html;
mod listing;
mod palette;
mod plain;
mod pprof;
mod renderer;
mod search;
mod svg;
mod tables;
mod threads;
mod top_proto;

pub use callgrind::Callgrind;
pub use dot::Dot;
pub use firefox::Firefox;
pub use flamegraph::FlameGraph;
pub use folded::Folded;
pub use html::{Html, HtmlOptions, Page, TracePage};
pub use listing::Listing;
pub use plain::{Comments, IndentedTree, Peek, Raw, Tags, Top, Traces, Tree};
pub use pprof::Pprof;
pub use renderer::Renderer;
pub use svg::Svg;
pub use tables::{IdleWakeupsTable, TableFormat, Tabular};
pub use threads::draw_threads;
pub use top_proto::TopProto;
