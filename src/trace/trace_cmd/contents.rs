//! What the header of a trace.dat says, whichever version it has.

use super::file::damaged;
use crate::messages::Result;
use crate::trace::bytes::ByteOrder;
use crate::trace::linux::formats::{EventLayout, TracepointField};

/// The events of one CPU in one instance of the tracer.
pub(super) struct CpuBuffer {
    pub instance: u16,
    pub cpu: u16,
    pub offset: u64,
    pub size: u64,
    pub page_bytes: usize,
    pub is_compressed: bool,
}

/// Where a page of events has its time, its length and its events.
#[derive(Clone, Copy)]
pub(super) struct PageLayout {
    pub time: TracepointField,
    /// The field is as wide as the kernel's words.
    pub length: TracepointField,
    pub events_at: usize,
}

#[derive(Default)]
pub(super) struct DatContents {
    pub page_format: String,
    pub event_formats: Vec<String>,
    pub kallsyms: String,
    /// The kernel's constant strings, as lines such as `0xffffffff82a3 : "machine_suspend"`.
    pub strings: String,
    /// Lines of a tid and a name.
    pub task_names: String,
    /// What `--proc-map` saves.
    pub process_maps: String,
    pub buffers: Vec<CpuBuffer>,
    /// The multiplier and the shift that make nanoseconds of the CPU's counter.
    pub counter_scale: Option<(u64, u32)>,
    /// By the tracer's own totals.
    pub lost_events: u64,
}

impl DatContents {
    pub fn page_layout(&self, order: ByteOrder) -> Result<PageLayout> {
        let layout = EventLayout::of_fields(&self.page_format, order);
        let page = PageLayout {
            time: layout.field(&["timestamp"]),
            length: layout.field(&["commit"]),
            events_at: layout.field(&["data"]).offset(),
        };
        Some(page)
            .filter(|page| matches!(page.length.size(), 4 | 8))
            .ok_or_else(damaged)
    }

    /// The constant string at an address.
    pub fn string_at(&self, address: u64) -> Option<&str> {
        let start = format!("{address:#x} : ");
        let mut lines = self.strings.lines();
        Some(
            lines
                .find_map(|line| line.strip_prefix(&start))?
                .trim_matches('"'),
        )
    }

    pub fn nanoseconds(&self, time: u64) -> u64 {
        self.counter_scale.map_or(time, |(multiplier, shift)| {
            (u128::from(time) * u128::from(multiplier)).unbounded_shr(shift) as u64
        })
    }
}
