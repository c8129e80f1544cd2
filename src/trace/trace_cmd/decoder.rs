//! Decodes the records of a trace.dat by the formats in its header.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::contents::{CpuBuffer, DatContents};
use crate::profile::{LocationId, Mapping};
use crate::symbols::{Kallsyms, Symbolizer};
use crate::trace::bytes::ByteOrder;
use crate::trace::handlers::{HandlerTracepoint, softirq_name};
use crate::trace::linux::formats::{EventLayout, TracepointField, TracepointFormat};
use crate::trace::linux::{
    CpuContext, PrevState, Tracepoint, Tracer, TracerEntry, TracerEvent, UNKNOWN_TID,
};
use crate::trace::{HandlerKind, StackId};
use crate::util::intern::Slices;

/// Every record starts with the number of its format.
const FORMAT_ID_BYTES: usize = 2;

enum RecordFormat {
    Tracepoint(TracepointFormat),
    NewTask {
        parent: TracepointField,
        tid: TracepointField,
        name: TracepointField,
        clone_flags: TracepointField,
    },
    Exec {
        tid: TracepointField,
    },
    BlockedReason {
        tid: TracepointField,
        caller: TracepointField,
        is_io: TracepointField,
    },
    SuspendResume {
        action: TracepointField,
        is_start: TracepointField,
    },
    WakeupSource {
        name: TracepointField,
    },
    KernelStack {
        depth: TracepointField,
        frames_at: usize,
    },
    UserStack {
        tid: TracepointField,
        pid: TracepointField,
        frames_at: usize,
    },
}

impl RecordFormat {
    fn of(layout: &EventLayout<'_>) -> Option<Self> {
        let frames_at = layout.field(&["caller"]).offset();
        Some(match layout.name {
            "task_newtask" => Self::NewTask {
                parent: layout.field(&["common_pid"]),
                tid: layout.field(&["pid"]),
                name: layout.field(&["comm"]),
                clone_flags: layout.field(&["clone_flags"]),
            },
            "sched_process_exec" => Self::Exec {
                tid: layout.field(&["common_pid"]),
            },
            "sched_blocked_reason" => Self::BlockedReason {
                tid: layout.field(&["pid"]),
                caller: layout.field(&["caller"]),
                is_io: layout.field(&["io_wait"]),
            },
            "suspend_resume" => Self::SuspendResume {
                action: layout.field(&["action"]),
                is_start: layout.field(&["start"]),
            },
            "wakeup_source_activate" => Self::WakeupSource {
                name: layout.field(&["name"]),
            },
            "kernel_stack" => Self::KernelStack {
                depth: layout.field(&["size"]),
                frames_at,
            },
            "user_stack" => Self::UserStack {
                tid: layout.field(&["common_pid"]),
                pid: layout.field(&["tgid"]),
                frames_at,
            },
            _ => Self::Tracepoint(layout.tracepoint_format()?),
        })
    }
}

pub(super) struct DatDecoder<'a> {
    pub tracer: Tracer<'a>,
    /// By id.
    formats: Vec<Option<Box<RecordFormat>>>,
    order: ByteOrder,
    word_bytes: usize,
    contents: &'a DatContents,
    symbolizer: &'a Symbolizer,
    kallsyms: OnceCell<Option<Arc<Kallsyms>>>,
    /// By pid.
    modules: HashMap<u32, Vec<(Range<u64>, &'a str)>>,
    /// By tracepoint, and the address of the function.
    handlers: HashMap<(&'static str, u64), TracerEntry>,
    raw_stacks: Slices<u8>,
    /// By the process, which is `None` for the kernel, and the number of the raw stack.
    stacks: HashMap<(Option<u32>, u32), StackId>,
}

impl<'a> DatDecoder<'a> {
    pub fn new(
        contents: &'a DatContents,
        order: ByteOrder,
        mut tracer: Tracer<'a>,
        symbolizer: &'a Symbolizer,
    ) -> Self {
        let mut formats = Vec::new();
        for layout in contents
            .event_formats
            .iter()
            .filter_map(|text| EventLayout::parse(text, order))
        {
            if let (Ok(id), Some(format)) = (u16::try_from(layout.id), RecordFormat::of(&layout)) {
                formats.resize_with(formats.len().max(usize::from(id) + 1), || None);
                formats[usize::from(id)] = Some(Box::new(format));
            }
        }
        for (tid, name) in contents
            .task_names
            .lines()
            .filter_map(|line| line.split_once(' '))
        {
            if let Ok(tid) = tid.parse() {
                tracer.process_table.list_name(tid, name.as_bytes());
            }
        }
        tracer.lost_in_sum = contents.lost_events;
        Self {
            tracer,
            formats,
            order,
            word_bytes: contents
                .page_layout(order)
                .map_or(size_of::<u64>(), |page| page.length.size()),
            contents,
            symbolizer,
            kallsyms: OnceCell::new(),
            modules: parse_process_maps(&contents.process_maps),
            handlers: HashMap::default(),
            raw_stacks: Slices::default(),
            stacks: HashMap::default(),
        }
    }

    pub fn decode(&mut self, time_ns: u64, buffer: &CpuBuffer, record: &[u8]) {
        if self.decode_known(time_ns, buffer, record).is_none() {
            self.tracer.pass_over(time_ns, buffer.cpu);
        }
    }

    fn decode_known(&mut self, time_ns: u64, buffer: &CpuBuffer, raw: &[u8]) -> Option<()> {
        let id = self.order.integer(raw, 0, FORMAT_ID_BYTES)?;
        let event = |tid, entry| TracerEvent {
            instance: buffer.instance,
            tid,
            ..TracerEvent::new(time_ns, buffer.cpu, entry)
        };
        match self.formats.get(id as usize)?.as_deref()? {
            RecordFormat::Tracepoint(format) => {
                let context = format
                    .flags
                    .number(raw)
                    .map_or(CpuContext::Unknown, CpuContext::of_flags);
                let tid = format.current_tid.number(raw)?;
                let entry = match format.tracepoint {
                    Tracepoint::Handler(handler)
                        if matches!(handler.handling, HandlerKind::Timer | HandlerKind::Work) =>
                    {
                        self.function_handler(handler, format.function.word(raw)?)
                    }
                    _ => entry(format, raw, &mut self.tracer)?,
                };
                self.tracer.add(&TracerEvent {
                    context,
                    ..event(tid, entry)
                });
            }
            RecordFormat::NewTask {
                parent,
                tid,
                name,
                clone_flags,
            } => {
                let thread = self.tracer.thread(tid.number(raw)?, name.text(raw));
                self.tracer.add(&event(
                    parent.number(raw)?,
                    TracerEntry::new_task(thread, clone_flags.word(raw)?),
                ));
            }
            RecordFormat::Exec { tid } => {
                self.tracer.process_table.list_main_thread(tid.number(raw)?);
                self.tracer.pass_over(time_ns, buffer.cpu);
            }
            RecordFormat::BlockedReason { tid, caller, is_io } => {
                let entry = TracerEntry::BlockedReason {
                    tid: tid.number(raw)?,
                    is_io: is_io.number(raw)? != 0,
                };
                let function = self.kernel_function(caller.word(raw)?).unwrap_or_default();
                let stack = self.tracer.blocked_in(&function);
                self.tracer.add(&TracerEvent {
                    stack,
                    ..event(UNKNOWN_TID, entry)
                });
            }
            RecordFormat::SuspendResume { action, is_start } => {
                let action = self
                    .contents
                    .string_at(action.word(raw)?)
                    .unwrap_or_default();
                let entry =
                    TracerEntry::suspend_resume(action.as_bytes(), is_start.number(raw)? != 0);
                self.tracer.add(&event(UNKNOWN_TID, entry));
            }
            RecordFormat::WakeupSource { name } => {
                let entry = TracerEntry::WakeupSource(self.tracer.name(name.text(raw)));
                self.tracer.add(&event(UNKNOWN_TID, entry));
            }
            RecordFormat::KernelStack { depth, frames_at } => {
                let frames = raw.get(*frames_at..)?;
                // Before Linux 3.1, an entry does not say how many frames it has.
                let size = depth.number(raw).map_or(usize::MAX, |depth| {
                    (depth as usize).saturating_mul(self.word_bytes)
                });
                self.add_stack(buffer.cpu, None, &frames[..frames.len().min(size)]);
            }
            RecordFormat::UserStack {
                tid,
                pid,
                frames_at,
            } => {
                let pid = pid.number(raw)?;
                self.tracer.process_table.list_thread(tid.number(raw)?, pid);
                self.add_stack(buffer.cpu, Some(pid), raw.get(*frames_at..)?);
            }
        }
        Some(())
    }

    fn function_handler(&mut self, handler: &HandlerTracepoint, function: u64) -> TracerEntry {
        if let Some(&known) = self.handlers.get(&(handler.name, function)) {
            return known;
        }
        let name = self
            .kernel_function(function)
            .unwrap_or_else(|| format!("{function:#x}"));
        let entry = self.tracer.handler(handler, name.as_bytes());
        self.handlers.insert((handler.name, function), entry);
        entry
    }

    fn kernel_function(&self, address: u64) -> Option<String> {
        let kallsyms = self.kallsyms.get_or_init(|| {
            Kallsyms::parse(&self.contents.kallsyms)
                .map(Arc::new)
                .or_else(|| self.symbolizer.kernel(0, ""))
        });
        kallsyms.as_ref()?.function_at(address).map(str::to_owned)
    }

    fn add_stack(&mut self, cpu: u16, pid: Option<u32>, raw: &[u8]) {
        let key = (pid, self.raw_stacks.intern(raw));
        let stack = self.stacks.get(&key).copied().unwrap_or_else(|| {
            let (order, word_bytes) = (self.order, self.word_bytes);
            let all_ones = u64::MAX >> (u64::BITS as usize - 8 * word_bytes);
            let addresses = raw
                .chunks_exact(word_bytes)
                .filter_map(|word| order.integer(word, 0, word_bytes));
            let addresses = addresses.take_while(|&address| address != 0 && address != all_ones);
            // Each address follows a call, or the instruction that entered the kernel.
            let frames: Vec<_> = addresses
                .map(|address| self.frame(pid, address - 1))
                .collect();
            let stack = self.tracer.trace.intern_stack(&frames);
            self.stacks.insert(key, stack);
            stack
        });
        self.tracer.add_stack(cpu, stack);
    }

    fn frame(&mut self, pid: Option<u32>, address: u64) -> LocationId {
        let Some(pid) = pid else {
            let function = self.kernel_function(address).unwrap_or_default();
            return self.tracer.kernel_frame(address, &function);
        };
        let mut modules = self.modules.get(&pid).into_iter().flatten();
        match modules.find(|(addresses, _)| addresses.contains(&address)) {
            Some((addresses, path)) => {
                let module = Mapping {
                    limit: u64::MAX,
                    ..Mapping::new(path)
                };
                self.tracer
                    .trace
                    .location(Some(module), address - addresses.start, &[])
            }
            None => self.tracer.trace.location(None, address, &[]),
        }
    }
}

fn entry(format: &TracepointFormat, raw: &[u8], tracer: &mut Tracer<'_>) -> Option<TracerEntry> {
    Some(match format.tracepoint {
        Tracepoint::Switch => TracerEntry::Switch {
            from: tracer.thread(format.tid.number(raw)?, format.name.text(raw)),
            leaving: PrevState::of_state(format.state.number(raw)?),
            to: tracer.thread(format.next_tid.number(raw)?, format.next_name.text(raw)),
        },
        Tracepoint::Waking | Tracepoint::Wakeup | Tracepoint::WakeupNew => TracerEntry::ready(
            format.tracepoint,
            tracer.thread(format.tid.number(raw)?, format.name.text(raw)),
        ),
        Tracepoint::CpuIdle => TracerEntry::Idle(format.state.number(raw)?),
        Tracepoint::Handler(handler) if handler.handling == HandlerKind::Softirq => {
            tracer.handler(handler, softirq_name(format.state.word(raw)?).as_bytes())
        }
        Tracepoint::Handler(handler) => tracer.handler(handler, format.name.text(raw)),
        Tracepoint::TimerStart => return None,
    })
}

/// A process has a line `PID COUNT PROGRAM`, and then so many lines `START END PATH`, all in hex.
/// They have no offsets, so a file is taken to lie in one piece from its first mapping on.
fn parse_process_maps(text: &str) -> HashMap<u32, Vec<(Range<u64>, &str)>> {
    let mut rows = text.lines().filter_map(|line| {
        let (first, rest) = line.split_once(' ')?;
        let (second, path) = rest.split_once(' ')?;
        let [first, second] = [first, second].map(|digits| u64::from_str_radix(digits, 16).ok());
        Some((first?, second?, path))
    });
    let mut processes = HashMap::default();
    while let Some((pid, count, _)) = rows.next() {
        let mut modules: Vec<(Range<u64>, &str)> = Vec::new();
        for (start, end, path) in rows.by_ref().take(count as usize) {
            match modules.last_mut() {
                Some((addresses, last)) if *last == path => addresses.end = end,
                _ => modules.push((start..end, path)),
            }
        }
        processes.insert(pid as u32, modules);
    }
    processes
}
