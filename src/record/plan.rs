//! What to record.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

pub(crate) struct Plan {
    pub output: PathBuf,
    pub duration: Option<Duration>,
    /// `--call-graph dwarf`, which only perf has.
    pub copies_stacks: bool,
    /// Empty for none.
    pub command: Vec<OsString>,
}
