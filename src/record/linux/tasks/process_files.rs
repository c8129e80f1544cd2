//! Who owns a process with a JIT, and the perf map that it may write.

use std::fs::{self, Metadata};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use nix::libc;
use nix::time::ClockId;

use super::procfs;
use super::procfs::{Stat, Status};
use crate::symbols::recording::open_regular;

/// The largest JITs write tens of megabytes.
const MAX_MAP_BYTES: u64 = 256 << 20;

/// A way to a process's files that stays of use after the process has ended.
#[derive(Debug)]
pub struct ProcessFiles {
    pub pid: u32,
    pub uid: u32,
    pub gid: u32,
    /// The process's /tmp is not ours, and so is out of reach once the process has ended.
    pub has_own_tmp: bool,
    started: SystemTime,
    perf_map_name: String,
}

impl ProcessFiles {
    pub fn of(pid: u32) -> Option<Self> {
        const EFFECTIVE: usize = 1;
        let status = Status::of(pid, pid);
        let identity = |folder: &Path| folder.metadata().ok().map(|it| (it.dev(), it.ino()));
        Some(Self {
            pid,
            uid: status.number("Uid", EFFECTIVE)?,
            gid: status.number("Gid", EFFECTIVE)?,
            has_own_tmp: identity(&procfs::path(pid, "root/tmp")) != identity("/tmp".as_ref()),
            started: start_time(pid)?,
            perf_map_name: format!("perf-{}.map", status.inner_tid().unwrap_or(pid)),
        })
    }

    /// Whether it is a plain file that this process may have written, and nobody outside its group.
    fn has_written(&self, file: &Metadata) -> bool {
        let others = libc::S_IWOTH
            | if file.gid() == self.gid {
                0
            } else {
                libc::S_IWGRP
            };
        let is_fresh = file.modified().is_ok_and(|time| time >= self.started);
        file.is_file() && file.uid() == self.uid && file.mode() & others == 0 && is_fresh
    }

    fn perf_map_path(&self) -> PathBuf {
        match self.has_own_tmp {
            true => procfs::path(self.pid, format!("root/tmp/{}", self.perf_map_name)),
            false => Path::new("/tmp").join(&self.perf_map_name),
        }
    }

    /// The size of what is in its perf map's place, trusted or not.
    pub fn perf_map_bytes(&self) -> Option<u64> {
        Some(self.perf_map_path().symlink_metadata().ok()?.len())
    }

    /// The process's perf map. The error says why one that is there is not trusted.
    pub fn perf_map(&self) -> Result<Option<Vec<u8>>, String> {
        let path = self.perf_map_path();
        let (Ok(entry), file) = (fs::symlink_metadata(&path), open_regular(&path)) else {
            return Ok(None);
        };
        let is_that_entry = |file: Metadata| file.ino() == entry.ino() && self.has_written(&file);
        if !self.has_written(&entry)
            || file
                .as_ref()
                .is_some_and(|file| !file.metadata().is_ok_and(is_that_entry))
        {
            return Err(format!(
                "/tmp/{} was not used, as it is older than that process, or not its owner's alone.",
                self.perf_map_name
            ));
        }
        let mut bytes = Vec::new();
        let read = file.and_then(|file| file.take(MAX_MAP_BYTES).read_to_end(&mut bytes).ok());
        Ok(read.map(|_| bytes))
    }
}

/// A little early, as the times of files are coarse.
fn start_time(pid: u32) -> Option<SystemTime> {
    const TICK: Duration = Duration::from_millis(10);
    const MARGIN: Duration = Duration::from_secs(1);
    let ticks = Stat::of(pid).start_ticks()?;
    let since_boot = Duration::from(ClockId::CLOCK_BOOTTIME.now().ok()?);
    Some(SystemTime::now() - since_boot + TICK.mul_f64(ticks as f64) - MARGIN)
}
