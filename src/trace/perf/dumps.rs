//! Names the waits of interpreted code, from the stacks that its runtime gave when it was asked.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::symbols::SymbolFrame;

/// A waiting thread's stack, as its runtime sees it. The fields are part of `record`'s format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ThreadDump {
    pub tid: u32,
    /// On the clock of the samples.
    pub time_ns: u64,
    /// The innermost user addresses of that wait. The dump is for every wait that has them.
    pub waits_at: Vec<u64>,
    /// So many of a wait's innermost user frames are kept, and `frames` take the place of the
    /// rest.
    pub native_frames: usize,
    /// Innermost first.
    pub frames: Vec<SymbolFrame>,
}

/// Dumps past this many of one thread are left out, as each of its waits is compared with all.
const MAX_OF_A_THREAD: usize = 256;

#[derive(Default)]
pub(super) struct ThreadDumps(HashMap<u32, Vec<ThreadDump>>);

impl ThreadDumps {
    pub fn new(dumps: Vec<ThreadDump>) -> Self {
        let mut by_tid = HashMap::<_, Vec<_>>::default();
        for dump in dumps {
            let known = by_tid.entry(dump.tid).or_default();
            if known.len() < MAX_OF_A_THREAD {
                known.push(dump);
            }
        }
        Self(by_tid)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn of_thread(&self, tid: u32) -> &[ThreadDump] {
        self.0.get(&tid).map_or(&[], Vec::as_slice)
    }

    /// Of the dumps that fit a wait at these addresses, the nearest in time.
    pub fn of_wait(&self, tid: u32, time_ns: u64, addresses: &[u64]) -> Option<&ThreadDump> {
        let dumps = self.of_thread(tid).iter();
        dumps
            .filter(|dump| addresses.starts_with(&dump.waits_at))
            .min_by_key(|dump| dump.time_ns.abs_diff(time_ns))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_takes_the_nearest_dump_of_the_same_kind_of_wait() {
        let dump = |time_ns, address| ThreadDump {
            tid: 7,
            time_ns,
            waits_at: vec![address],
            native_frames: 1,
            frames: Vec::new(),
        };
        let dumps = ThreadDumps::new(vec![dump(10, 0xa), dump(20, 0xb), dump(40, 0xa)]);
        let time_of =
            |tid, time_ns, address| Some(dumps.of_wait(tid, time_ns, &[address, 0xf])?.time_ns);
        assert_eq!(time_of(7, 21, 0xa), Some(10));
        assert_eq!(time_of(7, 26, 0xa), Some(40));
        assert_eq!(time_of(7, 21, 0xc), None);
        assert_eq!(time_of(8, 21, 0xa), None);
    }
}
