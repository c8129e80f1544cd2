//! What threads, processes and interrupts are called in reports.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::chrome::{self, ChromeType};
use super::facts::Waker;
use crate::trace::interrupts::InterruptKind;
use crate::trace::{Os, ProcessId, Tasks, ThreadId, Trace};

pub(super) const UNKNOWN_WAKER: &str = "unknown waker";

pub(super) fn non_empty(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

/// The names that threads of more than one process have.
fn shared_names(tasks: &Tasks) -> HashSet<String> {
    let mut owners = HashMap::default();
    let named = tasks
        .threads
        .iter()
        .filter(|thread| thread.process.is_some());
    let shared = named
        .filter(|thread| *owners.entry(&thread.name).or_insert(thread.process) != thread.process);
    shared.map(|thread| thread.name.clone()).collect()
}

#[derive(Debug)]
pub(super) struct TaskNames {
    trace: Arc<Trace>,
    /// By process.
    chrome_types: Vec<Option<ChromeType>>,
    shared_names: HashSet<String>,
}

impl TaskNames {
    pub fn new(trace: &Arc<Trace>) -> Self {
        Self {
            trace: Arc::clone(trace),
            chrome_types: chrome::types(&trace.tasks.processes),
            shared_names: shared_names(&trace.tasks),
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

    /// The process's name; failing that the thread's, which a process on Linux starts out with.
    pub fn owner(&self, thread: ThreadId) -> &str {
        self.process(thread)
            .or(self.thread(thread))
            .unwrap_or("Unknown")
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
            (None, Some(pid)) if self.shared_names.contains(name) => format!("{name} (pid {pid})"),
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

    /// What the summary calls a waker.
    pub fn waker_process(&self, waker: Waker) -> &str {
        match waker {
            Waker::Unknown => "Unknown",
            Waker::Interrupt => self.interrupt_word(),
            Waker::Thread(thread) => self.owner(thread),
        }
    }

    pub fn interrupt_word(&self) -> &'static str {
        if self.trace.os == Os::Windows {
            "DPC"
        } else {
            "interrupt"
        }
    }

    /// `timer interrupt`, `network DPC`, or the bare word if the stack does not tell.
    pub fn interrupt_label(&self, kind: InterruptKind) -> String {
        kind.name()
            .map_or(self.interrupt_word().to_owned(), |kind| {
                format!("{kind} {}", self.interrupt_word())
            })
    }
}
