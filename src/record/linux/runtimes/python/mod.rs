//! Gets the stacks of a CPython process's threads: from its memory, or else through `py-spy`.

pub mod announcements;
pub mod hook;
mod interpreter;
mod objects;
pub mod timers;

use serde::Deserialize;

use crate::record::linux::runtimes::helper;

use self::interpreter::Interpreter;
use crate::record::linux::kernel::monotonic_ns;
use crate::record::linux::runtimes::runtime::{
    MAX_FRAMES, RuntimeStack, inner_tid, tid_of_pthread,
};

use crate::record::linux::tasks::{MappedRange, ProcessFiles};
use crate::symbols::SymbolFrame;

#[derive(Deserialize)]
struct SpiedThread {
    /// The thread's `pthread_t`.
    thread_id: u64,
    os_thread_id: Option<u32>,
    frames: Vec<SpiedFrame>,
}

#[derive(Deserialize)]
struct SpiedFrame {
    name: String,
    filename: String,
    line: i64,
}

/// `modules` are those of the process that may hold the interpreter.
pub(super) fn dump(
    files: &ProcessFiles,
    modules: &[MappedRange],
) -> Result<Vec<RuntimeStack>, String> {
    if let Some(interpreter) = Interpreter::find(files.pid, modules) {
        return Ok(interpreter.stacks());
    }
    let fault = |cause| {
        format!("its version or its memory cannot be read, and py-spy (pip install py-spy) {cause}")
    };
    let pid = files.pid.to_string();
    let printed = helper::run(
        "py-spy",
        &["dump", "--nonblocking", "--json", "--pid", &pid],
        files,
    )
    .map_err(fault)?;
    let threads: Vec<SpiedThread> =
        serde_json::from_slice(&printed).map_err(|_| fault("could not read it"))?;
    let frame = |frame: SpiedFrame| SymbolFrame {
        symbol: frame.name,
        file: frame.filename,
        line: frame.line.try_into().unwrap_or(0),
    };
    let stack = |thread: SpiedThread| {
        Some(RuntimeStack {
            time_ns: monotonic_ns(),
            // py-spy gives the ids that we see. Before Python 3.11, it would have to stop the process for them.
            inner_tid: thread
                .os_thread_id
                .map(|tid| inner_tid(files.pid, tid))
                .or_else(|| tid_of_pthread(files.pid, thread.thread_id))?,
            frames: thread
                .frames
                .into_iter()
                .map(frame)
                .take(MAX_FRAMES)
                .collect(),
        })
    };
    Ok(threads.into_iter().filter_map(stack).collect())
}
