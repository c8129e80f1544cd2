//! The pprof format.

mod decode;
mod encode;
mod field;
#[rustfmt::skip]
mod proto;
mod records;
mod sniff;

pub(crate) use decode::read;
pub(crate) use sniff::{is_otlp, recognize};
