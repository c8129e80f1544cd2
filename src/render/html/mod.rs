//! The one-file HTML report.
//!
//! Everything that matters is plain markup, which the page's scripts then make interactive.

mod budget;
mod costs;
mod data;
mod digest;
mod document;
mod download;
mod frame_names;
mod functions;
mod graphs;
mod labels;
mod markdown;
mod measures;
mod names;
mod overview;
mod page;
mod rate_chart;
mod samples;
mod source;
mod stacks;
mod table;
mod threads;

pub use document::Html;
pub(crate) use page::TracePage;
pub use page::{HtmlOptions, Page};
