//! Draws a graph as SVG, without Graphviz.

mod cards;
mod labels;
mod layout;
mod path;
mod picture;
mod xml;

pub(super) use picture::Picture;
pub use picture::Svg;
pub(super) use xml::{MAX_NAME_CHARS, Px, XmlText};
