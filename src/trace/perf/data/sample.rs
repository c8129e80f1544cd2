//! An event's attributes, and the layout that they give its samples.

use crate::trace::bytes::{Cursor, Fields};
use crate::trace::perf::event_names::{HARDWARE_EVENTS, SOFTWARE_EVENTS};

const IP: u64 = 1 << 0;
const TID: u64 = 1 << 1;
const TIME: u64 = 1 << 2;
const ADDR: u64 = 1 << 3;
const READ: u64 = 1 << 4;
const CALLCHAIN: u64 = 1 << 5;
const ID: u64 = 1 << 6;
const CPU: u64 = 1 << 7;
const PERIOD: u64 = 1 << 8;
const STREAM_ID: u64 = 1 << 9;
const RAW: u64 = 1 << 10;
const BRANCH_STACK: u64 = 1 << 11;
const REGS_USER: u64 = 1 << 12;
const STACK_USER: u64 = 1 << 13;
const IDENTIFIER: u64 = 1 << 16;

/// Where the fields of a `perf_event_attr` are.
mod field {
    pub const SIZE: usize = 4;
    pub const CONFIG: usize = 8;
    pub const PERIOD: usize = 16;
    pub const SAMPLE_TYPE: usize = 24;
    pub const READ_FORMAT: usize = 32;
    pub const FLAGS: usize = 40;
    pub const BRANCH_TYPE: usize = 72;
    pub const USER_REGISTERS: usize = 80;
    pub const CLOCK: usize = 92;
}

/// The size of the first `perf_event_attr`, which left its own size at 0.
pub(super) const MIN_ATTRIBUTE_BYTES: usize = 64;
/// The period in the attributes is a frequency.
const HAS_FREQUENCY: u64 = 1 << 10;
const ID_ON_ALL_RECORDS: u64 = 1 << 18;
const NAMES_ITS_CLOCK: u64 = 1 << 25;
const MONOTONIC_CLOCK: u32 = 1;
const BRANCH_INDEX: u64 = 1 << 17;
const WORDS_PER_BRANCH: u64 = 3;
const WORD_BYTES: usize = size_of::<u64>();

/// The parts of a read counter: the time enabled and running, then an id and a count of losses.
const READ_TIMES: u64 = 1 << 0 | 1 << 1;
const READ_EXTRAS: u64 = 1 << 2 | 1 << 4;
const READ_GROUP: u64 = 1 << 3;

const HARDWARE: u32 = 0;
const SOFTWARE: u32 = 1;
const TRACEPOINT: u32 = 2;

/// The parts of a `perf_event_attr` that are needed.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Attributes {
    kind: u32,
    config: u64,
    /// That of a sample that does not give its own.
    period: u64,
    sample_type: u64,
    read_format: u64,
    has_id_on_all_records: bool,
    has_branch_index: bool,
    /// The event's times are on the clock that the kernel's timers use.
    pub has_monotonic_times: bool,
    pub register_mask: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PerfSample<'a> {
    pub address: Option<u64>,
    /// As perf's own pid namespace sees them: 0 for a thread outside it, -1 for one that is gone.
    pub pid: u32,
    pub tid: u32,
    pub time_ns: u64,
    pub cpu: Option<u16>,
    pub period: u64,
    pub callchain: &'a [u8],
    pub raw: &'a [u8],
    pub registers: &'a [u8],
    pub user_stack: &'a [u8],
}

impl Attributes {
    /// How many of the bytes that start with an event's attributes they take.
    pub fn size_in(bytes: &[u8]) -> Option<usize> {
        Some((bytes.u32_at(field::SIZE)? as usize).max(MIN_ATTRIBUTE_BYTES))
    }

    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let bytes = &bytes[..bytes.len().min(Self::size_in(bytes)?)];
        let has_frequency = bytes.u64_at(field::FLAGS)? & HAS_FREQUENCY != 0;
        Some(Self {
            kind: bytes.u32_at(0)?,
            period: if has_frequency {
                1
            } else {
                bytes.u64_at(field::PERIOD)?.max(1)
            },
            config: bytes.u64_at(field::CONFIG)?,
            sample_type: bytes.u64_at(field::SAMPLE_TYPE)?,
            read_format: bytes.u64_at(field::READ_FORMAT)?,
            has_id_on_all_records: bytes.u64_at(field::FLAGS)? & ID_ON_ALL_RECORDS != 0,
            has_branch_index: bytes.u64_at(field::BRANCH_TYPE).unwrap_or(0) & BRANCH_INDEX != 0,
            has_monotonic_times: bytes.u64_at(field::FLAGS)? & NAMES_ITS_CLOCK != 0
                && bytes.u32_at(field::CLOCK) == Some(MONOTONIC_CLOCK),
            register_mask: bytes.u64_at(field::USER_REGISTERS).unwrap_or(0),
        })
    }

    pub fn tracepoint_id(&self) -> Option<u64> {
        (self.kind == TRACEPOINT).then_some(self.config)
    }

    /// The event's `type` and `config`, which say what it counts.
    pub fn identity(&self) -> (u32, u64) {
        (self.kind, self.config)
    }

    /// Whether its samples hold the fields of their tracepoint.
    pub fn has_fields(&self) -> bool {
        self.count(RAW) == 1
    }

    /// What perf would call the event, for a file that does not say.
    pub fn usual_name(&self) -> String {
        // The upper half of a generic event's number says which kind of core counts it.
        let number = self.config as u32 as usize;
        let name = match self.kind {
            HARDWARE => HARDWARE_EVENTS.get(number),
            SOFTWARE => SOFTWARE_EVENTS.get(number),
            TRACEPOINT => return format!("tracepoint:{}", self.config),
            _ => None,
        };
        name.map_or_else(|| format!("r{:x}", self.config), |&name| name.to_owned())
    }

    /// How many of these fields a sample has.
    fn count(&self, fields: u64) -> u64 {
        (self.sample_type & fields).count_ones().into()
    }

    /// The id that tells which event a sample is of. All events of a file agree on its place.
    pub fn id_of_sample(&self, body: &[u8]) -> Option<u64> {
        match self.count(IDENTIFIER) {
            0 if self.count(ID) == 0 => None,
            0 => body.u64_at(WORD_BYTES * self.count(IP | TID | TIME | ADDR) as usize),
            _ => body.u64_at(0),
        }
    }

    /// The id of the event of a record that is no sample, which has it at its end.
    pub fn id_of_record(&self, body: &[u8]) -> Option<u64> {
        body.u64_at(body.len().checked_sub(WORD_BYTES)?)
            .filter(|_| self.count(IDENTIFIER) == 1)
    }

    /// The ids and the CPU at the end of a record that is no sample.
    pub fn origin_of_record<'a>(&self, body: &[u8]) -> Option<PerfSample<'a>> {
        let from_end = |fields| {
            body.len()
                .checked_sub(WORD_BYTES * self.count(fields) as usize)
        };
        let mut ids = Cursor(&body[from_end(TID | TIME | ID | STREAM_ID | CPU | IDENTIFIER)?..]);
        let cpu = body
            .u32_at(from_end(CPU | IDENTIFIER)?)
            .filter(|_| self.count(CPU) == 1);
        let origin = PerfSample {
            pid: ids.u32()?,
            tid: ids.u32()?,
            cpu: cpu.and_then(|cpu| cpu.try_into().ok()),
            ..PerfSample::default()
        };
        (self.has_id_on_all_records && self.count(TID) == 1).then_some(origin)
    }

    /// The time at the end of a record that is no sample.
    pub fn time_of_record(&self, body: &[u8]) -> Option<u64> {
        let from_end = WORD_BYTES * self.count(TIME | ID | STREAM_ID | CPU | IDENTIFIER) as usize;
        body.u64_at(body.len().checked_sub(from_end)?)
            .filter(|_| self.has_id_on_all_records && self.count(TIME) == 1)
    }

    pub fn sample<'a>(&self, body: &'a [u8]) -> Option<PerfSample<'a>> {
        let has = |field: u64| self.sample_type & field != 0;
        let mut reader = Cursor(body);
        let mut sample = PerfSample::default();
        reader.u64s(self.count(IDENTIFIER))?;
        if has(IP) {
            sample.address = Some(reader.u64()?);
        }
        if has(TID) {
            sample.pid = reader.u32()?;
            sample.tid = reader.u32()?;
        }
        if has(TIME) {
            sample.time_ns = reader.u64()?;
        }
        reader.u64s(self.count(ADDR | ID | STREAM_ID))?;
        if has(CPU) {
            sample.cpu = u16::try_from(reader.u64()? as u32).ok();
        }
        sample.period = if has(PERIOD) {
            reader.u64()?
        } else {
            self.period
        };
        if has(READ) {
            self.skip_counters(&mut reader)?;
        }
        if has(CALLCHAIN) {
            sample.callchain = reader.u64().and_then(|count| reader.u64s(count))?;
        }
        if has(RAW) {
            sample.raw = reader.u32().and_then(|size| reader.bytes(size as usize))?;
        }
        if has(BRANCH_STACK) {
            reader.u64().and_then(|count| {
                reader.u64s(
                    count
                        .checked_mul(WORDS_PER_BRANCH)?
                        .checked_add(self.has_branch_index.into())?,
                )
            })?;
        }
        if has(REGS_USER) && reader.u64()? != 0 {
            sample.registers = reader.u64s(self.register_mask.count_ones().into())?;
        }
        if has(STACK_USER) {
            let stack = reader
                .u64()
                .and_then(|size| reader.bytes(size.try_into().ok()?))?;
            let used = if stack.is_empty() { 0 } else { reader.u64()? };
            sample.user_stack = stack.get(..usize::try_from(used).ok()?)?;
        }
        Some(sample)
    }

    fn skip_counters(&self, reader: &mut Cursor<'_>) -> Option<()> {
        let count = |bits: u64| u64::from((self.read_format & bits).count_ones());
        let times = count(READ_TIMES);
        let per_counter = 1 + count(READ_EXTRAS);
        let is_group = count(READ_GROUP) == 1;
        let counters = if is_group { reader.u64()? } else { 1 };
        reader
            .u64s(counters.checked_mul(per_counter)?.checked_add(times)?)
            .map(drop)
    }
}
