//! Who owns a process with a runtime, and where it leaves its files.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use nix::time::ClockId;

use super::procfs::{self, HeldPath, Status};

/// The largest JITs write tens of megabytes.
const MOST_MAP_BYTES: u64 = 256 << 20;
/// A V8 log with more than this was asked for by someone else.
const MOST_IDLE_LOG_BYTES: u64 = 32 << 10;

/// It stays of use after the process has ended.
#[derive(Debug)]
pub struct Home {
    pub pid: u32,
    pub uid: u32,
    pub gid: u32,
    inner_pid: u32,
    started: SystemTime,
    temporary_folder: Option<HeldPath>,
    working_folder: Option<HeldPath>,
}

impl Home {
    pub fn of(pid: u32) -> Option<Self> {
        const EFFECTIVE: usize = 1;

        let status = Status::of(pid, pid);
        Some(Self {
            pid,
            uid: status.number("Uid", EFFECTIVE)?,
            gid: status.number("Gid", EFFECTIVE)?,
            inner_pid: status.inner_tid().unwrap_or(pid),
            started: start_time(pid)?,
            temporary_folder: HeldPath::new(format!("/proc/{pid}/root/tmp"), true),
            working_folder: HeldPath::new(format!("/proc/{pid}/cwd"), true),
        })
    }

    /// Whether it is a plain file that this process may have written, and nobody outside its group.
    fn has_written(&self, file: &fs::Metadata) -> bool {
        let strangers = libc::S_IWOTH
            | if file.gid() == self.gid {
                0
            } else {
                libc::S_IWGRP
            };

        let is_fresh = file.modified().is_ok_and(|time| time >= self.started);
        file.is_file() && file.uid() == self.uid && file.mode() & strangers == 0 && is_fresh
    }

    /// The size of what is in its perf map's place, trusted or not.
    pub fn perf_map_bytes(&self) -> Option<u64> {
        let path = self
            .temporary_folder
            .as_ref()?
            .path
            .join(self.perf_map_name());
        Some(path.symlink_metadata().ok()?.len())
    }

    fn perf_map_name(&self) -> String {
        format!("perf-{}.map", self.inner_pid)
    }

    /// The process's perf map. The error says why one that is there is not trusted.
    pub fn perf_map(&self) -> Result<Option<Vec<u8>>, String> {
        let name = self.perf_map_name();
        let Some(map) = self
            .temporary_folder
            .as_ref()
            .and_then(|folder| HeldPath::new(folder.path.join(&name), false))
        else {
            return Ok(None);
        };
        if !fs::metadata(&map.path).is_ok_and(|file| self.has_written(&file)) {
            return Err(format!(
                "/tmp/{name} was not used, as it is older than that process, or not its owner's \
                 alone."
            ));
        }
        let mut bytes = Vec::new();
        let read = File::open(&map.path)
            .and_then(|file| file.take(MOST_MAP_BYTES).read_to_end(&mut bytes));
        Ok(read.ok().map(|_| bytes))
    }

    /// Removes the logs that V8 leaves in the working folder whenever it writes a perf map.
    pub fn remove_v8_logs(&self) {
        let end = format!("-{}-v8.log", self.inner_pid);
        let folder = self
            .working_folder
            .iter()
            .filter_map(|folder| folder.path.read_dir().ok());
        for entry in folder.flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_idle_log =
                |file: fs::Metadata| self.has_written(&file) && file.len() <= MOST_IDLE_LOG_BYTES;
            if name.starts_with("isolate-0x")
                && name.ends_with(&end)
                && entry.metadata().is_ok_and(is_idle_log)
            {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

/// A little early, as the times of files are coarse.
fn start_time(pid: u32) -> Option<SystemTime> {
    /// Its place among the fields after the name.
    const START_FIELD: usize = 19;
    const TICK: Duration = Duration::from_millis(10);
    const MARGIN: Duration = Duration::from_secs(1);

    let stat = procfs::text(format!("/proc/{pid}/stat"));
    let ticks: u64 = stat
        .rsplit_once(')')?
        .1
        .split_whitespace()
        .nth(START_FIELD)?
        .parse()
        .ok()?;
    let since_boot = Duration::from(ClockId::CLOCK_BOOTTIME.now().ok()?);
    Some(SystemTime::now() - since_boot + TICK.mul_f64(ticks as f64) - MARGIN)
}
