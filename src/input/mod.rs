//! Opens an input of any format, through any compression, and hands it to its reader.

mod archive;
mod format;
mod stream;
mod zstd;

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use archive::Archive;
use format::{Format, identify};
use stream::{Bytes, Counted, Expanded, Ledger, Stream, decode_text};

use crate::limits::{FREE_PROFILE_EXPANSION_BYTES, MAX_PROFILE_BYTES, check_expansion_beyond};
use crate::messages::{Error, ErrorKind, Result, WarningKind, Warnings};
use crate::profile::{Profile, file_name, folded, pprof};
use crate::progress::Progress;
use crate::symbols::Symbolizer;
use crate::timings;
use crate::trace::TraceFile;

/// A gzipped profile in a zip file that was gzipped on its way is the most that people bring.
const MAX_LAYERS: usize = 4;
/// A gzipped profile rarely expands more than this.
const USUAL_PROFILE_EXPANSION: u64 = 6;
const MOST_RESERVED_BYTES: u64 = 128 << 20;

/// Reads inputs, and keeps what must outlive them.
pub(crate) struct Opener {
    pub symbolizer: Symbolizer,
    pub warnings: Warnings,
    pub progress: Progress,
    pub wants_symbols: bool,
    /// Warnings must then say which one they are about.
    pub has_several_inputs: bool,
    /// The PDBs unpacked from zip files.
    pub unpacked: Vec<tempfile::TempDir>,
    /// The size of the inputs as stored.
    pub stored_bytes: u64,
}

impl Opener {
    /// Returns the profile that the input is, or gives the trace that it is to `read_trace`.
    pub fn read(
        &mut self,
        path: &Path,
        read_trace: impl FnOnce(TraceFile, &mut Self) -> Result<()>,
    ) -> Result<Option<Profile>> {
        let _phase = timings::phase("read");
        let ledger = Arc::default();
        let earlier_warnings = std::mem::take(&mut self.warnings);
        let result = self.read_through(path, &ledger, read_trace);
        if !ledger.decompress_time().is_zero() {
            timings::charge("decompress", ledger.decompress_time());
        }
        let name = if path == Path::new("-") {
            "standard input".into()
        } else {
            path.to_string_lossy()
        };
        let result = match (result, ledger.damage.get()) {
            (result, None) => result.map_err(|error| error.in_input(&name, Some(path))),
            // A trace is still true up to where it stops. A profile's totals are not.
            (Ok(None), Some(damage)) => {
                self.warnings.add(WarningKind::Damaged, format!(
                    "The compressed file is cut or damaged ({damage}). What came before that point was analysed."
                ));
                Ok(None)
            }
            (_, Some(damage)) => Err(Error::new(
                ErrorKind::Damaged,
                format!("{name}: the compressed file is cut or damaged ({damage}); copy it again"),
            )),
        };
        let own_warnings = std::mem::replace(&mut self.warnings, earlier_warnings);
        self.warnings.extend(
            own_warnings
                .into_vec()
                .into_iter()
                .map(|warning| warning.in_file(Some(path)))
                .map(|warning| {
                    if self.has_several_inputs {
                        warning.about(file_name(&name))
                    } else {
                        warning
                    }
                }),
        );
        result
    }

    fn read_through(
        &mut self,
        path: &Path,
        ledger: &Arc<Ledger>,
        read_trace: impl FnOnce(TraceFile, &mut Self) -> Result<()>,
    ) -> Result<Option<Profile>> {
        let (bytes, file) = open(path)?;
        if file.is_some()
            && let Some(folder) = std::path::absolute(path)?.parent()
        {
            self.symbolizer.add_folder(folder.to_owned());
        }
        let size = file
            .as_ref()
            .map(File::metadata)
            .transpose()?
            .map(|metadata| metadata.len());
        let _task = self.progress.task("Reading", size);
        let counted = Counted {
            inner: bytes,
            ledger: Arc::clone(ledger),
            progress: self.progress.clone(),
        };
        let (format, stream) = self.unwrap(Stream::new(Box::new(counted), file)?, ledger)?;
        let profile = match format {
            Format::Pprof => Some(pprof::read(&read_whole(
                stream.into_bytes(),
                size.unwrap_or(0),
                ledger,
            )?)?),
            Format::Folded => {
                let mut text = BufReader::with_capacity(1 << 16, decode_text(stream.into_bytes()));
                Some(folded::read(&mut text, &mut self.warnings)?)
            }
            Format::Etl => read_trace(TraceFile::Etl(stream.into_file()?), self).map(|()| None)?,
            Format::PerfData => {
                read_trace(TraceFile::PerfData(stream.into_file()?), self).map(|()| None)?
            }
            _ => read_trace(
                TraceFile::PerfScript(Box::new(decode_text(stream.into_bytes()))),
                self,
            )
            .map(|()| None)?,
        };
        self.stored_bytes += size.unwrap_or(ledger.stored_bytes.load(Relaxed));
        Ok(profile)
    }

    /// Takes off layers of compression until a trace or profile shows.
    fn unwrap(&mut self, mut stream: Stream, ledger: &Arc<Ledger>) -> Result<(Format, Stream)> {
        for _ in 0..=MAX_LAYERS {
            let buffered = |stream: Stream| BufReader::with_capacity(1 << 16, stream.into_bytes());
            stream = match identify(&stream.head)? {
                Format::Gzip => {
                    let decoder = flate2::bufread::MultiGzDecoder::new(buffered(stream));
                    Stream::new(Box::new(Expanded::new(decoder, ledger)), None)?
                }
                Format::Zstd => {
                    let decoder = zstd::Frames::new(buffered(stream));
                    Stream::new(Box::new(Expanded::new(decoder, ledger)), None)?
                }
                Format::Zip => {
                    let mut archive = Archive::open(stream.into_file()?, ledger)?;
                    let member = archive.main_member(&mut self.warnings)?;
                    for folder in if self.wants_symbols {
                        archive.symbol_folders()?
                    } else {
                        Vec::new()
                    } {
                        self.symbolizer.add_folder(folder.path().to_owned());
                        self.unpacked.push(folder);
                    }
                    Stream::new(Box::new(member.try_clone()?), Some(member))?
                }
                format => return Ok((format, stream)),
            };
        }
        Err(Error::new(
            ErrorKind::TooLarge,
            format!("it is compressed more than {MAX_LAYERS} times over; decompress it first"),
        ))
    }
}

/// The bytes at a path, and the file too if it allows random access.
fn open(path: &Path) -> Result<(Bytes, Option<File>)> {
    if path == Path::new("-") {
        return Ok((Box::new(io::stdin()), None));
    } else if path.is_dir() {
        return Err(Error::new(
            ErrorKind::UnsupportedFormat,
            "it is a folder; name the trace or profile in it (for `perf record --threads`, use `perf script` text)",
        ));
    }
    let file = File::open(path).map_err(|error| {
        let advice = match error.kind() {
            io::ErrorKind::PermissionDenied => {
                "perf leaves its files to root, so chown it or use sudo"
            }
            _ => "check the path",
        };
        io::Error::new(error.kind(), format!("{error}; {advice}"))
    })?;
    let seekable = if file.metadata()?.is_file() {
        Some(file.try_clone()?)
    } else {
        None
    };
    Ok((Box::new(file), seekable))
}

fn read_whole(bytes: Bytes, file_bytes: u64, ledger: &Ledger) -> Result<Vec<u8>> {
    // Room that is never written costs nothing, whereas growing copies.
    let mut whole = Vec::with_capacity(
        file_bytes
            .saturating_mul(USUAL_PROFILE_EXPANSION)
            .min(MOST_RESERVED_BYTES) as usize,
    );
    if bytes.take(MAX_PROFILE_BYTES + 1).read_to_end(&mut whole)? as u64 > MAX_PROFILE_BYTES {
        return Err(Error::new(
            ErrorKind::TooLarge,
            format!(
                "the profile is larger than the limit of {} MiB; merge fewer into one",
                MAX_PROFILE_BYTES >> 20
            ),
        ));
    }
    check_expansion_beyond(
        FREE_PROFILE_EXPANSION_BYTES,
        ledger.stored_bytes.load(Relaxed),
        whole.len() as u64,
    )?;
    Ok(whole)
}
