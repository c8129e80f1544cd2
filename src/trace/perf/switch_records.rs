//! Makes context switches of the records that `perf record --switch-events` saves.

use foldhash::HashMap;

use crate::trace::linux::{self, NamedThread, PrevState};
use crate::trace::{StackId, Switch, Tasks};

/// A thread logs one as it leaves a CPU, and the next thread one as it comes.
#[derive(Clone, Copy, Debug)]
pub(super) struct SwitchRecord {
    pub cpu: Option<u16>,
    /// `None` for a thread that has ended.
    pub tid: Option<u32>,
    pub is_out: bool,
    pub is_preempted: bool,
    /// The thread that comes or left. Only a recording of whole CPUs has it.
    pub other_tid: Option<u32>,
}

#[derive(Default)]
pub(super) struct SwitchRecords {
    running: HashMap<Option<u16>, u32>,
}

impl SwitchRecords {
    pub fn is_unused(&self) -> bool {
        self.running.is_empty()
    }

    /// `None` for the second record of a switch. Some kernels log none for the idle thread.
    pub fn switch(&mut self, record: SwitchRecord, tasks: &mut Tasks) -> Option<Switch> {
        let running = self.running.get(&record.cpu).copied();
        let other_tid = record
            .other_tid
            .map(|tid| Some(tid).filter(|&tid| tid != u32::MAX).or(running));
        let (from, to) = match record.is_out {
            true => (record.tid.or(running)?, other_tid.unwrap_or(Some(0))?),
            false if other_tid.is_some() && record.tid == running => return None,
            false => (other_tid.unwrap_or(Some(0))?, record.tid?),
        };
        self.running.insert(record.cpu, to);
        let leaving = match record.tid {
            None => PrevState::Exits,
            Some(_) if record.is_preempted => PrevState::Preempted,
            Some(_) => PrevState::Waits,
        };
        let nameless = |tid| NamedThread::new(tid, b"");
        let switch = linux::switch(
            tasks,
            nameless(from),
            leaving,
            nameless(to),
            StackId::default(),
        );
        Some(Switch {
            is_partial: other_tid.is_none(),
            ..switch
        })
    }
}
