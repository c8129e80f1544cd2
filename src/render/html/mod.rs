//! The one-file HTML report.
//!
//! Everything that matters is plain markup, which the page's scripts then make interactive.

mod budget;
mod costs;
mod data;
mod document;
mod download;
mod functions;
mod graphs;
mod markdown;
mod names;
mod number;
mod overview;
mod page;
mod rate_chart;
mod sides;
mod source;
mod stacks;
mod table;
mod threads;

pub use document::Html;
pub use page::{HtmlOptions, Page, TracePage};
