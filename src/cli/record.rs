//! The `record` command.
use crate::error::Result;
use std::path::PathBuf;
#[derive(Debug, clap::Args)]
pub(super) struct RecordArgs {}
/// Records, and returns the file that was saved, whose summary the caller prints.
pub(super) fn run(_args: RecordArgs) -> Result<PathBuf> {
    Err(crate::error::invalid!("not built yet"))
}
