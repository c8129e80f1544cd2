//! Follows the processes that have a runtime or a JIT, and gathers the names of their code.

use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};

use foldhash::HashMap;

use super::frames::FrameReader;
use super::python::announcements::Callbacks;
use super::python::timers::{NextTimers, TimerWatch};
use crate::wakeups::{CodeOwner, owner_of_file};

use super::dumper;
use super::dumper::{DumpAnswer, DumpRequest};
use super::jit_names::frame_of;
use super::runtime::{Runtime, RuntimeStack};
use super::synthetic_code::SyntheticCode;

use crate::record::linux::kernel::monotonic_ns;
use crate::record::linux::output::Stamp;
use crate::record::linux::tasks::{LiveProcess, MappedRange, ProcessFiles};
use crate::symbols::{
    SavedModule, SymbolFrame, SymbolTable, Unwound, UserState, jit_map_path, parse_jit_map,
};
use crate::trace::ProcessRole;
use crate::trace::perf::dumps::ThreadDump;

/// So many of a thread's latest kinds of wait are remembered, to find the one that a dump shows.
const REMEMBERED_WAITS: usize = 512;
/// So many of its innermost frames tell a sleep from a wait for a lock or for input.
const TELLING_FRAMES: usize = 2;
/// What a runtime's generated code is called where it is no function of the program, or none that is known.
const GENERATED_CODE: &str = "Builtin:generated code";
/// A process that waits less often than this is not worth a note.
const MIN_WAITS: u64 = 20;
/// The first dump is looked for this often.
const FIRST_ANSWER_NS: u64 = 100_000_000;
/// The timers of so many processes are read, each by a thread of its own.
const MAX_TIMER_WATCHES: usize = 16;
/// The last dumps are given up after this long without an answer.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(15);

/// What a dump must fit to be that of a wait. See [`ThreadDump`].
#[derive(Debug, PartialEq, Eq)]
struct WaitKind {
    waits_at: Vec<u64>,
    native_frames: usize,
}

struct RuntimeProcess {
    files: Arc<ProcessFiles>,
    runtime: Option<Runtime>,
    modules: Vec<MappedRange>,
    is_followed: bool,
    is_of_command: bool,
    since_ns: u64,
    /// `None` while an answer is awaited.
    next_dump_ns: Option<u64>,
    /// By tid, each with the time from which the thread waited so.
    waits: HashMap<u32, VecDeque<(u64, WaitKind)>>,
    wait_count: u64,
    has_dump: bool,
    has_event_loop: bool,
    dump_failure: Option<String>,
    callbacks: Callbacks,
    frame_reader: FrameReader,
    timer_watch: Option<TimerWatch>,
    /// By tid, what has been read of timers that its runs have not reached yet.
    timers: HashMap<u32, VecDeque<NextTimers>>,
    /// The process's perf map as it was last read, and that file's size.
    map: Option<SymbolTable>,
    map_bytes: Option<u64>,
}

/// The names that the runtimes gave.
#[derive(Default)]
pub struct RuntimeNames {
    pub modules: Vec<SavedModule>,
    pub dumps: Vec<ThreadDump>,
    /// Lines for the user.
    pub notes: Vec<String>,
}

pub struct RuntimeProcesses {
    by_pid: HashMap<u32, RuntimeProcess>,
    jit_addresses: HashMap<u32, BTreeSet<u64>>,
    /// `None` if runtimes are to be left alone.
    requests: Option<Sender<DumpRequest>>,
    answers: Receiver<DumpAnswer>,
    synthetic: SyntheticCode,
    /// The command has the module for asyncio on its path.
    has_python_hook: bool,
    names: RuntimeNames,
}

impl RuntimeProcesses {
    pub fn new(takes_dumps: bool, has_python_hook: bool) -> io::Result<Self> {
        let (requests, answers) = dumper::start()?;
        Ok(Self {
            by_pid: HashMap::default(),
            jit_addresses: HashMap::default(),
            requests: takes_dumps.then_some(requests),
            answers,
            synthetic: SyntheticCode::default(),
            has_python_hook,
            names: RuntimeNames::default(),
        })
    }

    pub fn admit(&mut self, files: Arc<ProcessFiles>, process: &LiveProcess, time_ns: u64) {
        if process.role == ProcessRole::Recorder {
            return;
        }
        let pid = files.pid;
        let since_ns = if time_ns == 0 {
            monotonic_ns()
        } else {
            time_ns
        };
        let runtime_process = RuntimeProcess {
            files,
            runtime: None,
            modules: Vec::new(),
            is_followed: process.role == ProcessRole::Followed,
            is_of_command: process.is_of_command,
            since_ns,
            next_dump_ns: Some(since_ns),
            waits: HashMap::default(),
            wait_count: 0,
            has_dump: false,
            has_event_loop: false,
            dump_failure: None,
            callbacks: Callbacks::default(),
            frame_reader: FrameReader::Untried,
            timer_watch: None,
            timers: HashMap::default(),
            map: None,
            map_bytes: None,
        };
        self.by_pid.insert(pid, runtime_process);
        process.ranges().for_each(|range| self.see_code(pid, range));
    }

    pub fn see_code(&mut self, pid: u32, range: &MappedRange) {
        if let Some(runtime_process) = self.by_pid.get_mut(&pid)
            && let Some(runtime) = Runtime::of_module(&range.file.path)
            && *runtime_process.runtime.get_or_insert(runtime) == runtime
        {
            runtime_process.modules.push(range.clone());
            // The runtime's tables may be in this one.
            if !runtime_process.frame_reader.can_read() {
                runtime_process.frame_reader = FrameReader::Untried;
            }
        }
    }

    pub fn see_jit_address(&mut self, pid: u32, address: u64) {
        self.jit_addresses.entry(pid).or_default().insert(address);
    }

    /// The followed process with this id, unless runtimes are to be left alone.
    fn readable<'a>(
        by_pid: &'a mut HashMap<u32, RuntimeProcess>,
        requests: &Option<Sender<DumpRequest>>,
        pid: u32,
    ) -> Option<&'a mut RuntimeProcess> {
        by_pid
            .get_mut(&pid)
            .filter(|runtime_process| runtime_process.is_followed && requests.is_some())
    }

    /// The made-up address of the callback whose name a process has announced.
    pub fn announced_callback(&mut self, pid: u32, name: u64) -> Option<u64> {
        let runtime_process = Self::readable(&mut self.by_pid, &self.requests, pid)?;
        runtime_process
            .callbacks
            .address_of(pid, name, &mut self.synthetic)
    }

    /// The made-up addresses of the callbacks that a thread's timers were to run, in a run that ends now.
    pub fn timer_callbacks(&mut self, stamp: Stamp) -> Option<Vec<u64>> {
        const USUAL_RUN_NS: u64 = 1_000_000;

        let runtime_process = self.by_pid.get_mut(&stamp.pid)?;
        for timers in runtime_process.timer_watch.as_ref()?.readings.try_iter() {
            runtime_process
                .timers
                .entry(timers.tid)
                .or_default()
                .push_back(timers);
        }
        let readings = runtime_process.timers.get_mut(&stamp.tid)?;
        let earlier = readings.partition_point(|timers| timers.read_ns < stamp.time_ns);
        let (due, mut pending): (Vec<_>, Vec<_>) = readings
            .drain(..earlier)
            .partition(|timers| timers.deadline_ns <= stamp.time_ns);
        // This run may have cancelled a timer, unless that was read during it.
        if let Some(timers) = pending
            .pop()
            .filter(|timers| timers.read_ns + USUAL_RUN_NS >= stamp.time_ns)
        {
            readings.push_front(timers);
        }
        let due = due.into_iter().next_back()?.callbacks.into_iter();
        Some(
            due.filter_map(|callback| self.synthetic.address_of(callback))
                .collect(),
        )
    }

    /// Gives the JavaScript or Java frames of a followed process the made-up addresses of their functions.
    pub fn name_frames(
        &mut self,
        pid: u32,
        process: &LiveProcess,
        stack: &mut Unwound,
        copy: &UserState<'_>,
    ) {
        let Some(runtime_process) = Self::readable(&mut self.by_pid, &self.requests, pid) else {
            return;
        };
        // A runtime has set up its tables by the time that it runs code of its own making.
        if let (FrameReader::Untried, Some(runtime)) =
            (&runtime_process.frame_reader, runtime_process.runtime)
            && (runtime == Runtime::Node || first_jit_frame(&stack.addresses, process).is_some())
        {
            runtime_process.frame_reader =
                FrameReader::find(runtime, pid, &runtime_process.modules);
        }
        runtime_process
            .frame_reader
            .name_frames(stack, copy, &mut self.synthetic);
    }

    /// Forgets what has been read of heaps, which their collectors rearrange.
    pub fn forget_heaps(&mut self) {
        for runtime_process in self.by_pid.values_mut() {
            if let FrameReader::JavaScript(javascript) = &mut runtime_process.frame_reader {
                javascript.forget();
            }
        }
    }

    /// Forgets what has been read of JVMs, and tries again those that were not ready to be read.
    pub fn start_round(&mut self) {
        const START_NS: u64 = 2_000_000_000;
        for runtime_process in self.by_pid.values_mut() {
            match &mut runtime_process.frame_reader {
                FrameReader::Java(java) => java.forget(),
                reader @ FrameReader::Unreadable
                    if monotonic_ns() < runtime_process.since_ns + START_NS =>
                {
                    *reader = FrameReader::Untried;
                }
                _ => {}
            }
        }
    }

    /// A thread leaves its CPU at these user addresses.
    pub fn see_wait(&mut self, stamp: Stamp, addresses: &[u64], process: &LiveProcess) {
        let Some(runtime_process) = self
            .by_pid
            .get_mut(&stamp.pid)
            .filter(|_| !addresses.is_empty())
        else {
            return;
        };
        runtime_process.wait_count += 1;
        let first_jit = first_jit_frame(addresses, process);
        let telling = match (runtime_process.runtime, first_jit) {
            // Each Python function has a trampoline of its own, so these tell the whole stack.
            (Some(Runtime::Python), Some(_)) => addresses.len(),
            (Some(Runtime::Python | Runtime::Ruby), _) => addresses.len().min(TELLING_FRAMES),
            (Some(Runtime::Node | Runtime::Java) | None, _) => return,
        };
        let kind = WaitKind {
            waits_at: addresses[..telling].to_vec(),
            native_frames: first_jit.unwrap_or(telling),
        };
        let waits = runtime_process.waits.entry(stamp.tid).or_default();
        if waits.back().is_none_or(|(_, last)| *last != kind) {
            waits.drain(..waits.len().saturating_sub(REMEMBERED_WAITS));
            waits.push_back((stamp.time_ns, kind));
        }
    }

    /// Takes the answers so far and the perf maps that may soon be out of reach, and asks for the
    /// dumps that are due. Returns when the next one is that should not wait for a later round.
    pub fn ask_for_dumps(&mut self, now_ns: u64) -> Option<u64> {
        self.take_answers();
        let is_passing = |runtime_process: &&mut RuntimeProcess| {
            runtime_process.files.has_own_tmp
                && self.jit_addresses.contains_key(&runtime_process.files.pid)
        };
        let refusals: Vec<_> = self
            .by_pid
            .values_mut()
            .filter(is_passing)
            .filter_map(RuntimeProcess::read_map)
            .collect();
        refusals
            .into_iter()
            .for_each(|refusal| self.note(format!("warning: {refusal}")));
        let requests = self.requests.as_ref()?;
        let mut next_ns = None;
        for runtime_process in self
            .by_pid
            .values_mut()
            .filter(|runtime_process| runtime_process.is_followed)
        {
            match runtime_process.due_ns() {
                Some(due_ns) if due_ns <= now_ns => runtime_process.ask(requests),
                Some(due_ns) if !runtime_process.has_dump => {
                    next_ns = next_ns.into_iter().chain([due_ns]).min()
                }
                _ => {}
            }
            // The first answer may start the reading of timers.
            if runtime_process.next_dump_ns.is_none() && !runtime_process.has_dump {
                next_ns = next_ns.into_iter().chain([now_ns + FIRST_ANSWER_NS]).min();
            }
        }
        next_ns
    }

    fn take_answers(&mut self) {
        while let Ok(answer) = self.answers.try_recv() {
            self.take_answer(answer);
        }
    }

    fn take_answer(
        &mut self,
        DumpAnswer {
            pid,
            time_ns,
            stacks,
        }: DumpAnswer,
    ) {
        let watches = self
            .by_pid
            .values()
            .flat_map(|other| &other.timer_watch)
            .count();
        let Some(runtime_process) = self.by_pid.get_mut(&pid) else {
            return;
        };
        let age_ns = time_ns.saturating_sub(runtime_process.since_ns);
        runtime_process.next_dump_ns =
            Some(time_ns + if stacks.is_ok() { age_ns / 4 } else { age_ns });
        let stacks = stacks.map_err(|cause| runtime_process.dump_failure = Some(cause));
        for (
            tid,
            RuntimeStack {
                time_ns, frames, ..
            },
        ) in stacks.unwrap_or_default()
        {
            let waits = runtime_process.waits.get(&tid).into_iter().flatten();
            if let Some((_, kind)) = waits.rev().find(|(since_ns, _)| *since_ns <= time_ns) {
                runtime_process.has_dump = true;
                runtime_process.has_event_loop |= frames
                    .iter()
                    .any(|frame| owner_of_file(&frame.file) == CodeOwner::Loop);
                self.names.dumps.push(ThreadDump {
                    tid,
                    time_ns,
                    waits_at: kind.waits_at.clone(),
                    native_frames: kind.native_frames,
                    frames,
                });
            }
        }
        if !runtime_process.callbacks.is_empty() {
            runtime_process.timer_watch = None;
        } else if runtime_process.has_event_loop
            && runtime_process.timer_watch.is_none()
            && watches < MAX_TIMER_WATCHES
        {
            runtime_process.timer_watch =
                TimerWatch::start(pid, runtime_process.modules.clone()).ok();
        }
    }

    pub fn end_thread(&mut self, pid: u32, tid: u32) {
        self.take_answers();
        if let Some(runtime_process) = self.by_pid.get_mut(&pid) {
            runtime_process.waits.remove(&tid);
            runtime_process.timers.remove(&tid);
        }
    }

    /// Names the addresses of a JIT's code that the process's stacks have had since the last call.
    fn name_jit_code(&mut self, pid: u32) {
        let Some(addresses) = self.jit_addresses.remove(&pid) else {
            return;
        };
        if let Some(refusal) = self.by_pid.get_mut(&pid).and_then(RuntimeProcess::read_map) {
            self.note(format!("warning: {refusal}"));
        }
        let runtime_process = self.by_pid.get(&pid);
        let frames = |&address: &u64| {
            let frame = self
                .synthetic
                .function_at(address)
                .cloned()
                .or_else(|| runtime_process?.jit_function_at(address))?;
            Some((address, vec![frame]))
        };
        // It is saved even without names, so that no report looks for a map by itself.
        self.names.modules.push(SavedModule {
            path: jit_map_path(pid),
            frames: addresses.iter().filter_map(frames).collect(),
            ..SavedModule::default()
        });
    }

    /// The names of the JIT code since the last call, and each thread's latest dumps.
    pub fn take_recent_names(&mut self) -> RuntimeNames {
        const KEPT_DUMPS: usize = 3;

        let pids: Vec<_> = self.jit_addresses.keys().copied().collect();
        pids.into_iter().for_each(|pid| self.name_jit_code(pid));
        let names = std::mem::take(&mut self.names);
        let mut counts = HashMap::<u32, usize>::default();
        let is_kept = |dump: &&ThreadDump| {
            let count = counts.entry(dump.tid).or_default();
            *count += 1;
            *count <= KEPT_DUMPS
                && self
                    .by_pid
                    .values()
                    .any(|runtime_process| runtime_process.waits.contains_key(&dump.tid))
        };
        self.names.dumps = names.dumps.iter().rev().filter(is_kept).cloned().collect();
        self.names.dumps.reverse();
        names
    }

    /// Takes the names of a process that has ended, or will run no more of its code.
    pub fn retire(&mut self, pid: u32) {
        self.take_answers();
        self.name_jit_code(pid);
        let runtime_process = self.by_pid.remove(&pid);
        let Some((runtime_process, runtime)) = runtime_process.and_then(|runtime_process| {
            runtime_process
                .runtime
                .map(|runtime| (runtime_process, runtime))
        }) else {
            return;
        };
        if runtime_process.is_of_command && runtime == Runtime::Python && self.has_python_hook {
            self.note("Set PYTHONPATH for the command, to name asyncio's callbacks; --runtimes none stops that.".to_owned());
        }
        if let Some(lack) = runtime_process.lack(runtime) {
            self.note(format!("warning: {lack}."));
        }
    }

    fn note(&mut self, note: String) {
        if !self.names.notes.contains(&note) {
            self.names.notes.push(note);
        }
    }

    /// Takes one more dump of each process that is still there.
    pub fn finish(&mut self) -> RuntimeNames {
        if let Some(requests) = self.requests.take() {
            let waiting = self.by_pid.values_mut().filter(|runtime_process| {
                runtime_process.is_followed && runtime_process.due_ns().is_some()
            });
            waiting.for_each(|runtime_process| runtime_process.ask(&requests));
            drop(requests);
            while let Ok(answer) = self.answers.recv_timeout(PATIENCE) {
                self.take_answer(answer);
            }
        }
        let mut pids: Vec<_> = self
            .by_pid
            .keys()
            .chain(self.jit_addresses.keys())
            .copied()
            .collect();
        pids.sort_unstable();
        pids.dedup();
        pids.into_iter().for_each(|pid| self.retire(pid));

        std::mem::take(&mut self.names)
    }
}

impl RuntimeProcess {
    /// Reads its perf map if that has changed. Returns why it is not trusted, if that matters.
    fn read_map(&mut self) -> Option<String> {
        let bytes = self.files.perf_map_bytes();
        if bytes.is_none() || std::mem::replace(&mut self.map_bytes, bytes) == bytes {
            return None;
        }
        let read = self
            .files
            .perf_map()
            .map(|text| self.map = text.as_deref().map(parse_jit_map));
        read.err()
            .filter(|_| self.is_followed && self.runtime != Some(Runtime::Java))
    }

    fn jit_function_at(&self, address: u64) -> Option<SymbolFrame> {
        let in_map = self.map.as_ref().and_then(|map| map.find(address));
        let generated = || {
            self.frame_reader
                .can_read()
                .then(|| SymbolFrame::named(GENERATED_CODE))
        };
        in_map.map(|(name, _)| frame_of(name)).or_else(generated)
    }

    /// `None` if it is not to be asked.
    fn due_ns(&self) -> Option<u64> {
        /// A runtime is given this long to start its threads.
        const START_NS: u64 = 200_000_000;
        if !self.runtime?.needs_dumps() || self.waits.is_empty() {
            return None;
        }
        Some(self.next_dump_ns?.max(self.since_ns + START_NS))
    }

    fn ask(&mut self, requests: &Sender<DumpRequest>) {
        if let Some(runtime) = self.runtime {
            self.next_dump_ns = None;
            let _ = requests.send(DumpRequest {
                runtime,
                files: Arc::clone(&self.files),
                modules: self.modules.clone(),
            });
        }
    }

    /// What would add the names that a followed process lacks.
    fn lack(&self, runtime: Runtime) -> Option<String> {
        if !self.is_followed
            || self.wait_count < MIN_WAITS
            || self.map.is_some() && runtime != Runtime::Java
            || self.frame_reader.can_read()
        {
            return None;
        }
        let cause = match runtime {
            Runtime::Node => {
                "its memory was not read. Start it with NODE_OPTIONS=\"--perf-basic-prof \
                 --interpreted-frames-native-stack\""
            }
            Runtime::Java => "its memory was not read, or it is not a known HotSpot JVM",
            Runtime::Python | Runtime::Ruby => {
                self.dump_failure.as_ref().filter(|_| !self.has_dump)?
            }
        };
        Some(format!("{runtime:?}'s functions have no names, as {cause}"))
    }
}

/// The index of the innermost address that is in code which a JIT wrote.
fn first_jit_frame(addresses: &[u64], process: &LiveProcess) -> Option<usize> {
    addresses.iter().position(|&address| {
        process
            .range_at(address)
            .is_some_and(|range| range.file.is_jit())
    })
}
