//! What `record` appends to a perf.data, where perf does not look.
//!
//! After perf's last byte come a gzipped JSON object, its length as a little-endian u64, the
//! format's version as a u32, and [`MAGIC`]. Every later wakegraph must read each version.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use flate2::read::GzDecoder;
use serde::{Deserialize, Serialize};

use crate::messages::{Error, ErrorKind, Result};
use crate::symbols::SavedSymbols;
use crate::trace::perf::dumps::ThreadDump;
use crate::trace::{Process, ProcessRole};
use crate::util::text::grouped;

const MAGIC: &[u8; 12] = b"WAKEGRAPHREC";
const VERSION: u32 = 2;
const TRAILER_BYTES: u64 = 24;
/// Real ones hold up to 30 MB.
const MAX_JSON_BYTES: u64 = 256 << 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Attachment {
    /// (pid, command line)
    pub command_lines: Vec<(u32, String)>,
    pub symbols: SavedSymbols,
    /// The pids of the programs that the user asked about and of their descendants, sorted.
    #[serde(default)]
    pub followed: Vec<u32>,
    /// The recorder's pid, and then those of the programs that helped it.
    #[serde(default)]
    pub recorder: Vec<u32>,
    #[serde(default)]
    pub dumps: Vec<ThreadDump>,
    /// How many user stacks were unwound from a copy.
    #[serde(default)]
    pub unwound_stacks: u64,
    /// How many should have been, but came too fast, and were walked by their frame pointers.
    #[serde(default)]
    pub uncopied_stacks: u64,
}

fn read_array<const N: usize>(mut file: &File) -> Result<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}

impl Attachment {
    /// Moves the file's position.
    pub fn read(mut file: &File) -> Result<Option<Self>> {
        let Some(end) = file.seek(SeekFrom::End(0))?.checked_sub(TRAILER_BYTES) else {
            return Ok(None);
        };
        file.seek(SeekFrom::Start(end))?;
        let length = u64::from_le_bytes(read_array(file)?);
        let version = u32::from_le_bytes(read_array(file)?);
        if &read_array(file)? != MAGIC {
            return Ok(None);
        } else if version > VERSION {
            return Err(Error::new(
                ErrorKind::UnsupportedFormat,
                format!(
                    "a newer wakegraph recorded it in format version {version}, and this one \
                     reads up to {VERSION}; update wakegraph, or read the text that `perf script \
                     -i` makes of it"
                ),
            ));
        }
        let damaged = |cause: &dyn std::fmt::Display| {
            Error::new(
                ErrorKind::Damaged,
                format!(
                    "the command lines and symbols at its end are damaged ({cause}); copy the \
                     file again, or do without them after `truncate -s -{TRAILER_BYTES}` on it"
                ),
            )
        };
        file.seek(SeekFrom::Start(
            end.checked_sub(length)
                .ok_or_else(|| damaged(&"their length is wrong"))?,
        ))?;
        let mut json = Vec::new();
        GzDecoder::new(file.take(length))
            .take(MAX_JSON_BYTES)
            .read_to_end(&mut json)
            .map_err(|cause| damaged(&cause))?;
        serde_json::from_slice(&json).map_err(|cause| damaged(&cause))
    }

    /// What to say if so many stacks came too fast that a report may notice.
    pub(super) fn warning(&self) -> Option<String> {
        const NOTICEABLE_PART: u64 = 20;

        let all = self.unwound_stacks.saturating_add(self.uncopied_stacks);
        (self.uncopied_stacks > all / NOTICEABLE_PART).then(|| {
            format!(
                "Threads switched too often to unwind every stack: {} of {} follow frame \
                 pointers, and may stop short.",
                grouped(self.uncopied_stacks),
                grouped(all)
            )
        })
    }

    /// What a process was to the recorder.
    pub(super) fn role(&self, process: &Process) -> ProcessRole {
        let is_recorder = |pid: Option<u32>| pid.is_some_and(|pid| self.recorder.contains(&pid));
        let is_first = process.pid.is_some() && process.pid == self.recorder.first().copied();
        // A helper is brief, so another process may come to have its pid.
        if is_first || is_recorder(process.pid) && is_recorder(process.parent_pid) {
            ProcessRole::Recorder
        } else if process
            .pid
            .is_some_and(|pid| self.followed.binary_search(&pid).is_ok())
        {
            ProcessRole::Followed
        } else {
            ProcessRole::Bystander
        }
    }

    /// That of a recording which goes on with the events of the later one.
    #[cfg(all(feature = "cli", target_os = "linux"))]
    pub fn followed_by(mut self, later: Self) -> Self {
        self.command_lines.extend(later.command_lines);
        self.symbols.kallsyms += &later.symbols.kallsyms;
        self.symbols.modules.extend(later.symbols.modules);
        self.followed.extend(later.followed);
        self.followed.sort_unstable();
        self.followed.dedup();
        self.recorder.extend(later.recorder.into_iter().skip(1));
        self.dumps
            .retain(|old| later.dumps.iter().all(|new| new.tid != old.tid));
        self.dumps.extend(later.dumps);
        self.unwound_stacks += later.unwound_stacks;
        self.uncopied_stacks += later.uncopied_stacks;
        self
    }

    #[cfg(all(feature = "cli", target_os = "linux"))]
    pub fn to_bytes(&self) -> std::io::Result<Vec<u8>> {
        use std::io::Write;

        let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
        packed.write_all(&serde_json::to_vec(self)?)?;
        let packed = packed.finish()?;
        Ok([
            &packed[..],
            &(packed.len() as u64).to_le_bytes(),
            &VERSION.to_le_bytes(),
            MAGIC,
        ]
        .concat())
    }
}
