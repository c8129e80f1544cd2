//! A reader for each format of profile.

pub(crate) mod folded;
pub(crate) mod json;
pub(crate) mod legacy;
pub(crate) mod pprof;
pub(crate) mod speedscope;
pub(crate) mod v8;
