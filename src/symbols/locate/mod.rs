//! Finds the files of the very build that a trace or a profile was made with.

pub(crate) mod build_ids;
pub(crate) mod call_sites;
pub(crate) mod finder;
pub(crate) mod identity;
pub(crate) mod kernel;
pub(crate) mod missing;
pub(crate) mod open;
pub(crate) mod search_path;
pub(crate) mod source_files;
