//! The pprof format.

mod decode;
mod encode;
mod field;
#[rustfmt::skip]
mod proto;
mod records;
mod sniff;
mod wire;

pub(crate) use decode::read;
pub(crate) use sniff::{OtherProtobuf, other_protobuf, recognize, refuse_legacy};
