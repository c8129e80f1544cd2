//! Records with a kernel session of ETW. This is type-checked, and has never run on Windows.

mod console;
mod etw;
mod files;
mod processes;

use std::ffi::{OsStr, OsString};
use std::os::windows::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use windows_sys::Win32::Foundation::MAX_PATH;
use windows_sys::Win32::System::SystemInformation::GetSystemDirectoryW;

use super::plan::{Plan, Unwinding, pids_named};
pub(super) use super::single_child::Descendants;
use super::stop::Stop;
use crate::{Error, ErrorKind, Result};
pub(super) use console::on_interrupt;

/// The session ends by itself at this size.
const MAX_FILE_MEGABYTES: u64 = 4096;
/// ETW starts no session that could leave a drive with less than 200 MB.
const SPARE_MEGABYTES: u64 = 256;

pub(super) struct Session {
    file: PathBuf,
    max_megabytes: u64,
}

impl Session {
    pub fn start(plan: &Plan, opened: fs::File, file: &Path, stop: &Stop) -> Result<Self> {
        // ETW opens the file itself.
        drop(opened);
        let misfit = |text| Err(Error::new(ErrorKind::InvalidOption, text));
        if plan.user.is_some() {
            return misfit("--user is for Linux; start the program yourself, and name it with -p");
        } else if plan.unwinding == Unwinding::Dwarf {
            return misfit(
                "--call-graph dwarf is for Linux; Windows unwinds stacks itself, so leave it out",
            );
        }
        let followed = pids_named(&plan.processes, &processes::running()?, "tasklist")?;
        let file = files::plain_path(file)?;
        files::make_private(&file)?;
        // Merging needs room for a second copy.
        let room = (files::free_bytes(&file)? >> 20).saturating_sub(SPARE_MEGABYTES) / 2;
        if room == 0 {
            let text =
                format!("the drive has under {SPARE_MEGABYTES} MB free; give -o a file on another");
            return Err(Error::new(ErrorKind::Io(io::ErrorKind::StorageFull), text));
        }
        let max_megabytes = room.min(MAX_FILE_MEGABYTES);
        etw::start(&file, max_megabytes as u32)?;
        if plan.command.is_empty() && !followed.is_empty() {
            processes::when_all_have_ended(&followed, stop.trigger());
        }
        Ok(Self {
            file,
            max_megabytes,
        })
    }

    /// A command needs nothing here, as ETW traces all programs alike.
    pub fn command(&self, program: &OsStr) -> Result<Command> {
        Ok(Command::new(program))
    }

    pub fn finish(self, say: fn(&str)) -> Result<()> {
        etw::stop()?;
        if (fs::metadata(&self.file)?.len() >> 20) + 1 >= self.max_megabytes {
            say(&format!(
                "warning: the recording ended early, at its limit of {} MiB",
                self.max_megabytes
            ));
        }
        if let Err(cause) = merge(&self.file) {
            say(&format!(
                "warning: the trace lacks its PDB identities, as wpr could not merge it \
                 ({cause}); run `xperf -merge IN OUT` on this machine"
            ));
        }
        Ok(())
    }
}

/// A session outlives its process, so a failure must not leave it running.
impl Drop for Session {
    fn drop(&mut self) {
        let _ = etw::stop();
    }
}

/// Adds the identities of the images' PDBs, with the recorder that comes with Windows.
fn merge(file: &Path) -> io::Result<()> {
    let mut system = [0; MAX_PATH as usize];
    // SAFETY: the buffer has the length that is stated for it.
    let length = unsafe { GetSystemDirectoryW(system.as_mut_ptr(), MAX_PATH) };
    let system = OsString::from_wide(
        system
            .get(..length as usize)
            .ok_or(io::ErrorKind::NotFound)?,
    );
    // wpr makes its file with the rights of the folder that it is in.
    let folder = tempfile::tempdir_in(file.parent().unwrap_or(file))?;
    files::make_private(folder.path())?;
    let merged = folder.path().join("merged.etl");
    let mut wpr = Command::new(Path::new(&system).join("wpr.exe"));
    let status = wpr
        .arg("-merge")
        .arg(file)
        .arg(&merged)
        .stdout(Stdio::null())
        .status()?;
    if !status.success() {
        return Err(io::Error::other(status.to_string()));
    }
    files::make_private(&merged)?;
    fs::rename(merged, file)
}
