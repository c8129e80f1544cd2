//! Turns the events of `perf script` text into OS-neutral ones.

use foldhash::HashMap;

use super::frames::{ParsedStack, StackParser};
use super::line::{self, EventLine};
use crate::messages::{Error, ErrorKind, Result};
use crate::profile::MappingId;
use crate::symbols::Symbolizer;
use crate::text::file_name;
use crate::trace::perf::scheduler::{self, Tracepoint};
use crate::trace::{Emitter, EventKind, Process, ProcessId, ThreadId, Trace, WokenBy};

/// The events that sample CPU time. A name may have a PMU before it and modifiers after it.
const CPU_EVENTS: [&[u8]; 3] = [b"cpu-clock", b"task-clock", b"cycles"];
/// CPUs' clocks differ by far less than this.
const CLOCK_SKEW_NS: u64 = 1_000_000;

pub(super) struct TextSession<'a> {
    trace: &'a mut Trace,
    out: &'a mut Emitter,
    symbolizer: &'a Symbolizer,
    stacks: StackParser,
    /// The name of the one event whose samples are CPU time. A second would count it twice.
    cpu_event: Option<&'static [u8]>,
    latest_ns: u64,
    events: u64,
    /// Those that are well before an earlier line's time.
    backward_events: u64,
    start_ns: Option<u64>,
    pub has_waking: bool,
    pub has_doubtful_waker: bool,
    pub lost_events: u64,
    /// perf ran in a pid namespace, so the tids that start lines are not the tracepoints'.
    in_container: bool,
    main_threads: HashMap<ProcessId, ThreadId>,
    /// The executable that each thread's stacks last ran through, and the thread's name then.
    programs: HashMap<ThreadId, (MappingId, String)>,
}

impl<'a> TextSession<'a> {
    pub fn new(trace: &'a mut Trace, out: &'a mut Emitter, symbolizer: &'a Symbolizer) -> Self {
        Self {
            trace,
            out,
            symbolizer,
            stacks: StackParser::default(),
            cpu_event: None,
            latest_ns: 0,
            events: 0,
            backward_events: 0,
            start_ns: None,
            has_waking: false,
            has_doubtful_waker: false,
            lost_events: 0,
            in_container: false,
            main_threads: HashMap::default(),
            programs: HashMap::default(),
        }
    }

    /// Returns `false` if the event is one that is read, and its fields make no sense.
    pub fn event(&mut self, line: &EventLine<'_>, stack: &[u8]) -> Result<bool> {
        if let Some(record) = line.event.strip_prefix(b"PERF_RECORD_") {
            if record == b"LOST" {
                let count = line
                    .fields
                    .strip_prefix(b"lost ")
                    .and_then(line::number)
                    .unwrap_or(1);
                self.lost_events = self.lost_events.saturating_add(count);
                self.out.emit(line.cpu, EventKind::Gap);
            }
            return Ok(true);
        }
        self.out.advance_to(
            line.time_ns
                .saturating_sub(*self.start_ns.get_or_insert(line.time_ns)),
        );
        self.latest_ns = self.latest_ns.max(line.time_ns);
        self.events += 1;
        self.backward_events += u64::from(self.latest_ns - line.time_ns > CLOCK_SKEW_NS);
        let short_name = line
            .event
            .strip_prefix(b"sched:")
            .or(line.event.strip_prefix(b"power:"))
            .unwrap_or(line.event);
        let kind = match Tracepoint::named(short_name) {
            Some(Tracepoint::Wakeup) if self.has_waking => None,
            Some(Tracepoint::CpuIdle) => {
                let Some(state) = line::idle_state(line.fields) else {
                    return Ok(false);
                };
                scheduler::idle_state(state)
            }
            Some(Tracepoint::Switch) => {
                let Some((from, leaving, to)) = line::switch(line.fields) else {
                    return Ok(false);
                };
                self.in_container |= line.tid.is_some_and(|tid| tid != from.tid);
                let stack = self.stacks.parse(
                    if from.tid == 0 { &[] } else { stack },
                    self.trace,
                    self.symbolizer,
                )?;
                let switch = scheduler::switch(&mut self.trace.tasks, from, leaving, to, stack.id);
                self.note_process(switch.from, line, stack);
                Some(EventKind::Switch(switch))
            }
            Some(tracepoint) => {
                let Some(woken) = line::woken(line.fields) else {
                    return Ok(false);
                };
                self.has_waking |= tracepoint == Tracepoint::Waking;
                let stack = self.stacks.parse(stack, self.trace, self.symbolizer)?;
                let source = self.source(line, stack);
                scheduler::ready(&mut self.trace.tasks, tracepoint, woken, source, stack.id)
            }
            None if self.is_cpu_event(line.event) => {
                // Without call chains, the one frame is on the event's own line.
                let text = if stack.trim_ascii().is_empty() {
                    &[b" ", line.fields].concat()
                } else {
                    stack
                };
                let stack = self.stacks.parse(text, self.trace, self.symbolizer)?;
                self.logging_thread(line, stack)
                    .map(|thread| EventKind::CpuSample {
                        thread,
                        stack: stack.id,
                    })
            }
            None => None,
        };
        if let Some(kind) = kind {
            self.out.emit(line.cpu, kind);
        }
        Ok(true)
    }

    fn is_cpu_event(&mut self, event: &[u8]) -> bool {
        let mut parts = event.split(|byte| b"/:".contains(byte));
        let known = parts.find_map(|part| {
            CPU_EVENTS
                .into_iter()
                .find(|&name| part == name || part.strip_prefix(b"cpu-") == Some(name))
        });
        known.is_some_and(|name| *self.cpu_event.get_or_insert(name) == name)
    }

    fn source(&mut self, line: &EventLine<'_>, stack: ParsedStack) -> WokenBy {
        match stack.shows_interrupt {
            Some(true) => return WokenBy::Interrupt,
            shows => self.has_doubtful_waker |= shows.is_none(),
        }
        match line.tid {
            Some(0) if !self.in_container => WokenBy::Interrupt,
            _ if self.in_container => WokenBy::Running,
            _ => self
                .logging_thread(line, stack)
                .map_or(WokenBy::Running, WokenBy::Thread),
        }
    }

    fn logging_thread(&mut self, line: &EventLine<'_>, stack: ParsedStack) -> Option<ThreadId> {
        let thread = self.trace.tasks.busy_thread(line.tid?)?;
        // The tracepoints' own names are more exact: this one is from before a rename.
        if self.trace.tasks.threads[thread].name.is_empty() || !self.has_waking {
            self.trace.tasks.rename(thread, line.name);
        }
        self.note_process(Some(thread), line, stack);
        Some(thread)
    }

    fn note_process(&mut self, thread: Option<ThreadId>, line: &EventLine<'_>, stack: ParsedStack) {
        let Some(thread) = thread else { return };
        let tasks = &mut self.trace.tasks;
        if let Some(pid) = line
            .pid
            .filter(|&pid| pid != 0 && tasks.threads[thread].process.is_none())
        {
            if line.tid == Some(pid) {
                if self.main_threads.contains_key(&tasks.process(pid)) {
                    tasks.release_pid(pid);
                }
                self.main_threads.insert(tasks.process(pid), thread);
            }
            tasks.threads[thread].process = Some(tasks.process(pid));
        }
        if let Some(program) = stack.program {
            let known = self.programs.entry(thread).or_default();
            known.0 = program;
            known.1.clone_from(&tasks.threads[thread].name);
        }
    }

    /// Names the processes, which the text does not: after the main thread, or else after the
    /// executable in the stacks. Without pids, the threads of one executable count as one process.
    pub fn finish(self) -> Result<()> {
        if self.backward_events * 4 > self.events {
            return Err(Error::new(
                ErrorKind::Ambiguous,
                "its times run backwards; print it without --deltatime or --show-round-events, \
                 and give several traces as separate inputs",
            ));
        }
        let Trace { tasks, code, .. } = self.trace;
        for (process, thread) in self.main_threads {
            tasks.processes[process].name = tasks.threads[thread].name.clone();
        }
        // A thread that has another name by now may be running another program.
        let current = self
            .programs
            .into_iter()
            .filter(|(thread, (_, name))| *name == tasks.threads[*thread].name);
        let mut programs: Vec<_> = current
            .map(|(thread, (program, _))| (thread, program))
            .collect();
        programs.sort();
        let mut by_program = HashMap::default();
        for (thread, program) in programs {
            let process = *tasks.threads[thread].process.get_or_insert_with(|| {
                *by_program.entry(program).or_insert_with(|| {
                    tasks.processes.push(Process::default());
                    ProcessId::new(tasks.processes.len() - 1)
                })
            });
            if tasks.processes[process].name.is_empty() {
                tasks.processes[process].name =
                    file_name(&code.strings[code.mappings[program].path]).to_owned();
            }
        }
        Ok(())
    }
}
