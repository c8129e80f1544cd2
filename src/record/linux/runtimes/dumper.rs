//! Takes dumps on a thread of its own, as one can take long or hang.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::{io, thread};

use foldhash::HashMap;

use super::runtime::Runtime;
use super::{java, python};
use crate::record::linux::kernel::monotonic_ns;
use crate::record::linux::tasks::procfs::{self, Status};
use crate::record::linux::tasks::{Home, MappedRange};
use crate::symbols::SymbolFrame;

pub(super) struct DumpRequest {
    pub runtime: Runtime,
    pub home: Arc<Home>,
    /// Those of the runtime.
    pub modules: Vec<MappedRange>,
}

pub(super) struct DumpAnswer {
    pub pid: u32,
    pub time_ns: u64,
    /// The frames of each thread that is asleep, by its tid. The error says why there are none.
    pub stacks: Result<Vec<(u32, Vec<SymbolFrame>)>, String>,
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
        home,
        modules,
    }: &DumpRequest,
) -> DumpAnswer {
    let pid = home.pid;
    let stacks = match runtime {
        Runtime::Python => python::dump(home, modules),
        Runtime::Java => java::dump(home),
        Runtime::Node => Ok(Vec::new()),
    };
    let time_ns = monotonic_ns();
    let asleep = |tid| {
        let status = Status::of(pid, tid);
        status
            .is_asleep()
            .then(|| (status.inner_tid().unwrap_or(tid), tid))
    };
    let tids: HashMap<_, _> = procfs::tids(pid).into_iter().filter_map(asleep).collect();
    let stacks = stacks.map(|stacks| {
        let with_frames = stacks.into_iter().filter(|stack| !stack.frames.is_empty());
        with_frames
            .filter_map(|stack| Some((*tids.get(&stack.inner_tid)?, stack.frames)))
            .collect()
    });
    DumpAnswer {
        pid,
        time_ns,
        stacks,
    }
}
