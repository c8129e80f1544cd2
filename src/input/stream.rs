//! An input's bytes as a stream: peeked at, decompressed within limits, or spooled to a file.

use crate::util::limits::FREE_EXPANSION_BYTES;
use crate::util::limits::expands_too_fast;
use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufWriter, Cursor, Read, Seek, Write};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use crate::messages::Result;
use crate::util::limits::check_expansion;
use crate::util::progress::Progress;

/// How much of a stream is looked at to tell its format.
pub(super) const HEAD_BYTES: u64 = 64 << 10;

pub(super) const BUFFER_BYTES: usize = 64 << 10;

pub(super) type Bytes<'a> = Box<dyn Read + 'a>;

/// What the layers of one input's stream found out while it was read.
#[derive(Debug, Default)]
pub(super) struct StreamStats {
    /// Bytes taken from the file itself.
    pub stored_bytes: AtomicU64,
    decompress_ns: AtomicU64,
    /// Why decompression stopped early, if it did.
    pub damage: OnceLock<String>,
    /// Where in the unpacked bytes each gzip member after the first starts.
    pub member_starts: Mutex<Vec<usize>>,
}

impl StreamStats {
    pub fn decompress_time(&self) -> Duration {
        Duration::from_nanos(self.decompress_ns.load(Relaxed))
    }
}

/// Counts what is read from the outermost layer.
pub(super) struct CountingReader<R> {
    pub inner: R,
    pub stats: Arc<StreamStats>,
    pub progress: Progress,
}

impl<R: Read> Read for CountingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.stats.stored_bytes.fetch_add(count as u64, Relaxed);
        self.progress.advance(count as u64);
        Ok(count)
    }
}

/// A decompressor's output. It refuses a bomb, and ends where the data is cut or damaged, as
/// what came before is often usable.
pub(super) struct LimitedDecoder<R> {
    decoder: R,
    produced: u64,
    /// Unpacked, and not yet read.
    ahead: VecDeque<u8>,
    stats: Arc<StreamStats>,
}

impl<R> LimitedDecoder<R> {
    pub fn new(decoder: R, stats: &Arc<StreamStats>) -> Self {
        Self {
            decoder,
            produced: 0,
            ahead: VecDeque::new(),
            stats: Arc::clone(stats),
        }
    }
}

impl<R: Read> Read for LimitedDecoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !self.ahead.is_empty() {
            return self.ahead.read(buffer);
        }
        let count = self.unpack(buffer)?;
        // Parsing takes far longer than unpacking, so a likely bomb is followed to its end first.
        while expands_too_fast(self.stats.stored_bytes.load(Relaxed), self.produced) {
            // Room that is never written costs nothing, whereas growing copies.
            self.ahead.try_reserve_exact(
                (FREE_EXPANSION_BYTES as usize).saturating_sub(self.ahead.len()),
            )?;
            let mut more = vec![0; BUFFER_BYTES];
            match self.unpack(&mut more)? {
                0 => break,
                count => self.ahead.extend(&more[..count]),
            }
        }
        Ok(count)
    }
}

impl<R: Read> LimitedDecoder<R> {
    fn unpack(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let started = Instant::now();
        let result = self.decoder.read(buffer);
        self.stats
            .decompress_ns
            .fetch_add(started.elapsed().as_nanos() as u64, Relaxed);
        let count = match result {
            Ok(count) => count,
            Err(error)
                if error.kind() == io::ErrorKind::FileTooLarge
                    || error.raw_os_error().is_some() =>
            {
                return Err(error);
            }
            Err(error) => {
                self.stats.damage.get_or_init(|| error.to_string());
                0
            }
        };
        self.produced += count as u64;
        check_expansion(self.stats.stored_bytes.load(Relaxed), self.produced)?;
        Ok(count)
    }
}

/// A stream whose start has been looked at.
pub(super) struct Stream<'a> {
    pub head: Vec<u8>,
    rest: Bytes<'a>,
    /// The stream's bytes with random access, if they are a plain file's.
    file: Option<File>,
}

impl<'a> Stream<'a> {
    pub fn new(mut rest: Bytes<'a>, file: Option<File>) -> Result<Self> {
        let mut head = Vec::new();
        rest.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        Ok(Self { head, rest, file })
    }

    /// Its size, if that is known before it is read.
    pub fn known_bytes(&self) -> io::Result<Option<u64>> {
        let metadata = self.file.as_ref().map(File::metadata).transpose()?;
        Ok(metadata.map(|metadata| metadata.len()))
    }

    pub fn into_bytes(self) -> Bytes<'a> {
        Box::new(Cursor::new(self.head).chain(self.rest))
    }

    /// ETL, perf.data and zip cannot be read front to back, so a pipe or a decompressor's
    /// output goes to an unnamed temporary file rather than to memory.
    pub fn into_file(mut self) -> Result<File> {
        match self.file.take() {
            Some(mut file) => {
                file.rewind()?;
                Ok(file)
            }
            None => spool(&mut self.into_bytes()),
        }
    }
}

pub(super) fn spool(bytes: &mut dyn Read) -> Result<File> {
    let mut file = crate::util::scratch::file()?;
    let mut writer = BufWriter::with_capacity(1 << 20, &mut file);
    io::copy(bytes, &mut writer)?;
    writer.flush()?;
    drop(writer);
    file.rewind()?;
    Ok(file)
}

/// The stream as UTF-8, whichever byte-order mark it starts with.
pub(super) fn decode_text<R: Read>(bytes: R) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes)
}
