//! Shows a wake graph: as a drawing for DOT and SVG, and as Markdown with Mermaid.

mod draw;
mod markdown;
mod words;

pub use draw::{draw_threads, draw_wakes};
pub use markdown::{Mermaid, WakeSummary};
