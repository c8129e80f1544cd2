//! Decodes a bundle of ftrace events. `proto/perfetto.proto` describes the fields.

use super::event::EventDecoder;
use super::interned::SequenceContext;

use crate::trace::linux::{
    CpuContext, PrevState, TracedThread, Tracepoint, TracerEntry, TracerEvent, UNKNOWN_TID,
};
use crate::util::protobuf::{Value, Wire, WireError};

mod field {
    pub const CPU: u64 = 1;
    pub const EVENT: u64 = 2;
    pub const FOLLOWS_LOSS: u64 = 3;
    pub const COMPACT: u64 = 4;
    pub const CLOCK: u64 = 5;
    pub const TIME_ON_OWN_CLOCK: u64 = 6;
    pub const TIME_ON_BOOT_CLOCK: u64 = 7;
    pub const LAST_READ_TIME: u64 = 9;
    pub const PREVIOUS_END_TIME: u64 = 10;
}

mod compact {
    pub const SWITCH_TIME: usize = 1;
    pub const SWITCH_STATE: usize = 2;
    pub const SWITCH_NEXT_TID: usize = 3;
    pub const NAME: usize = 5;
    pub const SWITCH_NEXT_NAME: usize = 6;
    pub const WAKING_TIME: usize = 7;
    pub const WAKING_TID: usize = 8;
    pub const WAKING_NAME: usize = 11;
    pub const WAKING_FLAGS: usize = 12;
}

/// What the first pass needs of a bundle.
#[derive(Default)]
pub(super) struct BundleOutline {
    /// `None` if it has no events.
    pub first_time: Option<u64>,
    pub cpu: u64,
    /// The kernel has lost events of that CPU before these.
    pub follows_loss: bool,
    /// The time of the last event in its CPU's bundle before. Old versions do not say.
    pub previous_end_time: Option<u64>,
    pub clock: u64,
    pub time_on_own_clock: Option<u64>,
    pub time_on_boot_clock: Option<u64>,
}

impl BundleOutline {
    pub fn parse(bytes: &[u8]) -> Result<Self, WireError> {
        let mut outline = Self::default();
        let mut has_event = false;
        for field in Wire(bytes).fields() {
            match field? {
                (field::EVENT, event) if !has_event => {
                    let [time] = Wire(event.bytes()).first_fields()?;
                    has_event = outline.include(time.number());
                }
                (field::COMPACT, columns) => {
                    for field in Wire(columns.bytes()).fields() {
                        let (number, times) = field?;
                        if matches!(number as usize, compact::SWITCH_TIME | compact::WAKING_TIME) {
                            outline.include(Wire(times.bytes()).varint().unwrap_or(0));
                        }
                    }
                }
                (field::CPU, cpu) => outline.cpu = cpu.number(),
                (field::FOLLOWS_LOSS, flag) => outline.follows_loss = flag.number() != 0,
                (field::LAST_READ_TIME | field::PREVIOUS_END_TIME, time) => {
                    outline.previous_end_time = Some(time.number())
                }
                (field::CLOCK, clock) => outline.clock = clock.number(),
                (field::TIME_ON_OWN_CLOCK, time) => outline.time_on_own_clock = Some(time.number()),
                (field::TIME_ON_BOOT_CLOCK, time) => {
                    outline.time_on_boot_clock = Some(time.number())
                }
                _ => {}
            }
        }
        Ok(outline)
    }

    /// Says whether it is a time at all.
    fn include(&mut self, time: u64) -> bool {
        if time > 0 {
            self.first_time = Some(self.first_time.map_or(time, |first| first.min(time)));
        }
        time > 0
    }
}

/// A decoder that keeps its buffers from bundle to bundle.
#[derive(Default)]
pub(super) struct BundleDecoder {
    /// By the number of their field.
    columns: [Vec<u64>; compact::WAKING_FLAGS + 1],
    names: Vec<u32>,
}

impl BundleDecoder {
    /// Adds the bundle's events to `events`, or none if it is damaged.
    pub fn decode(
        &mut self,
        bytes: &[u8],
        follows_loss: bool,
        context: &SequenceContext,
        decoder: &mut EventDecoder<'_, '_>,
        events: &mut Vec<TracerEvent>,
    ) -> Result<(), WireError> {
        let first = events.len();
        let result = self.decode_fields(bytes, context.interned, decoder, events);
        let (cpu, has_loss) = result.inspect_err(|_| events.truncate(first))?;
        if let Some(time_ns) = (follows_loss || has_loss)
            .then(|| events[first..].iter().map(|event| event.time_ns).min())
            .flatten()
        {
            events.insert(first, TracerEvent::new(time_ns, cpu, TracerEntry::Lost));
        }
        for event in &mut events[first..] {
            event.cpu = cpu;
            event.instance = context.instance;
        }
        Ok(())
    }

    /// Returns the CPU, and whether it has lost events before these.
    fn decode_fields(
        &mut self,
        bytes: &[u8],
        tables: usize,
        decoder: &mut EventDecoder<'_, '_>,
        events: &mut Vec<TracerEvent>,
    ) -> Result<(u16, bool), WireError> {
        let mut cpu = 0;
        let mut has_loss = false;
        for field in Wire(bytes).fields() {
            match field? {
                (field::EVENT, Value::Bytes(event)) => decoder.decode(event, tables, events)?,
                (field::COMPACT, Value::Bytes(columns)) => {
                    self.decode_compact(columns, decoder, events)?
                }
                (field::CPU, number) => {
                    cpu = number
                        .number()
                        .try_into()
                        .map_err(|_| WireError::Malformed)?
                }
                (field::FOLLOWS_LOSS, flag) => has_loss = flag.number() != 0,
                _ => {}
            }
        }
        Ok((cpu, has_loss))
    }

    fn decode_compact(
        &mut self,
        bytes: &[u8],
        decoder: &mut EventDecoder<'_, '_>,
        events: &mut Vec<TracerEvent>,
    ) -> Result<(), WireError> {
        self.names.clear();
        self.columns.iter_mut().for_each(Vec::clear);
        for field in Wire(bytes).fields() {
            let (number, value) = field?;
            if number as usize == compact::NAME {
                self.names.push(decoder.tracer.name(value.bytes()));
            } else if let Some(column) = self.columns.get_mut(number as usize) {
                value.for_each_number(|number| {
                    column.push(number);
                    Ok::<_, WireError>(())
                })?;
            }
        }
        let cell = |column: usize, row: usize| {
            self.columns[column]
                .get(row)
                .copied()
                .ok_or(WireError::Malformed)
        };
        let thread = |tids, names, row| {
            let name = self
                .names
                .get(cell(names, row)? as usize)
                .ok_or(WireError::Malformed)?;
            Ok::<_, WireError>(TracedThread {
                tid: cell(tids, row)? as u32,
                name: *name,
            })
        };
        let times = |column: usize| {
            let times = self.columns[column]
                .iter()
                .scan(0, |time: &mut u64, &delta| {
                    *time = time.wrapping_add(delta);
                    Some(*time)
                });
            times.enumerate()
        };
        // Ready events come first, as one that has a switch's time was logged before it.
        for (row, time) in times(compact::WAKING_TIME) {
            let entry = TracerEntry::ready(
                Tracepoint::Waking,
                thread(compact::WAKING_TID, compact::WAKING_NAME, row)?,
            );
            let flags = cell(compact::WAKING_FLAGS, row);
            let context = flags.map_or(CpuContext::Unknown, |flags| {
                CpuContext::of_flags(flags as u32)
            });
            events.push(TracerEvent {
                context,
                ..TracerEvent::new(time, 0, entry)
            });
        }
        for (row, time) in times(compact::SWITCH_TIME) {
            let entry = TracerEntry::Switch {
                from: TracedThread {
                    tid: UNKNOWN_TID,
                    name: 0,
                },
                leaving: PrevState::of_state(cell(compact::SWITCH_STATE, row)? as u32),
                to: thread(compact::SWITCH_NEXT_TID, compact::SWITCH_NEXT_NAME, row)?,
            };
            events.push(TracerEvent::new(time, 0, entry));
        }
        Ok(())
    }
}
