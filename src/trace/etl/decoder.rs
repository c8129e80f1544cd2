//! Turns an ETL's records, in time order, into events.

use hashbrown::{HashMap, HashSet};

use super::awake_clock::AwakeClock;
use super::compact::CompactSwitch;
use super::header::TickClock;
use super::objects::Objects;
use super::records::{EtlRecord, RecordKind, hook};
use super::stacks::{HeldEvent, StackMatcher};
use crate::trace::address_spaces::Version;
use crate::trace::bytes::Fields;
use crate::trace::raw_stacks::{RawStack, RawStacks};
use crate::trace::{
    Emitter, EventKind, HandlerKind, ProcessId, SampledEvent, SampledEventId, StackId, Switch,
    Trace, WaitReason, WokenBy,
};

const READIED_BY_DPC: u8 = 0x1;
/// The thread's stack or process must first be brought in, after which it is readied once more.
const SWAPPED_OUT: u8 = 0x2 | 0x4;
/// A sample has these flags after its address, its thread and a count.
const SAMPLE_FLAGS_AFTER_ADDRESS: usize = 6;
const IN_DPC_OR_INTERRUPT: u8 = 0x1 | 0x2;
/// The states Ready and Running: the thread left the CPU without waiting for anything.
const PREEMPTED_STATES: [u8; 2] = [1, 2];
const WAITING: u8 = 5;

const SWITCH_OLD_TID_AT: usize = 4;
const SWITCH_C_STATE_AT: usize = 10;
const SWITCH_WAIT_REASON_AT: usize = 12;
const SWITCH_OLD_STATE_AT: usize = 14;
/// Earlier switches have something else in that place.
const FIRST_VERSION_WITH_C_STATE: u8 = 2;
const READY_FLAGS_AT: usize = 6;

pub(super) struct RecordDecoder<'a> {
    trace: &'a mut Trace,
    out: &'a mut Emitter,
    clock: AwakeClock,
    objects: Objects,
    matcher: StackMatcher,
    has_sample_stacks: bool,
    sampled_event: SampledEventId,
    /// The threads whose next ready event only ends their swapping in.
    swapping_in: HashSet<u32>,
    /// The stack that stands for the handler at each address.
    routines: HashMap<(u64, Version), StackId>,
}

impl<'a> RecordDecoder<'a> {
    pub fn new(trace: &'a mut Trace, out: &'a mut Emitter, clock: TickClock) -> Self {
        let matcher = StackMatcher::new(RawStacks::new(trace));
        let sampled_event = trace.sampled_event(SampledEvent::plain());
        Self {
            trace,
            out,
            clock: AwakeClock::new(clock),
            sampled_event,
            swapping_in: HashSet::default(),
            routines: HashMap::default(),
            objects: Objects::default(),
            matcher,
            has_sample_stacks: false,
        }
    }

    /// A record that is too short for its kind is passed over.
    pub fn record(&mut self, record: &EtlRecord<'_>, cpu: u16) -> Option<()> {
        self.clock.advance_to(record.ticks);
        let payload = record.payload;
        let tasks = &mut self.trace.tasks;
        let hook = match record.kind {
            RecordKind::Kernel(hook) => hook,
            RecordKind::ImageIdentity(opcode) => return self.objects.identity(opcode, record),
            RecordKind::Other => return None,
        };
        match hook {
            hook::SWITCH => {
                let c_state = payload.u8_at(SWITCH_C_STATE_AT)?;
                let reason = payload.u8_at(SWITCH_WAIT_REASON_AT)?;
                let state = payload.u8_at(SWITCH_OLD_STATE_AT)?;
                let old_waits = [WAITING, super::compact::TERMINATED].contains(&state)
                    || !(PREEMPTED_STATES.contains(&state) || WaitReason(reason).is_preemption());
                let switch = CompactSwitch {
                    ticks: record.ticks,
                    new_tid: payload.u32_at(0)?,
                    old_tid: payload.u32_at(SWITCH_OLD_TID_AT)?,
                    old_waits,
                    wait_reason: (state == WAITING).then_some(WaitReason(reason)),
                };
                if switch.old_tid == 0 && record.version >= FIRST_VERSION_WITH_C_STATE {
                    self.hold(
                        record.ticks,
                        cpu,
                        EventKind::LeftState(c_state.into()),
                        None,
                        None,
                    );
                }
                self.switch(switch, cpu);
            }
            hook::BEFORE_SLEEP => self.clock.suspend(),
            hook::AFTER_SLEEP => self.clock.resume(),
            hook::READY_THREAD => self.ready(record, cpu)?,
            hook::INTERRUPT | hook::MESSAGE_INTERRUPT => {
                self.handler(HandlerKind::Irq, record, cpu)?
            }
            hook::DPC => self.handler(HandlerKind::Softirq, record, cpu)?,
            hook::TIMER_DPC => self.handler(HandlerKind::Timer, record, cpu)?,
            hook::CPU_SAMPLE => {
                let tid = payload.u32_at(record.pointer)?;
                let flags = payload.u8_at(record.pointer + SAMPLE_FLAGS_AFTER_ADDRESS)?;
                let thread = match tasks.busy_thread(tid) {
                    Some(thread) => thread,
                    None if flags & IN_DPC_OR_INTERRUPT != 0 => tasks.idle_interrupts(),
                    None => {
                        self.trace.idle_samples += 1;
                        return None;
                    }
                };
                let kind = self
                    .trace
                    .sample(thread, StackId::default(), self.sampled_event, 1);
                self.hold(record.ticks, cpu, kind, Some(tid), record.pointer_at(0));
            }
            hook::STACK_WALK | hook::STACK_KEY_KERNEL | hook::STACK_KEY_USER => {
                let (subject, event) = self.matcher.attach(hook, record, cpu)?;
                let process = (subject.pid != 0 && subject.pid != u32::MAX)
                    .then(|| tasks.process(subject.pid));
                event.stack.process = process;
                event.stack.version = self.objects.spaces.version(process);
                self.has_sample_stacks |= event.address.is_some();
                if let EventKind::Ready {
                    source: source @ WokenBy::Running,
                    ..
                } = &mut event.kind
                {
                    *source = tasks
                        .busy_thread(subject.tid)
                        .map_or(WokenBy::Running, WokenBy::Thread);
                }
            }
            hook::STACK_KEY_EVICTED | hook::STACK_KEY_AT_END => self.matcher.define(record)?,
            hook::PROCESS_START..=hook::PROCESS_AT_END => {
                self.objects.process(hook, record, tasks)?
            }
            hook::THREAD_START..=hook::THREAD_AT_END | hook::THREAD_NAME => {
                self.objects.thread(hook, record, tasks)?
            }
            hook::IMAGE_LOAD
            | hook::IMAGE_LOAD_IN_OWN_GROUP
            | hook::IMAGE_UNLOAD..=hook::IMAGE_AT_END => {
                self.objects.image(hook, record, tasks)?;
            }
            _ => {}
        }
        Some(())
    }

    fn ready(&mut self, record: &EtlRecord<'_>, cpu: u16) -> Option<()> {
        let tid = record.payload.u32_at(0)?;
        let flags = record.payload.u8_at(READY_FLAGS_AT)?;
        let is_repeated = match flags & SWAPPED_OUT {
            0 => self.end_swapping_in(tid),
            _ => !self.swapping_in.insert(tid),
        };
        if is_repeated {
            return None;
        }
        let tasks = &mut self.trace.tasks;
        let source = match flags & READIED_BY_DPC {
            0 => record
                .tid
                .and_then(|tid| tasks.busy_thread(tid))
                .map_or(WokenBy::Running, WokenBy::Thread),
            _ => WokenBy::Interrupt,
        };
        let kind = EventKind::Ready {
            thread: tasks.busy_thread(tid)?,
            source,
            stack: StackId::default(),
        };
        self.hold(record.ticks, cpu, kind, record.tid, None);
        Some(())
    }

    /// Returns whether the thread was being swapped in, as hardly any ever is.
    fn end_swapping_in(&mut self, tid: u32) -> bool {
        !self.swapping_in.is_empty() && self.swapping_in.remove(&tid)
    }

    /// A handler's record has the time at which it began, and then its routine's address.
    fn handler(&mut self, handling: HandlerKind, record: &EtlRecord<'_>, cpu: u16) -> Option<()> {
        let began_ns = self.clock.ns(record.payload.u64_at(0)?);
        let duration_ns = self.clock.ns(record.ticks).saturating_sub(began_ns);
        let address = record.pointer_at(size_of::<u64>())?;
        let version = self.objects.spaces.version(None);
        let raw = &mut self.matcher.raw;
        let code = *self.routines.entry((address, version)).or_insert_with(|| {
            let kernel = raw.half(&[address]);
            raw.intern(RawStack {
                kernel,
                version,
                ..RawStack::default()
            })
        });
        let kind = EventKind::Handler {
            handling,
            code,
            duration_ns: duration_ns.try_into().unwrap_or(0),
        };
        self.hold(record.ticks, cpu, kind, None, None);
        Some(())
    }

    pub fn switch(&mut self, switch: CompactSwitch, cpu: u16) {
        self.clock.advance_to(switch.ticks);
        // No thread runs while the machine sleeps, so this mends a resume that was lost.
        self.clock.resume();
        self.end_swapping_in(switch.new_tid);
        let tasks = &mut self.trace.tasks;
        let kind = EventKind::Switch(Switch {
            from_waits: switch.old_waits,
            from_blocks: switch.wait_reason.is_some_and(WaitReason::is_blocking),
            wait_reason: switch.wait_reason,
            ..Switch::new(
                tasks.busy_thread(switch.old_tid),
                tasks.busy_thread(switch.new_tid),
            )
        });
        self.hold(switch.ticks, cpu, kind, Some(switch.new_tid), None);
    }

    pub fn gap(&mut self, ticks: u64, cpu: u16) {
        self.hold(ticks, cpu, EventKind::Gap, None, None);
    }

    fn hold(
        &mut self,
        ticks: u64,
        cpu: u16,
        kind: EventKind,
        tid: Option<u32>,
        address: Option<u64>,
    ) {
        let mut stack = RawStack::default();
        if let EventKind::CpuSample { thread, .. } = kind {
            let process: Option<ProcessId> = self.trace.tasks.threads[thread].process;
            stack.process = process;
            stack.version = self.objects.spaces.version(process);
        }
        if let Some(event) = self.matcher.hold(HeldEvent {
            ticks,
            cpu,
            kind,
            tid,
            stack,
            address,
        }) {
            self.emit(event);
        }
    }

    fn emit(&mut self, mut event: HeldEvent) {
        let raw = &mut self.matcher.raw;
        if let Some(address) = event.address.filter(|_| !self.has_sample_stacks) {
            event.stack.user = raw.half(&[address]);
        }
        match &mut event.kind {
            EventKind::Switch(Switch {
                to: Some(_),
                to_stack: stack,
                ..
            })
            | EventKind::Ready { stack, .. }
            | EventKind::CpuSample { stack, .. } => *stack = raw.intern(event.stack),
            _ => {}
        }
        self.out.advance_to(self.clock.ns(event.ticks));
        self.out.emit(Some(event.cpu), event.kind);
    }

    pub fn finish(mut self) -> AwakeClock {
        while let Some(event) = self.matcher.release() {
            self.emit(event);
        }
        self.out.advance_to(self.clock.ns(self.clock.last_ticks));
        self.matcher
            .raw
            .resolve(self.objects.into_spaces(), self.trace);
        self.clock
    }
}
