//! Writes a file, which is replaced only by a whole report and never in place of an input.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use crate::ErrorKind;
use crate::util::scratch;
use crate::util::scratch::UnfinishedFile;
use crate::{Error, Result};

pub(super) type Writer<'a> = &'a mut dyn FnMut(&mut dyn Write) -> Result<()>;

pub(super) fn write_buffered(out: impl Write, write: Writer<'_>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    write(&mut out)?;
    Ok(out.flush()?)
}

/// Whether two paths lead to one file, by whatever links.
pub(super) fn is_same_file(a: &Path, b: &Path) -> bool {
    #[cfg(unix)]
    let identity = |path: &Path| {
        use std::os::unix::fs::MetadataExt;
        fs::metadata(path).map(|file| (file.dev(), file.ino())).ok()
    };
    #[cfg(not(unix))]
    let identity = |path: &Path| path.canonicalize().ok();
    identity(a).is_some() && identity(a) == identity(b)
}

/// Whether the file is ELF or PE. A pipe is not opened, which would drain it.
pub(super) fn is_program(path: &Path) -> bool {
    let mut magic = [0; 4];
    path.is_file()
        && File::open(path)
            .and_then(|mut file| file.read_exact(&mut magic))
            .is_ok()
        && matches!(&magic, b"\x7fELF" | [b'M', b'Z', 0x90 | 0x78, 0])
}

/// `-` among the inputs is standard input. A program is refused whatever the inputs are, since a
/// profile names its binaries itself.
pub(super) fn refuse_overwriting(output: &Path, inputs: &[PathBuf]) -> Result<()> {
    let is_output = |input: &PathBuf| {
        is_same_file(
            if input == "-" {
                Path::new("/dev/stdin")
            } else {
                input
            },
            output,
        )
    };
    let fault = match output.is_file() && output != "-" {
        true if inputs.iter().any(is_output) => "is both an input and the output",
        true if is_program(output) => "is a program, which a report does not replace",
        _ => return Ok(()),
    };
    Err(Error::invalid_option(format!(
        "{} {fault}; give -o another name",
        output.display()
    )))
}

/// A failed run leaves the old file whole.
pub(super) fn replace_file(path: &Path, write: Writer<'_>) -> Result<()> {
    let result = match fs::metadata(path) {
        // A device or a pipe must not be renamed over.
        Ok(old) if !old.is_file() => File::create(path)
            .map_err(Error::from)
            .and_then(|file| write_buffered(file, write)),
        Ok(old) => replace(path, &old, write),
        Err(_) => create(path, write),
    };
    result.map_err(|error| match error.kind() {
        ErrorKind::Io(_) if error.path().is_none() => {
            error.about(format!("cannot write {}", path.display()))
        }
        _ => error,
    })
}

fn create(path: &Path, write: Writer<'_>) -> Result<()> {
    let path = std::path::absolute(path)?;
    let mut new = UnfinishedFile::new_in(path.parent().unwrap_or(&path))?;
    write_buffered(&mut new.file, write)?;
    Ok(new.finish(&path)?)
}

fn replace(path: &Path, old: &Metadata, write: Writer<'_>) -> Result<()> {
    if old.permissions().readonly() {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only").into());
    }
    let mut in_place = File::options().write(true).open(path)?;
    let path = fs::canonicalize(path)?;
    let beside = UnfinishedFile::new_in(path.parent().unwrap_or(&path)).ok();
    let can_take_its_place = beside.as_ref().is_some_and(|new| make_like(&new.file, old));
    let elsewhere = || UnfinishedFile::new_in(&std::env::temp_dir()).map_err(scratch::explain);
    let mut new = beside.map_or_else(elsewhere, Ok)?;
    write_buffered(&mut new.file, write)?;
    if !can_take_its_place {
        return Ok(new.copy_into(&mut in_place)?);
    }
    drop(in_place);
    Ok(new.finish(&path)?)
}

/// Gives a file the owner and permissions of an old one. Says whether it can then stand for that.
fn make_like(new: &File, old: &Metadata) -> bool {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        if old.nlink() > 1 || fchown(new, Some(old.uid()), Some(old.gid())).is_err() {
            return false;
        }
    }
    new.set_permissions(old.permissions()).is_ok()
}
