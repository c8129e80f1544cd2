//! Decodes a bundle of ftrace events. `proto/perfetto.proto` describes the fields.

use super::interned::InternedTables;
use crate::trace::handlers::softirq_name;
use crate::trace::linux::{
    CpuContext, Leaving, TracedThread, Tracepoint, Tracer, TracerEntry, TracerEvent, UNKNOWN_TID,
};
use crate::wire::{Value, Wire, WireError};

mod field {
    pub const CPU: u64 = 1;
    pub const EVENT: u64 = 2;
    pub const FOLLOWS_LOSS: u64 = 3;
    pub const COMPACT: u64 = 4;
    pub const CLOCK: u64 = 5;
    pub const TIME_ON_OWN_CLOCK: u64 = 6;
    pub const TIME_ON_BOOT_CLOCK: u64 = 7;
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

mod event {
    pub const TIME: u64 = 1;
    pub const TID: u64 = 2;
    pub const SCHED_SWITCH: u64 = 4;
    pub const FLAGS: u64 = 5;
    pub const CPU_IDLE: u64 = 13;
    pub const SCHED_WAKEUP: u64 = 17;
    pub const SCHED_WAKING: u64 = 20;
    pub const IPI_ENTRY: u64 = 21;
    pub const SOFTIRQ_ENTRY: u64 = 24;
    pub const IRQ_HANDLER_ENTRY: u64 = 36;
    pub const WORKQUEUE_EXECUTE_START: u64 = 58;
    pub const SCHED_WAKEUP_NEW: u64 = 114;
    pub const TASK_NEWTASK: u64 = 235;
    pub const HRTIMER_EXPIRE_ENTRY: u64 = 553;
    pub const TIMER_EXPIRE_ENTRY: u64 = 557;
    pub const LOCAL_TIMER_ENTRY: u64 = 559;
}

/// What the first pass needs of a bundle.
#[derive(Default)]
pub(super) struct BundleOutline {
    /// `None` if it has no events.
    pub first_time: Option<u64>,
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

/// It keeps its buffers from bundle to bundle.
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
        instance: u16,
        interned: &InternedTables,
        tracer: &mut Tracer<'_>,
        events: &mut Vec<TracerEvent>,
    ) -> Result<(), WireError> {
        let first = events.len();
        let result = self.decode_fields(bytes, interned, tracer, events);
        let (cpu, has_loss) = result.inspect_err(|_| events.truncate(first))?;
        if let Some(time_ns) = (follows_loss || has_loss)
            .then(|| events[first..].iter().map(|event| event.time_ns).min())
            .flatten()
        {
            events.insert(first, TracerEvent::new(time_ns, cpu, TracerEntry::Lost));
        }
        for event in &mut events[first..] {
            event.cpu = cpu;
            event.instance = instance;
        }
        Ok(())
    }

    /// Returns the CPU, and whether it has lost events before these.
    fn decode_fields(
        &mut self,
        bytes: &[u8],
        interned: &InternedTables,
        tracer: &mut Tracer<'_>,
        events: &mut Vec<TracerEvent>,
    ) -> Result<(u16, bool), WireError> {
        let mut cpu = 0;
        let mut has_loss = false;
        let mut rest = Wire(bytes);
        while !rest.is_empty() {
            match rest.field()? {
                (field::EVENT, Value::Bytes(event)) => {
                    if let Some(event) = decode_event(event, interned, tracer)? {
                        events.push(event);
                    }
                }
                (field::COMPACT, Value::Bytes(columns)) => {
                    self.decode_compact(columns, tracer, events)?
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
        tracer: &mut Tracer<'_>,
        events: &mut Vec<TracerEvent>,
    ) -> Result<(), WireError> {
        self.names.clear();
        self.columns.iter_mut().for_each(Vec::clear);
        for field in Wire(bytes).fields() {
            let (number, value) = field?;
            if number as usize == compact::NAME {
                self.names.push(tracer.name(value.bytes()));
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
                leaving: Leaving::of_state(cell(compact::SWITCH_STATE, row)? as u32),
                to: thread(compact::SWITCH_NEXT_TID, compact::SWITCH_NEXT_NAME, row)?,
            };
            events.push(TracerEvent::new(time, 0, entry));
        }
        Ok(())
    }
}

/// `None` for a tracepoint that is not read.
#[inline(always)]
fn decode_event(
    bytes: &[u8],
    interned: &InternedTables,
    tracer: &mut Tracer<'_>,
) -> Result<Option<TracerEvent>, WireError> {
    let mut time = 0;
    let mut tid = 0;
    let mut context = CpuContext::Unknown;
    let mut entry = None;
    let mut rest = Wire(bytes);
    while !rest.is_empty() {
        match rest.field()? {
            (event::TIME, Value::Number(number)) => time = number,
            (event::TID, Value::Number(number)) => tid = number as u32,
            (event::FLAGS, Value::Number(flags)) => context = CpuContext::of_flags(flags as u32),
            (tracepoint, Value::Bytes(fields)) => {
                entry = decode_entry(tracepoint, Wire(fields), interned, tracer)?
            }
            _ => {}
        }
    }
    Ok(entry.filter(|_| time > 0).map(|entry| TracerEvent {
        tid,
        context,
        ..TracerEvent::new(time, 0, entry)
    }))
}

#[inline(always)]
fn decode_entry(
    number: u64,
    fields: Wire<'_>,
    interned: &InternedTables,
    tracer: &mut Tracer<'_>,
) -> Result<Option<TracerEntry>, WireError> {
    let mut thread =
        |tid: Value<'_>, name: Value<'_>| tracer.thread(tid.number() as u32, name.bytes());
    let mut ready = |tracepoint| {
        let [name, tid] = fields.first_fields()?;
        Ok::<_, WireError>(TracerEntry::ready(tracepoint, thread(tid, name)))
    };
    Ok(Some(match number {
        event::SCHED_WAKING => ready(Tracepoint::Waking)?,
        event::SCHED_WAKEUP => ready(Tracepoint::Wakeup)?,
        event::SCHED_WAKEUP_NEW => ready(Tracepoint::WakeupNew)?,
        event::SCHED_SWITCH => {
            let [name, tid, _priority, state, next_name, next_tid] = fields.first_fields()?;
            TracerEntry::Switch {
                from: thread(tid, name),
                leaving: Leaving::of_state(state.number() as u32),
                to: thread(next_tid, next_name),
            }
        }
        event::CPU_IDLE => {
            let [state] = fields.first_fields()?;
            TracerEntry::Idle(state.number() as u32)
        }
        event::TASK_NEWTASK => {
            let [tid, name, clone_flags] = fields.first_fields()?;
            TracerEntry::new_task(thread(tid, name), clone_flags.number())
        }
        _ => return decode_handler(number, fields, interned, tracer),
    }))
}

fn decode_handler(
    number: u64,
    fields: Wire<'_>,
    interned: &InternedTables,
    tracer: &mut Tracer<'_>,
) -> Result<Option<TracerEntry>, WireError> {
    let name = match number {
        event::IPI_ENTRY => "ipi_entry",
        event::SOFTIRQ_ENTRY => "softirq_entry",
        event::IRQ_HANDLER_ENTRY => "irq_handler_entry",
        event::WORKQUEUE_EXECUTE_START => "workqueue_execute_start",
        event::HRTIMER_EXPIRE_ENTRY => "hrtimer_expire_entry",
        event::TIMER_EXPIRE_ENTRY => "timer_expire_entry",
        event::LOCAL_TIMER_ENTRY => "local_timer_entry",
        _ => return Ok(None),
    };
    let Some(Tracepoint::Handler(handler)) = Tracepoint::named(name.as_bytes()) else {
        return Ok(None);
    };
    let [first, second, third] = fields.first_fields()?;
    let function = match number {
        event::WORKQUEUE_EXECUTE_START => second.number(),
        event::HRTIMER_EXPIRE_ENTRY | event::TIMER_EXPIRE_ENTRY => third.number(),
        event::SOFTIRQ_ENTRY => {
            return Ok(Some(
                tracer.handler(handler, softirq_name(first.number()).as_bytes()),
            ));
        }
        _ => return Ok(Some(tracer.handler(handler, second.bytes()))),
    };
    Ok(Some(match interned.kernel_symbols.get(&function) {
        Some(name) => tracer.handler(handler, name),
        None if function == 0 => tracer.handler(handler, b"an unnamed function"),
        None => tracer.handler(handler, format!("{function:#x}").as_bytes()),
    }))
}
