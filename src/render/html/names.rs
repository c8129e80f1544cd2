//! What the page calls a thread and its process.

use crate::wakeups::ThreadSummary;

pub(super) fn process_name(thread: &ThreadSummary) -> Option<String> {
    let process = thread.process.as_ref()?;
    Some(
        thread
            .process_type
            .as_ref()
            .map_or_else(|| process.clone(), |kind| format!("{process} ({kind})")),
    )
}

/// The thread and its process, without saying one name twice.
pub(super) fn full_name(thread: &ThreadSummary) -> String {
    let name = thread
        .name
        .clone()
        .unwrap_or_else(|| format!("thread {}", thread.tid));
    match process_name(thread) {
        Some(process) if thread.name == thread.process => process,
        Some(process) => format!("{name} in {process}"),
        None => name,
    }
}
