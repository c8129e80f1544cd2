//! Decodes one ftrace event. `proto/perfetto.proto` describes the fields.

use super::handlers::{HandlerSubject, Handlers};
use super::interned::InternedTables;
use crate::trace::StackId;
use crate::trace::linux::{CpuContext, PrevState, Tracepoint, Tracer, TracerEntry, TracerEvent};
use crate::util::protobuf::{Value, Wire, WireError};

/// The fields of an event. Most hold a tracepoint's own.
mod field {
    pub const TIME: u64 = 1;
    pub const TID: u64 = 2;
    pub const FLAGS: u64 = 5;
    pub const SCHED_SWITCH: u64 = 4;
    pub const CPU_IDLE: u64 = 13;
    pub const SCHED_WAKEUP: u64 = 17;
    pub const SCHED_BLOCKED_REASON: u64 = 18;
    pub const SCHED_WAKING: u64 = 20;
    pub const IPI_ENTRY: u64 = 21;
    pub const SOFTIRQ_ENTRY: u64 = 24;
    pub const IRQ_HANDLER_ENTRY: u64 = 36;
    pub const WORKQUEUE_EXECUTE_START: u64 = 58;
    pub const SUSPEND_RESUME: u64 = 113;
    pub const SCHED_WAKEUP_NEW: u64 = 114;
    pub const TASK_NEWTASK: u64 = 235;
    pub const WAKEUP_SOURCE_ACTIVATE: u64 = 404;
    pub const SUSPEND_RESUME_MINIMAL: u64 = 481;
    pub const HRTIMER_EXPIRE_ENTRY: u64 = 553;
    pub const TIMER_EXPIRE_ENTRY: u64 = 557;
    pub const LOCAL_TIMER_ENTRY: u64 = 559;
}

pub(super) struct EventDecoder<'a, 't> {
    pub tracer: &'a mut Tracer<'t>,
    handlers: Handlers<'a>,
}

impl<'a, 't> EventDecoder<'a, 't> {
    pub fn new(tracer: &'a mut Tracer<'t>, interned: &'a [InternedTables]) -> Self {
        Self {
            tracer,
            handlers: Handlers::new(interned),
        }
    }

    /// Adds it to `events`, unless its tracepoint is not read. `tables` is the number of its
    /// sequence's interned tables.
    pub fn decode(
        &mut self,
        bytes: &[u8],
        tables: usize,
        events: &mut Vec<TracerEvent>,
    ) -> Result<(), WireError> {
        let (mut time_ns, mut tid, mut context) = (0, 0, CpuContext::Unknown);
        let mut message = (0, Wire(&[]));
        for field in Wire(bytes).fields() {
            match field? {
                (field::TIME, Value::Number(time)) => time_ns = time,
                (field::TID, Value::Number(id)) => tid = id as u32,
                (field::FLAGS, Value::Number(flags)) => {
                    context = CpuContext::of_flags(flags as u32)
                }
                (tracepoint, Value::Bytes(fields)) => message = (tracepoint, Wire(fields)),
                _ => {}
            }
        }
        let (tracepoint, fields) = message;
        if time_ns > 0
            && let Some(entry) = self.entry(tracepoint, fields, tables)?
        {
            let stack = match entry {
                TracerEntry::BlockedReason { .. } => {
                    let [_tid, caller] = fields.first_fields()?;
                    self.tracer
                        .blocked_in(&self.handlers.kernel_symbol(tables, caller.number()))
                }
                _ => StackId::default(),
            };
            events.push(TracerEvent {
                stack,
                tid,
                context,
                ..TracerEvent::new(time_ns, 0, entry)
            });
        }
        Ok(())
    }

    /// `None` for a tracepoint that is not read.
    fn entry(
        &mut self,
        tracepoint: u64,
        fields: Wire<'_>,
        tables: usize,
    ) -> Result<Option<TracerEntry>, WireError> {
        let name = match tracepoint {
            field::SCHED_SWITCH => return switch(fields, self.tracer).map(Some),
            field::SCHED_WAKING => return ready(Tracepoint::Waking, fields, self.tracer).map(Some),
            field::SCHED_WAKEUP => return ready(Tracepoint::Wakeup, fields, self.tracer).map(Some),
            field::SCHED_WAKEUP_NEW => {
                return ready(Tracepoint::WakeupNew, fields, self.tracer).map(Some);
            }
            field::CPU_IDLE => {
                let [state] = fields.first_fields()?;
                return Ok(Some(TracerEntry::Idle(state.number() as u32)));
            }
            field::TASK_NEWTASK => {
                let [tid, name, clone_flags] = fields.first_fields()?;
                let thread = self.tracer.thread(tid.number() as u32, name.bytes());
                return Ok(Some(TracerEntry::new_task(thread, clone_flags.number())));
            }
            field::SCHED_BLOCKED_REASON => {
                let [tid, _caller, io_wait] = fields.first_fields()?;
                return Ok(Some(TracerEntry::BlockedReason {
                    tid: tid.number() as u32,
                    is_io: io_wait.number() != 0,
                }));
            }
            field::SUSPEND_RESUME => {
                let [action, _value, start] = fields.first_fields()?;
                return Ok(Some(TracerEntry::suspend_resume(
                    action.bytes(),
                    start.number() != 0,
                )));
            }
            field::SUSPEND_RESUME_MINIMAL => {
                let [start] = fields.first_fields()?;
                return Ok(Some(TracerEntry::Suspend {
                    begins: start.number() != 0,
                }));
            }
            field::WAKEUP_SOURCE_ACTIVATE => {
                let [name] = fields.first_fields()?;
                return Ok(Some(TracerEntry::WakeupSource(
                    self.tracer.name(name.bytes()),
                )));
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
            _ => HandlerSubject::Name(self.tracer.name(second.bytes())),
        };
        Ok(self.handlers.entry(self.tracer, tracepoint, name, subject))
    }
}

fn switch(fields: Wire<'_>, tracer: &mut Tracer<'_>) -> Result<TracerEntry, WireError> {
    let [name, tid, _priority, state, next_name, next_tid] = fields.first_fields()?;
    Ok(TracerEntry::Switch {
        from: tracer.thread(tid.number() as u32, name.bytes()),
        leaving: PrevState::of_state(state.number() as u32),
        to: tracer.thread(next_tid.number() as u32, next_name.bytes()),
    })
}

fn ready(
    tracepoint: Tracepoint,
    fields: Wire<'_>,
    tracer: &mut Tracer<'_>,
) -> Result<TracerEntry, WireError> {
    let [name, tid] = fields.first_fields()?;
    let thread = tracer.thread(tid.number() as u32, name.bytes());
    Ok(TracerEntry::ready(tracepoint, thread))
}
