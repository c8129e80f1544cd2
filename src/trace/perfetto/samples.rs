//! Decodes the stack samples of a Perfetto trace.

use foldhash::HashMap;
use prost::Message;

use super::index::PacketIndex;
use super::interned::InternedTables;
use super::packets::PacketFields;
use super::proto::{InternedFrame, Sampler, StackSample};
use crate::profile::{LINUX_KERNEL, Line, LocationId, Mapping};
use crate::symbols::{demangle, hex};
use crate::trace::linux::{Tracepoint, TracerEntry, TracerEvent};
use crate::trace::perf::event_names::{self, HARDWARE_EVENTS};
use crate::trace::{SampledEvent, StackId, Trace};
use crate::util::limits::{MAX_INLINE_DEPTH, MAX_SAMPLED_EVENTS, MAX_STACK_DEPTH};

/// Perfetto's numbers for the kernel's software counters, from 1. Its hardware counters follow.
const SOFTWARE_COUNTERS: [&str; 9] = [
    "cpu-clock",
    "page-faults",
    "task-clock",
    "context-switches",
    "cpu-migrations",
    "minor-faults",
    "major-faults",
    "alignment-faults",
    "emulation-faults",
];

/// The period of samples that are taken at a frequency, of a counter that is no clock.
const VARYING: u32 = 0;

#[derive(Default)]
pub(super) struct SampleDecoder {
    /// What a sample is, by its context.
    entries: HashMap<usize, TracerEntry>,
    /// What the sampled counter stood at, by sequence and CPU.
    counts: HashMap<(u32, u32), u64>,
    /// By the number of the tables, and the id in them.
    stacks: HashMap<(usize, u64), StackId>,
    frames: HashMap<(usize, u64), Option<LocationId>>,
}

impl SampleDecoder {
    /// `None` if it is damaged.
    pub fn decode(
        &mut self,
        packet: &PacketFields<'_>,
        context: usize,
        index: &PacketIndex,
        trace: &mut Trace,
        events: &mut Vec<TracerEvent>,
    ) -> Option<()> {
        let sample = StackSample::decode(packet.sample?).ok()?;
        let sampler = index.contexts[context].sampler.as_ref();
        let mut entry = *self
            .entries
            .entry(context)
            .or_insert_with(|| entry(sampler, index.session.has_bundles(), trace));
        if let TracerEntry::Sample {
            period: period @ VARYING,
            ..
        } = &mut entry
        {
            // A CPU's first sample does not show how much of the count is its own.
            let before = self
                .counts
                .insert((packet.sequence, sample.cpu()), sample.count());
            let growth = before.map_or(1, |before| sample.count().saturating_sub(before));
            *period = growth.clamp(1, u32::MAX.into()) as u32;
        }
        events.push(TracerEvent {
            tid: sample.tid(),
            stack: self.stack(
                index,
                index.contexts[context].interned,
                sample.stack_id(),
                trace,
            ),
            ..TracerEvent::new(packet.time, sample.cpu().try_into().ok()?, entry)
        });
        Some(())
    }

    fn stack(&mut self, index: &PacketIndex, tables: usize, id: u64, trace: &mut Trace) -> StackId {
        let interned = &index.interned[tables];
        *self.stacks.entry((tables, id)).or_insert_with(|| {
            let ids = interned
                .stacks
                .get(&id)
                .into_iter()
                .flatten()
                .rev()
                .take(MAX_STACK_DEPTH);
            let frames: Vec<_> = ids
                .filter_map(|&id| {
                    let known = self.frames.entry((tables, id));
                    *known.or_insert_with(|| {
                        location(interned.frames.get(&id)?, interned, index, trace)
                    })
                })
                .collect();
            trace.intern_stack(&frames)
        })
    }
}

/// What the samples of a sampler are, in a trace that does or does not have the tracer's events.
fn entry(sampler: Option<&Sampler>, has_events: bool, trace: &mut Trace) -> TracerEntry {
    let Some(sampler) = sampler.filter(|_| trace.sampled_events.len() < MAX_SAMPLED_EVENTS) else {
        return TracerEntry::Sample {
            event: trace.sampled_event(SampledEvent::plain()),
            period: 1,
        };
    };
    let name = match &sampler.tracepoint {
        Some(tracepoint) => String::from_utf8_lossy(tracepoint.name()).replace('/', ":"),
        None => {
            let mut counters = SOFTWARE_COUNTERS.iter().chain(HARDWARE_EVENTS);
            let number = sampler.counter().checked_sub(1);
            match number.and_then(|number| counters.nth(number as usize)) {
                Some(name) => (*name).to_owned(),
                None if sampler.name.is_some() => {
                    String::from_utf8_lossy(sampler.name()).into_owned()
                }
                None => sampler
                    .raw_event
                    .map_or(SOFTWARE_COUNTERS[0].to_owned(), |raw| {
                        format!("r{:x}", raw.config())
                    }),
            }
        }
    };
    // Samples of every such event are its stacks. Those of only some are a profile like any other.
    match Tracepoint::named(name.rsplit(':').next().unwrap_or_default().as_bytes()) {
        Some(Tracepoint::Switch) if has_events && sampler.period() == 1 => {
            return TracerEntry::StackOf { is_switch: true };
        }
        Some(Tracepoint::Waking) if has_events && sampler.period() == 1 => {
            return TracerEntry::StackOf { is_switch: false };
        }
        _ => {}
    }
    let mut event = event_names::describe(&name);
    let period = match (sampler.period(), sampler.frequency()) {
        (0, frequency @ 1..) if event.unit == Some("nanoseconds") => {
            u32::try_from(1_000_000_000 / frequency).ok()
        }
        (0, 1..) => Some(VARYING),
        (period, _) => u32::try_from(period).ok().filter(|&period| period > 0),
    };
    event.unit = event.unit.filter(|_| period.is_some());
    TracerEntry::Sample {
        event: trace.sampled_event(event),
        period: period.unwrap_or(1),
    }
}

/// `None` for the frame in which Perfetto says why it could not unwind any further.
fn location(
    frame: &InternedFrame,
    interned: &InternedTables,
    index: &PacketIndex,
    trace: &mut Trace,
) -> Option<LocationId> {
    let text = |texts: &HashMap<u64, Vec<u8>>, id| texts.get(&id).cloned().unwrap_or_default();
    let module = interned
        .modules
        .get(&frame.module_id())
        .cloned()
        .unwrap_or_default();
    let parts = module
        .path_part_id
        .iter()
        .flat_map(|&id| [b"/".to_vec(), text(&interned.path_parts, id)]);
    let raw_path: Vec<u8> = parts.flatten().collect();
    let path = match &raw_path[..] {
        b"/ERROR" => return None,
        b"/kernel" => LINUX_KERNEL.into(),
        // Such as `[vdso]`.
        [b'/', name @ ..] if name.starts_with(b"[") => String::from_utf8_lossy(name),
        path => String::from_utf8_lossy(path),
    };
    let build_id = hex(&text(&interned.build_ids, module.build_id_id()));
    let mapping = Mapping {
        build_id: &build_id,
        limit: u64::MAX,
        ..Mapping::new(&path)
    };

    let own_name = text(&interned.function_names, frame.function_name_id());
    let symbols: Vec<_> = match index.symbols.get(&(raw_path.clone(), frame.address())) {
        Some(lines) => lines
            .iter()
            .take(MAX_INLINE_DEPTH)
            .map(|line| (line.function(), line.file(), line.line()))
            .collect(),
        None => vec![(&own_name[..], &[][..], 0)],
    };
    let named = symbols
        .into_iter()
        .filter(|(function, ..)| !function.is_empty());
    let texts: Vec<_> = named
        .map(|(function, file, line)| {
            (
                demangle(&String::from_utf8_lossy(function)),
                String::from_utf8_lossy(file),
                line,
            )
        })
        .collect();
    let lines: Vec<_> = texts
        .iter()
        .map(|(function, file, line)| Line::new(function).at(file, (*line).into()))
        .collect();
    let offset = frame.address().saturating_sub(module.load_bias());
    Some(trace.location(Some(mapping).filter(|_| !path.is_empty()), offset, &lines))
}
