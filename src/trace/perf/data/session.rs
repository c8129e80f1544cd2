//! Follows the processes of a perf.data through time, and turns its samples into events.

use foldhash::{HashMap, HashSet};

use super::container::Container;
use super::decoded::{DecodedRecord, DecodedSample, RecordBody, SampleContent};
use super::forks::{Inheritance, PendingForks};
use super::header::PerfHeader;
use super::maps::Maps;
use super::off_cpu::OffCpu;
use super::simpleperf::Simpleperf;
use super::span::SampleSpan;
use super::user_stacks::{AddressSpace, UserStacks};
use crate::messages::{WarningKind, Warnings};
use crate::profile::LINUX_KERNEL;
use crate::symbols::{SymbolFrame, Symbolizer};
use crate::trace::handlers::{HandlerTracepoint, softirq_name};
use crate::trace::linux::{self, CpuContext, NameTable, PrevState};
use crate::trace::perf::IDLE_WORK_WARNING;
use crate::trace::perf::attachment::Attachment;
use crate::trace::perf::dumps::ThreadDumps;
use crate::trace::perf::switch_records::{SwitchRecord, SwitchRecords};
use crate::trace::raw_stacks::{RawStack, RawStacks, StackHalf};
use crate::trace::running_threads::RunningThreads;
use crate::trace::{
    Emitter, EventKind, HandlerKind, ProcessId, ProcessRole, SampledEventId, SampledKind, ThreadId,
    Trace, WokenBy, interrupts,
};

pub(super) struct DataSession<'a> {
    pub header: PerfHeader,
    pub names: NameTable,
    pub raw: RawStacks,
    pub span: SampleSpan,
    pub user_stacks: UserStacks,
    trace: &'a mut Trace,
    out: &'a mut Emitter,
    symbolizer: &'a Symbolizer,
    dumps: &'a ThreadDumps,
    maps: Maps,
    switch_records: SwitchRecords,
    running_threads: RunningThreads,
    off_cpu: OffCpu,
    /// The processes whose name is that of their program, and not one that a thread took.
    named_by_exec: HashSet<ProcessId>,
    pending_forks: PendingForks,
    first_process: usize,
    /// The process and name of each thread that perf listed, by the tid that perf sees.
    listed: HashMap<u32, (ProcessId, u32)>,
    /// perf ran in a pid namespace, so its tids are not the tracepoints'.
    in_container: bool,
    container: Container,
    /// The threads that were given a process by their ids, before any event showed a container.
    adopted: Vec<ThreadId>,
    /// The processes that have CPU samples.
    sampled: HashSet<ProcessId>,
    /// The threads that have samples under their present name, by the tid that perf sees.
    sampled_threads: HashMap<u32, ThreadId>,
    shows_no_interrupt: HashMap<StackHalf, bool>,
    /// Whether the timer function at an address is that of a sleep.
    sleep_timers: HashMap<u64, bool>,
    /// By tracepoint and subject.
    handlers: HashMap<(&'static str, u64), EventKind>,
    shows_idle_work: HashMap<StackHalf, Option<bool>>,
}

impl<'a> DataSession<'a> {
    pub fn new(
        header: PerfHeader,
        dumps: &'a ThreadDumps,
        trace: &'a mut Trace,
        out: &'a mut Emitter,
        symbolizer: &'a Symbolizer,
    ) -> Self {
        Self {
            header,
            names: NameTable::default(),
            raw: RawStacks::new(trace),
            span: SampleSpan::default(),
            user_stacks: UserStacks::default(),
            first_process: trace.tasks.processes.len(),
            trace,
            out,
            symbolizer,
            dumps,
            maps: Maps::default(),
            switch_records: SwitchRecords::default(),
            running_threads: RunningThreads::default(),
            off_cpu: OffCpu::default(),
            named_by_exec: HashSet::default(),
            pending_forks: PendingForks::default(),
            container: Container::default(),
            adopted: Vec::new(),
            sampled: HashSet::default(),
            sampled_threads: HashMap::default(),
            shows_idle_work: HashMap::default(),
            listed: HashMap::default(),
            in_container: false,
            shows_no_interrupt: HashMap::default(),
            sleep_timers: HashMap::default(),
            handlers: HashMap::default(),
        }
    }

    pub fn assign_roles(&mut self) {
        self.header.assign_roles(self.trace);
        self.maps.own_kernel_symbols = self
            .header
            .simpleperf
            .as_ref()
            .and_then(Simpleperf::kernel_symbols);
    }

    pub fn is_arm64(&self) -> bool {
        matches!(&*self.header.arch, "aarch64" | "arm64")
    }

    pub fn apply(&mut self, item: DecodedRecord) {
        match item.body {
            RecordBody::Sample(sample) => {
                self.out.advance_to(self.span.since_start(item.time_ns));
                self.emit_sample(&sample, item.time_ns);
            }
            RecordBody::Switch { pid, record } => {
                self.out.advance_to(self.span.since_start(item.time_ns));
                self.switch_record(pid, record);
            }
            RecordBody::DeferredStack { cookie, user } => {
                self.user_stacks.deliver(cookie, user, &mut self.raw)
            }
            RecordBody::Map { image, .. } if image.file.path.starts_with(LINUX_KERNEL) => {
                self.maps.add_kernel(*image, &self.header.build_ids)
            }
            RecordBody::Map {
                pid: u32::MAX,
                image,
            } => {
                if let Some(simpleperf) = &mut self.header.simpleperf {
                    simpleperf.add_kernel_module(&image);
                }
            }
            RecordBody::Map { pid: 0, .. }
            | RecordBody::Name { pid: 0, .. }
            | RecordBody::Fork { pid: 0, .. } => {}
            RecordBody::Map { pid, image } => {
                let process = self.process(pid);
                self.maps.add(process, pid, *image, &self.header.build_ids);
            }
            RecordBody::Name {
                pid,
                tid,
                name,
                is_exec,
            } => self.name(pid, tid, name, is_exec),
            RecordBody::Fork {
                pid,
                tid,
                parent_pid,
                parent_tid,
                is_made_up,
            } => {
                self.realize_fork(parent_pid);
                if !is_made_up {
                    self.container.release(tid);
                    self.sampled_threads.remove(&tid);
                }
                let name = self.listed.get(&parent_tid).map_or(0, |listed| listed.1);
                let is_new = pid == tid && pid != parent_pid && !is_made_up;
                if is_new {
                    self.trace.tasks.release_pid(pid);
                }
                if is_new && parent_pid != 0 {
                    return self.fork(pid, parent_pid, name);
                }
                let process = self.process(pid);
                if pid == tid {
                    self.trace.tasks.processes[process].parent_pid = Some(parent_pid);
                }
                self.listed.insert(tid, (process, name));
            }
            RecordBody::Lost => self.out.emit(None, EventKind::Gap),
        }
    }

    fn name(&mut self, pid: u32, tid: u32, name: u32, is_exec: bool) {
        if let Some(&(process, before)) = self.listed.get(&tid).filter(|listed| listed.1 != name) {
            // A sample keeps the names that its thread and process had at the time.
            if !self.header.has_switches {
                self.trace.tasks.release_tid(tid);
                if is_exec {
                    self.realize_fork(pid);
                    self.trace.tasks.renew_process(pid);
                }
            } else if let Some(thread) = self.sampled_threads.remove(&tid) {
                let tasks = &mut self.trace.tasks;
                let program = is_exec.then(|| tasks.processes[process].name.clone());
                tasks.retire_name(thread, self.names.get(before), program);
            }
        }
        let process = self.process(pid);
        self.listed.insert(tid, (process, name));
        if is_exec {
            self.maps.spaces.exec(process);
            self.named_by_exec.insert(process);
        }
        if pid == tid && (is_exec || !self.named_by_exec.contains(&process)) {
            let name = String::from_utf8_lossy(self.names.get(name));
            // A kernel worker's name ends with whatever job it had when perf looked.
            let end = name
                .find(['-', '+'])
                .filter(|_| name.starts_with("kworker/"))
                .unwrap_or(name.len());
            self.trace.tasks.processes[process].name = name[..end].to_owned();
        }
    }

    fn fork(&mut self, pid: u32, parent_pid: u32, thread_name: u32) {
        let parent = self.process(parent_pid);
        let process_name = self
            .names
            .intern(self.trace.tasks.processes[parent].name.as_bytes());
        self.pending_forks.add(
            pid,
            Inheritance {
                parent,
                version: self.maps.spaces.latest(),
                process_name,
                thread_name,
            },
        );
    }

    fn process(&mut self, pid: u32) -> ProcessId {
        self.realize_fork(pid);
        self.trace.tasks.process(pid)
    }

    /// Gives a process its row, if it has been forked and has none.
    fn realize_fork(&mut self, pid: u32) {
        if let Some(inheritance) = self.pending_forks.take(pid) {
            let tasks = &mut self.trace.tasks;
            let child = tasks.process(pid);
            tasks.processes[child].name =
                String::from_utf8_lossy(self.names.get(inheritance.process_name)).into_owned();
            tasks.processes[child].parent_pid = tasks.processes[inheritance.parent].pid;
            self.maps
                .spaces
                .fork(inheritance.parent, inheritance.version, child);
            self.listed.insert(pid, (child, inheritance.thread_name));
        }
    }

    fn switch_record(&mut self, pid: u32, record: SwitchRecord) {
        self.realize_fork(pid);
        let tasks = &mut self.trace.tasks;
        if let Some(tid) = record.tid
            && let Some(thread) = tasks.busy_thread(tid)
        {
            tasks.threads[thread].process = Some(tasks.process(pid));
            self.name_as_listed(thread, tid);
            if !record.is_out {
                self.end_off_cpu(thread, record.cpu);
            }
        }
        if let Some(switch) = self.switch_records.switch(record, &mut self.trace.tasks) {
            let stack = switch.from.and_then(|thread| self.off_cpu.stack(thread));
            let switch = switch.stopping_at(stack.unwrap_or_default());
            self.out.emit(record.cpu, EventKind::Switch(switch));
        }
    }

    /// Emits the time that a thread has been off its CPU, if simpleperf saw it leave.
    fn end_off_cpu(&mut self, thread: ThreadId, cpu: Option<u16>) {
        if let Some(event) = self.header.off_cpu_event
            && let Some((stack, duration_ns)) = self.off_cpu.end(thread, self.out.clock.now_ns)
        {
            self.out
                .emit(cpu, self.trace.sample(thread, stack, event, duration_ns));
        }
    }

    fn name_as_listed(&mut self, thread: ThreadId, tid: u32) {
        let name = self.listed.get(&tid).map_or(0, |listed| listed.1);
        self.trace.tasks.rename(thread, self.names.get(name));
    }

    /// `None` if it makes no event.
    fn emit_sample(&mut self, sample: &DecodedSample, time_ns: u64) -> Option<()> {
        let has_ids = ![0, u32::MAX].contains(&sample.pid) && sample.tid != u32::MAX;
        let has_two_ids =
            sample.kernel_tid != 0 && sample.tid != sample.kernel_tid && sample.tid != u32::MAX;
        if has_two_ids && !std::mem::replace(&mut self.in_container, true) {
            for thread in std::mem::take(&mut self.adopted) {
                self.trace.tasks.threads[thread].process = None;
            }
        }
        let process = has_ids.then(|| self.process(sample.pid));
        let is_sampled = matches!(sample.event, SampleContent::Sampled { .. });
        let current = if is_sampled && self.in_container {
            self.container.sampled_thread(sample.cpu, sample.tid)
        } else if sample.kernel_tid == u32::MAX {
            None
        } else {
            let current = self.trace.tasks.busy_thread(sample.kernel_tid);
            if let Some(current) = current {
                if has_ids {
                    self.trace.tasks.threads[current].process = process;
                }
                if has_two_ids {
                    self.container.identify(current, sample.tid);
                }
            }
            current
        };
        let mut stack = self.stack(
            sample,
            process.or_else(|| self.trace.tasks.threads[current?].process),
        );
        if let (
            Some(thread),
            SampleContent::Switch {
                leaving: PrevState::Waits,
                ..
            },
        ) = (current, &sample.event)
            && !self.dumps.is_empty()
        {
            self.name_from_dump(thread, sample.tid, time_ns, &mut stack);
        }
        let stack = self.raw.intern(stack);
        match (sample.cpu, &sample.event) {
            (Some(cpu), SampleContent::Switch { .. }) => self.running_threads.see_switch(cpu),
            (Some(cpu), _) => self.running_threads.see(cpu, || current, self.out),
            (None, _) => {}
        }
        match sample.event {
            SampleContent::Idle(state) => self.out.emit(sample.cpu, linux::idle_state(state)),
            SampleContent::Handler {
                tracepoint,
                subject,
            } => {
                let handler = self.handler(tracepoint, subject);
                self.out.emit(sample.cpu, handler);
            }
            SampleContent::Timer {
                function,
                length_ns,
                slack_ns,
            } => {
                let thread = current.filter(|_| self.is_sleep_timer(function))?;
                let timer = EventKind::Timer {
                    thread,
                    length_ns,
                    slack_ns,
                };
                self.out.emit(sample.cpu, timer);
            }
            SampleContent::Switch {
                name,
                leaving,
                next_tid,
                next_name,
            } => {
                let from = self.names.thread(sample.kernel_tid, name);
                let to = self.names.thread(next_tid, next_name);
                let switch = linux::switch(&mut self.trace.tasks, from, leaving, to, stack);
                self.adopt(switch.to);
                if self.in_container {
                    self.container.switch(sample.cpu, switch.to);
                }
                self.out.emit(sample.cpu, EventKind::Switch(switch));
            }
            SampleContent::Ready {
                by,
                tid,
                name,
                context,
            } => {
                let source = self.source(current, context, sample.stack.kernel);
                let woken = self.names.thread(tid, name);
                let ready =
                    linux::ready(&mut self.trace.tasks, by.tracepoint(), woken, source, stack)?;
                self.out.emit(sample.cpu, ready);
            }
            SampleContent::Sampled { event, period } => {
                let thread = match current {
                    Some(thread) => {
                        if !self.header.has_switches
                            || self.trace.tasks.threads[thread].name.is_empty()
                        {
                            self.name_as_listed(thread, sample.tid);
                        }
                        self.sampled_threads.insert(sample.tid, thread);
                        thread
                    }
                    // Which thread of the container it is of cannot be known.
                    None if self.in_container && has_ids => return None,
                    None => self.thread_without_id(sample, event)?,
                };
                if self.header.is_ours {
                    self.sampled.extend(process);
                }
                self.end_off_cpu(thread, sample.cpu);
                if Some(event) == self.header.off_cpu_event {
                    self.off_cpu.begin(thread, stack, self.out.clock.now_ns);
                    return None;
                }
                let sampled = self.trace.sample(thread, stack, event, period);
                self.out.emit(sample.cpu, sampled);
            }
        }
        Some(())
    }

    /// The thread for a sample of one that has ended, or of the idle thread. `None` for the idle
    /// loop.
    fn thread_without_id(
        &mut self,
        sample: &DecodedSample,
        event: SampledEventId,
    ) -> Option<ThreadId> {
        if sample.kernel_tid == u32::MAX {
            let thread = self.trace.tasks.thread(u32::MAX);
            self.trace.tasks.rename(thread, b"threads that were ending");
            return Some(thread);
        }
        let shows_work = *self
            .shows_idle_work
            .entry(sample.stack.kernel)
            .or_insert_with(|| {
                let symbols = self.maps.kernel_symbols(self.symbolizer)?;
                let addresses = self.raw.addresses(sample.stack.kernel).iter();
                let functions: Vec<_> = addresses
                    .filter_map(|&address| symbols.function_at(address))
                    .collect();
                interrupts::is_idle_at_work(&functions)
            });
        if shows_work == Some(true)
            || self.trace.sampled_events[event.index()].kind == SampledKind::Tracepoint
        {
            return Some(self.trace.tasks.idle_interrupts());
        }
        self.trace.idle_samples += 1;
        None
    }

    /// Gives a process to a thread that has not yet logged a sample of its own.
    fn adopt(&mut self, thread: Option<ThreadId>) {
        if let Some(thread) = thread
            && self.trace.tasks.threads[thread].process.is_none()
            && !self.in_container
        {
            let tid = self.trace.tasks.threads[thread].tid;
            self.realize_fork(tid);
            let listed = self.listed.get(&tid).map(|listed| listed.0);
            self.trace.tasks.threads[thread].process = listed;
            self.adopted.extend(listed.map(|_| thread));
        }
    }

    fn handler(&mut self, tracepoint: &HandlerTracepoint, subject: u64) -> EventKind {
        *self
            .handlers
            .entry((tracepoint.name, subject))
            .or_insert_with(|| {
                let name = match tracepoint.handling {
                    HandlerKind::Irq => {
                        String::from_utf8_lossy(self.names.get(subject as u32)).into_owned()
                    }
                    HandlerKind::Softirq => softirq_name(subject).to_owned(),
                    _ => {
                        let symbols = self.maps.kernel_symbols(self.symbolizer);
                        let function = symbols
                            .as_ref()
                            .and_then(|symbols| symbols.function_at(subject));
                        function.map_or_else(|| format!("{subject:#x}"), str::to_owned)
                    }
                };
                let (handling, name) = tracepoint.describe(&name);
                let named = self.raw.named(&[SymbolFrame::named(name)]);
                EventKind::Handler {
                    handling,
                    code: self.raw.intern(RawStack {
                        named,
                        ..RawStack::default()
                    }),
                    duration_ns: 0,
                }
            })
    }

    fn is_sleep_timer(&mut self, function: u64) -> bool {
        *self.sleep_timers.entry(function).or_insert_with(|| {
            let symbols = self.maps.kernel_symbols(self.symbolizer);
            symbols.is_some_and(|symbols| {
                symbols.function_at(function) == Some(linux::SLEEP_TIMER_FUNCTION)
            })
        })
    }

    /// Puts what a dump of the thread shows in place of the frames of its interpreter.
    fn name_from_dump(&mut self, thread: ThreadId, tid: u32, time_ns: u64, stack: &mut RawStack) {
        let addresses = self.raw.addresses(stack.user);
        if let Some(dump) = self.dumps.of_wait(tid, time_ns, addresses) {
            let native = addresses[..dump.native_frames.min(addresses.len())].to_vec();
            stack.user = self.raw.half(&native);
            stack.named = self.raw.named(&dump.frames);
            self.trace.tasks.threads[thread].dumps = self.dumps.of_thread(tid).len();
        }
    }

    fn stack(&mut self, sample: &DecodedSample, process: Option<ProcessId>) -> RawStack {
        let version = self.maps.spaces.version(process);
        let mut stack = RawStack {
            process,
            version,
            kernel: sample.stack.kernel,
            user: sample.stack.user,
            ..RawStack::default()
        };
        if let (Some(rest), Some(process)) = (&sample.stack.rest, process) {
            let space = AddressSpace {
                process,
                arch: &self.header.arch,
                maps: &self.maps,
                symbolizer: self.symbolizer,
            };
            stack.user = self
                .user_stacks
                .complete(stack, rest, &space, &mut self.raw);
        }
        stack
    }

    fn source(
        &mut self,
        current: Option<ThreadId>,
        context: CpuContext,
        kernel: StackHalf,
    ) -> WokenBy {
        match (current, context) {
            (Some(thread), CpuContext::Thread) => WokenBy::Thread(thread),
            (Some(thread), CpuContext::Softirq) if self.runs_softirq_itself(thread, kernel) => {
                WokenBy::Thread(thread)
            }
            _ => WokenBy::Interrupt,
        }
    }

    /// Without kernel symbols a stack cannot show that no interrupt came between the thread and
    /// the softirq, and an interrupted thread must not be blamed.
    fn runs_softirq_itself(&mut self, thread: ThreadId, kernel: StackHalf) -> bool {
        let is_softirq_thread = self.trace.tasks.threads[thread]
            .name
            .starts_with("ksoftirqd");
        is_softirq_thread
            || *self.shows_no_interrupt.entry(kernel).or_insert_with(|| {
                let Some(symbols) = self.maps.kernel_symbols(self.symbolizer) else {
                    return false;
                };
                let addresses = self.raw.addresses(kernel).iter();
                interrupts::is_in_interrupt(
                    addresses.filter_map(|&address| symbols.function_at(address)),
                ) == Some(false)
            })
    }

    pub fn finish(mut self, attachment: &Attachment, warnings: &mut Warnings) {
        if self.trace.idle_samples > 0
            && self.shows_idle_work.values().all(Option::is_none)
            && !self.shows_idle_work.is_empty()
        {
            warnings.add(WarningKind::MissingData, IDLE_WORK_WARNING);
        }
        self.out
            .advance_to(self.span.since_start(self.span.last_ns));
        let command_lines: HashMap<_, _> = attachment.command_lines.iter().cloned().collect();
        for process in &mut self.trace.tasks.processes[self.first_process..] {
            // What was saved is the last program's.
            let pid = process.pid.filter(|_| !process.is_retired);
            process.command_line = pid.and_then(|pid| command_lines.get(&pid)).cloned();
            process.role = attachment.role(process);
        }
        // The recorder samples only what it follows, which tells those of a file that was cut off.
        for process in self
            .sampled
            .iter()
            .filter(|_| attachment.recorder.is_empty())
        {
            self.trace.tasks.processes[*process].role = ProcessRole::Followed;
        }
        let first_location = self.trace.code.locations.len();
        self.raw.resolve(self.maps.finish(&self.header), self.trace);
        if let Some(simpleperf) = self.header.simpleperf {
            simpleperf.name_locations(&mut self.trace.code, first_location);
            self.trace.is_unwound = true;
            self.trace.set_advice(super::simpleperf::ADVICE);
        }
    }
}
