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
    pub const IMAGE_UNLOAD: u16 = 0x1402;
    pub const IMAGE_AT_END: u16 = 0x1404;
    pub const IMAGE_LOAD_IN_OWN_GROUP: u16 = 0x140a;
    pub const STACK_WALK: u16 = 0x1820;
    pub const STACK_KEY_EVICTED: u16 = 0x1823;
    pub const STACK_KEY_AT_END: u16 = 0x1824;
    pub const STACK_KEY_KERNEL: u16 = 0x1825;
    pub const STACK_KEY_USER: u16 = 0x1826;
}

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
#[inline]
pub(super) fn measure(bytes: &[u8]) -> Option<(usize, u64)> {
    let (size, least, ticks) = match bytes.array_at(2)? {
        [_, 0x90] => (bytes.u16_at(0)?, 8, 0),
        [_, marker] if marker & 0xc0 != 0xc0 => return None,
        [0x01..=0x04, _] => (bytes.u16_at(4)?, 24, bytes.u64_at(16)?),
        [0x10 | 0x11, _] => (bytes.u16_at(4)?, 16, bytes.u64_at(8)?),
        [0x0a | 0x14 | 0x12 | 0x13, _] => (bytes.u16_at(0)?, 48, bytes.u64_at(16)?),
        [0x0b | 0x15, _] => (bytes.u16_at(0)?, 8, 0),
        _ => return None,
    };
    (size >= least).then_some((size.into(), ticks))
}

impl<'a> EtlRecord<'a> {
    /// `bytes` is one whole record, as measured.
    #[inline]
    pub fn parse(bytes: &'a [u8], ticks: u64) -> Option<Self> {
        let [version, extras, header_type, marker] = bytes.array_at(0)?;
        let pointer = if matches!(header_type, 0x01 | 0x03 | 0x10 | 0x0a) {
            4
        } else {
            8
        };
        let other = Self {
            kind: RecordKind::Other,
            version,
            pointer,
            ticks,
            tid: None,
            payload: &[],
        };
        let header = match header_type {
            _ if marker == 0x90 => return Some(other),
            0x01 | 0x02 => 32,
            0x03 | 0x04 => 24,
            0x10 | 0x11 => 16,
            0x0a | 0x14 if bytes.array_at(24) == Some(IMAGE_IDENTITY_GUID) => {
                return Some(Self {
                    kind: RecordKind::ImageIdentity(bytes.u8_at(4)?),
                    payload: bytes.get(48..)?,
                    ..other
                });
            }
            _ => return Some(other),
        };
        // A PEBS index and hardware counters may come before the payload.
        let extra_bytes = 8 * usize::from((extras >> 7) + (extras & 7));
        let tid = bytes
            .u32_at(8)
            .filter(|&tid| header > 16 && tid != u32::MAX);
        Some(Self {
            kind: RecordKind::Kernel(bytes.u16_at(6)?),
            tid,
            payload: bytes.get(header + extra_bytes..)?,
            ..other
        })
    }

    pub fn pointer_at(&self, offset: usize) -> Option<u64> {
        self.payload.word_at(offset, self.pointer)
    }

    /// Zero-terminated UTF-16; empty if the payload ends before it.
    pub fn wide_text_at(&self, offset: usize) -> String {
        let units = self
            .payload
            .get(offset..)
            .unwrap_or_default()
            .as_chunks()
            .0
            .iter();
        String::from_utf16_lossy(
            &units
                .map(|&unit| u16::from_le_bytes(unit))
                .take_while(|&unit| unit != 0)
                .collect::<Vec<_>>(),
        )
    }

    pub fn is_kernel_address(&self, address: u64) -> bool {
        address >> (self.pointer * 8 - 1) != 0
    }
}
