//! Small tools that know nothing of profiles or traces.

pub(crate) mod grouping;
pub(crate) mod intern;
pub(crate) mod limits;
pub(crate) mod panics;
pub(crate) mod parallel;
pub(crate) mod progress;
pub(crate) mod protobuf;
pub(crate) mod scratch;
pub(crate) mod text;
pub(crate) mod timings;
