//! The processes that have been forked and have done nothing yet. A trace can have millions, so they
//! get a row among the tasks only when another record speaks of them.

use foldhash::HashMap;

use crate::trace::ProcessId;
use crate::trace::address_spaces::Version;

/// What a child takes from its parent. Names are numbers in the session's table of names.
#[derive(Clone, Copy)]
pub(super) struct Inheritance {
    pub parent: ProcessId,
    /// Of the address spaces.
    pub version: Version,
    pub process_name: u32,
    pub thread_name: u32,
}

#[derive(Default)]
pub(super) struct PendingForks(HashMap<u32, Inheritance>);

impl PendingForks {
    pub fn add(&mut self, pid: u32, inheritance: Inheritance) {
        self.0.insert(pid, inheritance);
    }

    pub fn take(&mut self, pid: u32) -> Option<Inheritance> {
        if self.0.is_empty() {
            None
        } else {
            self.0.remove(&pid)
        }
    }
}
