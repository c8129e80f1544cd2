//! Where the fields of each tracepoint are, which differs from kernel to kernel.

use std::ops::RangeInclusive;

use foldhash::HashMap;
use memchr::memmem;

use crate::trace::bytes::{Fields, until_zero};
use crate::trace::linux::Tracepoint;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TracepointField {
    offset: usize,
    size: usize,
    /// The field holds the length and place of its text, which follows the fixed fields.
    is_indirect: bool,
}

impl TracepointField {
    const fn at(offset: usize, size: usize) -> Self {
        Self {
            offset,
            size,
            is_indirect: false,
        }
    }

    /// Its low 32 bits; `None` if the format lacks it.
    pub fn number(self, raw: &[u8]) -> Option<u32> {
        match self.size {
            0 => None,
            1 => raw.u8_at(self.offset).map(u32::from),
            2 => raw.u16_at(self.offset).map(u32::from),
            _ => raw.u32_at(self.offset),
        }
    }

    /// A field of 64 bits, or a pointer.
    pub fn word(self, raw: &[u8]) -> Option<u64> {
        raw.word_at(self.offset, self.size)
            .filter(|_| self.size > 0)
    }

    pub fn text(self, raw: &[u8]) -> &[u8] {
        let (offset, size) = match self.number(raw) {
            Some(place) if self.is_indirect => {
                (usize::from(place as u16), (place >> u16::BITS) as usize)
            }
            _ => (self.offset, self.size),
        };
        until_zero(
            raw.get(offset..)
                .and_then(|rest| rest.get(..size))
                .unwrap_or_default(),
        )
    }
}

/// The fields that are read. A switch's `prev_` fields are in `name`, `tid` and `state`,
/// and a softirq's number is in `state` too.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TracepointFormat {
    pub tracepoint: Tracepoint,
    pub flags: TracepointField,
    pub current_tid: TracepointField,
    pub name: TracepointField,
    pub tid: TracepointField,
    pub state: TracepointField,
    pub next_name: TracepointField,
    pub next_tid: TracepointField,
    pub function: TracepointField,
    pub earliest_expiry: TracepointField,
    pub latest_expiry: TracepointField,
}

impl TracepointFormat {
    /// The layout on a 64-bit kernel without patches.
    fn usual(tracepoint: Tracepoint) -> Self {
        Self {
            tracepoint,
            flags: TracepointField::at(2, 1),
            current_tid: TracepointField::at(4, 4),
            name: TracepointField::at(8, 16),
            tid: TracepointField::at(24, 4),
            state: if tracepoint == Tracepoint::CpuIdle {
                TracepointField::at(8, 4)
            } else {
                TracepointField::at(32, 8)
            },
            next_name: TracepointField::at(40, 16),
            next_tid: TracepointField::at(56, 4),
            function: TracepointField::at(16, 8),
            latest_expiry: TracepointField::at(24, 8),
            earliest_expiry: TracepointField::at(32, 8),
        }
    }
}

/// The thread that logged any tracepoint, which is at the same place in all.
pub(super) fn current_tid(raw: &[u8]) -> Option<u32> {
    TracepointFormat::usual(Tracepoint::Switch)
        .current_tid
        .number(raw)
}

/// Finds the formats in perf's tracing data, by tracepoint id. Each is text such as
///
/// ```text
/// name: sched_waking
/// ID: 322
/// format:
///     field:char comm[16];    offset:8;    size:16;    signed:1;
///
/// print fmt: ...
/// ```
pub(crate) fn parse(tracing_data: &[u8]) -> HashMap<u64, TracepointFormat> {
    let mut starts = memmem::find_iter(tracing_data, "name: ").peekable();
    let mut formats = HashMap::default();
    while let Some(start) = starts.next() {
        let text = &tracing_data[start..starts.peek().copied().unwrap_or(tracing_data.len())];
        formats.extend(parse_one(&String::from_utf8_lossy(text)));
    }
    formats
}

fn parse_one(text: &str) -> Option<(u64, TracepointFormat)> {
    let mut lines = text.lines();
    let tracepoint = Tracepoint::named(lines.next()?.strip_prefix("name: ")?.as_bytes())?;
    let id = lines.next()?.strip_prefix("ID: ")?.parse().ok()?;
    let fields: Vec<_> = lines
        .take_while(|line| !line.starts_with("print fmt"))
        .filter_map(parse_field)
        .collect();
    let field = |names: &[&str]| {
        fields
            .iter()
            .find(|field| names.contains(&field.0))
            .map(|field| field.1)
            .unwrap_or_default()
    };
    let format = TracepointFormat {
        tracepoint,
        flags: field(&["common_flags"]),
        current_tid: field(&["common_pid"]),
        name: field(&["comm", "prev_comm", "name"]),
        tid: field(&["pid", "prev_pid"]),
        state: field(&["state", "prev_state", "vec"]),
        next_name: field(&["next_comm"]),
        next_tid: field(&["next_pid"]),
        function: field(&["function"]),
        earliest_expiry: field(&["softexpires"]),
        latest_expiry: field(&["expires"]),
    };
    Some((id, format))
}

fn parse_field(line: &str) -> Option<(&str, TracepointField)> {
    let mut parts = line.split(';').map(str::trim);
    let declaration = parts.next()?.strip_prefix("field:")?;
    let name = declaration.rsplit(' ').next()?.split('[').next()?;
    let offset = parts.next()?.strip_prefix("offset:")?.parse().ok()?;
    let size = parts.next()?.strip_prefix("size:")?.parse().ok()?;
    Some((
        name,
        TracepointField {
            offset,
            size,
            is_indirect: declaration.starts_with("__data_loc"),
        },
    ))
}

/// Recognises tracepoints by one sample of each, for a file that was cut before perf wrote the
/// formats at its end.
///
/// A switch and `cpu_idle` have shapes of their own. The three wake events share one, but the
/// kernel numbers them next to the switch: upwards in some builds, and downwards in others.
pub(super) fn infer(samples: &HashMap<u64, Vec<u8>>) -> HashMap<u64, TracepointFormat> {
    /// A sample is padded, and older kernels' wake events have one more field.
    const SWITCH_BYTES: RangeInclusive<usize> = 64..=68;
    const WAKE_BYTES: RangeInclusive<usize> = 36..=44;
    const IDLE_BYTES: RangeInclusive<usize> = 16..=20;
    const MOST_IDLE_STATES: u32 = 10;
    let is_switch = |raw: &[u8]| {
        let format = TracepointFormat::usual(Tracepoint::Switch);
        SWITCH_BYTES.contains(&raw.len())
            && format.current_tid.number(raw) == format.tid.number(raw)
    };
    let is_idle = |raw: &[u8]| {
        let format = TracepointFormat::usual(Tracepoint::CpuIdle);
        let is_state = |state: u32| state < MOST_IDLE_STATES || state == u32::MAX;
        IDLE_BYTES.contains(&raw.len())
            && format.current_tid.number(raw) == Some(0)
            && format.state.number(raw).is_some_and(is_state)
    };
    let switch_id = samples
        .iter()
        .filter(|(_, raw)| is_switch(raw))
        .map(|(&id, _)| id)
        .min();
    let recognise = |(&id, raw): (&u64, &Vec<u8>)| {
        let is_wake = WAKE_BYTES.contains(&raw.len());
        let tracepoint = match switch_id.map(|switch| id.abs_diff(switch)) {
            Some(0) => Tracepoint::Switch,
            Some(1) if is_wake => Tracepoint::WakeupNew,
            Some(2) if is_wake => Tracepoint::Wakeup,
            Some(3) if is_wake => Tracepoint::Waking,
            _ if is_idle(raw) => Tracepoint::CpuIdle,
            _ => return None,
        };
        Some((id, TracepointFormat::usual(tracepoint)))
    };
    samples.iter().filter_map(recognise).collect()
}
