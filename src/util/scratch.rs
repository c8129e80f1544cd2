//! Temporary files, with a message that says what to do if none can be made.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempDir, TempPath};

/// A file that is being written in a folder. It gets its name only once it is whole.
///
/// On Linux it has no name at all until then, so that not even a kill leaves it behind.
pub(crate) struct UnfinishedFile {
    pub file: File,
    folder: PathBuf,
    /// Where files without names cannot be made.
    stand_in: Option<TempPath>,
}

impl UnfinishedFile {
    pub fn new_in(folder: &Path) -> io::Result<Self> {
        let (file, stand_in) = match nameless_in(folder) {
            Some(file) => (file, None),
            None => {
                let create = |name: &Path| {
                    File::options()
                        .read(true)
                        .write(true)
                        .create_new(true)
                        .open(name)
                };
                let (file, path) = hidden_in(folder, create)?.into_parts();
                (file, Some(path))
            }
        };
        Ok(Self {
            file,
            folder: folder.to_owned(),
            stand_in,
        })
    }

    /// A path at which this process can open it.
    pub fn path(&self) -> PathBuf {
        self.stand_in
            .as_deref()
            .map_or_else(|| descriptor_path(&self.file), Path::to_owned)
    }

    /// Puts it in place of whatever has this name, in one step.
    pub fn finish(self, path: &Path) -> io::Result<()> {
        let named = match self.stand_in {
            Some(named) => named,
            None => hidden_in(&self.folder, |name| link(&self.file, name))?.into_temp_path(),
        };
        named.persist(path).map_err(|failed| failed.error)
    }

    /// Writes its contents into another file, which keeps its owner and its links.
    #[cfg(feature = "cli")]
    pub fn copy_into(mut self, other: &mut File) -> io::Result<()> {
        io::Seek::rewind(&mut self.file)?;
        let length = io::copy(&mut self.file, other)?;
        other.set_len(length)
    }
}

fn hidden_in<T>(
    folder: &Path,
    make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    tempfile::Builder::new()
        .prefix(".wakegraph-")
        .make_in(folder, make)
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::fs::File;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use nix::fcntl::{AT_FDCWD, AtFlags, OFlag, open};
    use nix::sys::stat::Mode;

    /// The file's permissions are left to the umask, as for any new file.
    pub fn nameless_in(folder: &Path) -> Option<File> {
        let flags = OFlag::O_TMPFILE | OFlag::O_RDWR | OFlag::O_CLOEXEC;
        let file = File::from(open(folder, flags, Mode::from_bits_truncate(0o666)).ok()?);
        descriptor_path(&file).exists().then_some(file)
    }

    pub fn descriptor_path(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }

    pub fn link(file: &File, name: &Path) -> std::io::Result<()> {
        Ok(nix::unistd::linkat(
            AT_FDCWD,
            &descriptor_path(file),
            AT_FDCWD,
            name,
            AtFlags::AT_SYMLINK_FOLLOW,
        )?)
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use std::fs::File;
    use std::path::{Path, PathBuf};

    pub fn nameless_in(_folder: &Path) -> Option<File> {
        None
    }

    pub fn descriptor_path(_file: &File) -> PathBuf {
        PathBuf::new()
    }

    pub fn link(_file: &File, _name: &Path) -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}

use nameless::{descriptor_path, link, nameless_in};

/// A file without a name, which is gone when it is closed, however the program ends.
pub(crate) fn file() -> io::Result<File> {
    tempfile::tempfile().map_err(explain)
}

pub(crate) fn folder() -> io::Result<TempDir> {
    tempfile::tempdir().map_err(explain)
}

pub(crate) fn explain(error: io::Error) -> io::Error {
    let text = format!(
        "cannot make a temporary file in {} ({}); set TMPDIR to a folder with room",
        std::env::temp_dir().display(),
        error.kind()
    );
    io::Error::new(error.kind(), text)
}
