//! Empties the kernel's buffers in rounds, and puts their records in time order.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::io::{self, PipeReader};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use foldhash::HashMap;
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, ppoll};

use super::guards::hurry;
use super::kernel::{Ring, Taps, Tracepoints, Use, monotonic_ns};
use super::scribe::{CopyOfStack, Scribe};
use super::tasks::{TimedChange, Watcher};
use crate::messages::Result;
use crate::order::SharedSort;
use crate::trace::bytes::Fields;
use crate::trace::linux::formats::TracepointField;
use crate::trace::perf::data::records::kind;
use crate::trace::perf::data::sample::{Attributes, PerfSample};

/// A round comes when a buffer is filling up, or else after this long. That is all that a kill can
/// lose.
const LONGEST_PAUSE_NS: u64 = 1_000_000_000;
/// The first rounds come sooner, for the sake of brief commands.
const FIRST_PAUSE_NS: u64 = 250_000_000;
/// Records younger than this wait for the next round, as another CPU may still be writing older
/// ones.
const SETTLING_NS: u64 = 2_000_000;
/// A sample and the copy of its stack are no further apart than this.
const COPY_DISTANCE_NS: u64 = 1_000_000;
/// Where a sample has its time, and a record of a loss its count.
const TIME_FIELD: usize = 24;
const LOST_COUNT_FIELD: usize = 8;

#[derive(Clone)]
pub(super) struct SharedWatcher(pub Arc<Mutex<Watcher>>);

impl SharedWatcher {
    pub fn lock(&self) -> MutexGuard<'_, Watcher> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Has the watcher look at each change as it comes, until the pipe is closed.
    pub fn keep_watch(&self, end: &PipeReader) -> io::Result<()> {
        hurry();
        let copy = |ring: &Ring| ring.owner.as_fd().try_clone_to_owned();
        let rings: Vec<_> = self
            .lock()
            .rings
            .iter()
            .map(copy)
            .collect::<io::Result<_>>()?;
        while sleep(rings.iter().map(OwnedFd::as_fd), end, None)? {
            self.lock().look();
        }
        Ok(())
    }
}

/// Waits for one of the rings, or for so long. Returns `false` once the pipe is closed.
fn sleep<'a>(
    rings: impl Iterator<Item = BorrowedFd<'a>>,
    end: &'a PipeReader,
    limit: Option<Duration>,
) -> io::Result<bool> {
    let mut all: Vec<_> = [end.as_fd()]
        .into_iter()
        .chain(rings)
        .map(|fd| PollFd::new(fd, PollFlags::POLLIN))
        .collect();
    match ppoll(&mut all, limit.map(Into::into), None) {
        Ok(_) | Err(Errno::EINTR) => Ok(all[0].any() == Some(false)),
        Err(cause) => Err(cause.into()),
    }
}

/// Where the next record comes from. At one time, changes go first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Queue {
    Changes,
    /// With the place of the CPU's rings.
    Scheduler(usize),
    Ran(usize),
}

pub(super) struct Rounds {
    pub taps: Taps,
    pub scribe: Scribe,
    pub watcher: SharedWatcher,
    /// What each tracepoint is for and where it names a function, by its id.
    uses: HashMap<u16, (Use, TracepointField)>,
    changes: VecDeque<TimedChange>,
    /// That of the last record taken.
    time_ns: u64,
}

impl Rounds {
    pub fn new(
        taps: Taps,
        scribe: Scribe,
        watcher: SharedWatcher,
        tracepoints: &Tracepoints,
    ) -> Self {
        let uses = tracepoints
            .all
            .iter()
            .map(|known| (known.id, (known.used_for, known.function_field())))
            .collect();
        Self {
            taps,
            scribe,
            watcher,
            uses,
            changes: VecDeque::new(),
            time_ns: 0,
        }
    }

    /// Records until the pipe is closed, or with `needs_followed` until no followed process is
    /// left. After each round, `take` is given the time up to which the records are whole, and
    /// whether that round was the last. It returns any time by which it wants another.
    pub fn run(
        &mut self,
        end: &PipeReader,
        needs_followed: bool,
        mut take: impl FnMut(&mut Self, u64, bool) -> Result<Option<u64>>,
    ) -> Result<()> {
        hurry();
        let start_ns = monotonic_ns();
        let mut next_ns = start_ns + FIRST_PAUSE_NS;
        loop {
            let rings = self.taps.rings();
            let limit = Duration::from_nanos(next_ns.saturating_sub(monotonic_ns()));
            if !sleep(rings.map(|ring| ring.owner.as_fd()), end, Some(limit))? {
                break;
            }
            let now_ns = monotonic_ns();
            let end_of_rest_ns = self
                .taps
                .throttle(now_ns, || self.scribe.tally.run_lengths.brief_threads());
            self.round(now_ns - SETTLING_NS);
            let wanted_ns =
                take(self, now_ns - SETTLING_NS, false)?.map(|horizon_ns| horizon_ns + SETTLING_NS);
            if needs_followed && !self.scribe.processes.has_followed() {
                break;
            }
            let next_dump_ns = self.scribe.guests.ask_for_dumps(now_ns);
            let usual_ns = now_ns + (now_ns - start_ns).clamp(FIRST_PAUSE_NS, LONGEST_PAUSE_NS);
            let settled_ns = self
                .taps
                .rings()
                .any(Ring::is_crowded)
                .then_some(now_ns + SETTLING_NS);
            next_ns = [end_of_rest_ns, next_dump_ns, settled_ns, wanted_ns]
                .into_iter()
                .flatten()
                .fold(usual_ns, u64::min);
        }
        let end_ns = monotonic_ns();
        self.taps.stop();
        self.round(monotonic_ns());
        take(self, end_ns, true).map(drop)
    }

    /// Saves all that is older than `horizon_ns`.
    pub fn round(&mut self, horizon_ns: u64) {
        self.changes.extend(self.watcher.lock().take_changes());
        self.changes
            .make_contiguous()
            .order_by_key(|change| change.time_ns);
        let places = 0..self.taps.scheduler.len();
        let queues = places
            .flat_map(|place| [Queue::Scheduler(place), Queue::Ran(place)])
            .chain([Queue::Changes]);
        let mut heads: BinaryHeap<_> = queues.filter_map(|queue| self.head(queue)).collect();
        while let Some(Reverse((time_ns, queue))) = heads.pop().filter(|head| head.0.0 < horizon_ns)
        {
            self.time_ns = self.time_ns.max(time_ns);
            self.take(queue);
            heads.extend(self.head(queue));
        }
        for copies in &mut self.taps.copies {
            // These are of samples that were lost.
            let layout = &self.taps.copy_layout;
            while peek_sample(copies, layout)
                .is_some_and(|copy| copy.time_ns + COPY_DISTANCE_NS < horizon_ns)
            {
                copies.pass();
            }
        }
        self.scribe.end_round();
    }

    fn head(&mut self, queue: Queue) -> Option<Reverse<(u64, Queue)>> {
        let record = match queue {
            Queue::Changes => return Some(Reverse((self.changes.front()?.time_ns, queue))),
            Queue::Scheduler(place) => self.taps.scheduler[place].peek()?,
            Queue::Ran(place) => self.taps.ran[place].peek()?,
        };
        let time_ns = match record.kind {
            kind::SAMPLE => record.body.u64_at(TIME_FIELD),
            _ => self.taps.plain_layout.time_of_record(record.body),
        };
        Some(Reverse((time_ns.unwrap_or(0), queue)))
    }

    fn take(&mut self, queue: Queue) {
        match queue {
            Queue::Changes => self
                .changes
                .pop_front()
                .into_iter()
                .for_each(|change| self.scribe.change(change)),
            Queue::Scheduler(place) => {
                self.save_scheduling(place);
                self.taps.scheduler[place].pass();
            }
            Queue::Ran(place) => {
                if let Some(sample) = peek_sample(&mut self.taps.ran[place], &self.taps.copy_layout)
                {
                    let used_for = sample.raw.u16_at(0).and_then(|id| self.uses.get(&id));
                    self.scribe
                        .ran(&sample, matches!(used_for, Some((Use::SystemCall, _))));
                }
                self.taps.ran[place].pass();
            }
        }
    }

    fn save_scheduling(&mut self, place: usize) -> Option<()> {
        let record = self.taps.scheduler[place].peek()?;
        if record.kind == kind::LOST {
            self.scribe
                .records
                .lost(self.time_ns, record.body.u64_at(LOST_COUNT_FIELD)?);
        }
        let sample = self
            .taps
            .plain_layout
            .sample(record.body)
            .filter(|_| record.kind == kind::SAMPLE)?;
        let id = sample.raw.u16_at(0)?;
        let (used_for, function) = *self.uses.get(&id)?;
        self.scribe
            .tally
            .used
            .kernel
            .extend(function.word(sample.raw));
        let layout = &self.taps.copy_layout;
        let Some(copies) = self
            .taps
            .copies
            .get_mut(place)
            .filter(|_| used_for.is_scheduling())
        else {
            self.scribe
                .tracepoint(id, used_for, &sample, CopyOfStack::NotWanted);
            return Some(());
        };
        let is_copied = seek_copy(copies, layout, &sample);
        let copy = is_copied.then(|| peek_sample(copies, layout)).flatten();
        self.scribe.tracepoint(
            id,
            used_for,
            &sample,
            copy.map_or(CopyOfStack::Missing, CopyOfStack::Taken),
        );
        if is_copied {
            copies.pass();
        }
        Some(())
    }
}

fn peek_sample<'a>(ring: &'a mut Ring, layout: &Attributes) -> Option<PerfSample<'a>> {
    layout.sample(
        ring.peek()
            .filter(|record| record.kind == kind::SAMPLE)?
            .body,
    )
}

/// Passes the copies of earlier samples, and says whether the next is that of this one. The two
/// have the same fields, and either may be the older.
fn seek_copy(copies: &mut Ring, layout: &Attributes, sample: &PerfSample<'_>) -> bool {
    while copies.peek().is_some() {
        if let Some(copy) = peek_sample(copies, layout) {
            if copy.raw == sample.raw && copy.time_ns.abs_diff(sample.time_ns) <= COPY_DISTANCE_NS {
                return true;
            } else if copy.time_ns > sample.time_ns {
                return false;
            }
        }
        copies.pass();
    }
    false
}
