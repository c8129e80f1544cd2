//! Decodes one ftrace event. `proto/perfetto.proto` describes the fields.

use super::numbers::{HandlerSubject, TracerNumbers};
use crate::trace::linux::{CpuContext, Leaving, Tracepoint, TracerEntry, TracerEvent};
use crate::wire::{Value, Wire, WireError};

/// The fields of an event that hold a tracepoint's own.
mod field {
    pub const SCHED_SWITCH: u64 = 4;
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

/// Adds it to `events`, unless its tracepoint is not read. `tables` is the number of its sequence's
/// interned tables.
#[inline(always)]
pub(super) fn decode(
    bytes: &[u8],
    tables: usize,
    numbers: &mut TracerNumbers<'_, '_>,
    events: &mut Vec<TracerEvent>,
) -> Result<(), WireError> {
    const TIME: u64 = 1;
    const TID: u64 = 2;
    const FLAGS: u64 = 5;
    let mut time = 0;
    let mut tid = 0;
    let mut context = CpuContext::Unknown;
    let mut message = (0, Wire(&[]));
    Wire(bytes).read_in_order(
        #[inline(always)]
        |rest| {
            time = rest.next_long(TIME)?.unwrap_or(time);
            tid = rest.next_number(TID)?.unwrap_or(tid);
            if let Some(flags) = rest.next_number(FLAGS)? {
                context = CpuContext::of_flags(flags as u32);
            }
            if let Some(next) = rest.next_message()? {
                message = next;
            }
            Ok(())
        },
    )?;
    if time == 0 {
        return Ok(());
    }
    // Each kind is added where it is made, which spares a copy.
    let event = |entry| TracerEvent {
        tid: tid as u32,
        context,
        ..TracerEvent::new(time, 0, entry)
    };
    let (tracepoint, fields) = message;
    match tracepoint {
        field::SCHED_SWITCH => events.push(event(switch(fields, numbers)?)),
        field::CPU_IDLE => events.push(event(idle(fields)?)),
        field::SCHED_WAKING => events.push(event(ready(Tracepoint::Waking, fields, numbers)?)),
        _ => events.extend(other(tracepoint, fields, tables, numbers)?.map(event)),
    }
    Ok(())
}

#[inline(always)]
fn switch(fields: Wire<'_>, numbers: &mut TracerNumbers<'_, '_>) -> Result<TracerEntry, WireError> {
    const NAME: u64 = 1;
    const TID: u64 = 2;
    const PRIORITY: u64 = 3;
    const STATE: u64 = 4;
    const NEXT_NAME: u64 = 5;
    const NEXT_TID: u64 = 6;
    const NEXT_PRIORITY: u64 = 7;
    let mut name: &[u8] = &[];
    let mut tid = 0;
    let mut state = 0;
    let mut next_name: &[u8] = &[];
    let mut next_tid = 0;
    fields.read_in_order(
        #[inline(always)]
        |rest| {
            name = rest.next_bytes(NAME)?.unwrap_or(name);
            tid = rest.next_number(TID)?.unwrap_or(tid);
            rest.next_number(PRIORITY)?;
            state = rest.next_number(STATE)?.unwrap_or(state);
            next_name = rest.next_bytes(NEXT_NAME)?.unwrap_or(next_name);
            next_tid = rest.next_number(NEXT_TID)?.unwrap_or(next_tid);
            rest.next_number(NEXT_PRIORITY)?;
            Ok(())
        },
    )?;
    Ok(TracerEntry::Switch {
        from: numbers.thread(tid, name),
        leaving: Leaving::of_state(state as u32),
        to: numbers.thread(next_tid, next_name),
    })
}

#[inline(always)]
fn ready(
    tracepoint: Tracepoint,
    fields: Wire<'_>,
    numbers: &mut TracerNumbers<'_, '_>,
) -> Result<TracerEntry, WireError> {
    const NAME: u64 = 1;
    const TID: u64 = 2;
    const PRIORITY: u64 = 3;
    const SUCCESS: u64 = 4;
    const TARGET_CPU: u64 = 5;
    let mut name: &[u8] = &[];
    let mut tid = 0;
    fields.read_in_order(
        #[inline(always)]
        |rest| {
            name = rest.next_bytes(NAME)?.unwrap_or(name);
            tid = rest.next_number(TID)?.unwrap_or(tid);
            rest.next_number(PRIORITY)?;
            rest.next_number(SUCCESS)?;
            rest.next_number(TARGET_CPU)?;
            Ok(())
        },
    )?;
    Ok(TracerEntry::ready(tracepoint, numbers.thread(tid, name)))
}

#[inline(always)]
fn idle(fields: Wire<'_>) -> Result<TracerEntry, WireError> {
    const STATE: u64 = 1;
    const CPU: u64 = 2;
    let mut state = 0;
    fields.read_in_order(
        #[inline(always)]
        |rest| {
            state = rest.next_long(STATE)?.unwrap_or(state);
            rest.next_number(CPU)?;
            Ok(())
        },
    )?;
    Ok(TracerEntry::Idle(state as u32))
}

/// `None` for a tracepoint that is not read.
#[inline(never)]
fn other(
    tracepoint: u64,
    fields: Wire<'_>,
    tables: usize,
    numbers: &mut TracerNumbers<'_, '_>,
) -> Result<Option<TracerEntry>, WireError> {
    let name = match tracepoint {
        field::SCHED_WAKEUP => return ready(Tracepoint::Wakeup, fields, numbers).map(Some),
        field::SCHED_WAKEUP_NEW => return ready(Tracepoint::WakeupNew, fields, numbers).map(Some),
        field::TASK_NEWTASK => {
            let [tid, name, clone_flags] = fields.first_fields()?;
            let thread = numbers.thread(tid.number(), name.bytes());
            return Ok(Some(TracerEntry::new_task(thread, clone_flags.number())));
        }
        field::IPI_ENTRY => "ipi_entry",
        field::SOFTIRQ_ENTRY => "softirq_entry",
        field::IRQ_HANDLER_ENTRY => "irq_handler_entry",
        field::WORKQUEUE_EXECUTE_START => "workqueue_execute_start",
        field::HRTIMER_EXPIRE_ENTRY => "hrtimer_expire_entry",
        field::TIMER_EXPIRE_ENTRY => "timer_expire_entry",
        field::LOCAL_TIMER_ENTRY => "local_timer_entry",
        _ => return Ok(None),
    };
    let [first, second, third] = fields.first_fields()?;
    let function = |id: Value<'_>| HandlerSubject::Function {
        tables,
        id: id.number(),
    };
    let subject = match tracepoint {
        field::WORKQUEUE_EXECUTE_START => function(second),
        field::HRTIMER_EXPIRE_ENTRY | field::TIMER_EXPIRE_ENTRY => function(third),
        field::SOFTIRQ_ENTRY => HandlerSubject::Softirq(first.number()),
        _ => HandlerSubject::Name(numbers.name(second.bytes())),
    };
    Ok(numbers.handler(tracepoint, name, subject))
}
