//! Takes dumps on a thread of its own, as one can take long or hang.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::{io, thread};

use super::runtime::{Runtime, RuntimeStack, sleeping_tids};
use super::{python, ruby};
use crate::record::linux::kernel::monotonic_ns;
use crate::record::linux::tasks::{MappedRange, ProcessFiles};

pub(super) struct DumpRequest {
    pub runtime: Runtime,
    pub files: Arc<ProcessFiles>,
    /// Those of the runtime.
    pub modules: Vec<MappedRange>,
}

pub(super) struct DumpAnswer {
    pub pid: u32,
    pub time_ns: u64,
    /// The stack of each thread that is asleep, by its tid. The error says why there are none.
    pub stacks: Result<Vec<(u32, RuntimeStack)>, String>,
}

/// The thread ends when the sender is dropped, and the answers then end too.
pub(super) fn start() -> io::Result<(Sender<DumpRequest>, Receiver<DumpAnswer>)> {
    let (requests, requested) = channel();
    let (answered, answers) = channel();
    let serve = move || {
        requested
            .into_iter()
            .try_for_each(|request| answered.send(answer(&request)).ok())
    };
    thread::Builder::new().name("dumper".into()).spawn(serve)?;
    Ok((requests, answers))
}

fn answer(
    DumpRequest {
        runtime,
        files,
        modules,
    }: &DumpRequest,
) -> DumpAnswer {
    let pid = files.pid;
    let stacks = match runtime {
        Runtime::Python => python::dump(files, modules),
        Runtime::Ruby => ruby::dump(files),
        Runtime::Node | Runtime::Java => Ok(Vec::new()),
    };
    let time_ns = monotonic_ns();
    let tids = sleeping_tids(pid);
    let stacks = stacks.map(|stacks| {
        let with_frames = stacks.into_iter().filter(|stack| !stack.frames.is_empty());
        with_frames
            .filter_map(|stack| Some((*tids.get(&stack.inner_tid)?, stack)))
            .collect()
    });
    DumpAnswer {
        pid,
        time_ns,
        stacks,
    }
}
