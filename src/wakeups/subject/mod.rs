//! Decides the subject of a query, and applies the thread filter to it. That comes after pairing,
//! as a trace may name its processes only at its end.

pub(crate) mod strangers;

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use super::options::TraceOptions;
use crate::trace::{ProcessId, ProcessRole, ThreadId, Trace, matches_task};

/// Whose wakeups a query is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Subject {
    /// The processes that the options name.
    Named(Vec<String>),
    /// The processes that the recorder followed, which have these names. In a trace that is merged
    /// or compared with theirs and followed none, the processes of those names.
    Followed(Vec<String>),
    Machine,
}

impl Subject {
    /// `traces` are all those of an input and of its base.
    pub fn of<'a>(traces: impl Iterator<Item = &'a Trace>, options: &TraceOptions) -> Self {
        if !options.processes.is_empty() {
            return Self::Named(options.processes.clone());
        }
        let followed: BTreeSet<_> = traces
            .flat_map(|trace| &trace.tasks.processes)
            .filter(|process| process.role == ProcessRole::Followed)
            .map(|process| process.name.clone())
            .collect();
        if options.all_processes || followed.is_empty() {
            Self::Machine
        } else {
            Self::Followed(followed.into_iter().collect())
        }
    }
}

/// A filter that matches nothing in a trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Unmatched {
    Process(String),
    Thread(String),
    /// Each matches, but not together.
    ThreadsInProcesses(Vec<String>, Vec<String>),
}

impl Display for Unmatched {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Process(name) => write!(f, "process {name}"),
            Self::Thread(name) => write!(f, "thread {name}"),
            Self::ThreadsInProcesses(threads, processes) => write!(
                f,
                "thread {} in process {}",
                threads.join(","),
                processes.join(",")
            ),
        }
    }
}

/// The threads of one input that are of the subject, and those of them that pass the thread filter.
#[derive(Debug)]
pub(crate) struct Selection {
    pub subject: Subject,
    /// By thread, as is `is_selected`.
    is_of_subject: Vec<bool>,
    is_selected: Vec<bool>,
    /// The filters leave nothing out.
    has_all: bool,
    /// There is a subject or a thread filter, whatever it leaves out.
    pub is_filtered: bool,
    pub unmatched: Vec<Unmatched>,
}

impl Selection {
    pub(super) fn has(&self, thread: ThreadId) -> bool {
        self.is_selected[thread.index()]
    }

    /// Whether the thread is of the subject, whatever the thread filter says.
    pub(super) fn is_of_subject(&self, thread: ThreadId) -> bool {
        self.is_of_subject[thread.index()]
    }

    pub(super) fn has_all(&self) -> bool {
        self.has_all
    }

    pub(super) fn new(trace: &Trace, subject: Subject, options: &TraceOptions) -> Self {
        let is_of_subject = threads_of_subject(trace, &subject, options.children);
        let passes = |thread: ThreadId| {
            let is_wanted = |wanted: &String| is_thread(trace, thread, wanted);
            is_of_subject[thread.index()]
                && (options.threads.is_empty() || options.threads.iter().any(is_wanted))
        };
        let is_set_aside = |thread| {
            let is_named = |wanted: &String| wanted != "*" && is_in_process(trace, thread, wanted);
            trace.role(thread) == ProcessRole::Recorder && !options.processes.iter().any(is_named)
        };
        let is_selected: Vec<_> = trace
            .thread_ids()
            .map(|thread| passes(thread) && !is_set_aside(thread))
            .collect();
        Self {
            unmatched: unmatched(
                trace,
                &subject,
                &options.threads,
                is_selected.contains(&true),
            ),
            has_all: trace.thread_ids().all(passes),
            is_filtered: subject != Subject::Machine || !options.threads.is_empty(),
            subject,
            is_of_subject,
            is_selected,
        }
    }
}

fn is_thread(trace: &Trace, thread: ThreadId, wanted: &str) -> bool {
    let thread = trace.thread(thread);
    let name = Some(thread.name.as_str()).filter(|name| !name.is_empty());
    matches_task(wanted, name, Some(thread.tid))
}

fn is_in_process(trace: &Trace, thread: ThreadId, wanted: &str) -> bool {
    let process = trace.tasks.process_of(thread);
    // On Linux a thread starts out with its process's name.
    let names = [
        process.map_or("", |process| &process.name),
        &trace.thread(thread).name,
        "Unknown",
    ];
    let name = names.into_iter().find(|name| !name.is_empty());
    matches_task(wanted, name, process.and_then(|process| process.pid))
}

/// Whether each thread is of the subject.
fn threads_of_subject(trace: &Trace, subject: &Subject, with_children: bool) -> Vec<bool> {
    let is_in_any =
        |thread, names: &[String]| names.iter().any(|name| is_in_process(trace, thread, name));
    match subject {
        Subject::Machine => vec![true; trace.tasks.threads.len()],
        Subject::Named(names) => {
            let is_ancestor = |&id: &ProcessId| {
                with_children && names.iter().any(|name| trace.process(id).is_called(name))
            };
            let processes = (0..trace.tasks.processes.len()).map(ProcessId::new);
            let descendants = trace.descendants(processes.filter(is_ancestor));
            let is_descendant = |thread| {
                let process = trace.thread(thread).process;
                process.is_some_and(|process| descendants.contains(&process))
            };
            trace
                .thread_ids()
                .map(|thread| is_descendant(thread) || is_in_any(thread, names))
                .collect()
        }
        Subject::Followed(names) => {
            let has_followed = trace.which_have_followed();
            let is_followed = |thread| match has_followed[trace.number_of_trace(thread)] {
                true => trace.role(thread) == ProcessRole::Followed,
                false => is_in_any(thread, names),
            };
            trace.thread_ids().map(is_followed).collect()
        }
    }
}

fn unmatched(
    trace: &Trace,
    subject: &Subject,
    threads: &[String],
    has_any: bool,
) -> Vec<Unmatched> {
    let lacks_process = |wanted: &&String| {
        let mut processes = trace.tasks.processes.iter();
        !processes.any(|process| process.is_called(wanted))
            && !trace
                .thread_ids()
                .any(|thread| is_in_process(trace, thread, wanted))
    };
    let lacks_thread = |wanted: &&String| {
        !trace
            .thread_ids()
            .any(|thread| is_thread(trace, thread, wanted))
    };
    let (processes, must_match) = match subject {
        Subject::Named(names) => (&names[..], true),
        // Any one of the followed programs will do.
        Subject::Followed(names) => (&names[..], names.iter().all(|name| lacks_process(&name))),
        Subject::Machine => (&[][..], false),
    };
    let lacking_processes = processes
        .iter()
        .filter(|name| must_match && lacks_process(name));
    let mut unmatched: Vec<_> = lacking_processes
        .cloned()
        .map(Unmatched::Process)
        .chain(
            threads
                .iter()
                .filter(lacks_thread)
                .cloned()
                .map(Unmatched::Thread),
        )
        .collect();
    if unmatched.is_empty() && !processes.is_empty() && !threads.is_empty() && !has_any {
        unmatched.push(Unmatched::ThreadsInProcesses(
            threads.to_vec(),
            processes.to_vec(),
        ));
    }
    unmatched
}
