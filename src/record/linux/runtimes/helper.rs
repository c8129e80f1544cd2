//! Runs a program that asks a process for its stacks, with no rights that its author could misuse.

use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::channel;
use std::time::Duration;
use std::{env, thread};

use nix::unistd::geteuid;

use crate::record::linux::descendants::run_helper;
use crate::record::linux::tasks::ProcessFiles;

const PATIENCE: Duration = Duration::from_secs(10);
const MAX_OUTPUT_BYTES: u64 = 32 << 20;

/// Whether only root, root's group and this user can have changed what is at the path.
pub(super) fn is_trusted(path: &Path, uid: u32) -> bool {
    const OTHERS_MAY_WRITE: u32 = 0o002;
    const GROUP_MAY_WRITE: u32 = 0o020;
    /// In such a folder, as in /tmp, others can add entries but not replace ours.
    const STICKY: u32 = 0o1000;

    let Ok(path) = path.canonicalize() else {
        return false;
    };
    path.ancestors().enumerate().all(|(height, part)| {
        part.metadata().is_ok_and(|part| {
            let is_shared_safely = height > 0 && part.mode() & STICKY != 0;
            let strangers = OTHERS_MAY_WRITE | if part.gid() == 0 { 0 } else { GROUP_MAY_WRITE };
            [0, uid].contains(&part.uid()) && (part.mode() & strangers == 0 || is_shared_safely)
        })
    })
}

/// The first program of this name on the PATH that this user can trust, folder and all.
fn find(name: &str, uid: u32) -> Option<PathBuf> {
    let folders = env::var_os("PATH")?;
    env::split_paths(&folders).find_map(|folder| {
        let program = folder.join(name).canonicalize().ok()?;
        (is_trusted(&folder, uid) && is_trusted(&program, uid)).then_some(program)
    })
}

/// What the program prints. It runs as we do if that is safe, and else as the owner of the process
/// that it is about. The error reads on from the program's name.
pub(super) fn run(
    name: &str,
    arguments: &[&str],
    files: &ProcessFiles,
) -> Result<Vec<u8>, &'static str> {
    let own_uid = geteuid().as_raw();

    let as_owner = (own_uid == 0).then_some(files.uid);
    let mut choices = [Some(own_uid), as_owner].into_iter().flatten();
    let (uid, program) = choices
        .find_map(|uid| Some((uid, find(name, uid)?)))
        .ok_or("is not on the PATH, or only where other users can write")?;

    let mut command = Command::new(program);
    command
        .args(arguments)
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .current_dir("/");
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    if uid != own_uid {
        command.uid(uid).gid(files.gid);
    }
    // In a group of its own, it is out of the reach of Ctrl-C.
    let printed = run_helper(command.process_group(0), read_output).map_err(|_| "cannot be run")?;
    printed.ok_or("did not answer")
}

/// Ends the program if it takes too long.
fn read_output(mut child: Child) -> Option<Vec<u8>> {
    let (sender, receiver) = channel();
    if let Some(output) = child.stdout.take() {
        thread::spawn(move || {
            let mut bytes = Vec::new();
            let _ = output.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes);
            sender.send(bytes)
        });
    }
    let printed = receiver.recv_timeout(PATIENCE).ok();
    if printed.is_none() {
        let _ = child.kill();
    }
    let _ = child.wait();
    printed
}

#[cfg(test)]
mod tests {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_program_that_others_can_replace_is_not_trusted() {
        let folder = tempfile::tempdir().unwrap();
        let program = folder.path().join("tool");
        fs::write(&program, "").unwrap();
        let trusts = |folder_mode, program_mode| {
            fs::set_permissions(&folder, Permissions::from_mode(folder_mode)).unwrap();
            fs::set_permissions(&program, Permissions::from_mode(program_mode)).unwrap();
            is_trusted(&program, geteuid().as_raw())
        };
        assert!(trusts(0o755, 0o755));
        assert!(!trusts(0o777, 0o755) && !trusts(0o755, 0o757));
    }
}
