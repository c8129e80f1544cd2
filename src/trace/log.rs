//! Keeps the events of traces, so that another window can be counted without reading them again.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

use tempfile::SpooledTempFile;

use super::events::Event;

/// More than this goes to an unnamed temporary file, so that memory does not follow the events.
const MAX_BYTES_IN_MEMORY: usize = 8 << 20;

/// What a replay gives, in order.
pub(crate) enum Logged<'a> {
    Events(&'a [Event]),
    EndOfTrace { length_ns: u64 },
}

#[derive(Debug)]
enum LogEntry {
    Batch { bytes: usize },
    EndOfTrace { length_ns: u64 },
}

#[derive(Debug)]
pub(crate) struct EventLog {
    file: Mutex<SpooledTempFile>,
    entries: Vec<LogEntry>,
    /// Why it is incomplete. That matters only to a replay, which few callers need.
    failure: Option<io::Error>,
}

impl EventLog {
    pub fn new() -> Self {
        Self {
            file: Mutex::new(SpooledTempFile::new(MAX_BYTES_IN_MEMORY)),
            entries: Vec::new(),
            failure: None,
        }
    }

    pub fn add(&mut self, events: &[Event]) {
        if self.failure.is_none() {
            self.failure = self.write(events).err();
        }
    }

    pub fn end_trace(&mut self, length_ns: u64) {
        self.entries.push(LogEntry::EndOfTrace { length_ns });
    }

    fn write(&mut self, events: &[Event]) -> io::Result<()> {
        let bytes = postcard::to_allocvec(events).map_err(io::Error::other)?;
        self.entries.push(LogEntry::Batch { bytes: bytes.len() });
        self.file
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner)
            .write_all(&bytes)
    }

    /// Several threads may replay at once.
    pub fn replay(&self, mut visit: impl FnMut(Logged<'_>)) -> io::Result<()> {
        if let Some(cause) = &self.failure {
            let advice = "set TMPDIR to a folder with room";
            let text = format!("the events could not be kept ({cause}); {advice}");
            return Err(io::Error::new(cause.kind(), text));
        }
        let mut offset = 0;
        for entry in &self.entries {
            match *entry {
                LogEntry::Batch { bytes } => {
                    visit(Logged::Events(&self.read(offset, bytes)?));
                    offset += bytes as u64;
                }
                LogEntry::EndOfTrace { length_ns } => visit(Logged::EndOfTrace { length_ns }),
            }
        }
        Ok(())
    }

    fn read(&self, offset: u64, length: usize) -> io::Result<Vec<Event>> {
        let mut bytes = vec![0; length];
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(&mut bytes)?;
        drop(file);
        postcard::from_bytes(&bytes).map_err(io::Error::other)
    }
}
