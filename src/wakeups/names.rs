//! What threads, processes and interrupts are called in reports.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::chrome::{self, ChromeType};
use super::scheduler::facts::Waker;
use crate::trace::interrupts::InterruptKind;
use crate::trace::{Os, Process, ProcessId, Tasks, ThreadId, Trace};

pub(super) const UNKNOWN_WAKER: &str = "unknown waker";

pub(super) fn non_empty(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

/// How the names of Linux's own threads start, whose work is for other code.
const HOUSEKEEPERS: &[&str] = &[
    "rcu_",
    "rcuo",
    "rcub/",
    "rcuc/",
    "kworker/",
    "ksoftirqd/",
    "ktimers",
    "migration/",
    "kcompactd",
    "khugepaged",
    "kswapd",
    "irq_work/",
    "watchdog/",
    "khungtaskd",
];

/// `worker` for `worker-3`.
pub(super) fn stem(name: &str) -> &str {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let stem = stem.trim_end_matches(['-', '_', ' ', '#', '/', ':', '.']);
    if stem.is_empty() { name } else { stem }
}

/// Threads of one name in more processes than this are a crowd, and are not told apart.
const MAX_TOLD_APART: usize = 8;

/// How many processes have a thread of each name.
fn processes_by_name(tasks: &Tasks) -> HashMap<String, usize> {
    let named = tasks
        .threads
        .iter()
        .filter_map(|thread| Some((&thread.name, thread.process?)));
    let mut counts = HashMap::default();
    for (name, _) in named.collect::<HashSet<_>>() {
        *counts.entry(name.clone()).or_default() += 1;
    }
    counts
}

/// What stands for the name of each process that has an id and no name.
fn stand_ins(tasks: &Tasks) -> Vec<Option<String>> {
    let stand_in = |process: &Process| {
        Some(format!(
            "pid {}",
            process.pid.filter(|_| process.name.is_empty())?
        ))
    };
    tasks.processes.iter().map(stand_in).collect()
}

#[derive(Debug)]
pub(super) struct TaskNames {
    trace: Arc<Trace>,
    /// By process.
    chrome_types: Vec<Option<ChromeType>>,
    stand_ins: Vec<Option<String>>,
    processes_by_name: HashMap<String, usize>,
}

impl TaskNames {
    pub fn new(trace: &Arc<Trace>) -> Self {
        Self {
            trace: Arc::clone(trace),
            chrome_types: chrome::types(&trace.tasks.processes),
            stand_ins: stand_ins(&trace.tasks),
            processes_by_name: processes_by_name(&trace.tasks),
        }
    }

    pub fn chrome_type_of(&self, process: ProcessId) -> Option<&ChromeType> {
        self.chrome_types[process.index()].as_ref()
    }

    pub fn chrome_type(&self, thread: ThreadId) -> Option<&ChromeType> {
        self.chrome_type_of(self.trace.thread(thread).process?)
    }

    pub fn tid(&self, thread: ThreadId) -> u32 {
        self.trace.thread(thread).tid
    }

    pub fn pid(&self, thread: ThreadId) -> Option<u32> {
        self.trace.tasks.process_of(thread)?.pid
    }

    pub fn thread(&self, thread: ThreadId) -> Option<&str> {
        non_empty(&self.trace.tasks.threads[thread].name)
    }

    pub fn process(&self, thread: ThreadId) -> Option<&str> {
        non_empty(&self.trace.tasks.process_of(thread)?.name)
    }

    /// What a server's process calls itself, such as `postgres: background writer`, for its main thread.
    pub fn title(&self, thread: ThreadId) -> Option<&str> {
        const MAX_WORDS: usize = 4;
        let line = self
            .trace
            .tasks
            .process_of(thread)?
            .command_line
            .as_deref()?;
        let is_plain = |word: &&str| {
            word.chars()
                .all(|c| c.is_alphanumeric() || " :_-/".contains(c))
                && !word.starts_with(['-', '/'])
        };
        let words: Vec<_> = line
            .split_inclusive(' ')
            .take_while(is_plain)
            .take(MAX_WORDS)
            .collect();
        let is_title = words.len() > 1
            && words[0].ends_with(": ")
            && self.pid(thread) == Some(self.tid(thread));
        is_title.then(|| line[..words.iter().map(|word| word.len()).sum()].trim_end())
    }

    fn stand_in(&self, thread: ThreadId) -> Option<&str> {
        self.stand_ins[self.trace.thread(thread).process?.index()].as_deref()
    }

    /// Whether the trace has the id of the thread's process, but not its name.
    pub fn lacks_process_name(&self, thread: ThreadId) -> bool {
        self.stand_in(thread).is_some()
    }

    /// The process's name or id. A thread whose process is unknown stands for it.
    pub fn owner(&self, thread: ThreadId) -> &str {
        self.process(thread)
            .or(self.stand_in(thread))
            .or(self.thread(thread))
            .unwrap_or("Unknown")
    }

    /// How many processes have a thread of this one's name.
    fn namesakes(&self, thread: ThreadId) -> usize {
        self.thread(thread)
            .and_then(|name| self.processes_by_name.get(name))
            .copied()
            .unwrap_or(1)
    }

    /// Whether so many processes have a thread of its name that none of them matters alone.
    pub fn is_in_crowd(&self, thread: ThreadId) -> bool {
        self.namesakes(thread) > MAX_TOLD_APART && self.trace.thread(thread).has_ended
    }

    /// Whether it is a thread of Linux's own, whose work is for other code.
    pub fn is_housekeeper(&self, thread: ThreadId) -> bool {
        let name = self.thread(thread).unwrap_or_default();
        self.trace.os_of(thread) == Os::Linux
            && HOUSEKEEPERS.iter().any(|start| name.starts_with(start))
    }

    /// `chrome.exe (renderer)`
    pub fn process_label(&self, thread: ThreadId) -> String {
        match self.chrome_type(thread) {
            Some(chrome) => format!("{} ({})", self.owner(thread), chrome.label()),
            None => self.owner(thread).to_owned(),
        }
    }

    /// As short as tells the thread from others: `relay`, `Compositor (renderer)`, `dwm.exe thread
    /// 724`.
    pub fn short_label(&self, thread: ThreadId) -> String {
        let Some(name) = self.thread(thread) else {
            return format!("{} thread {}", self.process_label(thread), self.tid(thread));
        };
        match (self.chrome_type(thread), self.pid(thread)) {
            (Some(chrome), _) => format!("{name} ({})", chrome.label()),
            (None, Some(pid)) if self.namesakes(thread) > 1 && !self.is_in_crowd(thread) => {
                format!("{name} (pid {pid})")
            }
            _ => name.to_owned(),
        }
    }

    /// The thread with its process: `poller (metronome)`, `Compositor (chrome.exe renderer)`.
    pub fn long_label(&self, thread: ThreadId) -> String {
        let owner = self.owner(thread);
        match (self.thread(thread), self.chrome_type(thread)) {
            (Some(name), Some(chrome)) => format!("{name} ({owner} {})", chrome.label()),
            (Some(name), None) if !owner.starts_with(name) => format!("{name} ({owner})"),
            _ => self.short_label(thread),
        }
    }

    /// The thread's label without ids, by which threads of different traces are matched.
    pub fn lasting_label(&self, thread: ThreadId) -> String {
        let process = self.process_label(thread);
        match self
            .thread(thread)
            .filter(|name| !process.starts_with(name))
        {
            Some(name) => format!("{name} ({process})"),
            None => process,
        }
    }

    /// What the summary calls a waker.
    pub fn waker_process(&self, woken: ThreadId, waker: Waker) -> &str {
        match waker {
            Waker::Unknown => "Unknown",
            Waker::Interrupt => self.interrupt_word(woken),
            Waker::Thread(thread) => self.owner(thread),
        }
    }

    /// What the thread's system calls an interrupt.
    pub fn interrupt_word(&self, thread: ThreadId) -> &'static str {
        if self.trace.os_of(thread) == Os::Windows {
            "DPC"
        } else {
            "interrupt"
        }
    }

    /// `timer interrupt`, `network DPC`, or the bare word if the stack does not tell.
    pub fn interrupt_label(&self, thread: ThreadId, kind: InterruptKind) -> String {
        let word = self.interrupt_word(thread);
        kind.name()
            .map_or(word.to_owned(), |kind| format!("{kind} {word}"))
    }
}
