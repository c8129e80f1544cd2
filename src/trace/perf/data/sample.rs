//! An event's attributes, and the layout that they give its samples.

use crate::trace::bytes::Fields;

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

/// The parts of a `perf_event_attr` that are needed.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Attributes {
    kind: u32,
    config: u64,
    sample_type: u64,
    read_format: u64,
    has_id_on_all_records: bool,
    has_branch_index: bool,
    pub register_mask: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct PerfSample<'a> {
    pub address: Option<u64>,
    /// As perf's own pid namespace sees them: 0 for a thread outside it, -1 for one that is gone.
    pub pid: u32,
    pub tid: u32,
    pub time_ns: u64,
    pub cpu: Option<u16>,
    pub callchain: &'a [u8],
    pub raw: &'a [u8],
    pub registers: &'a [u8],
    pub user_stack: &'a [u8],
}

/// Takes fields off the front of a record.
struct FieldCursor<'a>(&'a [u8]);

impl<'a> FieldCursor<'a> {
    fn bytes(&mut self, count: u64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(count).ok()?)
    }

    fn word(&mut self) -> Option<u64> {
        self.bytes(8)?.u64_at(0)
    }

    fn words(&mut self, count: u64) -> Option<&'a [u8]> {
        self.bytes(count.checked_mul(8)?)
    }
}

impl Attributes {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let bytes = &bytes[..bytes.len().min((bytes.u32_at(4)? as usize).max(64))];
        Some(Self {
            kind: bytes.u32_at(0)?,
            config: bytes.u64_at(8)?,
            sample_type: bytes.u64_at(24)?,
            read_format: bytes.u64_at(32)?,
            has_id_on_all_records: bytes.u64_at(40)? >> 18 & 1 == 1,
            has_branch_index: bytes
                .u64_at(72)
                .is_some_and(|branch_type| branch_type >> 17 & 1 == 1),
            register_mask: bytes.u64_at(80).unwrap_or(0),
        })
    }

    pub fn tracepoint_id(&self) -> Option<u64> {
        (self.kind == 2).then_some(self.config)
    }

    /// Which measure of CPU time this event is, if any: cycles on any kind of core, or a clock.
    pub fn cpu_clock(&self) -> Option<(u32, u32)> {
        let event = (self.kind, self.config as u32);
        matches!(event, (0, 0) | (1, 0 | 1)).then_some(event)
    }

    /// How many of these fields a sample has.
    fn count(&self, fields: u64) -> u64 {
        (self.sample_type & fields).count_ones().into()
    }

    /// The id that tells which event a sample is of. All events of a file agree on its place.
    pub fn id_of_sample(&self, body: &[u8]) -> Option<u64> {
        match self.count(IDENTIFIER) {
            0 if self.count(ID) == 0 => None,
            0 => body.u64_at(8 * self.count(IP | TID | TIME | ADDR) as usize),
            _ => body.u64_at(0),
        }
    }

    /// The same for any other record, which has it at its end.
    pub fn id_of_record(&self, body: &[u8]) -> Option<u64> {
        body.u64_at(body.len().checked_sub(8)?)
            .filter(|_| self.count(IDENTIFIER) == 1)
    }

    /// The time at the end of a record that is no sample.
    pub fn time_of_record(&self, body: &[u8]) -> Option<u64> {
        let from_end = 8 * self.count(TIME | ID | STREAM_ID | CPU | IDENTIFIER) as usize;
        body.u64_at(body.len().checked_sub(from_end)?)
            .filter(|_| self.has_id_on_all_records && self.count(TIME) == 1)
    }

    #[inline]
    pub fn sample<'a>(&self, body: &'a [u8]) -> Option<PerfSample<'a>> {
        let has = |field: u64| self.sample_type & field != 0;
        let mut reader = FieldCursor(body);
        let mut sample = PerfSample::default();
        reader.words(self.count(IDENTIFIER))?;
        if has(IP) {
            sample.address = Some(reader.word()?);
        }
        if has(TID) {
            let ids = reader.word()?;
            sample.pid = ids as u32;
            sample.tid = (ids >> 32) as u32;
        }
        if has(TIME) {
            sample.time_ns = reader.word()?;
        }
        reader.words(self.count(ADDR | ID | STREAM_ID))?;
        if has(CPU) {
            sample.cpu = u16::try_from(reader.word()? as u32).ok();
        }
        reader.words(self.count(PERIOD))?;
        if has(READ) {
            self.skip_counters(&mut reader)?;
        }
        if has(CALLCHAIN) {
            sample.callchain = reader.word().and_then(|count| reader.words(count))?;
        }
        if has(RAW) {
            sample.raw = reader
                .bytes(4)?
                .u32_at(0)
                .and_then(|size| reader.bytes(size.into()))?;
        }
        if has(BRANCH_STACK) {
            reader.word().and_then(|count| {
                reader.words(
                    count
                        .checked_mul(3)?
                        .checked_add(self.has_branch_index.into())?,
                )
            })?;
        }
        if has(REGS_USER) && reader.word()? != 0 {
            sample.registers = reader.words(self.register_mask.count_ones().into())?;
        }
        if has(STACK_USER) {
            let stack = reader.word().and_then(|size| reader.bytes(size))?;
            let used = if stack.is_empty() { 0 } else { reader.word()? };
            sample.user_stack = stack.get(..usize::try_from(used).ok()?)?;
        }
        Some(sample)
    }

    fn skip_counters(&self, reader: &mut FieldCursor<'_>) -> Option<()> {
        let count = |bits: u64| u64::from((self.read_format & bits).count_ones());
        let times = count(0b11);
        let per_counter = 1 + count(0b1_0100);
        let is_group = count(0b1000) == 1;
        let counters = if is_group { reader.word()? } else { 1 };
        reader
            .words(counters.checked_mul(per_counter)?.checked_add(times)?)
            .map(drop)
    }
}
