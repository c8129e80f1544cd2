//! The last stretch of a recording that is watched. It is kept in slices, of which any run can be
//! read or saved as a trace of its own.

use std::collections::VecDeque;
use std::fs::File;
use std::os::fd::{FromRawFd, RawFd};
use std::path::Path;

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use nix::errno::Errno;
use nix::libc;

use super::output::{DataFile, Description};
use crate::input::{Input, Reader};
use crate::messages::{Error, ErrorKind, Result};
use crate::record::partial_file::PartialFile;
use crate::render::report::Report;
use crate::symbols::{CopyDetail, Symbolizer};
use crate::trace::perf::attachment::Attachment;
use crate::trace::perf::data::open_with;
use crate::wakeups::TraceOptions;

/// The oldest slices go once the rest last this long, or all take this much room.
const KEPT_NS: u64 = 60_000_000_000;
const MAX_BYTES: usize = 64 << 20;
/// So much before a window is read with it, for the stacks of the waits that end in it.
const LEAD_NS: u64 = 3_000_000_000;

pub(crate) struct Slice {
    pub(super) records: Vec<u8>,
    pub(super) attachment: Attachment,
    pub(super) start_ns: u64,
    pub(super) end_ns: u64,
    pub(super) first_sample_ns: Option<u64>,
}

impl Slice {
    pub fn seconds(&self) -> f64 {
        (self.end_ns - self.start_ns) as f64 / 1e9
    }
}

pub(crate) struct History {
    description: Description,
    kernel_record: Vec<u8>,
    slices: VecDeque<Slice>,
}

impl History {
    pub(super) fn new(description: Description, kernel_record: Vec<u8>) -> Self {
        Self {
            description,
            kernel_record,
            slices: VecDeque::new(),
        }
    }

    /// Keeps the last `needed` slices whatever their age, if they have room.
    pub fn push(&mut self, slice: Slice, needed: usize) {
        let end_ns = slice.end_ns;
        self.slices.push_back(slice);
        while self.slices.len() > 1 {
            let bytes: usize = self.slices.iter().map(|slice| slice.records.len()).sum();
            let is_old = self.slices.len() > needed && end_ns - self.slices[0].end_ns >= KEPT_NS;
            if !is_old && bytes <= MAX_BYTES {
                break;
            }
            self.slices.pop_front();
        }
    }

    /// Writes the slices from this one on, and returns what must be attached.
    fn write(&self, first: usize, file: File) -> Result<(DataFile, Attachment)> {
        let mut file = DataFile::start(file, &self.description)?;
        let slices = self.slices.range(first..);
        let records = [&self.kernel_record]
            .into_iter()
            .chain(slices.clone().map(|slice| &slice.records));
        for records in records.filter(|records| !records.is_empty()) {
            file.commit(records.clone())?;
        }
        let mut attachment = slices
            .map(|slice| slice.attachment.clone())
            .reduce(Attachment::followed_by)
            .unwrap_or_default();
        // Most kernel functions are in every slice.
        let kallsyms = &mut attachment.symbols.kallsyms;
        let lines: IndexSet<_, RandomState> = kallsyms.split_inclusive('\n').collect();
        *kallsyms = lines.into_iter().collect();
        Ok((file, attachment))
    }

    /// Reads the last so many slices, and sets the options that choose them.
    pub fn read(&self, count: usize, options: &mut TraceOptions) -> Result<Input> {
        self.read_with_lead(count, LEAD_NS, options)
    }

    /// Reads the last `count` slices for counts alone, which need nothing from before those slices.
    pub fn read_for_counts(&self, count: usize, options: &mut TraceOptions) -> Result<Input> {
        self.read_with_lead(count, 0, options)
    }

    fn read_with_lead(
        &self,
        count: usize,
        lead_ns: u64,
        options: &mut TraceOptions,
    ) -> Result<Input> {
        let nothing = || Error::new(ErrorKind::MissingData, "nothing has been recorded yet");
        let start_ns = self
            .slices
            .get(self.slices.len().saturating_sub(count))
            .ok_or_else(nothing)?
            .start_ns;
        let first = self
            .slices
            .partition_point(|slice| slice.end_ns + lead_ns <= start_ns);
        let zero_ns = self
            .slices
            .range(first..)
            .find_map(|slice| slice.first_sample_ns)
            .ok_or_else(nothing)?;
        let end_ns = self.slices.back().ok_or_else(nothing)?.end_ns;

        let (file, attachment) = self.write(first, file_in_memory()?)?;
        options.from_s = Some(start_ns.saturating_sub(zero_ns) as f64 / 1e9);
        let source = open_with(file.file, attachment, end_ns.saturating_sub(zero_ns));
        let reader =
            Reader::new(Symbolizer::for_recorder(CopyDetail::Functions)?.with_saved_only())
                .only_for(options, &Report::Top);
        reader.read_source("this machine", source)?.finish()
    }

    /// Saves all that is kept, and returns how many seconds that is.
    pub fn save(&self, path: &Path) -> Result<f64> {
        let (partial, file) = PartialFile::create(path)?;
        let (file, attachment) = self.write(0, file)?;
        file.append(&attachment.to_bytes()?)?;
        partial.finish()?;
        Ok(self.slices.iter().map(Slice::seconds).sum())
    }
}

/// glibc has a function for this only from 2.27 on, and a release runs on older ones.
fn file_in_memory() -> std::io::Result<File> {
    // SAFETY: the name ends in a zero, and nothing else owns the new descriptor.
    unsafe {
        let descriptor = libc::syscall(
            libc::SYS_memfd_create,
            c"wakegraph".as_ptr(),
            libc::MFD_CLOEXEC,
        );
        Ok(File::from_raw_fd(Errno::result(descriptor)? as RawFd))
    }
}
