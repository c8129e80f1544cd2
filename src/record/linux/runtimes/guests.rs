//! Follows the processes that have a runtime or a JIT, and gathers the names of their code.

use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};

use foldhash::HashMap;

use super::dumper::{self, DumpAnswer, DumpRequest};
use super::environment::{Environment, NODE_OPTIONS};
use super::jit_names::frame_of;
use super::runtime::Runtime;
use crate::record::linux::kernel::monotonic_ns;
use crate::record::linux::output::Stamp;
use crate::record::linux::tasks::{Home, LiveProcess, MappedRange};
use crate::symbols::{SavedModule, SymbolTable, jit_map_path, parse_jit_map};
use crate::trace::Standing;
use crate::trace::perf::dumps::ThreadDump;

/// So many of a thread's latest kinds of wait are remembered, to find the one that a dump shows.
const REMEMBERED_WAITS: usize = 512;
/// So many of its innermost frames tell a sleep from a wait for a lock or for input.
const TELLING_FRAMES: usize = 2;
/// A process that waits less often than this is not worth a note.
const FEWEST_WAITS: u64 = 20;
/// The last dumps are given up after this long without an answer.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(15);

/// What a dump must fit to be that of a wait. See [`ThreadDump`].
#[derive(Debug, PartialEq, Eq)]
struct WaitKind {
    waits_at: Vec<u64>,
    native_frames: usize,
}

struct Guest {
    home: Arc<Home>,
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
    /// Its perf map as it was last read, and that file's size.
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

pub struct Guests {
    by_pid: HashMap<u32, Guest>,
    jit_addresses: HashMap<u32, BTreeSet<u64>>,
    /// `None` if runtimes are to be left alone.
    requests: Option<Sender<DumpRequest>>,
    answers: Receiver<DumpAnswer>,
    environment: Environment,
    /// The runtimes that the command has started.
    started: BTreeSet<Runtime>,
    names: RuntimeNames,
}

impl Guests {
    pub fn new(takes_dumps: bool, environment: Environment) -> io::Result<Self> {
        let (requests, answers) = dumper::start()?;
        Ok(Self {
            by_pid: HashMap::default(),
            jit_addresses: HashMap::default(),
            requests: takes_dumps.then_some(requests),
            answers,
            environment,
            started: BTreeSet::new(),
            names: RuntimeNames::default(),
        })
    }

    pub fn admit(&mut self, home: Arc<Home>, process: &LiveProcess, time_ns: u64) {
        if process.standing == Standing::Recorder {
            return;
        }
        let pid = home.pid;
        let since_ns = if time_ns == 0 {
            monotonic_ns()
        } else {
            time_ns
        };
        let guest = Guest {
            home,
            runtime: None,
            modules: Vec::new(),
            is_followed: process.standing == Standing::Followed,
            is_of_command: process.is_of_command,
            since_ns,
            next_dump_ns: Some(since_ns),
            waits: HashMap::default(),
            wait_count: 0,
            has_dump: false,
            has_event_loop: false,
            dump_failure: None,
            map: None,
            map_bytes: None,
        };
        self.by_pid.insert(pid, guest);
        process.ranges().for_each(|range| self.see_code(pid, range));
    }

    pub fn see_code(&mut self, pid: u32, range: &MappedRange) {
        if let Some(guest) = self.by_pid.get_mut(&pid)
            && let Some(runtime) = Runtime::of_module(&range.file.path)
            && *guest.runtime.get_or_insert(runtime) == runtime
        {
            guest.modules.push(range.clone());
        }
    }

    pub fn see_jit_address(&mut self, pid: u32, address: u64) {
        self.jit_addresses.entry(pid).or_default().insert(address);
    }

    /// A thread leaves its CPU at these user addresses.
    pub fn see_wait(&mut self, stamp: Stamp, addresses: &[u64], process: &LiveProcess) {
        let Some(guest) = self
            .by_pid
            .get_mut(&stamp.pid)
            .filter(|_| !addresses.is_empty())
        else {
            return;
        };
        guest.wait_count += 1;
        let is_jit = |&address: &u64| {
            process
                .range_at(address)
                .is_some_and(|range| range.file.is_jit())
        };
        let first_jit = addresses.iter().position(is_jit);
        let telling = match (guest.runtime, first_jit) {
            // Each Python function has a trampoline of its own, so these tell the whole stack.
            (Some(Runtime::Python), Some(_)) => addresses.len(),
            (Some(Runtime::Python | Runtime::Java), _) => addresses.len().min(TELLING_FRAMES),
            (Some(Runtime::Node) | None, _) => return,
        };
        let kind = WaitKind {
            waits_at: addresses[..telling].to_vec(),
            native_frames: first_jit.unwrap_or(telling),
        };
        let waits = guest.waits.entry(stamp.tid).or_default();
        if waits.back().is_none_or(|(_, last)| *last != kind) {
            waits.drain(..waits.len().saturating_sub(REMEMBERED_WAITS));
            waits.push_back((stamp.time_ns, kind));
        }
    }

    /// Takes the answers so far, and asks for the dumps that are due. Returns when the next one is
    /// that should not wait for a later round.
    pub fn ask_for_dumps(&mut self, now_ns: u64) -> Option<u64> {
        self.take_answers();
        let requests = self.requests.as_ref()?;
        let mut next_ns = None;
        for guest in self.by_pid.values_mut().filter(|guest| guest.is_followed) {
            match guest.due_ns() {
                Some(due_ns) if due_ns <= now_ns => guest.ask(requests),
                Some(due_ns) if !guest.has_dump => {
                    next_ns = next_ns.into_iter().chain([due_ns]).min()
                }
                _ => {}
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
        let Some(guest) = self.by_pid.get_mut(&pid) else {
            return;
        };
        // A dump stops a JVM for a moment, whereas Python does not notice one.
        let age_ns = time_ns.saturating_sub(guest.since_ns);
        let is_cheap = guest.runtime == Some(Runtime::Python) && stacks.is_ok();
        guest.next_dump_ns = Some(time_ns + if is_cheap { age_ns / 4 } else { age_ns });
        let stacks = stacks.map_err(|cause| guest.dump_failure = Some(cause));
        for (tid, frames) in stacks.unwrap_or_default() {
            let waits = guest.waits.get(&tid).into_iter().flatten();
            if let Some((_, kind)) = waits.rev().find(|(since_ns, _)| *since_ns <= time_ns) {
                guest.has_dump = true;
                guest.has_event_loop |= frames
                    .iter()
                    .any(|frame| frame.file.ends_with("asyncio/base_events.py"));
                self.names.dumps.push(ThreadDump {
                    tid,
                    time_ns,
                    waits_at: kind.waits_at.clone(),
                    native_frames: kind.native_frames,
                    frames,
                });
            }
        }
    }

    pub fn end_thread(&mut self, pid: u32, tid: u32) {
        self.take_answers();
        self.by_pid
            .get_mut(&pid)
            .map(|guest| guest.waits.remove(&tid));
    }

    /// Names the addresses of a JIT's code that the process's stacks have had since the last call.
    fn name_jit_code(&mut self, pid: u32) {
        let Some(addresses) = self.jit_addresses.remove(&pid) else {
            return;
        };
        if let Some(refusal) = self.by_pid.get_mut(&pid).and_then(Guest::read_map) {
            self.note(format!("warning: {refusal}"));
        }
        let map = self.by_pid.get(&pid).and_then(|guest| guest.map.as_ref());
        let frames = |&address: &u64| Some((address, vec![frame_of(map?.find(address)?.0)]));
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
                    .any(|guest| guest.waits.contains_key(&dump.tid))
        };
        self.names.dumps = names.dumps.iter().rev().filter(is_kept).cloned().collect();
        self.names.dumps.reverse();
        names
    }

    /// Takes the names of a process that has ended, or will run no more of its code.
    pub fn retire(&mut self, pid: u32) {
        self.take_answers();
        self.name_jit_code(pid);
        let guest = self.by_pid.remove(&pid);
        let Some((guest, runtime)) =
            guest.and_then(|guest| guest.runtime.map(|runtime| (guest, runtime)))
        else {
            return;
        };
        if guest.is_of_command && self.environment.names_for(runtime).next().is_some() {
            self.started.insert(runtime);
            if runtime == Runtime::Node {
                guest.home.remove_v8_logs();
            }
        }
        if let Some(lack) = guest.lack(runtime) {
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
            // A Python process that is not followed is read too, as it cannot notice.
            let is_wanted =
                |guest: &&mut Guest| guest.is_followed || guest.runtime == Some(Runtime::Python);
            let waiting = self
                .by_pid
                .values_mut()
                .filter(is_wanted)
                .filter(|guest| guest.due_ns().is_some());
            waiting.for_each(|guest| guest.ask(&requests));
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

        let variables: Vec<_> = self
            .started
            .iter()
            .flat_map(|&runtime| self.environment.names_for(runtime))
            .collect();
        if !variables.is_empty() {
            let note = format!(
                "Set {} for the command, to get its functions' names; --runtimes none stops that.",
                variables.join(" and ")
            );
            self.names.notes.insert(0, note);
        }
        std::mem::take(&mut self.names)
    }
}

impl Guest {
    /// Reads its perf map if that has changed. Returns why it is not trusted, if that matters.
    fn read_map(&mut self) -> Option<String> {
        let bytes = self.home.perf_map_bytes();
        if std::mem::replace(&mut self.map_bytes, bytes) == bytes {
            return None;
        }
        let read = self
            .home
            .perf_map()
            .map(|text| self.map = text.as_deref().map(parse_jit_map));
        read.err()
            .filter(|_| self.is_followed && self.runtime != Some(Runtime::Java))
    }

    /// `None` if it is not to be asked.
    fn due_ns(&self) -> Option<u64> {
        /// A JVM is given this long to start its threads.
        const JAVA_START_NS: u64 = 500_000_000;
        const PYTHON_START_NS: u64 = 200_000_000;

        let start_ns = match self.runtime.filter(|_| !self.waits.is_empty())? {
            Runtime::Java => JAVA_START_NS,
            Runtime::Python => PYTHON_START_NS,
            Runtime::Node => return None,
        };
        Some(self.next_dump_ns?.max(self.since_ns + start_ns))
    }

    fn ask(&mut self, requests: &Sender<DumpRequest>) {
        if let Some(runtime) = self.runtime {
            self.next_dump_ns = None;
            let _ = requests.send(DumpRequest {
                runtime,
                home: Arc::clone(&self.home),
                modules: self.modules.clone(),
            });
        }
    }

    /// What would add the names that a followed process lacks.
    fn lack(&self, runtime: Runtime) -> Option<String> {
        if !self.is_followed
            || self.wait_count < FEWEST_WAITS
            || self.map.is_some() && runtime != Runtime::Java
        {
            return None;
        }
        match (runtime, &self.dump_failure) {
            (Runtime::Node, _) => Some(format!(
                "Node's functions have no names. Start it with NODE_OPTIONS=\"{NODE_OPTIONS}\""
            )),
            (_, Some(cause)) if !self.has_dump => {
                Some(format!("{runtime:?}'s functions have no names, as {cause}"))
            }
            _ if self.has_event_loop && !self.is_of_command => Some(
                "asyncio's callbacks have no names. Start the program with `wakegraph record -- \
                 COMMAND`"
                    .to_owned(),
            ),
            _ => None,
        }
    }
}
