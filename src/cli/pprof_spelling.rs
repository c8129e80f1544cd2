//! Translates a pprof command line into ours.
use std::ffi::OsString;
/// `arguments` excludes the program's name. Our own spellings pass through unchanged.
pub(super) fn translate(arguments: Vec<OsString>, _ours: &clap::Command) -> crate::error::Result<Vec<OsString>> {
    Ok(arguments)
}
