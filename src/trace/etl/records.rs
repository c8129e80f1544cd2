//! Splits the contents of an ETL buffer into records.

use crate::trace::bytes::Fields;

/// Event group and opcode of the kernel's records.
pub(super) mod hook {
    pub const LOGFILE_HEADER: u16 = 0x0000;
    pub const PROCESS_START: u16 = 0x0301;
    pub const PROCESS_END: u16 = 0x0302;
    pub const PROCESS_AT_END: u16 = 0x0304;
    pub const IMAGE_LOAD: u16 = 0x030a;
    pub const THREAD_START: u16 = 0x0501;
    pub const THREAD_END: u16 = 0x0502;
    pub const THREAD_AT_END: u16 = 0x0504;
    pub const SWITCH: u16 = 0x0524;
    pub const COMPACT_SWITCHES: u16 = 0x0525;
    pub const READY_THREAD: u16 = 0x0532;
    pub const THREAD_NAME: u16 = 0x0548;
    pub const CPU_SAMPLE: u16 = 0x0f2e;
    pub const MESSAGE_INTERRUPT: u16 = 0x0f32;
    pub const INTERRUPT: u16 = 0x0f43;
    pub const DPC: u16 = 0x0f44;
    pub const TIMER_DPC: u16 = 0x0f45;
    pub const BEFORE_SLEEP: u16 = 0x1230;
    pub const AFTER_SLEEP: u16 = 0x1231;
    pub const IMAGE_UNLOAD: u16 = 0x1402;
    pub const IMAGE_AT_END: u16 = 0x1404;
    pub const IMAGE_LOAD_IN_OWN_GROUP: u16 = 0x140a;
    pub const STACK_WALK: u16 = 0x1820;
    pub const STACK_KEY_EVICTED: u16 = 0x1823;
    pub const STACK_KEY_AT_END: u16 = 0x1824;
    pub const STACK_KEY_KERNEL: u16 = 0x1825;
    pub const STACK_KEY_USER: u16 = 0x1826;
}

/// The kinds of record header. Each has one number for 32-bit records and one for 64-bit ones.
pub(super) mod header {
    pub const SYSTEM_32: u8 = 0x01;
    pub const SYSTEM_64: u8 = 0x02;
    pub const COMPACT_32: u8 = 0x03;
    pub const COMPACT_64: u8 = 0x04;
    pub const CLASSIC_32: u8 = 0x0a;
    pub const CLASSIC_64: u8 = 0x14;
    pub const INSTANCE_32: u8 = 0x0b;
    pub const INSTANCE_64: u8 = 0x15;
    pub const PERF_INFO_32: u8 = 0x10;
    pub const PERF_INFO_64: u8 = 0x11;
    pub const EVENT_32: u8 = 0x12;
    pub const EVENT_64: u8 = 0x13;

    pub const SYSTEM_BYTES: u16 = 32;
    pub const COMPACT_BYTES: u16 = 24;
    pub const PERF_INFO_BYTES: u16 = 16;
    pub const CLASSIC_BYTES: u16 = 48;
    /// Of the kinds that are only skipped.
    pub const MIN_BYTES: u16 = 8;
}

/// The header's kind, and then its marker.
pub(super) const KIND_AT: usize = 2;
/// Every marker has these bits, but that of a software-tracing message.
pub(super) const MARKER: u8 = 0xc0;
const MESSAGE_MARKER: u8 = 0x90;
/// The kernel's records have their size here, and all others at their start.
const KERNEL_SIZE_AT: usize = 4;
pub(super) const HOOK_AT: usize = 6;
const TID_AT: usize = 8;
const TIME_AT: usize = 16;
const PERF_INFO_TIME_AT: usize = 8;
const CLASSIC_OPCODE_AT: usize = 4;
const CLASSIC_GUID_AT: usize = 24;
/// The bits of a kernel header's second byte, which announce 8-byte values before the payload.
const HAS_PEBS_INDEX: u8 = 0x80;
const COUNTER_COUNT: u8 = 0x07;

/// The provider of the records that merging a trace adds about each image.
const IMAGE_IDENTITY_GUID: [u8; 16] =
    *b"\xd7\x75\xe6\xb3\x54\x25\x18\x4f\x83\x0b\x27\x62\x73\x25\x60\xde";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RecordKind {
    Kernel(u16),
    /// With its opcode.
    ImageIdentity(u8),
    Other,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct EtlRecord<'a> {
    pub kind: RecordKind,
    pub version: u8,
    /// The pointer size, which can differ from record to record.
    pub pointer: usize,
    /// In clock ticks; 0 for the kinds whose time is not read.
    pub ticks: u64,
    /// The thread that logged it, in the headers that say.
    pub tid: Option<u32>,
    pub payload: &'a [u8],
}

/// The size and time of the record that `bytes` starts with; `None` if it is no record.
/// The record itself may reach past `bytes`.
pub(super) fn measure(bytes: &[u8]) -> Option<(usize, u64)> {
    let (size, least, ticks) = match bytes.array_at(KIND_AT)? {
        [_, MESSAGE_MARKER] => (bytes.u16_at(0)?, header::MIN_BYTES, 0),
        [_, marker] if marker & MARKER != MARKER => return None,
        [header::SYSTEM_32..=header::COMPACT_64, _] => (
            bytes.u16_at(KERNEL_SIZE_AT)?,
            header::COMPACT_BYTES,
            bytes.u64_at(TIME_AT)?,
        ),
        [header::PERF_INFO_32 | header::PERF_INFO_64, _] => (
            bytes.u16_at(KERNEL_SIZE_AT)?,
            header::PERF_INFO_BYTES,
            bytes.u64_at(PERF_INFO_TIME_AT)?,
        ),
        [
            header::CLASSIC_32 | header::CLASSIC_64 | header::EVENT_32 | header::EVENT_64,
            _,
        ] => (
            bytes.u16_at(0)?,
            header::CLASSIC_BYTES,
            bytes.u64_at(TIME_AT)?,
        ),
        [header::INSTANCE_32 | header::INSTANCE_64, _] => (bytes.u16_at(0)?, header::MIN_BYTES, 0),
        _ => return None,
    };
    (size >= least).then_some((size.into(), ticks))
}

impl<'a> EtlRecord<'a> {
    /// `bytes` is one whole record, as measured.
    pub fn parse(bytes: &'a [u8], ticks: u64) -> Option<Self> {
        let [version, extras, header_type, marker] = bytes.array_at(0)?;
        let pointer = match header_type {
            header::SYSTEM_32 | header::COMPACT_32 | header::PERF_INFO_32 | header::CLASSIC_32 => 4,
            _ => 8,
        };
        let other = Self {
            kind: RecordKind::Other,
            version,
            pointer,
            ticks,
            tid: None,
            payload: &[],
        };
        let header_bytes = match header_type {
            _ if marker == MESSAGE_MARKER => return Some(other),
            header::SYSTEM_32 | header::SYSTEM_64 => header::SYSTEM_BYTES,
            header::COMPACT_32 | header::COMPACT_64 => header::COMPACT_BYTES,
            header::PERF_INFO_32 | header::PERF_INFO_64 => header::PERF_INFO_BYTES,
            header::CLASSIC_32 | header::CLASSIC_64
                if bytes.array_at(CLASSIC_GUID_AT) == Some(IMAGE_IDENTITY_GUID) =>
            {
                return Some(Self {
                    kind: RecordKind::ImageIdentity(bytes.u8_at(CLASSIC_OPCODE_AT)?),
                    payload: bytes.get(header::CLASSIC_BYTES.into()..)?,
                    ..other
                });
            }
            _ => return Some(other),
        };
        let extra_values = u8::from(extras & HAS_PEBS_INDEX != 0) + (extras & COUNTER_COUNT);
        let payload_at = usize::from(header_bytes) + size_of::<u64>() * usize::from(extra_values);
        let has_tid = header_bytes > header::PERF_INFO_BYTES;
        let tid = bytes
            .u32_at(TID_AT)
            .filter(|&tid| has_tid && tid != u32::MAX);
        Some(Self {
            kind: RecordKind::Kernel(bytes.u16_at(HOOK_AT)?),
            tid,
            payload: bytes.get(payload_at..)?,
            ..other
        })
    }

    pub fn pointer_at(&self, offset: usize) -> Option<u64> {
        self.payload.word_at(offset, self.pointer)
    }

    pub fn is_kernel_address(&self, address: u64) -> bool {
        address >> (self.pointer * 8 - 1) != 0
    }
}
