//! Follows the processes of a perf.data through time, and turns its samples into events.

use foldhash::HashMap;

use super::header::PerfHeader;
use super::items::{DecodedSample, Item, SampleEvent, What};
use crate::intern::Slices;
use crate::profile::LINUX_KERNEL;
use crate::symbols::{LoadedModule, Symbolizer, Unwinders, UserState};
use crate::trace::perf::scheduler::{self, NamedThread};
use crate::trace::raw_stacks::{Half, RawStack, RawStacks};
use crate::trace::spaces::{Image, ImageId, Spaces};
use crate::trace::{Emitter, EventKind, ProcessId, StackId, ThreadId, Trace, WokenBy, interrupts};

/// Bits of a tracepoint's `common_flags`.
const IN_HARD_INTERRUPT: u8 = 0x08 | 0x40;
const IN_SOFTIRQ: u8 = 0x10;

/// The times of the first and last sample.
#[derive(Default)]
pub(super) struct SampleSpan {
    first_ns: Option<u64>,
    pub last_ns: u64,
    /// Time zero, fixed when the first sample leaves the sorter.
    start_ns: Option<u64>,
}

impl SampleSpan {
    pub fn include(&mut self, time_ns: u64) {
        self.first_ns = Some(self.first_ns.map_or(time_ns, |first| first.min(time_ns)));
        self.last_ns = self.last_ns.max(time_ns);
    }

    fn since_start(&mut self, time_ns: u64) -> u64 {
        time_ns.saturating_sub(
            *self
                .start_ns
                .get_or_insert(self.first_ns.unwrap_or(time_ns)),
        )
    }
}

pub(super) struct DataSession<'a> {
    pub header: PerfHeader,
    pub names: Slices<u8>,
    pub raw: RawStacks,
    pub span: SampleSpan,
    trace: &'a mut Trace,
    out: &'a mut Emitter,
    symbolizer: &'a Symbolizer,
    unwinders: Unwinders,
    spaces: Spaces,
    kernel: Option<ImageId>,
    first_process: usize,
    /// The process and name of each thread that perf listed, by the tid that perf sees.
    listed: HashMap<u32, (ProcessId, u32)>,
    /// perf ran in a pid namespace, so its tids are not the tracepoints'.
    in_container: bool,
    shows_no_interrupt: HashMap<Half, bool>,
    frames: Vec<u64>,
}

impl<'a> DataSession<'a> {
    pub fn new(
        header: PerfHeader,
        trace: &'a mut Trace,
        out: &'a mut Emitter,
        symbolizer: &'a Symbolizer,
    ) -> Self {
        Self {
            header,
            names: Slices::default(),
            raw: RawStacks::new(trace),
            span: SampleSpan::default(),
            first_process: trace.tasks.processes.len(),
            trace,
            out,
            symbolizer,
            unwinders: Unwinders::default(),
            spaces: Spaces::default(),
            kernel: None,
            listed: HashMap::default(),
            in_container: false,
            shows_no_interrupt: HashMap::default(),
            frames: Vec::new(),
        }
    }

    pub fn apply(&mut self, item: Item) {
        let tasks = &mut self.trace.tasks;
        match item.what {
            What::Sample(sample) => {
                self.out.advance_to(self.span.since_start(item.time_ns));
                if let Some(kind) = self.event(&sample) {
                    self.out.emit(sample.cpu, kind);
                }
            }
            What::Map { pid, image } => self.map(pid, *image),
            What::Name { pid: 0, .. } | What::Fork { pid: 0, .. } => {}
            What::Name {
                pid,
                tid,
                name,
                is_exec,
            } => {
                let process = tasks.process(pid);
                self.listed.insert(tid, (process, name));
                if pid == tid {
                    let name = String::from_utf8_lossy(self.names.get(name));
                    // A kernel worker's name ends with whatever job it had when perf looked.
                    let end = name
                        .find(['-', '+'])
                        .filter(|_| name.starts_with("kworker/"))
                        .unwrap_or(name.len());
                    tasks.processes[process].name = name[..end].to_owned();
                }
                if is_exec {
                    self.spaces.exec(process);
                }
            }
            What::Fork {
                pid,
                tid,
                parent_pid,
                is_made_up,
            } => {
                if pid == tid && pid != parent_pid && !is_made_up {
                    tasks.release_pid(pid);
                    let child = tasks.process(pid);
                    if parent_pid != 0 {
                        let parent = tasks.process(parent_pid);
                        tasks.processes[child].name = tasks.processes[parent].name.clone();
                        self.spaces.fork(parent, child);
                    }
                }
                let process = tasks.process(pid);
                if pid == tid {
                    tasks.processes[process].parent_pid = Some(parent_pid);
                }
                self.listed.insert(
                    tid,
                    (
                        process,
                        self.listed.get(&parent_pid).map_or(0, |listed| listed.1),
                    ),
                );
            }
            What::Lost => self.out.emit(None, EventKind::Gap),
        }
    }

    fn map(&mut self, pid: u32, mut image: Image) {
        if image.path.starts_with(LINUX_KERNEL) {
            // The offset is the address of `_text`. One mapping serves kernel modules too.
            let start = if image.offset == 0 {
                image.start
            } else {
                image.offset
            };
            let image = Image {
                start,
                end: u64::MAX,
                offset: 0,
                path: LINUX_KERNEL.to_owned(),
                ..image
            };
            self.kernel = Some(self.spaces.load(None, self.with_build_id(image), true));
        } else if pid != u32::MAX && pid != 0 {
            let process = self.trace.tasks.process(pid);
            let is_jit = ["//anon", "[anon", "/dev/zero", "/anon_hugepage", "/memfd:"]
                .iter()
                .any(|start| image.path.starts_with(start));
            if is_jit {
                image = Image {
                    offset: image.start,
                    path: format!("/tmp/perf-{pid}.map"),
                    ..image
                };
            }
            self.spaces
                .load(Some(process), self.with_build_id(image), false);
        }
    }

    fn with_build_id(&self, mut image: Image) -> Image {
        if image.build_id.is_empty() {
            image.build_id = self
                .header
                .build_ids
                .get(&image.path)
                .cloned()
                .unwrap_or_default();
        }
        image
    }

    fn event(&mut self, sample: &DecodedSample) -> Option<EventKind> {
        let has_ids = ![0, u32::MAX].contains(&sample.pid) && sample.tid != u32::MAX;
        self.in_container |=
            sample.kernel_tid != 0 && sample.tid != sample.kernel_tid && sample.tid != u32::MAX;
        let current = self
            .trace
            .tasks
            .busy_thread(sample.kernel_tid)
            .filter(|_| sample.kernel_tid != u32::MAX);
        let process = has_ids.then(|| self.trace.tasks.process(sample.pid));
        if let Some(current) = current.filter(|_| has_ids) {
            self.trace.tasks.threads[current].process = process;
        }
        let stack = self.stack(
            sample,
            process.or_else(|| self.trace.tasks.threads[current?].process),
        );
        match sample.event {
            SampleEvent::Idle(state) => scheduler::idle_state(state),
            SampleEvent::Switch {
                name,
                leaving,
                next_tid,
                next_name,
            } => {
                let from = NamedThread {
                    tid: sample.kernel_tid,
                    name: self.names.get(name),
                };
                let to = NamedThread {
                    tid: next_tid,
                    name: self.names.get(next_name),
                };
                let switch = scheduler::switch(&mut self.trace.tasks, from, leaving, to, stack);
                self.adopt(switch.to);
                Some(EventKind::Switch(switch))
            }
            SampleEvent::Ready {
                tracepoint,
                tid,
                name,
                flags,
            } => {
                let source = self.source(current, flags, sample.kernel);
                scheduler::ready(
                    &mut self.trace.tasks,
                    tracepoint,
                    NamedThread {
                        tid,
                        name: self.names.get(name),
                    },
                    source,
                    stack,
                )
            }
            SampleEvent::Cpu => {
                let thread = current?;
                let name = self.listed.get(&sample.tid).map_or(0, |listed| listed.1);
                self.trace.tasks.rename(thread, self.names.get(name));
                Some(EventKind::CpuSample { thread, stack })
            }
        }
    }

    /// Gives a process to a thread that has not yet logged a sample of its own.
    fn adopt(&mut self, thread: Option<ThreadId>) {
        if let Some(thread) = thread.map(|thread| &mut self.trace.tasks.threads[thread])
            && thread.process.is_none()
            && !self.in_container
        {
            thread.process = self.listed.get(&thread.tid).map(|listed| listed.0);
        }
    }

    fn stack(&mut self, sample: &DecodedSample, process: Option<ProcessId>) -> StackId {
        let version = self.spaces.version(process);
        let mut user = sample.user;
        if let (Some(snapshot), Some(process)) = (&sample.to_unwind, process) {
            let modules = self.spaces.current(process).map(|image| LoadedModule {
                start: image.start,
                end: image.end,
                offset: image.offset,
                path: &image.path,
                build_id: &image.build_id,
            });
            let state = UserState {
                arch: &self.header.arch,
                register_mask: snapshot.register_mask,
                registers: &snapshot.registers,
                stack: &snapshot.stack,
            };
            self.frames.clear();
            let space = u64::from(process.0) << u32::BITS | u64::from(version);
            self.unwinders
                .unwind(self.symbolizer, space, modules, &state, &mut self.frames);
            user = self.raw.half(&self.frames);
        }
        self.raw.intern(RawStack {
            process,
            version,
            kernel: sample.kernel,
            user,
        })
    }

    fn source(&mut self, current: Option<ThreadId>, flags: u8, kernel: Half) -> WokenBy {
        match current {
            Some(thread)
                if flags & IN_HARD_INTERRUPT == 0
                    && (flags & IN_SOFTIRQ == 0 || self.runs_softirq_itself(thread, kernel)) =>
            {
                WokenBy::Thread(thread)
            }
            _ => WokenBy::Interrupt,
        }
    }

    /// Without kernel symbols a stack cannot show that no interrupt came between the thread and
    /// the softirq, and an interrupted thread must not be blamed.
    fn runs_softirq_itself(&mut self, thread: ThreadId, kernel: Half) -> bool {
        let is_softirq_thread = self.trace.tasks.threads[thread]
            .name
            .starts_with("ksoftirqd");
        is_softirq_thread
            || *self.shows_no_interrupt.entry(kernel).or_insert_with(|| {
                let Some(image) = self.kernel.map(|image| &self.spaces.images[image]) else {
                    return false;
                };
                let Some(symbols) = self.symbolizer.kernel(image.start, &image.build_id) else {
                    return false;
                };
                let addresses = self.raw.addresses(kernel).iter();
                let mut functions = addresses
                    .filter_map(|&address| symbols.function_at(address))
                    .peekable();
                functions.peek().is_some() && !functions.any(interrupts::is_entry)
            })
    }

    /// `command_lines` are by the pid that perf saw.
    pub fn finish(mut self, command_lines: Vec<(u32, String)>) {
        self.out
            .advance_to(self.span.since_start(self.span.last_ns));
        let command_lines: HashMap<_, _> = command_lines.into_iter().collect();
        for process in &mut self.trace.tasks.processes[self.first_process..] {
            process.command_line = process.pid.and_then(|pid| command_lines.get(&pid)).cloned();
        }
        self.raw.resolve(self.spaces, self.trace);
    }
}
