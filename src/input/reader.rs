//! Reads any number of inputs into one.

use super::formats::Format;
use super::running_sum::RunningSum;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::contents::{Contents, Input, NamedWarning};
use super::formats::Reading;
use super::stream::{BUFFER_BYTES, Bytes, CountingReader, Stream, StreamStats, decode_text};
use super::traces::{OpenTraces, ReadTraces};
use super::unpack::{self, Decompressed, read_whole};
use crate::Warning;
use crate::messages::{Error, ErrorKind, Result, WarningKind, Warnings};
use crate::profile::Profile;
use crate::render::report::Report;
use crate::symbols::Symbolizer;
use crate::trace::{Flow, Source};
use crate::util::progress::Progress;
use crate::util::text::file_name;
use crate::util::timings;
use crate::wakeups::{CountOptions, TraceOptions};

/// Reads traces and profiles, and merges them into an [`Input`].
///
/// It tells each format by its content, and takes off gzip, zstd and zip. An input that is only
/// partly usable gives a warning. One that cannot be read gives an error, and uses up the reader.
///
/// It keeps a trace's events, beyond 8 MiB in a temporary file, so that a query can have any
/// window.
#[derive(Debug, Default)]
pub struct Reader {
    pub(super) symbolizer: Symbolizer,
    pub(super) progress: Progress,
    counting: CountOptions,
    pub(super) formats: Vec<Format>,
    pub(super) names: Vec<String>,
    traces: Option<OpenTraces>,
    /// The latest ones. The others are in the sum.
    profiles: Vec<Profile>,
    sum: Option<RunningSum>,
    warnings: Vec<NamedWarning>,
    stored_bytes: u64,
}

/// Profiles wait to be added up until they have so many samples and locations. Until then, a binary
/// that lies beside a later one serves them too.
const MAX_WAITING_ROWS: usize = 100_000;
/// Thousands of profiles may each have a warning of their own.
const MAX_COMPARED_WARNINGS: usize = 16;

/// What messages call an input.
#[derive(Clone, Copy)]
struct InputName<'a> {
    name: &'a str,
    path: Option<&'a Path>,
}

impl Input {
    /// Reads and merges files, with the default places to look for symbols.
    ///
    /// # Errors
    ///
    /// If one cannot be read, or they cannot be merged.
    pub fn open(paths: &[impl AsRef<Path>]) -> Result<Self> {
        Reader::default().read_paths(paths)?.finish()
    }
}

impl Reader {
    /// One whose input looks for symbols and source with this symbolizer.
    pub fn new(symbolizer: Symbolizer) -> Self {
        Self {
            symbolizer,
            ..Self::default()
        }
    }

    /// Also reads this format. It is tried once compression is off, and before the built-in ones.
    #[must_use]
    pub fn with_format(mut self, format: Format) -> Self {
        self.formats.push(format);
        self
    }

    /// Tells `progress` how far the reading is.
    #[must_use]
    pub(crate) fn with_progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    /// Counts for these options and this report while it reads, which saves their query a second pass
    /// over the events. Other queries still work. Say so before the first trace is read.
    #[must_use]
    pub fn only_for(self, options: &TraceOptions, report: &Report) -> Self {
        Self {
            counting: CountOptions::new(options, options.timeline || report.needs_timeline()),
            ..self
        }
    }

    /// Reads a file. The path `-` is standard input. Symbols are also looked for beside it.
    pub fn read_path(self, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if path == Path::new("-") {
            let name = InputName {
                name: "standard input",
                path: Some(path),
            };
            return self.add(name, |reader, warnings| {
                reader.read_bytes_of(Box::new(io::stdin()), None, warnings)
            });
        }
        let name = InputName {
            name: &path.to_string_lossy(),
            path: Some(path),
        };
        self.add(name, |reader, warnings| {
            let file = unpack::open(path)?;
            let seekable = file
                .metadata()?
                .is_file()
                .then(|| file.try_clone())
                .transpose()?;
            if let Some(folder) = std::path::absolute(path)?
                .parent()
                .filter(|_| seekable.is_some())
            {
                reader.symbolizer = reader.symbolizer.with_folder(folder.to_owned());
            }
            reader.read_bytes_of(Box::new(file), seekable, warnings)
        })
    }

    /// Reads each of the files.
    pub fn read_paths(self, paths: &[impl AsRef<Path>]) -> Result<Self> {
        paths.iter().try_fold(self, Self::read_path)
    }

    /// Reads a stream to its end, or a `&[u8]`. Messages and reports call it `name`.
    pub fn read(self, name: &str, bytes: impl Read) -> Result<Self> {
        self.add(InputName { name, path: None }, |reader, warnings| {
            reader.read_bytes_of(Box::new(bytes), None, warnings)
        })
    }

    /// Takes a source's events until it ends. For one that has no end, see [`Self::follow`].
    pub fn read_source(self, name: &str, mut source: impl Source) -> Result<Self> {
        self.add(InputName { name, path: None }, |reader, warnings| {
            reader.read_trace(&mut source, warnings)
        })
    }

    /// Takes a profile that is in memory.
    #[must_use]
    pub fn add_profile(mut self, name: &str, profile: Profile) -> Self {
        self.names.push(name.to_owned());
        self.profiles.push(profile);
        self
    }

    /// Lets `edit` change the profile that was read last, if there is one, once the symbolizer has
    /// named what it can of it. That is the place to add names from elsewhere.
    ///
    /// # Errors
    ///
    /// Those of `edit`.
    pub(crate) fn edit_last_profile(
        mut self,
        edit: impl FnOnce(Profile) -> Result<Profile>,
    ) -> Result<Self> {
        if let Some(profile) = self.profiles.pop() {
            self.profiles
                .push(edit(self.symbolizer.symbolize(&profile).0)?);
        }
        Ok(self)
    }

    /// Looks up the addresses that the profiles have no names for, and merges them.
    ///
    /// # Errors
    ///
    /// If nothing was read, or the profiles cannot be merged.
    pub fn finish(mut self) -> Result<Input> {
        if self.names.is_empty() {
            return Err(Error::new(
                ErrorKind::InvalidOption,
                "there is no input; name a trace or a profile",
            ));
        }
        self.merge_profiles()?;
        let traces = self.traces.take().map(OpenTraces::finish);
        Ok(self.input(traces, &[]))
    }

    fn add(
        mut self,
        input: InputName<'_>,
        read: impl FnOnce(&mut Self, &mut Warnings) -> Result<()>,
    ) -> Result<Self> {
        if self
            .profiles
            .iter()
            .map(|profile| profile.samples().len() + profile.locations().len())
            .sum::<usize>()
            > MAX_WAITING_ROWS
        {
            self.add_to_sum()?;
        }
        let _phase = timings::phase("read");
        let mut warnings = Warnings::default();
        read(&mut self, &mut warnings).map_err(|error| error.in_input(input.name, input.path))?;
        let name = if input.path.is_some() {
            file_name(input.name)
        } else {
            input.name
        };
        for warning in warnings.into_vec() {
            self.warnings
                .push((Some(name.to_owned()), warning.in_file(input.path)));
        }
        self.names.push(name.to_owned());
        Ok(self)
    }

    /// `file` has the same bytes with random access, if they are a plain file's.
    fn read_bytes_of(
        &mut self,
        bytes: Bytes<'_>,
        file: Option<File>,
        warnings: &mut Warnings,
    ) -> Result<()> {
        let size = file
            .as_ref()
            .map(File::metadata)
            .transpose()?
            .map(|metadata| metadata.len());
        let _task = self.progress.task("Reading", size);
        let stats = Arc::<StreamStats>::default();
        let counted = CountingReader {
            inner: bytes,
            stats: Arc::clone(&stats),
            progress: self.progress.clone(),
        };
        let profiles_before = self.profiles.len();
        let result = Stream::new(Box::new(counted), file)
            .and_then(|stream| self.read_stream(stream, size, &stats, warnings));
        if !stats.decompress_time().is_zero() {
            timings::charge("decompress", stats.decompress_time());
        }
        self.stored_bytes += size.unwrap_or(stats.stored_bytes.load(Relaxed));
        let Some(damage) = stats.damage.get() else {
            return result;
        };
        // A trace is still true up to where it stops. A profile's totals are not.
        if result.is_err() || self.profiles.len() > profiles_before {
            let text = format!("the compressed file is cut or damaged ({damage}); copy it again");
            return Err(Error::new(ErrorKind::Damaged, text));
        }
        let text = format!(
            "The compressed file is cut or damaged ({damage}). What came before that point was \
             analysed."
        );
        warnings.add(WarningKind::Damaged, text);
        Ok(())
    }

    fn read_stream(
        &mut self,
        stream: Stream<'_>,
        size: Option<u64>,
        stats: &Arc<StreamStats>,
        warnings: &mut Warnings,
    ) -> Result<()> {
        let wants_symbols = !self.symbolizer.is_disabled();
        let Decompressed {
            reading,
            stream,
            symbol_folders,
        } = unpack::unpack(stream, stats, &self.formats, wants_symbols, warnings)?;
        for folder in symbol_folders {
            self.symbolizer = self.symbolizer.with_unpacked(folder);
        }
        match reading {
            Reading::TraceFile(open) => {
                self.read_trace(&mut *open(stream.into_file()?), warnings)?
            }
            Reading::TraceText(open) => {
                let text = Box::new(decode_text(stream.into_bytes()));
                self.read_trace(&mut *open(text), warnings)?;
            }
            Reading::ProfileBytes(read) => {
                let bytes = read_whole(stream.into_bytes(), size.unwrap_or(0), stats)?;
                self.profiles
                    .extend(unpack::read_members(&bytes, stats, read)?);
            }
            Reading::ProfileText(read) | Reading::ProfileLines(read) => {
                let mut text =
                    BufReader::with_capacity(BUFFER_BYTES, decode_text(stream.into_bytes()));
                self.profiles.push(read(&mut text, warnings)?);
            }
        }
        Ok(())
    }

    fn read_trace(&mut self, source: &mut dyn Source, warnings: &mut Warnings) -> Result<()> {
        let mut traces = self.begin_trace();
        traces.feed(&self.symbolizer, warnings, &self.progress, |feed| {
            while source.feed(feed)? == Flow::More {}
            Ok::<_, Error>(())
        })?;
        traces.end_trace();
        self.symbolizer = self.symbolizer.with_saved(&traces.trace.saved_symbols);
        self.traces = Some(traces);
        Ok(())
    }

    /// Takes the traces so far out of the reader, ready for the events of another.
    pub(super) fn begin_trace(&mut self) -> OpenTraces {
        let new = || OpenTraces::new(self.counting);
        let mut traces = self.traces.take().unwrap_or_else(new);
        traces.trace.begin();
        traces
    }

    /// Takes the latest profiles, with names for their addresses.
    fn take_named(&mut self) -> Vec<Profile> {
        let mut profiles = std::mem::take(&mut self.profiles);
        for profile in &mut profiles {
            let mut warnings = Warnings::default();
            self.symbolizer.symbolize_profile(profile, &mut warnings);
            for warning in warnings.into_vec() {
                // A server's fault is told once, though each profile may meet it.
                let text = warning.to_string();
                let mut earlier = self.warnings.iter().take(MAX_COMPARED_WARNINGS);
                if !earlier.any(|(_, known)| known.to_string().contains(&text)) {
                    self.warnings.push((None, warning));
                }
            }
        }
        profiles
    }

    fn add_to_sum(&mut self) -> Result<()> {
        let batch = self.take_named();
        let sum = self.sum.take().unwrap_or_else(RunningSum::start);
        if sum.add(batch) {
            self.sum = Some(sum);
            return Ok(());
        }
        sum.finish().map(drop)
    }

    pub(super) fn merge_profiles(&mut self) -> Result<()> {
        let batch = self.take_named();
        let sum = match self.sum.take() {
            Some(sum) => {
                sum.add(batch);
                sum.finish()?
            }
            None if batch.is_empty() => return Ok(()),
            None => Profile::merge(batch)?,
        };
        self.profiles.push(sum);
        Ok(())
    }

    /// The input of these traces and the profiles, which must have been merged. Any more
    /// warnings are about the last trace.
    pub(super) fn input(&self, traces: Option<ReadTraces>, more_warnings: &[Warning]) -> Input {
        let name = self.names.last();
        let more_warnings = more_warnings
            .iter()
            .map(|warning| (name.cloned(), warning.clone()));
        let contents = Contents {
            names: self.names.clone(),
            traces,
            profile: self.profiles.first().cloned(),
            warnings: self.warnings.iter().cloned().chain(more_warnings).collect(),
            stored_bytes: self.stored_bytes,
        };
        Input {
            contents: Arc::new(contents),
            base: None,
            symbolizer: self.symbolizer.clone(),
        }
    }
}
