//! What a perf.data says about itself: its events, tracepoint formats and build ids.

use std::fs::File;
use std::ops::Range;

use foldhash::HashMap;

use super::records::{self, misc};
use super::sample::{Attributes, MIN_ATTRIBUTE_BYTES};
use super::simpleperf::{self, ForHeader, Simpleperf};
use crate::messages::{Error, ErrorKind, Result};
use crate::symbols::hex;
use crate::trace::bytes::{Cursor, Fields, read_at, until_zero};
use crate::trace::linux::Tracepoint;
use crate::trace::linux::formats::{self, TracepointFormat};
use crate::trace::perf::event_names;
use crate::trace::{SampledEventId, Trace};
use crate::util::limits::{MAX_RECORD_BYTES, MAX_SAMPLED_EVENTS};

const PIPE_HEADER_BYTES: u64 = 16;
pub(crate) const FILE_HEADER_BYTES: usize = 104;
/// A section is given by its offset and its size.
pub(crate) const SECTION_ENTRY_BYTES: usize = 16;
pub(crate) const BUILD_ID_BYTES: u8 = 20;

/// Where the fields of the file's header are.
pub(crate) mod field {
    pub const SIZE: usize = 8;
    pub const EVENT_SIZE: usize = 16;
    pub const EVENTS: usize = 24;
    pub const DATA_START: usize = 40;
    pub const DATA_SIZE: usize = 48;
    pub const FEATURES: usize = 72;
}

/// The numbers of the sections that follow the records.
pub(crate) mod feature {
    pub const TRACING_DATA: u64 = 1;
    pub const BUILD_IDS: u64 = 2;
    pub const VERSION: u64 = 5;
    pub const ARCH: u64 = 6;
    pub const EVENT_NAMES: u64 = 12;
    pub const CLOCKS: u64 = 29;
}

const FEATURE_BITS: u64 = 256;
const READ_FEATURES: [u64; 6] = [
    feature::TRACING_DATA,
    feature::BUILD_IDS,
    feature::VERSION,
    feature::ARCH,
    feature::EVENT_NAMES,
    feature::CLOCKS,
];

/// How the version of the program that wrote the file starts, if that is `wakegraph record`.
pub(crate) const OUR_VERSION: &str = "wakegraph ";

/// An event of the recording, and what its samples are used for.
#[derive(Clone, Debug)]
pub(super) struct PerfEvent {
    pub attributes: Attributes,
    pub name: String,
    /// For one of the scheduler's tracepoints.
    pub format: Option<TracepointFormat>,
    /// For an event whose samples make a profile.
    pub sampled: Option<SampledEventId>,
}

#[derive(Debug, Default)]
pub(super) struct PerfHeader {
    /// Where the records are. It ends with the file in pipe mode, or if perf was killed.
    pub data: Range<u64>,
    /// perf did not get to write the end of the file, or the file has lost it since.
    pub is_unfinished: bool,
    pub events: Vec<PerfEvent>,
    /// The recording has the tracepoint, which says more than perf's own records of switches.
    pub has_switches: bool,
    event_by_id: HashMap<u64, usize>,
    formats: HashMap<u64, TracepointFormat>,
    /// By path. Two containers can have different files at one path.
    pub build_ids: HashMap<String, Vec<String>>,
    pub arch: String,
    /// `wakegraph record` wrote it, and not perf.
    pub is_ours: bool,
    /// How far the wall clock was ahead of the samples' clock; 0 if unknown.
    pub wall_clock_lead_ns: u64,
    /// What simpleperf adds, if it wrote the file.
    pub simpleperf: Option<Simpleperf>,
    /// The samples that simpleperf takes of a thread as it leaves its CPU.
    pub off_cpu_event: Option<SampledEventId>,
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
        read_at(file, 0, FILE_HEADER_BYTES, &mut head)?;
        let word = |offset| head.u64_at(offset).ok_or_else(damaged);
        if word(field::SIZE)? == PIPE_HEADER_BYTES {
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
        let pointed_at = |entry: &[u8]| {
            let mut entry = Cursor(entry);
            section(entry.u64().unwrap_or(0), entry.u64().unwrap_or(0))
        };
        let data_start = word(field::DATA_START)?;
        let data_bytes = word(field::DATA_SIZE)?;
        let data_end = data_start.saturating_add(data_bytes);
        let is_unfinished = data_bytes == 0 || data_end > file_bytes;
        let mut header = Self {
            data: data_start.min(file_bytes)..if is_unfinished { file_bytes } else { data_end },
            is_unfinished,
            ..Self::default()
        };

        let entry_bytes = usize::try_from(word(field::EVENT_SIZE)?)
            .ok()
            .filter(|&size| size >= MIN_ATTRIBUTE_BYTES)
            .ok_or_else(damaged)?;
        let mut id_bytes = 0;
        for entry in pointed_at(&head[field::EVENTS..])?
            .ok_or_else(damaged)?
            .chunks_exact(entry_bytes)
        {
            let ids =
                pointed_at(&entry[entry_bytes - SECTION_ENTRY_BYTES..])?.ok_or_else(damaged)?;
            id_bytes += ids.len();
            header
                .add_event(entry, &ids)
                .filter(|()| id_bytes <= MAX_RECORD_BYTES)
                .ok_or_else(damaged)?;
        }
        let is_present = |feature: &u64| {
            let byte = head.u8_at(field::FEATURES + *feature as usize / 8);
            byte.is_some_and(|byte| byte >> (feature % 8) & 1 == 1 && !is_unfinished)
        };
        for (index, feature) in (0..).zip((0..FEATURE_BITS).filter(is_present)) {
            if !READ_FEATURES.contains(&feature) && !simpleperf::FEATURES.contains(&feature) {
                continue;
            }
            let entry_bytes = SECTION_ENTRY_BYTES as u64;
            match section(data_end + entry_bytes * index, entry_bytes)?
                .map(|entry| pointed_at(&entry))
                .transpose()?
                .flatten()
            {
                Some(bytes) => header.add_feature(feature, &bytes),
                None => header.is_unfinished = true,
            }
        }
        Ok(header)
    }

    pub fn add_event(&mut self, attributes: &[u8], ids: &[u8]) -> Option<()> {
        let ids = ids
            .as_chunks()
            .0
            .iter()
            .map(|&id| (u64::from_le_bytes(id), self.events.len()));
        self.event_by_id.extend(ids);
        let attributes = Attributes::parse(attributes)?;
        self.events.push(PerfEvent {
            attributes,
            name: attributes.usual_name(),
            format: None,
            sampled: None,
        });
        Some(())
    }

    pub fn add_feature(&mut self, feature: u64, mut bytes: &[u8]) {
        match feature {
            feature::TRACING_DATA => self.add_tracing_data(bytes),
            feature::BUILD_IDS => {
                while let Ok(Some((record, size))) = records::split(bytes) {
                    self.add_build_id(record.misc, record.body);
                    bytes = &bytes[size..];
                }
            }
            feature::VERSION => {
                self.is_ours = sized_text(&mut Cursor(bytes))
                    .is_some_and(|text| text.starts_with(OUR_VERSION));
            }
            feature::CLOCKS => {
                self.wall_clock_lead_ns = wall_clock_lead_ns(Cursor(bytes)).unwrap_or(0)
            }
            feature::EVENT_NAMES => _ = self.add_names(Cursor(bytes)),
            feature::ARCH => self.arch = sized_text(&mut Cursor(bytes)).unwrap_or_default(),
            _ if simpleperf::FEATURES.contains(&feature) => {
                self.simpleperf
                    .get_or_insert_default()
                    .add_feature(feature, bytes);
            }
            _ => {}
        }
    }

    /// The events are described once more, in the same order and with their names.
    fn add_names(&mut self, mut fields: Cursor<'_>) -> Option<()> {
        let count = fields.u32()?;
        let attribute_bytes = fields.u32()?;
        for event in self.events.iter_mut().take(count as usize) {
            fields.bytes(attribute_bytes as usize)?;
            let ids = fields.u32()?;
            event.name = sized_text(&mut fields)?;
            fields.u64s(ids.into())?;
        }
        Some(())
    }

    /// `None` if the record is damaged.
    pub fn add_simpleperf_record(&mut self, kind: u32, body: &[u8]) -> Option<()> {
        match self
            .simpleperf
            .get_or_insert_default()
            .add_record(kind, body)?
        {
            ForHeader::Nothing => {}
            ForHeader::TracingData(bytes) => self.add_tracing_data(&bytes),
            ForHeader::EventIds(ids) => self.event_by_id.extend(ids),
        }
        Some(())
    }

    pub fn add_tracing_data(&mut self, bytes: &[u8]) {
        self.formats.extend(formats::parse(bytes));
    }

    pub fn add_build_id(&mut self, flags: u16, body: &[u8]) -> Option<()> {
        let mut fields = Cursor(body);
        let _pid = fields.u32()?;
        let id = fields.bytes(BUILD_ID_BYTES.into())?;
        let [size, _, _, _] = fields.array()?;
        let size = if flags & misc::BUILD_ID_HAS_SIZE == 0 {
            BUILD_ID_BYTES
        } else {
            size.min(BUILD_ID_BYTES)
        };
        let path = String::from_utf8_lossy(until_zero(fields.0)).into_owned();
        self.build_ids
            .entry(path)
            .or_default()
            .push(hex(&id[..size.into()]));
        Some(())
    }

    pub fn lacks_formats(&self) -> bool {
        self.is_unfinished && self.formats.is_empty()
    }

    /// Takes one raw sample of each tracepoint, by its id.
    pub fn infer_formats(&mut self, samples: &HashMap<u64, Vec<u8>>) {
        self.formats = formats::infer(samples);
    }

    pub fn assign_roles(&mut self, trace: &mut Trace) {
        for event in &mut self.events {
            let id = event
                .attributes
                .tracepoint_id()
                .filter(|_| event.attributes.has_fields());
            event.format = id.and_then(|id| self.formats.get(&id)).copied();
            if let Some(name) = self
                .simpleperf
                .as_ref()
                .and_then(|file| file.event_name(&event.attributes))
            {
                name.clone_into(&mut event.name);
            }
        }
        let has = |tracepoint| {
            self.events
                .iter()
                .filter_map(|event| event.format)
                .any(|format| format.tracepoint == tracepoint)
        };
        let has_waking = has(Tracepoint::Waking);
        self.has_switches = has(Tracepoint::Switch);
        for event in &mut self.events {
            // Without switches, the scheduler's other tracepoints are only good for a profile.
            let is_sampled = !self.has_switches
                || event
                    .format
                    .is_none_or(|format| format.tracepoint.is_extra() && !self.is_ours);
            let mut description = event_names::describe(&event.name);
            if trace.sampled_events.len() >= MAX_SAMPLED_EVENTS {
                description.name = "other events".to_owned();
            }
            event.sampled = is_sampled.then(|| trace.sampled_event(description));
            if event.name == simpleperf::OFF_CPU_EVENT && self.simpleperf.is_some() {
                self.off_cpu_event = event.sampled;
            }
            event
                .format
                .take_if(|format| format.tracepoint == Tracepoint::Wakeup && has_waking);
        }
    }

    pub fn event_of_sample(&self, body: &[u8]) -> Option<&PerfEvent> {
        match self.events.first()?.attributes.id_of_sample(body) {
            Some(id) if self.events.len() > 1 => self.events.get(*self.event_by_id.get(&id)?),
            _ => self.events.first(),
        }
    }

    /// The attributes that give the layout of the end of a record that is no sample.
    pub fn attributes_of_record(&self, body: &[u8]) -> Option<&Attributes> {
        let id = self.events.first()?.attributes.id_of_record(body);
        let event = id.and_then(|id| self.event_by_id.get(&id)).copied();
        Some(&self.events.get(event.unwrap_or(0))?.attributes)
    }

    /// 0 for the records that perf makes up about what was there before it started.
    pub fn time_of_record(&self, body: &[u8]) -> u64 {
        self.attributes_of_record(body)
            .and_then(|attributes| attributes.time_of_record(body))
            .unwrap_or(0)
    }
}

/// Text after its size, padded with zeros.
fn sized_text(fields: &mut Cursor<'_>) -> Option<String> {
    let size = fields.u32()?;
    Some(String::from_utf8_lossy(until_zero(fields.bytes(size as usize)?)).into_owned())
}

fn wall_clock_lead_ns(mut fields: Cursor<'_>) -> Option<u64> {
    let _version = fields.u32()?;
    let _clock = fields.u32()?;
    let wall_clock_ns = fields.u64()?;
    wall_clock_ns.checked_sub(fields.u64()?)
}
