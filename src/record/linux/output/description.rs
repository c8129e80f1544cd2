//! What the perf.data says of itself: its events, their formats and the machine.

use std::time::SystemTime;

use nix::libc;
use perf_event_open_sys::bindings::{self, perf_event_attr};

use crate::record::linux::kernel::{
    CLOCK_PERIOD_NS, KnownTracepoint, TracepointRole, Tracepoints, attribute_bytes,
    base_attributes, monotonic_ns,
};
use crate::record::linux::limits::page_bytes;
use crate::trace::perf::data::header::{OUR_VERSION, feature};
use crate::trace::perf::event_names::{CALLBACKS, SYSTEM_CALLS};

const CPU_COUNT_FEATURE: u64 = 7;

/// One of the file's events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SavedEvent {
    /// The kernel's tracepoint with this id.
    Tracepoint(u16),
    /// The kernel's tracepoint with this id, without a stack.
    Bare(u16),
    Clock,
    /// The event has no fields, as a call's arguments are the program's data.
    SystemCall,
    Callback,
}

impl SavedEvent {
    pub fn of_tracepoint(id: u16, role: TracepointRole) -> Self {
        if role.is_scheduling() {
            Self::Tracepoint(id)
        } else {
            Self::Bare(id)
        }
    }

    /// The id that its samples carry.
    pub fn id(self) -> u64 {
        const FIRST_TRACEPOINT: u64 = 4;
        match self {
            Self::Clock => 1,
            Self::SystemCall => 2,
            Self::Callback => 3,
            Self::Tracepoint(id) | Self::Bare(id) => FIRST_TRACEPOINT + u64::from(id),
        }
    }
}

#[derive(Clone)]
pub struct Description {
    pub events: Vec<(SavedEvent, perf_event_attr)>,
    /// The sections by their numbers, in order.
    pub features: Vec<(u64, Vec<u8>)>,
}

impl Description {
    pub fn new(tracepoints: &Tracepoints, cpu_count: u32) -> Self {
        let saved: Vec<_> = tracepoints
            .all
            .iter()
            .filter(|known| {
                !matches!(
                    known.role,
                    TracepointRole::SystemCall | TracepointRole::Hotplug
                )
            })
            .collect();
        let mut events = Vec::new();
        let mut names = Vec::new();
        for known in &saved {
            let mut attributes = base_attributes(bindings::PERF_TYPE_TRACEPOINT, known.id.into());
            if !known.role.is_scheduling() {
                attributes.sample_type &=
                    !u64::from(bindings::PERF_SAMPLE_IP | bindings::PERF_SAMPLE_CALLCHAIN);
            }
            events.push((SavedEvent::of_tracepoint(known.id, known.role), attributes));
            names.push(format!("{}:{}", known.group, known.name));
        }
        let samplers = [
            (
                SavedEvent::Clock,
                "task-clock",
                bindings::PERF_COUNT_SW_TASK_CLOCK,
                CLOCK_PERIOD_NS,
            ),
            (
                SavedEvent::SystemCall,
                SYSTEM_CALLS,
                bindings::PERF_COUNT_SW_DUMMY,
                1,
            ),
            (
                SavedEvent::Callback,
                CALLBACKS,
                bindings::PERF_COUNT_SW_DUMMY,
                1,
            ),
        ];
        for (event, name, config, period) in samplers {
            let mut attributes = base_attributes(bindings::PERF_TYPE_SOFTWARE, config.into());
            attributes.sample_period = period;
            attributes.sample_type &= !u64::from(bindings::PERF_SAMPLE_RAW);
            events.push((event, attributes));
            names.push(name.to_owned());
        }
        let features = vec![
            (
                feature::TRACING_DATA,
                tracing_data(&tracepoints.headers, &saved),
            ),
            (
                feature::VERSION,
                sized_text(&[OUR_VERSION, env!("CARGO_PKG_VERSION")].concat()),
            ),
            (feature::ARCH, sized_text(std::env::consts::ARCH)),
            (CPU_COUNT_FEATURE, [cpu_count.to_le_bytes(); 2].concat()),
            (feature::EVENT_NAMES, event_names(&events, &names)),
            (feature::CLOCKS, clocks()),
        ];
        Self { events, features }
    }
}

/// With at least one zero after it, in whole words.
pub(super) fn padded(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((text.len() + 1).next_multiple_of(size_of::<u64>()), 0);
    bytes
}

fn sized_text(text: &str) -> Vec<u8> {
    let padded = padded(text);
    [&(padded.len() as u32).to_le_bytes()[..], &padded].concat()
}

fn event_names(events: &[(SavedEvent, perf_event_attr)], names: &[String]) -> Vec<u8> {
    const ID_COUNT: u32 = 1;

    let mut bytes = [events.len() as u32, bindings::PERF_ATTR_SIZE_VER5]
        .map(u32::to_le_bytes)
        .concat();
    for ((event, attributes), name) in events.iter().zip(names) {
        bytes.extend(attribute_bytes(attributes));
        bytes.extend(ID_COUNT.to_le_bytes());
        bytes.extend(sized_text(name));
        bytes.extend(event.id().to_le_bytes());
    }
    bytes
}

/// One moment on the wall clock and on the samples' clock.
fn clocks() -> Vec<u8> {
    const VERSION: i32 = 1;

    let wall_clock_ns = SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_nanos() as u64;
    let times = [wall_clock_ns, monotonic_ns()].map(u64::to_le_bytes);
    [
        [VERSION, libc::CLOCK_MONOTONIC]
            .map(i32::to_le_bytes)
            .concat(),
        times.concat(),
    ]
    .concat()
}

/// The formats of the tracepoints, laid out as the start of trace-cmd's files is.
fn tracing_data(headers: &[(&str, String)], tracepoints: &[&KnownTracepoint]) -> Vec<u8> {
    const MAGIC_AND_VERSION: &[u8] = b"\x17\x08\x44tracing0.6\0";
    const LITTLE_ENDIAN: u8 = 0;
    const WORD_BYTES: u8 = 8;
    const NO_FTRACE_EVENTS: [u8; 4] = [0; 4];
    /// The sizes of the kernel's symbols, its printk formats and its saved task names.
    const NO_TABLES: [u8; 16] = [0; 16];

    let name = |name: &str| [name.as_bytes(), &[0]].concat();
    let file = |text: &str| [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat();
    let count = |count: usize| (count as u32).to_le_bytes();
    let mut bytes = [
        MAGIC_AND_VERSION,
        &[LITTLE_ENDIAN, WORD_BYTES],
        &count(page_bytes()),
    ]
    .concat();
    for (title, text) in headers {
        bytes.extend(name(title));
        bytes.extend(file(text));
    }
    bytes.extend(NO_FTRACE_EVENTS);
    let groups: Vec<_> = tracepoints.chunk_by(|a, b| a.group == b.group).collect();
    bytes.extend(count(groups.len()));
    for group in groups {
        bytes.extend(name(group[0].group));
        bytes.extend(count(group.len()));
        bytes.extend(group.iter().flat_map(|known| file(&known.format)));
    }
    bytes.extend(NO_TABLES);
    bytes
}
