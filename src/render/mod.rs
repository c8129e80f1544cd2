//! The writers, one module for each output format.

pub(crate) mod callgrind;
pub(crate) mod dot;
pub(crate) mod firefox;
pub(crate) mod flamegraph;
pub(crate) mod folded;
pub(crate) mod html;
mod palette;
pub(crate) mod pprof;
pub(crate) mod source;
pub(crate) mod svg;
pub(crate) mod tables;
pub(crate) mod terminal;
pub(crate) mod text;
