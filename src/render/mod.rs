//! The renderers, which write a view, a graph or an analysis's data in one format each.

mod amounts;
mod callgrind;
mod dot;
mod firefox;
mod flamegraph;
mod folded;
mod html;
mod listing;
mod palette;
mod pprof;
mod pprof_text;
mod renderer;
pub(crate) mod report;
mod search;
mod svg;
pub(crate) mod table;
mod top_proto;
mod trace_reports;
mod wakes;

pub use callgrind::Callgrind;
pub use dot::Dot;
pub use firefox::Firefox;
pub use flamegraph::FlameGraph;
pub use folded::Folded;
pub(crate) use html::TracePage;
pub use html::{Html, HtmlOptions, Page};
pub use listing::Listing;
pub use pprof::Pprof;
pub use pprof_text::{Comments, IndentedTree, Peek, Raw, Tags, Top, Traces, Tree};
pub use renderer::Renderer;
pub use svg::Svg;
pub use top_proto::TopProto;
#[cfg(feature = "cli")]
pub(crate) use trace_reports::IdleWakeupsTable;
pub use trace_reports::{TableFormat, Tabular};
pub use wakes::{Mermaid, WakeSummary, draw_threads, draw_wakes};
