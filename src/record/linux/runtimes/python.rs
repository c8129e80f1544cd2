//! Gets the stacks of a CPython process's threads: from its memory, or else through `py-spy`.

use std::fs::File;
use std::os::unix::fs::FileExt;

use serde::Deserialize;

use super::helper;
use super::python_memory::Interpreter;
use super::runtime::{MOST_FRAMES, RuntimeStack};
use crate::record::linux::tasks::procfs::{self, Status};
use crate::record::linux::tasks::{Home, MappedRange};
use crate::symbols::SymbolFrame;

#[derive(Deserialize)]
struct SpiedThread {
    /// Its `pthread_t`.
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

fn inner_tid(pid: u32, tid: u32) -> u32 {
    Status::of(pid, tid).inner_tid().unwrap_or(tid)
}

/// Before Python 3.11, py-spy knows a thread's id only if it stops the process. The C library keeps
/// that id near the start of what a `pthread_t` points to.
fn tid_of_pthread(pid: u32, pthread: u64) -> Option<u32> {
    let tids: Vec<_> = procfs::tids(pid)
        .into_iter()
        .map(|tid| inner_tid(pid, tid))
        .collect();
    let mut start = [0; 1024];
    File::open(format!("/proc/{pid}/mem"))
        .ok()?
        .read_exact_at(&mut start, pthread)
        .ok()?;
    let mut words = start
        .as_chunks()
        .0
        .iter()
        .map(|&word| u32::from_ne_bytes(word));
    words.rfind(|word| tids.contains(word))
}

/// `modules` are those of the process that may hold the interpreter.
pub(super) fn dump(home: &Home, modules: &[MappedRange]) -> Result<Vec<RuntimeStack>, String> {
    if let Some(stacks) =
        Interpreter::find(home.pid, modules).and_then(|interpreter| interpreter.stacks())
    {
        return Ok(stacks);
    }
    let fault = |cause| {
        format!("its version or its memory cannot be read, and py-spy (pip install py-spy) {cause}")
    };
    let pid = home.pid.to_string();
    let printed = helper::run(
        "py-spy",
        &["dump", "--nonblocking", "--json", "--pid", &pid],
        home,
        true,
    )
    .map_err(fault)?;
    let threads: Vec<SpiedThread> =
        serde_json::from_str(&printed).map_err(|_| fault("could not read it"))?;
    let frame = |frame: SpiedFrame| SymbolFrame {
        symbol: frame.name,
        file: frame.filename,
        line: frame.line.try_into().unwrap_or(0),
    };
    let stack = |thread: SpiedThread| {
        Some(RuntimeStack {
            // py-spy gives the ids that we see, where it can.
            inner_tid: thread
                .os_thread_id
                .map(|tid| inner_tid(home.pid, tid))
                .or_else(|| tid_of_pthread(home.pid, thread.thread_id))?,
            frames: thread
                .frames
                .into_iter()
                .map(frame)
                .take(MOST_FRAMES)
                .collect(),
        })
    };
    Ok(threads.into_iter().filter_map(stack).collect())
}
