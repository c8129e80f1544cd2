//! What `record` appends to a perf.data, where perf does not look.
//!
//! After perf's last byte come a gzipped JSON object, its length as a little-endian u64, the
//! format's version as a u32, and [`MAGIC`]. Every later wakegraph must read version 1.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use flate2::read::GzDecoder;
use serde::{Deserialize, Serialize};

use crate::messages::{Error, ErrorKind, Result};
use crate::symbols::SavedSymbols;

const MAGIC: &[u8; 12] = b"WAKEGRAPHREC";
const VERSION: u32 = 1;
const TRAILER_BYTES: u64 = 24;
/// Real ones hold 3 to 30 MB.
const MAX_JSON_BYTES: u64 = 256 << 20;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Attachment {
    /// (pid, command line)
    pub command_lines: Vec<(u32, String)>,
    pub symbols: SavedSymbols,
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

    #[cfg(all(feature = "cli", target_os = "linux"))]
    pub fn append_to(&self, mut file: &File) -> std::io::Result<()> {
        use std::io::Write;

        let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
        packed.write_all(&serde_json::to_vec(self)?)?;
        let packed = packed.finish()?;
        file.seek(SeekFrom::End(0))?;
        file.write_all(
            &[
                &packed[..],
                &(packed.len() as u64).to_le_bytes(),
                &VERSION.to_le_bytes(),
                MAGIC,
            ]
            .concat(),
        )
    }
}
