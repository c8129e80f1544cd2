//! Puts the module that announces asyncio's callbacks on a command's `PYTHONPATH`.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::unistd::geteuid;

use crate::record::linux::runtimes::helper::is_trusted;

const PYTHON_FILES: [(&str, &str); 2] = [
    ("sitecustomize.py", include_str!("sitecustomize.py")),
    ("wakegraph_asyncio.py", include_str!("wakegraph_asyncio.py")),
];

/// The folder with that module.
#[derive(Clone, Debug)]
pub struct PythonHook(PathBuf);

impl PythonHook {
    /// `None` if there is no safe folder for it.
    pub fn install() -> Option<Self> {
        install_python_files().ok().map(Self)
    }

    pub fn apply_to(&self, command: &mut Command) {
        let mut path = self.0.clone().into_os_string();
        if let Some(old) = std::env::var_os("PYTHONPATH").filter(|old| !old.is_empty()) {
            path.push(":");
            path.push(old);
        }
        command.env("PYTHONPATH", path);
    }
}

/// The folder stays, and is not in /tmp: a program that outlives the recording still imports from
/// it, so nobody else may ever make one of its name.
fn install_python_files() -> io::Result<PathBuf> {
    let base = match geteuid().is_root() {
        true => PathBuf::from("/run"),
        false => std::env::var_os("XDG_RUNTIME_DIR")
            .ok_or(io::ErrorKind::NotFound)?
            .into(),
    };
    let folder = base.join("wakegraph-python");
    fs::create_dir_all(&folder)?;
    if !is_trusted(&folder, geteuid().as_raw()) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    fs::set_permissions(&folder, Permissions::from_mode(0o755))?;
    for (name, text) in PYTHON_FILES {
        replace(&folder, name, text)?;
    }
    Ok(folder)
}

fn replace(folder: &Path, name: &str, text: &str) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file()
        .set_permissions(Permissions::from_mode(0o644))?;
    file.persist(folder.join(name))?;
    Ok(())
}
