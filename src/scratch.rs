//! Temporary files, with a message that says what to do if none can be made.

use std::fs::File;
use std::io;

use tempfile::TempDir;

/// A file without a name, which is gone when it is closed, however the program ends.
pub(crate) fn file() -> io::Result<File> {
    tempfile::tempfile().map_err(explain)
}

pub(crate) fn folder() -> io::Result<TempDir> {
    tempfile::tempdir().map_err(explain)
}

fn explain(error: io::Error) -> io::Error {
    let text = format!(
        "cannot make a temporary file in {} ({}); set TMPDIR to a folder with room",
        std::env::temp_dir().display(),
        error.kind()
    );
    io::Error::new(error.kind(), text)
}
