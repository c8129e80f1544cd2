//! Opens files whose names came from a trace.

use std::fs::{self, File};
use std::path::Path;

use memmap2::Mmap;

/// Opens an ordinary file with something in it. A FIFO or a device could block for ever, and so
/// could some files under /proc, which all claim to be empty.
pub(super) fn open_regular(path: &Path) -> Option<File> {
    fs::metadata(path)
        .ok()
        .filter(|found| found.is_file() && found.len() > 0)?;
    File::open(path).ok()
}

pub(super) fn map_regular(path: &Path) -> Option<Mmap> {
    // SAFETY: the map is only read, by parsers that check their bounds. Like every debugger, we
    // rely on nobody rewriting a binary in place during the run.
    unsafe { Mmap::map(&open_regular(path)?) }.ok()
}
