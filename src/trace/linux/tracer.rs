//! Turns the events of the kernel's tracer, ftrace, into OS-neutral ones. Its text, trace-cmd's
//! files and Perfetto's all come through here.

use super::names::NameTable;
use super::process_table::ProcessTable;
use super::queue::EventQueue;
use super::tracepoints;
use super::tracepoints::{CpuContext, PrevState};
use super::tracer_clock::TracerClock;
use super::tracer_event::{ReadyTracepoint, TracedThread, TracerEntry, TracerEvent, UNKNOWN_TID};
use crate::messages::{WarningKind, Warnings};
use crate::profile::{LINUX_KERNEL, Layer, Line, LocationId, Mapping};
use crate::trace::handlers::HandlerTracepoint;
use crate::trace::running_threads::RunningThreads;
use crate::trace::{Emitter, EventKind, StackId, Switch, ThreadId, Trace, WokenBy, interrupts};
use crate::util::intern::IdMap;
use crate::util::text::grouped;

pub(crate) struct Tracer<'a> {
    pub trace: &'a mut Trace,
    pub process_table: ProcessTable,
    pub clock: TracerClock,
    out: &'a mut Emitter,
    names: NameTable,
    queue: EventQueue,
    running_threads: RunningThreads,

    /// By tracepoint, and the number of the subject's name.
    handlers: IdMap<(&'static str, u32), TracerEntry>,
    /// The stack of an inner and an outer part.
    joined: IdMap<[StackId; 2], StackId>,
    shows_interrupt: IdMap<StackId, Option<bool>>,
    has_waking: bool,
    has_doubtful_waker: bool,
    /// Losses are counted where they happen, and in the tracer's totals.
    lost_on_the_way: u64,
    pub lost_in_sum: u64,
    has_gaps: bool,
}

impl<'a> Tracer<'a> {
    pub fn new(trace: &'a mut Trace, out: &'a mut Emitter) -> Self {
        Self {
            process_table: ProcessTable::new(&trace.tasks),
            trace,
            out,
            names: NameTable::default(),
            queue: EventQueue::default(),
            running_threads: RunningThreads::default(),
            clock: TracerClock::default(),
            handlers: IdMap::default(),
            joined: IdMap::default(),
            shows_interrupt: IdMap::default(),
            has_waking: false,
            has_doubtful_waker: false,
            lost_on_the_way: 0,
            lost_in_sum: 0,
            has_gaps: false,
        }
    }

    /// A number that stands for a thread's name.
    pub fn name(&mut self, name: &[u8]) -> u32 {
        self.names.intern(name)
    }

    /// The name that has this number.
    pub fn text_of(&self, name: u32) -> &[u8] {
        self.names.get(name)
    }

    pub fn thread(&mut self, tid: u32, name: &[u8]) -> TracedThread {
        TracedThread::new(tid, || self.name(name))
    }

    /// `subject` is the function, device or softirq that the event names.
    pub fn handler(&mut self, tracepoint: &HandlerTracepoint, subject: &[u8]) -> TracerEntry {
        let key = (tracepoint.name, self.name(subject));
        *self.handlers.entry(key).or_insert_with(|| {
            let subject = String::from_utf8_lossy(subject);
            let (handling, name) = tracepoint.describe(&subject);
            TracerEntry::Handler {
                handling,
                code: self.trace.named_stack(name),
            }
        })
    }

    /// A frame in the kernel. Its function may be empty, and its address 0.
    pub fn kernel_frame(&mut self, address: u64, function: &str) -> LocationId {
        let kernel = Mapping {
            limit: u64::MAX,
            ..Mapping::new(LINUX_KERNEL)
        };
        let line = (!function.is_empty()).then(|| Line::new(function));
        self.trace.location(Some(kernel), address, line.as_slice())
    }

    /// The stack of a `sched_blocked_reason` event that names this function, if it names one.
    pub fn blocked_in(&mut self, function: &str) -> StackId {
        if function.is_empty() {
            return StackId::default();
        }
        let frame = self.kernel_frame(0, function);
        self.trace.intern_stack(&[frame])
    }

    /// Takes the next event in time.
    pub fn add(&mut self, event: &TracerEvent) {
        if matches!(event.entry, TracerEntry::Lost) && self.clock.latest_on(event.cpu).is_none() {
            // A CPU that has lost only what came before its first event starts late.
            return self.clock.wrapped_before(event.time_ns);
        }
        self.clock.note_event(event.time_ns, event.cpu);
        self.queue.push(event);
        if self.queue.is_full() {
            self.release(false);
        }
    }

    fn release(&mut self, is_end: bool) {
        let mut queue = std::mem::take(&mut self.queue);
        for event in queue.release(is_end).as_slice() {
            self.apply(event);
        }
        self.queue = queue;
    }

    /// Notes an event that is not read, so that its stack goes to no other.
    pub fn pass_over(&mut self, time_ns: u64, cpu: u16) {
        self.clock.note_event(time_ns, cpu);
        self.queue.pass_over(cpu);
    }

    /// Adds frames to the outer end of the stack of a CPU's latest event.
    pub fn add_stack(&mut self, cpu: u16, outer: StackId) {
        let Some(event) = self.queue.latest(cpu) else {
            return;
        };
        let parts = [event.stack, outer];
        event.stack = *self.joined.entry(parts).or_insert_with(|| {
            let frames = parts.map(|part| self.trace.stacks.frames(part)).concat();
            self.trace.intern_stack(&frames)
        });
    }

    /// Events of a CPU are missing before this time. `count` is 0 if it is not known.
    pub fn add_loss(&mut self, time_ns: u64, cpu: u16, count: u64) {
        self.lost_on_the_way = self.lost_on_the_way.saturating_add(count);
        self.add(&TracerEvent::new(time_ns, cpu, TracerEntry::Lost));
    }

    fn advance_to(&mut self, time_ns: u64) {
        self.out.advance_to(self.clock.advance_to(time_ns));
    }

    /// Emits the scheduler event that it stands for. `None` if there is none.
    fn apply(&mut self, event: &TracerEvent) -> Option<()> {
        let tid = event.tid;
        if matches!(event.entry, TracerEntry::NextDump) {
            self.clock.leave_out_until(event.time_ns);
        }
        self.advance_to(event.time_ns);
        if matches!(event.entry, TracerEntry::Switch { .. }) {
            self.running_threads.see_switch(event.cpu);
        } else if tid != UNKNOWN_TID {
            self.running_threads
                .see(event.cpu, || self.trace.tasks.busy_thread(tid), self.out);
        }
        let cpu = Some(event.cpu);
        match event.entry {
            TracerEntry::Switch {
                mut from,
                leaving,
                to,
            } => {
                let is_partial = from.tid == UNKNOWN_TID && tid == UNKNOWN_TID;
                if from.tid == UNKNOWN_TID {
                    from.tid = if is_partial { 0 } else { tid };
                }
                let stack = if from.tid == 0 {
                    StackId::default()
                } else {
                    event.stack
                };
                let from = self.names.thread(from.tid, from.name);
                let to = self.names.thread(to.tid, to.name);
                let switch = tracepoints::switch(&mut self.trace.tasks, from, leaving, to, stack);
                if let Some(ended) = switch.from.filter(|_| leaving == PrevState::Exits) {
                    self.process_table.end(&mut self.trace.tasks, ended);
                }
                self.out.emit(
                    cpu,
                    EventKind::Switch(Switch {
                        is_partial,
                        ..switch
                    }),
                );
            }
            TracerEntry::Ready {
                by: ReadyTracepoint::Wakeup,
                ..
            } if self.has_waking => {}
            TracerEntry::Ready { by, thread } => {
                self.has_waking |= by == ReadyTracepoint::Waking;
                // Nobody is woken while the machine sleeps, so this mends a resume that was lost.
                self.clock.resume();
                // Only a thread starts another.
                let context = if by == ReadyTracepoint::WakeupNew {
                    CpuContext::Thread
                } else {
                    event.context
                };
                let source = self.source(tid, context, event.stack);
                let thread = self.names.thread(thread.tid, thread.name);
                let tasks = &mut self.trace.tasks;
                let ready =
                    tracepoints::ready(tasks, by.tracepoint(), thread, source, event.stack)?;
                self.out.emit(cpu, ready);
            }
            TracerEntry::Idle(state) => self.out.emit(cpu, tracepoints::idle_state(state)),
            TracerEntry::Handler { handling, code } => {
                let handler = EventKind::Handler {
                    handling,
                    code,
                    duration_ns: 0,
                };
                self.out.emit(cpu, handler);
            }
            TracerEntry::NewTask { thread, is_process } => {
                let parent = self.busy_thread(tid);
                let child = self.names.thread(thread.tid, thread.name);
                self.process_table.start(
                    &mut self.trace.tasks,
                    event.time_ns,
                    parent,
                    child,
                    is_process,
                );
            }
            TracerEntry::Sample {
                event: sampled,
                period,
            } => {
                let thread = self.busy_thread(tid);
                self.trace.idle_samples += u64::from(thread.is_none());
                let sample = self
                    .trace
                    .sample(thread?, event.stack, sampled, period.into());
                self.out.emit(cpu, sample);
            }
            TracerEntry::StackOf { .. } => {}
            TracerEntry::BlockedReason { tid, is_io } => {
                let thread = self.busy_thread(tid)?;
                self.out.emit(
                    cpu,
                    EventKind::BlockedReason {
                        thread,
                        stack: event.stack,
                        is_io,
                    },
                );
            }
            TracerEntry::Suspend { begins: true } => self.clock.suspend(),
            TracerEntry::Suspend { begins: false } => self.clock.resume(),
            TracerEntry::WakeupSource(name) => {
                self.clock.activate_wakeup_source(self.names.get(name))
            }
            TracerEntry::NextDump => self.out.emit(cpu, EventKind::Gap),
            TracerEntry::Lost => {
                self.has_gaps = true;
                self.out.emit(cpu, EventKind::Gap);
            }
        }
        Some(())
    }

    fn busy_thread(&mut self, tid: u32) -> Option<ThreadId> {
        (tid != UNKNOWN_TID).then(|| self.trace.tasks.busy_thread(tid))?
    }

    fn source(&mut self, tid: u32, context: CpuContext, stack: StackId) -> WokenBy {
        if context == CpuContext::HardInterrupt || tid == 0 {
            return WokenBy::Interrupt;
        }
        let thread = self.busy_thread(tid);
        let is_softirq_thread = |trace: &Trace| {
            thread.is_some_and(|thread| trace.thread(thread).name.starts_with("ksoftirqd"))
        };
        let is_interrupt = match context {
            CpuContext::Softirq if !is_softirq_thread(self.trace) => {
                self.shows_interrupt(stack).unwrap_or(true)
            }
            CpuContext::Unknown => self.shows_interrupt(stack).unwrap_or_else(|| {
                self.has_doubtful_waker = true;
                false
            }),
            _ => false,
        };
        match thread {
            _ if is_interrupt => WokenBy::Interrupt,
            Some(thread) => WokenBy::Thread(thread),
            None => WokenBy::Running,
        }
    }

    fn shows_interrupt(&mut self, stack: StackId) -> Option<bool> {
        *self.shows_interrupt.entry(stack).or_insert_with(|| {
            let in_kernel = self
                .trace
                .stack(stack)
                .filter(|frame| frame.layer() == Layer::Kernel);
            interrupts::is_in_interrupt(
                in_kernel
                    .flat_map(|frame| frame.lines())
                    .map(|line| line.function),
            )
        })
    }

    /// `advice` says how to record a trace of this format that has all that reports use.
    pub fn finish(mut self, advice: &'static str, warnings: &mut Warnings) {
        self.release(true);
        self.advance_to(self.clock.latest_ns());
        self.process_table.finish(&mut self.trace.tasks);
        self.trace.set_advice(advice);
        if self.has_doubtful_waker {
            warnings.add(
                WarningKind::MissingData,
                "The trace does not say which events were logged in an interrupt, so a thread \
                 that was interrupted may be named as a waker.",
            );
        }
        if self.clock.leave_out_strays() {
            let text =
                "The trace's first or last event is far from all the others, and is left out.";
            warnings.add(WarningKind::Skipped, text);
        }
        let has_wrapped = self.clock.has_wrapped;
        let time = self.clock.finish();
        let lost = self.lost_on_the_way.max(self.lost_in_sum);
        self.trace.lost_events = self.trace.lost_events.saturating_add(lost);
        let count = if lost > 0 {
            grouped(lost)
        } else {
            "some".to_owned()
        };
        if self.has_gaps || lost > 0 && !has_wrapped {
            let text = format!(
                "The kernel's tracer lost or overwrote {count} events, so counts are too low. Record with larger buffers."
            );
            warnings.add(WarningKind::LostEvents, text);
        } else {
            self.trace.overwritten_events = self.trace.overwritten_events.saturating_add(lost);
        }
        if has_wrapped {
            warnings.extend(time.wrap_warning());
        }
        self.trace.set_traced_time(time);
    }
}
