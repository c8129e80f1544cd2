//! Applies the process and thread filters. They come after pairing, as a trace may name its
//! processes only at its end.

use super::Wakeups;
use super::options::TraceOptions;
use crate::trace::{Os, ThreadId};

/// Linux keeps this many bytes of a name.
const LINUX_NAME_BYTES: usize = 15;

fn is_named(name: &str, wanted: &str) -> bool {
    let name = name.to_lowercase();
    let wanted = wanted.to_lowercase();
    let stem = |name: &str| name.strip_suffix(".exe").unwrap_or(name).to_owned();
    stem(&name) == stem(&wanted) || (name.len() == LINUX_NAME_BYTES && wanted.starts_with(&name))
}

fn matches(wanted: &str, name: Option<&str>, id: Option<u32>) -> bool {
    let wanted = wanted.trim();
    wanted == "*"
        || (id.is_some() && wanted.parse().ok() == id)
        || name.is_some_and(|name| is_named(name, wanted))
}

impl Wakeups {
    pub(super) fn is_selected(&self, thread: ThreadId) -> bool {
        self.selected[thread.index()]
    }

    /// Text with neither pids nor stacks does not say which threads belong together.
    pub fn lacks_processes(&self) -> bool {
        self.trace.os == Os::Linux && self.trace.tasks.processes.is_empty()
    }

    /// Returns the filters that match nothing in this trace, as they were typed.
    pub(super) fn select(&mut self, options: &TraceOptions) -> Vec<String> {
        let in_process = |thread, wanted: &String| {
            matches(wanted, Some(self.owner_name(thread)), self.pid(thread))
        };
        let is_thread = |thread, wanted: &String| {
            matches(
                wanted,
                self.thread_name(thread),
                Some(self.trace.tasks.threads[thread].tid),
            )
        };
        let threads = (0..self.trace.tasks.threads.len()).map(ThreadId::new);
        let passes = |thread| {
            (options.processes.is_empty()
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
            self.trace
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
        self.selected = threads.map(passes).collect();
        if unmatched.is_empty()
            && !options.processes.is_empty()
            && !options.threads.is_empty()
            && !self.selected.contains(&true)
        {
            unmatched.push(format!(
                "thread {} in process {}",
                options.threads.join(","),
                options.processes.join(",")
            ));
        }
        unmatched
    }
}
