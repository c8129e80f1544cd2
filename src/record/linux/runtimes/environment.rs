//! Turns on the runtimes' own support in a command, whichever of them it may come to start.

use std::ffi::{OsStr, OsString};
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::unistd::geteuid;

use super::helper::is_trusted;
use super::runtime::Runtime;

pub(super) const NODE_OPTIONS: &str = "--perf-basic-prof --interpreted-frames-native-stack";

/// With a perf map, V8 also writes a log: into the working folder, or failing that into the
/// program's output. These send it to a nameless file, but `NODE_OPTIONS` does not take them.
const NODE_ARGUMENTS: [&str; 2] = ["--logfile=+", "--no-logfile-per-isolate"];

const PYTHON_FILES: [(&str, &str); 2] = [
    ("sitecustomize.py", include_str!("sitecustomize.py")),
    ("wakegraph_asyncio.py", include_str!("wakegraph_asyncio.py")),
];

/// The default changes nothing.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    variables: Vec<(Runtime, &'static str, OsString)>,
    /// They go before the command's own.
    arguments: &'static [&'static str],
}

impl Environment {
    /// `may_write_here` says whether the program can make files in the working folder.
    pub fn prepare(program: &OsStr, may_write_here: bool) -> Self {
        let before = |name, first: &OsStr, separator| {
            let mut value = first.to_owned();
            if let Some(old) = std::env::var_os(name).filter(|old| !old.is_empty()) {
                value.extend([OsStr::new(separator), &old]);
            }
            value
        };
        let is_node = Runtime::of_module(&program.to_string_lossy()) == Some(Runtime::Node);
        let arguments = if is_node && !may_write_here {
            &NODE_ARGUMENTS[..]
        } else {
            &[]
        };
        let mut variables = Vec::new();
        if may_write_here || is_node {
            variables.push((
                Runtime::Node,
                "NODE_OPTIONS",
                before("NODE_OPTIONS", NODE_OPTIONS.as_ref(), " "),
            ));
        }
        if std::env::var_os("PYTHONPERFSUPPORT").is_none() {
            variables.push((Runtime::Python, "PYTHONPERFSUPPORT", "1".into()));
        }
        if let Ok(folder) = install_python_files() {
            variables.push((
                Runtime::Python,
                "PYTHONPATH",
                before("PYTHONPATH", folder.as_ref(), ":"),
            ));
        }
        Self {
            variables,
            arguments,
        }
    }

    pub fn apply_to(&self, command: &mut Command) {
        command.args(self.arguments);
        command.envs(self.variables.iter().map(|(_, name, value)| (name, value)));
    }

    /// The variables that are set for this runtime's sake.
    pub(super) fn names_for(&self, runtime: Runtime) -> impl Iterator<Item = &'static str> {
        self.variables
            .iter()
            .filter(move |row| row.0 == runtime)
            .map(|row| row.1)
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
