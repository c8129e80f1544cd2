//! Gets the stacks of a Ruby process's threads through `rbspy`.
//!
//! That shows only the thread which ran last, so it is left to look for a second.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::time::SystemTime;

use flate2::read::GzDecoder;
use serde::Deserialize;

use super::helper;
use super::runtime::{MAX_FRAMES, RuntimeStack, tid_of_pthread};
use crate::record::linux::kernel::monotonic_ns;
use crate::record::linux::tasks::ProcessFiles;
use crate::symbols::SymbolFrame;

const MAX_UNPACKED_BYTES: u64 = 32 << 20;
/// The rate is prime, so that it keeps step with no timer.
const ARGUMENTS: &str = "record --nonblocking --silent --duration 1 --rate 37 --raw-file /dev/stdout \
                         --format collapsed --file /dev/null --pid";

#[derive(Deserialize)]
struct SpiedStack {
    /// The thread's `pthread_t`.
    thread_id: u64,
    time: SystemTime,
    trace: Vec<SpiedFrame>,
}

#[derive(Deserialize)]
struct SpiedFrame {
    name: String,
    absolute_path: Option<String>,
    relative_path: String,
    /// A function in C has none.
    lineno: Option<u32>,
}

pub(super) fn dump(files: &ProcessFiles) -> Result<Vec<RuntimeStack>, String> {
    let pid = files.pid.to_string();
    let arguments: Vec<_> = ARGUMENTS.split(' ').chain([pid.as_str()]).collect();
    let fault = |cause| format!("rbspy (https://rbspy.github.io) {cause}");
    let packed = helper::run("rbspy", &arguments, files).map_err(fault)?;
    let lines = BufReader::new(GzDecoder::new(&packed[..]).take(MAX_UNPACKED_BYTES)).lines();
    let spied = lines
        .map_while(Result::ok)
        .filter_map(|line| serde_json::from_str::<SpiedStack>(&line).ok());
    let latest: BTreeMap<_, _> = spied.map(|stack| (stack.thread_id, stack)).collect();
    if latest.is_empty() {
        return Err(fault("could not read it"));
    }
    let frame = |frame: SpiedFrame| {
        Some(SymbolFrame {
            line: frame
                .lineno
                .filter(|_| !frame.name.ends_with("[c function]"))?,
            symbol: frame.name,
            file: frame.absolute_path.unwrap_or(frame.relative_path),
        })
    };
    let stack = |stack: SpiedStack| {
        Some(RuntimeStack {
            inner_tid: tid_of_pthread(files.pid, stack.thread_id)?,
            time_ns: monotonic_ns()
                .checked_sub(stack.time.elapsed().ok()?.as_nanos().try_into().ok()?)?,
            frames: stack
                .trace
                .into_iter()
                .filter_map(frame)
                .take(MAX_FRAMES)
                .collect(),
        })
    };
    Ok(latest.into_values().filter_map(stack).collect())
}
