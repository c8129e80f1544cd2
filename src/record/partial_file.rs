//! The file that a recording goes to while it lasts.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::messages::{Error, Result};

/// The file that a recording is written to: the output itself if that is new, so that a killed
/// recording is where it is looked for. Otherwise it lies beside the old file, which only a
/// finished recording replaces.
///
/// It is removed when dropped, unless it has been kept.
pub(super) struct PartialFile {
    pub path: PathBuf,
    output: PathBuf,
    is_kept: bool,
}

impl PartialFile {
    pub fn create(name: &Path) -> Result<(Self, File)> {
        let about_output =
            |cause| Error::from(cause).about(format!("cannot write {}", name.display()));
        let output = follow_own_links(name).map_err(about_output)?;
        if name == Path::new("-") || output.exists() && !output.is_file() {
            return Err(Error::invalid_option(format!(
                "-o {}: a recording needs the name of an ordinary file",
                name.display()
            )));
        }
        let (file, path) = match create_private(&output) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => create_beside(&output),
            created => created.map(|file| (file, output.clone())),
        }
        .map_err(about_output)?;
        #[cfg(unix)]
        {
            // After sudo, it is not root who will read the file.
            let sudo_id = |name| std::env::var(name).ok()?.parse().ok();
            let _ = std::os::unix::fs::fchown(&file, sudo_id("SUDO_UID"), sudo_id("SUDO_GID"));
        }
        Ok((
            Self {
                path,
                output,
                is_kept: false,
            },
            file,
        ))
    }

    pub fn keep(&mut self) {
        self.is_kept = true;
    }

    /// Gives it the output's name, and returns its size in bytes.
    pub fn finish(mut self) -> Result<u64> {
        self.keep();
        let renamed = fs::rename(&self.path, &self.output);
        renamed.map_err(|cause| {
            Error::from(cause).about(format!("cannot rename {}", self.path.display()))
        })?;
        Ok(fs::metadata(&self.output)?.len())
    }
}

impl Drop for PartialFile {
    fn drop(&mut self) {
        if !self.is_kept {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// Another user's link could lead root to replace any file.
fn follow_own_links(name: &Path) -> io::Result<PathBuf> {
    const MAX_LINKS: usize = 40;

    let mut path = std::path::absolute(name)?;
    for _ in 0..MAX_LINKS {
        let Ok(target) = path.read_link() else {
            break;
        };
        if !is_ours(&path.symlink_metadata()?) {
            return Err(io::Error::other("it is a link that another user made"));
        }
        path = path.with_file_name("").join(target);
    }
    Ok(path)
}

#[cfg(unix)]
fn is_ours(link: &fs::Metadata) -> bool {
    let owner = std::os::unix::fs::MetadataExt::uid(link);

    owner == 0
        || owner == nix::unistd::geteuid().as_raw()
        || std::env::var("SUDO_UID") == Ok(owner.to_string())
}

#[cfg(not(unix))]
fn is_ours(_link: &fs::Metadata) -> bool {
    true
}

/// Fails if anything is there, even a link.
fn create_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path)
}

fn create_beside(output: &Path) -> io::Result<(File, PathBuf)> {
    let mut prefix = output.file_name().unwrap_or_default().to_owned();
    prefix.push(".partial-");
    let folder = output.parent().unwrap_or(output);
    Ok(tempfile::Builder::new()
        .prefix(&prefix)
        .make_in(folder, create_private)?
        .keep()?)
}
