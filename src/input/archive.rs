//! Takes the trace, and any PDBs that came with it, out of a zip file.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;
use tempfile::TempDir;
use zip::ZipArchive;
use zip::result::ZipError;

use super::formats::{Format, Reading, Wrapping, identify};
use super::stream::{HEAD_BYTES, LimitedDecoder, StreamStats, spool};
use crate::messages::{Error, ErrorKind, Result, WarningKind, Warnings};
use crate::util::limits::check_expansion;
use crate::util::text::file_name;

pub(super) struct Archive {
    zip: ZipArchive<BufReader<File>>,
    stats: Arc<StreamStats>,
}

/// What a member of the archive seems to be, the most wanted first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// The file has the scheduler's events, among the traces of an unmerged PerfView recording or
    /// of an Android bug report.
    KernelTrace,
    Trace,
    Profile,
    /// A log file can look like folded stacks, and nobody knows what an archive holds.
    Doubtful,
}

const SCHEDULER_TRACES: [&str; 2] = ["kernel.etl", "systrace.pftrace"];

fn unreadable(error: ZipError) -> Error {
    Error::new(
        ErrorKind::Damaged,
        format!(
            "the zip file cannot be read ({error}); copy it again, or unpack it with another \
             program"
        ),
    )
}

fn is_pdb(name: &str) -> bool {
    Path::new(name)
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("pdb"))
}

fn identify_through_gzip(head: &[u8], own_formats: &[Format]) -> Result<Wrapping> {
    match identify(head, own_formats)? {
        Wrapping::Gzip => {
            let mut inner = Vec::new();
            // The head ends in mid-stream, so this fails after it has read what there is.
            let _ = flate2::bufread::MultiGzDecoder::new(head)
                .take(HEAD_BYTES)
                .read_to_end(&mut inner);
            identify(&inner, own_formats)
        }
        format => Ok(format),
    }
}

impl Archive {
    pub fn open(file: File, stats: &Arc<StreamStats>) -> Result<Self> {
        if stats.stored_bytes.load(Relaxed) < file.metadata()?.len()
            && stats.decompress_time().is_zero()
        {
            stats.stored_bytes.store(file.metadata()?.len(), Relaxed);
        }
        let zip = ZipArchive::new(BufReader::new(file)).map_err(unreadable)?;
        Ok(Self {
            zip,
            stats: Arc::clone(stats),
        })
    }

    /// Unpacks the largest trace, or failing that the largest profile.
    pub fn main_member(&mut self, own_formats: &[Format], warnings: &mut Warnings) -> Result<File> {
        let mut candidates = Vec::new();
        for index in 0..self.zip.len() {
            let mut member = self.zip.by_index(index).map_err(unreadable)?;
            let name = member.name().map_err(unreadable)?.into_owned();
            let size = member.size();
            if is_pdb(&name) || name.starts_with("__MACOSX") {
                continue;
            }
            let mut head = Vec::new();
            member.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
            let rank = match identify_through_gzip(&head, own_formats) {
                Ok(Wrapping::Plain(Reading::TraceFile(_)))
                    if SCHEDULER_TRACES
                        .iter()
                        .any(|end| name.to_ascii_lowercase().ends_with(end)) =>
                {
                    Rank::KernelTrace
                }
                Ok(
                    Wrapping::Plain(Reading::TraceFile(_) | Reading::TraceText(_))
                    | Wrapping::Packed(_),
                ) => Rank::Trace,
                Ok(Wrapping::Plain(Reading::ProfileBytes(_))) => Rank::Profile,
                Ok(_) => Rank::Doubtful,
                Err(_) => continue,
            };
            candidates.push((rank, std::cmp::Reverse(size), index, name));
        }
        candidates.sort();
        let Some(((rank, _, index, name), others)) = candidates.split_first() else {
            return Err(Error::new(
                ErrorKind::UnknownFormat,
                "the zip file holds no trace or profile",
            ));
        };
        if let Some((.., other)) = others
            .first()
            .filter(|other| other.0 < Rank::Doubtful || *rank == Rank::Doubtful)
        {
            warnings.add(
                WarningKind::Skipped,
                format!(
                    "Only {name} was read from the zip file. Unpack it to read others, such as \
                     {other}."
                ),
            );
        }
        spool(&mut LimitedDecoder::new(
            self.zip.by_index(*index).map_err(unreadable)?,
            &self.stats,
        ))
    }

    /// Unpacks the PDBs under their bare file names, so that no member can choose its folder.
    /// The second PDB of a name, as for a 32-bit and a 64-bit module, goes to a second folder.
    pub fn symbol_folders(&mut self) -> Result<Vec<TempDir>> {
        let mut folders: Vec<TempDir> = Vec::new();
        let mut namesakes: HashMap<String, usize> = HashMap::default();
        let mut unpacked = 0;
        for index in 0..self.zip.len() {
            let member = self.zip.by_index(index).map_err(unreadable)?;
            let name = file_name(&member.name().map_err(unreadable)?).replace([':', '\0'], "_");
            if !is_pdb(&name) || !member.is_file() {
                continue;
            }
            let rank = namesakes.entry(name.to_lowercase()).or_default();
            if *rank == folders.len() {
                folders.push(crate::util::scratch::folder()?);
            }
            let folder = &folders[std::mem::replace(rank, *rank + 1)];
            unpacked += io::copy(
                &mut LimitedDecoder::new(member, &self.stats),
                &mut File::create(folder.path().join(name))?,
            )?;
            check_expansion(self.stats.stored_bytes.load(Relaxed), unpacked)?;
        }
        Ok(folders)
    }
}
