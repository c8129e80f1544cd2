//! What a perf.data says about itself: its events, tracepoint formats and build ids.

use std::fs::File;
use std::ops::Range;

use foldhash::HashMap;

use super::formats::{self, TracepointFormat};
use super::sample::Attributes;
use crate::limits::MAX_RECORD_BYTES;
use crate::messages::{Error, ErrorKind, Result};
use crate::symbols::hex;
use crate::trace::bytes::{Fields, read_at, until_zero};
use crate::trace::perf::scheduler::Tracepoint;

const PIPE_HEADER_BYTES: u64 = 16;
const TRACING_DATA: u64 = 1;
const BUILD_IDS: u64 = 2;
const ARCH: u64 = 6;

/// What the samples of an event are used for.
#[derive(Clone, Copy, Debug)]
pub(super) enum EventUse {
    Scheduler(TracepointFormat),
    CpuSample,
    None,
}

#[derive(Debug, Default)]
pub(super) struct PerfHeader {
    /// Where the records are. It ends with the file in pipe mode, or if perf was killed.
    pub data: Range<u64>,
    /// perf did not get to write the end of the file, or the file has lost it since.
    pub is_unfinished: bool,
    pub events: Vec<(Attributes, EventUse)>,
    event_by_id: HashMap<u64, usize>,
    formats: HashMap<u64, TracepointFormat>,
    /// By path.
    pub build_ids: HashMap<String, String>,
    pub arch: String,
}

impl PerfHeader {
    /// In pipe mode this finds nothing, as it all comes as records.
    pub fn read(file: &File) -> Result<Self> {
        let damaged = || {
            Error::new(
                ErrorKind::Damaged,
                "the perf.data header is cut or damaged; copy the file or record again",
            )
        };
        let file_bytes = file.metadata()?.len();
        let mut head = Vec::new();
        read_at(file, 0, 104, &mut head)?;
        let word = |offset| head.u64_at(offset).ok_or_else(damaged);
        if word(8)? == PIPE_HEADER_BYTES {
            return Ok(Self {
                data: PIPE_HEADER_BYTES..file_bytes,
                ..Self::default()
            });
        }
        let section = |offset: u64, size: u64| -> Result<Option<Vec<u8>>> {
            if offset.saturating_add(size) > file_bytes || size > MAX_RECORD_BYTES as u64 {
                return Ok(None);
            }
            let mut bytes = Vec::new();
            read_at(file, offset, size as usize, &mut bytes)?;
            Ok(Some(bytes))
        };
        let pointed_at =
            |entry: &[u8]| section(entry.u64_at(0).unwrap_or(0), entry.u64_at(8).unwrap_or(0));

        let data_start = word(40)?;
        let data_bytes = word(48)?;
        let data_end = data_start.saturating_add(data_bytes);
        let is_unfinished = data_bytes == 0 || data_end > file_bytes;
        let mut header = Self {
            data: data_start.min(file_bytes)..if is_unfinished { file_bytes } else { data_end },
            is_unfinished,
            ..Self::default()
        };

        let entry_bytes = usize::try_from(word(16)?)
            .ok()
            .filter(|&size| size >= 64)
            .ok_or_else(damaged)?;
        let mut id_bytes = 0;
        for entry in section(word(24)?, word(32)?)?
            .ok_or_else(damaged)?
            .chunks_exact(entry_bytes)
        {
            let ids = pointed_at(&entry[entry_bytes - 16..])?.ok_or_else(damaged)?;
            id_bytes += ids.len();
            header
                .add_event(entry, &ids)
                .filter(|()| id_bytes <= MAX_RECORD_BYTES)
                .ok_or_else(damaged)?;
        }
        let present = word(72)?;
        for feature in [TRACING_DATA, BUILD_IDS, ARCH]
            .into_iter()
            .filter(|feature| present >> feature & 1 == 1 && !is_unfinished)
        {
            let place = u64::from((present & ((1 << feature) - 1)).count_ones());
            match section(data_end + 16 * place, 16)?
                .map(|entry| pointed_at(&entry))
                .transpose()?
                .flatten()
            {
                Some(bytes) => header.add_feature(feature, &bytes),
                None => header.is_unfinished = true,
            }
        }
        header.assign_roles();
        Ok(header)
    }

    pub fn add_event(&mut self, attributes: &[u8], ids: &[u8]) -> Option<()> {
        let ids = ids
            .as_chunks()
            .0
            .iter()
            .map(|&id| (u64::from_le_bytes(id), self.events.len()));
        self.event_by_id.extend(ids);
        self.events
            .push((Attributes::parse(attributes)?, EventUse::None));
        Some(())
    }

    pub fn add_feature(&mut self, feature: u64, mut bytes: &[u8]) {
        match feature {
            TRACING_DATA => self.add_tracing_data(bytes),
            BUILD_IDS => {
                while let Some(record) = bytes
                    .u16_at(6)
                    .and_then(|size| bytes.split_off(..usize::from(size).max(8)))
                {
                    self.add_build_id(record.u16_at(4).unwrap_or(0), &record[8..]);
                }
            }
            ARCH => {
                self.arch = String::from_utf8_lossy(until_zero(bytes.get(4..).unwrap_or_default()))
                    .into_owned()
            }
            _ => {}
        }
    }

    pub fn add_tracing_data(&mut self, bytes: &[u8]) {
        self.formats.extend(formats::parse(bytes));
    }

    pub fn add_build_id(&mut self, misc: u16, body: &[u8]) -> Option<()> {
        let states_length = misc >> 15 == 1;
        let length = if states_length {
            body.u8_at(24)?.min(20)
        } else {
            20
        };
        let path = String::from_utf8_lossy(until_zero(body.get(28..)?)).into_owned();
        self.build_ids
            .insert(path, hex(body.get(4..4 + usize::from(length))?));
        Some(())
    }

    pub fn lacks_formats(&self) -> bool {
        self.is_unfinished && self.formats.is_empty()
    }

    /// Takes one raw sample of each tracepoint, by its id.
    pub fn infer_formats(&mut self, samples: &HashMap<u64, Vec<u8>>) {
        self.formats = formats::infer(samples);
        self.assign_roles();
    }

    pub fn assign_roles(&mut self) {
        let format = |attributes: &Attributes| {
            attributes
                .tracepoint_id()
                .and_then(|id| self.formats.get(&id))
                .copied()
        };
        let has_waking = self
            .events
            .iter()
            .filter_map(|event| format(&event.0))
            .any(|format| format.tracepoint == Tracepoint::Waking);
        let clock = self.events.iter().find_map(|event| event.0.cpu_clock());
        for (attributes, role) in &mut self.events {
            *role = match format(attributes) {
                Some(format) if format.tracepoint == Tracepoint::Wakeup && has_waking => {
                    EventUse::None
                }
                Some(format) => EventUse::Scheduler(format),
                None if clock.is_some() && attributes.cpu_clock() == clock => EventUse::CpuSample,
                None => EventUse::None,
            };
        }
    }

    pub fn event_of_sample(&self, body: &[u8]) -> Option<&(Attributes, EventUse)> {
        match self.events.first()?.0.id_of_sample(body) {
            Some(id) if self.events.len() > 1 => self.events.get(*self.event_by_id.get(&id)?),
            _ => self.events.first(),
        }
    }

    /// 0 for the records that perf makes up about what was there before it started.
    pub fn time_of_record(&self, body: &[u8]) -> u64 {
        let event = self
            .events
            .first()
            .and_then(|first| self.event_by_id.get(&first.0.id_of_record(body)?));
        self.events
            .get(event.copied().unwrap_or(0))
            .and_then(|event| event.0.time_of_record(body))
            .unwrap_or(0)
    }
}
