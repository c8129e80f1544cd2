//! Applies the process and thread filters. They come after pairing, as a trace may name its
//! processes only at its end.

use foldhash::{HashMap, HashSet};

use super::names::TaskNames;
use super::options::TraceOptions;
use crate::trace::{ProcessId, Standing, ThreadId, Trace};

/// Linux keeps this many bytes of a name.
const LINUX_NAME_BYTES: usize = 15;

fn is_named(name: &str, wanted: &str) -> bool {
    let name = name.to_lowercase();
    let wanted = wanted.to_lowercase();
    let stem = |name: &str| name.strip_suffix(".exe").unwrap_or(name).to_owned();
    stem(&name) == stem(&wanted) || (name.len() == LINUX_NAME_BYTES && wanted.starts_with(&name))
}

/// Whether a user who types `wanted` means the thread or process with this name and id.
pub(crate) fn matches(wanted: &str, name: Option<&str>, id: Option<u32>) -> bool {
    let wanted = wanted.trim();
    wanted == "*"
        || (id.is_some() && wanted.parse().ok() == id)
        || name.is_some_and(|name| is_named(name, wanted))
}

/// The threads that pass the filters.
#[derive(Debug)]
pub(crate) struct Selection {
    /// By thread.
    is_selected: Vec<bool>,
    /// The filters leave nothing out.
    has_all: bool,
    /// There is a filter, whatever it leaves out.
    pub(super) is_filtered: bool,
    /// The filters that match nothing in this trace, such as `process chrome`.
    pub unmatched: Vec<String>,
}

impl Selection {
    pub(super) fn has(&self, thread: ThreadId) -> bool {
        self.is_selected[thread.index()]
    }

    pub(super) fn has_all(&self) -> bool {
        self.has_all
    }

    pub(super) fn new(trace: &Trace, names: &TaskNames, options: &TraceOptions) -> Self {
        let in_process = |thread, wanted: &String| {
            // On Linux a thread starts out with its process's name.
            let name = names
                .process(thread)
                .or(names.thread(thread))
                .unwrap_or("Unknown");
            matches(wanted, Some(name), names.pid(thread))
        };
        let is_thread = |thread, wanted: &String| {
            matches(wanted, names.thread(thread), Some(names.tid(thread)))
        };
        let threads = (0..trace.tasks.threads.len()).map(ThreadId::new);
        let descendants = descendants(trace, options);
        let is_descendant = |thread| {
            trace
                .thread(thread)
                .process
                .is_some_and(|process| descendants.contains(&process))
        };
        let passes = |thread| {
            (options.processes.is_empty()
                || is_descendant(thread)
                || options
                    .processes
                    .iter()
                    .any(|wanted| in_process(thread, wanted)))
                && (options.threads.is_empty()
                    || options
                        .threads
                        .iter()
                        .any(|wanted| is_thread(thread, wanted)))
        };
        let is_process = |wanted: &String| {
            trace
                .tasks
                .processes
                .iter()
                .any(|process| matches(wanted, Some(&process.name), process.pid))
                || threads.clone().any(|thread| in_process(thread, wanted))
        };
        let no_process = options
            .processes
            .iter()
            .filter(|wanted| !is_process(wanted));
        let no_thread = options
            .threads
            .iter()
            .filter(|wanted| !threads.clone().any(|thread| is_thread(thread, wanted)));
        let mut unmatched: Vec<_> = no_process
            .map(|wanted| format!("process {wanted}"))
            .chain(no_thread.map(|wanted| format!("thread {wanted}")))
            .collect();
        let is_set_aside = |thread| {
            let is_named = |wanted: &String| wanted != "*" && in_process(thread, wanted);
            trace.standing(thread) == Standing::Recorder && !options.processes.iter().any(is_named)
        };
        let has_all = threads.clone().all(passes);
        let is_selected: Vec<_> = threads
            .map(|thread| passes(thread) && !is_set_aside(thread))
            .collect();
        if unmatched.is_empty()
            && !options.processes.is_empty()
            && !options.threads.is_empty()
            && !is_selected.contains(&true)
        {
            unmatched.push(format!(
                "thread {} in process {}",
                options.threads.join(","),
                options.processes.join(",")
            ));
        }
        Self {
            is_selected,
            has_all,
            is_filtered: !options.processes.is_empty() || !options.threads.is_empty(),
            unmatched,
        }
    }
}

/// The processes that those of the filter started, and so on, if the options ask for them.
fn descendants(trace: &Trace, options: &TraceOptions) -> HashSet<ProcessId> {
    let mut found = HashSet::default();
    if !options.children {
        return found;
    }
    let mut children = HashMap::<_, Vec<_>>::default();
    let mut ancestors = Vec::new();
    for (index, parent) in trace.parents().into_iter().enumerate() {
        let id = ProcessId::new(index);
        let process = trace.process(id);
        children.entry(parent).or_default().push(id);
        if options
            .processes
            .iter()
            .any(|wanted| matches(wanted, Some(&process.name), process.pid))
        {
            ancestors.push(id);
        }
    }
    while let Some(ancestor) = ancestors.pop() {
        let children = children.remove(&Some(ancestor)).unwrap_or_default();
        found.extend(&children);
        ancestors.extend(children);
    }
    found
}
