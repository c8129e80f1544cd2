//! Adds profiles up on another thread, while the next ones are read.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;

use crate::messages::Result;
use crate::profile::Profile;

#[derive(Debug)]
pub(super) struct RunningSum {
    batches: SyncSender<Vec<Profile>>,
    sum: JoinHandle<Result<Profile>>,
}

impl RunningSum {
    pub fn start() -> Self {
        // No batch waits, so memory holds one that is read and one that is added.
        let (batches, received) = sync_channel(0);
        let sum = std::thread::spawn(|| Profile::merge(received.into_iter().flatten()));
        Self { batches, sum }
    }

    /// Returns `false` once the sum has failed, which [`Self::finish`] then explains.
    pub fn add(&self, batch: Vec<Profile>) -> bool {
        self.batches.send(batch).is_ok()
    }

    pub fn finish(self) -> Result<Profile> {
        drop(self.batches);
        let sum = self.sum.join();
        sum.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
