//! Where the fields of each tracepoint are, which differs from kernel to kernel.

use std::ops::RangeInclusive;

use foldhash::HashMap;
use memchr::memmem;

use super::tracepoints::Tracepoint;
use crate::trace::bytes::{ByteOrder, until_zero};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TracepointField {
    offset: usize,
    size: usize,
    /// The field holds the length and place of its text, which follows the fixed fields.
    is_indirect: bool,
    order: ByteOrder,
}

impl TracepointField {
    const fn at(offset: usize, size: usize) -> Self {
        Self {
            offset,
            size,
            is_indirect: false,
            order: ByteOrder::Little,
        }
    }

    /// The field's low 32 bits; `None` if the format lacks it.
    pub fn number(self, raw: &[u8]) -> Option<u32> {
        self.word(raw).map(|word| word as u32)
    }

    /// All its bits.
    pub fn word(self, raw: &[u8]) -> Option<u64> {
        self.order.integer(raw, self.offset, self.size)
    }

    pub fn offset(self) -> usize {
        self.offset
    }

    pub fn size(self) -> usize {
        self.size
    }

    pub fn text(self, raw: &[u8]) -> &[u8] {
        until_zero(self.bytes(raw))
    }

    pub fn bytes(self, raw: &[u8]) -> &[u8] {
        let (offset, size) = match self.is_indirect.then(|| self.number(raw)).flatten() {
            Some(place) => (usize::from(place as u16), (place >> u16::BITS) as usize),
            _ => (self.offset, self.size),
        };
        raw.get(offset..)
            .and_then(|rest| rest.get(..size))
            .unwrap_or_default()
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
pub(crate) fn current_tid(raw: &[u8]) -> Option<u32> {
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
        let text = String::from_utf8_lossy(text);
        let layout = EventLayout::parse(&text, ByteOrder::Little);
        formats.extend(layout.and_then(|layout| Some((layout.id, layout.tracepoint_format()?))));
    }
    formats
}

/// The format of any event of the kernel's.
pub(crate) struct EventLayout<'a> {
    pub name: &'a str,
    pub id: u64,
    fields: Vec<(&'a str, TracepointField)>,
}

impl<'a> EventLayout<'a> {
    pub fn parse(text: &'a str, order: ByteOrder) -> Option<Self> {
        let mut lines = text.lines();
        Some(Self {
            name: lines.next()?.strip_prefix("name: ")?,
            id: lines.next()?.strip_prefix("ID: ")?.parse().ok()?,
            ..Self::of_fields(text, order)
        })
    }

    /// One without a name, from the lines that describe fields.
    pub fn of_fields(text: &'a str, order: ByteOrder) -> Self {
        let lines = text
            .lines()
            .take_while(|line| !line.starts_with("print fmt"));
        Self {
            name: "",
            id: 0,
            fields: lines.filter_map(|line| parse_field(line, order)).collect(),
        }
    }

    /// The first field that has one of these names, or else one that reads as `None`.
    pub fn field(&self, names: &[&str]) -> TracepointField {
        let found = self.fields.iter().find(|field| names.contains(&field.0));
        found.map(|field| field.1).unwrap_or_default()
    }

    /// `None` if it is no tracepoint that is read.
    pub fn tracepoint_format(&self) -> Option<TracepointFormat> {
        Some(TracepointFormat {
            tracepoint: Tracepoint::named(self.name.as_bytes())?,
            flags: self.field(&["common_flags"]),
            current_tid: self.field(&["common_pid"]),
            name: self.field(&["comm", "prev_comm", "name"]),
            tid: self.field(&["pid", "prev_pid"]),
            state: self.field(&["state", "prev_state", "vec"]),
            next_name: self.field(&["next_comm"]),
            next_tid: self.field(&["next_pid"]),
            function: self.field(&["function"]),
            earliest_expiry: self.field(&["softexpires"]),
            latest_expiry: self.field(&["expires"]),
        })
    }
}

fn parse_field(line: &str, order: ByteOrder) -> Option<(&str, TracepointField)> {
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
            order,
        },
    ))
}

/// Recognises tracepoints by one sample of each, for a file that was cut before perf wrote the
/// formats at its end.
///
/// A switch and `cpu_idle` have shapes of their own. The three wake events share one, but the
/// kernel numbers them next to the switch: upwards in some builds, and downwards in others.
pub(crate) fn infer(samples: &HashMap<u64, Vec<u8>>) -> HashMap<u64, TracepointFormat> {
    /// A sample is padded, and older kernels' wake events have one more field.
    const SWITCH_BYTES: RangeInclusive<usize> = 64..=68;
    const WAKE_BYTES: RangeInclusive<usize> = 36..=44;
    const IDLE_BYTES: RangeInclusive<usize> = 16..=20;
    const MAX_IDLE_STATES: u32 = 10;
    let is_switch = |raw: &[u8]| {
        let format = TracepointFormat::usual(Tracepoint::Switch);
        SWITCH_BYTES.contains(&raw.len())
            && format.current_tid.number(raw) == format.tid.number(raw)
    };
    let is_idle = |raw: &[u8]| {
        let format = TracepointFormat::usual(Tracepoint::CpuIdle);
        let is_state = |state: u32| state < MAX_IDLE_STATES || state == u32::MAX;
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
