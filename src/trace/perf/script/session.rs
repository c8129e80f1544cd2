//! Turns the events of `perf script` text into OS-neutral ones.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::frames::{ParsedStack, StackParser};
use super::line::{self, EventLine};
use crate::messages::{Error, ErrorKind, Result, WarningKind, Warnings};
use crate::profile::MappingId;
use crate::symbols::Symbolizer;
use crate::trace::linux::{self, Tracepoint};
use crate::trace::perf::IDLE_WORK_WARNING;
use crate::trace::perf::event_names::{self, LAST_REAL_TIME_NS};
use crate::trace::perf::switch_records::SwitchRecords;
use crate::trace::running_threads::RunningThreads;
use crate::trace::{
    Emitter, EventKind, Process, ProcessId, SampledEventId, SampledKind, ThreadId, Trace, WokenBy,
};
use crate::util::intern::Slices;
use crate::util::limits::MAX_SAMPLED_EVENTS;
use crate::util::text::file_name;

/// CPUs' clocks differ by far less than this.
const CLOCK_SKEW_NS: u64 = 1_000_000;

pub(super) struct TextSession<'a> {
    trace: &'a mut Trace,
    out: &'a mut Emitter,
    symbolizer: &'a Symbolizer,
    stacks: StackParser,
    /// By the name as it is spelled.
    sampled_events: HashMap<Vec<u8>, SampledEventId>,
    switch_records: SwitchRecords,
    running_threads: RunningThreads,
    latest_ns: u64,
    events: u64,
    /// Those that are well before an earlier line's time.
    backward_events: u64,
    start_ns: Option<u64>,
    pub has_waking: bool,
    /// The text has the tracepoint, which says more than perf's own records of switches.
    pub has_switches: bool,
    has_doubtful_waker: bool,
    has_doubtful_idle_sample: bool,
    has_unmerged_stacks: bool,
    pub lost_events: u64,
    /// perf ran in a pid namespace, so the tids that start lines are not the tracepoints'.
    in_container: bool,
    /// The thread on each CPU. It is only kept in a container.
    running: HashMap<Option<u16>, Option<ThreadId>>,
    names_without_id: Slices<u8>,
    main_threads: HashMap<ProcessId, ThreadId>,
    /// By tid, the threads that have samples under their present name, and that name.
    sampled_threads: HashMap<u32, (ThreadId, Vec<u8>)>,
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
            sampled_events: HashMap::default(),
            switch_records: SwitchRecords::default(),
            running_threads: RunningThreads::default(),
            has_switches: false,
            has_doubtful_idle_sample: false,
            has_unmerged_stacks: false,
            latest_ns: 0,
            events: 0,
            backward_events: 0,
            start_ns: None,
            has_waking: false,
            has_doubtful_waker: false,
            lost_events: 0,
            in_container: false,
            running: HashMap::default(),
            names_without_id: Slices::default(),
            main_threads: HashMap::default(),
            sampled_threads: HashMap::default(),
            programs: HashMap::default(),
        }
    }

    /// Returns `false` if the event is one that is read, and its fields make no sense.
    pub fn event(&mut self, line: &EventLine<'_>, stack: &[u8]) -> Result<bool> {
        if let Some(record) = line.event.strip_prefix(b"PERF_RECORD_") {
            return Ok(self.record(record, line).is_some());
        } else if line.event == line::DEFERRED_STACK {
            self.has_unmerged_stacks = true;
            return Ok(true);
        }
        self.advance_to(line);
        self.notice_rename(line);
        let short_name = line
            .event
            .rsplit(|&byte| byte == b':')
            .next()
            .unwrap_or(line.event);
        // Text does not say which clock its times are on, so a timer's expiry tells no timeout.
        let is_readable = |&tracepoint: &Tracepoint| {
            line.time_ns.is_some() && tracepoint != Tracepoint::TimerStart
        };
        let tracepoint = Tracepoint::named(short_name).filter(is_readable);
        self.has_switches |= tracepoint == Some(Tracepoint::Switch);
        // Without switches, the scheduler's other tracepoints are only good for a profile.
        if tracepoint.is_none_or(Tracepoint::is_extra) || !self.has_switches {
            self.sample(line, stack)?;
        }
        match tracepoint {
            Some(tracepoint) => self.tracepoint(tracepoint, line, stack),
            None => Ok(true),
        }
    }

    /// A sample keeps the name that its thread had at the time.
    fn notice_rename(&mut self, line: &EventLine<'_>) {
        if let Some(tid) = line.tid
            && let Entry::Occupied(sampled) = self.sampled_threads.entry(tid)
            && sampled.get().1 != line.name
        {
            let (thread, name) = sampled.remove();
            let program =
                (line.pid == line.tid).then(|| String::from_utf8_lossy(&name).into_owned());
            self.trace.tasks.retire_name(thread, &name, program);
        }
    }

    fn advance_to(&mut self, line: &EventLine<'_>) {
        let Some(time_ns) = line.time_ns.filter(|&time_ns| time_ns <= LAST_REAL_TIME_NS) else {
            return;
        };
        self.out
            .advance_to(time_ns.saturating_sub(*self.start_ns.get_or_insert(time_ns)));
        self.latest_ns = self.latest_ns.max(time_ns);
        self.events += 1;
        self.backward_events += u64::from(self.latest_ns - time_ns > CLOCK_SKEW_NS);
    }

    /// One of perf's own records, which is no sample.
    fn record(&mut self, kind: &[u8], line: &EventLine<'_>) -> Option<()> {
        match kind {
            b"LOST" => {
                let count = line
                    .fields
                    .strip_prefix(b"lost ")
                    .and_then(linux::text::number)
                    .unwrap_or(1);
                self.lost_events = self.lost_events.saturating_add(count);
                self.out.emit(line.cpu, EventKind::Gap);
            }
            b"SWITCH" | b"SWITCH_CPU_WIDE" if !self.has_switches => {
                let record = line::switch_record(line)?;
                self.advance_to(line);
                self.logging_thread(line, ParsedStack::default());
                if let Some(switch) = self.switch_records.switch(record, &mut self.trace.tasks) {
                    self.out.emit(line.cpu, EventKind::Switch(switch));
                }
            }
            _ => {}
        }
        Some(())
    }

    fn tracepoint(
        &mut self,
        tracepoint: Tracepoint,
        line: &EventLine<'_>,
        stack: &[u8],
    ) -> Result<bool> {
        self.running_threads(line, tracepoint == Tracepoint::Switch);
        let kind = match tracepoint {
            Tracepoint::Wakeup if self.has_waking => None,
            Tracepoint::TimerStart => None,
            Tracepoint::Handler(handler) => {
                let subject = String::from_utf8_lossy(linux::text::handler_subject(line.fields));
                let (handling, name) = handler.describe(&subject);
                Some(EventKind::Handler {
                    handling,
                    code: self.trace.named_stack(name),
                    duration_ns: 0,
                })
            }
            Tracepoint::CpuIdle => {
                let Some(state) = linux::text::idle_state(line.fields) else {
                    return Ok(false);
                };
                Some(linux::idle_state(state))
            }
            Tracepoint::Switch => {
                let Some((from, leaving, to)) = linux::text::switch(line.fields) else {
                    return Ok(false);
                };
                self.in_container |= line.tid.is_some_and(|tid| tid != from.tid);
                let stack = self.stacks.parse(
                    if from.tid == 0 { &[] } else { stack },
                    self.trace,
                    self.symbolizer,
                )?;
                let switch = linux::switch(&mut self.trace.tasks, from, leaving, to, stack.id);
                self.note_process(switch.from, line, stack);
                if self.in_container {
                    self.running.insert(line.cpu, switch.to);
                }
                Some(EventKind::Switch(switch))
            }
            Tracepoint::Waking | Tracepoint::Wakeup | Tracepoint::WakeupNew => {
                let Some(woken) = linux::text::woken(line.fields) else {
                    return Ok(false);
                };
                self.has_waking |= tracepoint == Tracepoint::Waking;
                let stack = self.stacks.parse(stack, self.trace, self.symbolizer)?;
                let source = self.source(line, stack);
                linux::ready(&mut self.trace.tasks, tracepoint, woken, source, stack.id)
            }
        };
        if let Some(kind) = kind {
            self.out.emit(line.cpu, kind);
        }
        Ok(true)
    }

    fn running_threads(&mut self, line: &EventLine<'_>, is_switch: bool) {
        match (line.cpu, line.tid) {
            (Some(cpu), _) if is_switch => self.running_threads.see_switch(cpu),
            (Some(cpu), Some(tid)) if !self.in_container => {
                self.running_threads
                    .see(cpu, || self.trace.tasks.busy_thread(tid), self.out)
            }
            _ => {}
        }
    }

    fn sample(&mut self, line: &EventLine<'_>, stack: &[u8]) -> Result<()> {
        self.running_threads(line, false);
        let event = self.sampled_event(line);
        let is_tracepoint =
            self.trace.sampled_events[event.index()].kind == SampledKind::Tracepoint;
        // Without call chains, the one frame is on the event's own line.
        let text = if stack.trim_ascii().is_empty() && !is_tracepoint {
            &[b" ", line.fields].concat()
        } else {
            stack
        };
        let stack = self.stacks.parse(text, self.trace, self.symbolizer)?;
        // In a container, perf gives the id 0 to the threads outside it too.
        let thread = match line.tid {
            _ if self.in_container => self.running.get(&line.cpu).copied().flatten(),
            Some(tid) => {
                // Where no run or wait goes on, a thread with another name is another thread.
                let is_profile = !self.has_switches && self.switch_records.is_unused();
                if is_profile {
                    self.trace.tasks.release_tid_unless_called(tid, line.name);
                }
                let thread = self.logging_thread(line, stack);
                if let Some(thread) = thread.filter(|_| !is_profile) {
                    let sampled = self.sampled_threads.entry(tid);
                    sampled.or_insert_with(|| (thread, line.name.to_vec()));
                }
                thread
            }
            None => self.thread_without_id(line.name),
        };
        let thread = match thread {
            Some(thread) => thread,
            None if is_tracepoint || stack.shows_idle_work == Some(true) => {
                self.trace.tasks.idle_interrupts()
            }
            None => {
                self.trace.idle_samples += 1;
                self.has_doubtful_idle_sample |= stack.shows_idle_work.is_none();
                return Ok(());
            }
        };
        let period = line.period.unwrap_or(1);
        self.out
            .emit(line.cpu, self.trace.sample(thread, stack.id, event, period));
        Ok(())
    }

    fn sampled_event(&mut self, line: &EventLine<'_>) -> SampledEventId {
        if let Some(&known) = self.sampled_events.get(line.event) {
            return known;
        }
        let mut event = event_names::describe(&String::from_utf8_lossy(line.event));
        event.unit = event.unit.filter(|_| line.period.is_some());
        if self.sampled_events.len() >= MAX_SAMPLED_EVENTS {
            event.name = "other events".to_owned();
            return self.trace.sampled_event(event);
        }
        let id = self.trace.sampled_event(event);
        self.sampled_events.insert(line.event.to_vec(), id);
        id
    }

    /// Text without thread ids has a thread for each name. `None` for the idle thread.
    fn thread_without_id(&mut self, name: &[u8]) -> Option<ThreadId> {
        if name == b"swapper" {
            return None;
        }
        let tid = u32::MAX - self.names_without_id.intern(name);
        let thread = self.trace.tasks.thread(tid);
        self.trace.tasks.rename(thread, name);
        Some(thread)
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

    fn warn(&self, warnings: &mut Warnings) {
        let doubts = [
            (
                self.has_doubtful_waker,
                "Text without stacks or kernel symbols cannot tell an interrupt from the thread \
                 that it interrupted, so some wakers are wrong. Give wakegraph the perf.data \
                 itself.",
            ),
            (self.has_doubtful_idle_sample, IDLE_WORK_WARNING),
            (
                self.has_unmerged_stacks,
                "User stacks are printed apart from their events, and are left out. Print the \
                 text with `perf script --merge-callchains`.",
            ),
            (
                self.stacks.lacks_offsets && self.stacks.has_process_addresses,
                "Frames without names have the addresses of their process, which cannot be looked \
                 up in a library. Print the text with `perf script -F +dsoff`.",
            ),
        ];
        for (_, text) in doubts.into_iter().filter(|&(applies, _)| applies) {
            warnings.add(WarningKind::MissingData, text);
        }
    }

    /// Names the processes, which the text does not: after the main thread, or else after the
    /// executable in the stacks. Without pids, the threads of one executable count as one process.
    pub fn finish(self, warnings: &mut Warnings) -> Result<()> {
        self.warn(warnings);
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
