//! What `record` appends to a perf.data, where perf does not look.
use crate::{error::Result, symbols::SavedSymbols};
use std::fs::File;

#[derive(Debug, Default)]
pub(crate) struct Attachment {
    /// (pid, command line)
    pub command_lines: Vec<(u32, String)>,
    pub symbols: SavedSymbols,
}

impl Attachment {
    /// Moves the file's position.
    pub fn read(_file: &File) -> Result<Option<Self>> {
        Ok(None)
    }
}
