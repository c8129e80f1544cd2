//! What threads, processes and interrupts are called in reports.

use foldhash::{HashMap, HashSet};

use super::Wakeups;
use super::chrome::ChromeType;
use super::tally::Waker;
use crate::profile::file_name;
use crate::trace::interrupts::InterruptKind;
use crate::trace::{Os, StackId, Tasks, ThreadId};

pub(super) fn non_empty(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

/// The names that threads of more than one process have.
pub(super) fn shared_names(tasks: &Tasks) -> HashSet<String> {
    let mut owners = HashMap::default();
    let named = tasks
        .threads
        .iter()
        .filter(|thread| thread.process.is_some());
    let shared = named
        .filter(|thread| *owners.entry(&thread.name).or_insert(thread.process) != thread.process);
    shared.map(|thread| thread.name.clone()).collect()
}

impl Wakeups {
    pub(super) fn chrome_type(&self, thread: ThreadId) -> Option<&ChromeType> {
        self.chrome_types[self.trace.tasks.threads[thread].process?.index()].as_ref()
    }

    pub(super) fn pid(&self, thread: ThreadId) -> Option<u32> {
        self.trace.tasks.process_of(thread)?.pid
    }

    pub(super) fn thread_name(&self, thread: ThreadId) -> Option<&str> {
        non_empty(&self.trace.tasks.threads[thread].name)
    }

    pub(super) fn process_name(&self, thread: ThreadId) -> Option<&str> {
        non_empty(&self.trace.tasks.process_of(thread)?.name)
    }

    /// The process's name; failing that the thread's, which a process on Linux starts out with.
    pub(super) fn owner_name(&self, thread: ThreadId) -> &str {
        self.process_name(thread)
            .or(self.thread_name(thread))
            .unwrap_or("Unknown")
    }

    /// `chrome.exe (renderer)`
    pub(super) fn process_label(&self, thread: ThreadId) -> String {
        match self.chrome_type(thread) {
            Some(chrome) => format!("{} ({})", self.owner_name(thread), chrome.label()),
            None => self.owner_name(thread).to_owned(),
        }
    }

    /// As short as tells the thread from others: `relay`, `Compositor (renderer)`, `dwm.exe thread 724`.
    pub(super) fn short_label(&self, thread: ThreadId) -> String {
        let Some(name) = self.thread_name(thread) else {
            return format!(
                "{} thread {}",
                self.process_label(thread),
                self.trace.tasks.threads[thread].tid
            );
        };
        match (self.chrome_type(thread), self.pid(thread)) {
            (Some(chrome), _) => format!("{name} ({})", chrome.label()),
            (None, Some(pid)) if self.shared_names.contains(name) => format!("{name} (pid {pid})"),
            _ => name.to_owned(),
        }
    }

    /// The thread with its process: `poller (metronome)`, `Compositor (chrome.exe renderer)`.
    pub(super) fn long_label(&self, thread: ThreadId) -> String {
        let owner = self.owner_name(thread);
        match (self.thread_name(thread), self.chrome_type(thread)) {
            (Some(name), Some(chrome)) => format!("{name} ({owner} {})", chrome.label()),
            (Some(name), None) if !owner.starts_with(name) => format!("{name} ({owner})"),
            _ => self.short_label(thread),
        }
    }

    /// What the summary calls a waker.
    pub(super) fn waker_process(&self, waker: Waker) -> &str {
        match waker {
            Waker::Unknown => "Unknown",
            Waker::Interrupt => self.interrupt_word(),
            Waker::Thread(thread) => self.owner_name(thread),
        }
    }

    pub(super) fn interrupt_word(&self) -> &'static str {
        if self.trace.os == Os::Windows {
            "DPC"
        } else {
            "interrupt"
        }
    }

    pub(super) fn interrupt_kind(&self, stack: StackId) -> InterruptKind {
        let code = &self.trace.code;
        let frames = self
            .interrupt_frames(self.trace.stacks.frames(stack))
            .iter();
        InterruptKind::of(frames.flat_map(|&frame| {
            let module = code
                .module_offset(frame)
                .map(|(mapping, _)| file_name(&code.strings[mapping.path]));
            self.function_names(frame).chain(module)
        }))
    }

    /// `timer interrupt`, `network DPC`, or the bare word if the stack does not tell.
    pub(super) fn interrupt_label(&self, kind: InterruptKind) -> String {
        kind.name()
            .map_or(self.interrupt_word().to_owned(), |kind| {
                format!("{kind} {}", self.interrupt_word())
            })
    }
}

/// Remembers the kind of each interrupt stack.
#[derive(Default)]
pub(super) struct Kinds(HashMap<StackId, InterruptKind>);

impl Kinds {
    pub fn of(&mut self, wakeups: &Wakeups, stack: StackId) -> InterruptKind {
        *self
            .0
            .entry(stack)
            .or_insert_with(|| wakeups.interrupt_kind(stack))
    }
}
