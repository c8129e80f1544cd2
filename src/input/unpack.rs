//! Opens an input, and takes off its layers of compression.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, PoisonError};

use tempfile::TempDir;

use super::archive::Archive;
use super::formats::{Format, Reading, Wrapping, identify};
use super::stream::{BUFFER_BYTES, Bytes, LimitedDecoder, Stream, StreamStats};
use super::zstd::ZstdFrames;
use crate::input::gzip::GzipMembers;
use crate::messages::limits::check_profile_size;
use crate::messages::{Error, ErrorKind, Result, Warnings};
use crate::profile::Profile;
use crate::util::limits::{
    FREE_PROFILE_EXPANSION_BYTES, MAX_PROFILE_BYTES, check_expansion_beyond,
};

/// A gzipped profile in a zip file that was gzipped on its way is the most that people bring.
const MAX_LAYERS: usize = 4;
/// A gzipped profile rarely expands more than this.
const USUAL_PROFILE_EXPANSION: u64 = 6;
const MAX_RESERVED_BYTES: u64 = 128 << 20;

/// A trace or a profile, with its compression taken off.
pub(super) struct Decompressed<'a> {
    pub reading: Reading,
    pub stream: Stream<'a>,
    /// The PDBs that came with it.
    pub symbol_folders: Vec<TempDir>,
}

pub(super) fn open(path: &Path) -> Result<File> {
    if path.is_dir() {
        let text = "it is a folder; name the trace or profile in it (for `perf record --threads`, \
                    use `perf script` text)";
        return Err(Error::new(ErrorKind::UnsupportedFormat, text));
    }
    File::open(path).map_err(|error| {
        let advice = match error.kind() {
            io::ErrorKind::PermissionDenied => {
                "perf leaves its files to root, so chown it or use sudo"
            }
            _ => "check the path",
        };
        io::Error::new(error.kind(), format!("{error}; {advice}")).into()
    })
}

pub(super) fn unpack<'a>(
    mut stream: Stream<'a>,
    stats: &Arc<StreamStats>,
    own_formats: &[Format],
    wants_symbols: bool,
    warnings: &mut Warnings,
) -> Result<Decompressed<'a>> {
    let mut symbol_folders = Vec::new();
    let buffered = |stream: Stream<'a>| BufReader::with_capacity(BUFFER_BYTES, stream.into_bytes());
    for _ in 0..=MAX_LAYERS {
        stream = match identify(&stream.head, own_formats)? {
            Wrapping::Gzip => {
                let decoder = GzipMembers::new(buffered(stream), stats);
                Stream::new(Box::new(LimitedDecoder::new(decoder, stats)), None)?
            }
            Wrapping::Zstd => {
                let decoder = ZstdFrames::new(buffered(stream));
                Stream::new(Box::new(LimitedDecoder::new(decoder, stats)), None)?
            }
            Wrapping::Packed(unpack) => {
                let head = stream.head.clone();
                let decoder = unpack(&head, Box::new(buffered(stream)))?;
                Stream::new(Box::new(LimitedDecoder::new(decoder, stats)), None)?
            }
            Wrapping::Zip => {
                let mut archive = Archive::open(stream.into_file()?, stats)?;
                let member = archive.main_member(own_formats, warnings)?;
                if wants_symbols {
                    symbol_folders.extend(archive.symbol_folders()?);
                }
                Stream::new(Box::new(member.try_clone()?), Some(member))?
            }
            Wrapping::Plain(reading) => {
                if let Some(bytes) = stream.known_bytes()?.filter(|_| reading.is_held_whole()) {
                    check_profile_size(bytes)?;
                }
                return Ok(Decompressed {
                    reading,
                    stream,
                    symbol_folders,
                });
            }
        };
    }
    let text = format!("it is compressed more than {MAX_LAYERS} times over; decompress it first");
    Err(Error::new(ErrorKind::TooLarge, text))
}

/// All of a profile. `file_bytes` is its size as stored, or 0 if that is unknown.
pub(super) fn read_whole(
    bytes: Bytes<'_>,
    file_bytes: u64,
    stats: &StreamStats,
) -> Result<Vec<u8>> {
    // Room that is never written costs nothing, whereas growing copies.
    let likely_bytes = file_bytes
        .saturating_mul(USUAL_PROFILE_EXPANSION)
        .min(MAX_RESERVED_BYTES);
    let mut whole = Vec::new();
    whole
        .try_reserve(likely_bytes as usize)
        .map_err(io::Error::from)?;
    check_profile_size(bytes.take(MAX_PROFILE_BYTES + 1).read_to_end(&mut whole)? as u64)?;
    check_expansion_beyond(
        FREE_PROFILE_EXPANSION_BYTES,
        stats.stored_bytes.load(Relaxed),
        whole.len() as u64,
    )?;
    Ok(whole)
}

/// The profiles in these bytes. `cat` makes one file of several gzipped profiles, but one profile
/// can be in several members too, as bgzip writes it.
pub(super) fn read_members(
    bytes: &[u8],
    stats: &StreamStats,
    read: fn(&[u8]) -> Result<Profile>,
) -> Result<Vec<Profile>> {
    let starts = stats
        .member_starts
        .lock()
        .unwrap_or_else(PoisonError::into_inner);
    let bounds = [&[0], &starts[..], &[bytes.len()]].concat();
    let members = bounds.array_windows().filter(|[start, end]| start != end);
    let apart: Option<Vec<_>> = members
        .map(|&[start, end]| read(bytes.get(start..end).filter(|_| !starts.is_empty())?).ok())
        .collect();
    apart.map_or_else(|| Ok(vec![read(bytes)?]), Ok)
}
