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

use super::kernel::{PerfEvents, Ring, TracepointRole, Tracepoints, monotonic_ns};
use super::limits::raise_priority;
use super::processor::{CopyOfStack, RecordProcessor};
use super::tasks::{TaskWatcher, TimedChange};
use crate::messages::Result;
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
/// The binaries that no process has any more are let go this often, or when so much more has been
/// copied.
const TIDYING_NS: u64 = 60_000_000_000;
const TIDYING_BYTES: u64 = 128 << 20;
/// Where a sample has its time, and a record of a loss its count.
const TIME_FIELD: usize = 24;
const LOST_COUNT_FIELD: usize = 8;

#[derive(Clone)]
pub(super) struct SharedTaskWatcher(pub Arc<Mutex<TaskWatcher>>);

impl SharedTaskWatcher {
    pub fn lock(&self) -> MutexGuard<'_, TaskWatcher> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Has the watcher look at each change as it comes, until the pipe is closed.
    pub fn keep_watch(&self, end: &PipeReader) -> io::Result<()> {
        raise_priority();
        let copy = |ring: &Ring| ring.owner.as_fd().try_clone_to_owned();
        let mut rings = Vec::new();
        loop {
            let mut watcher = self.lock();
            watcher.look();
            // A CPU that comes online adds one.
            for ring in &watcher.rings[rings.len()..] {
                rings.push(copy(ring)?);
            }
            drop(watcher);
            if !sleep(rings.iter().map(OwnedFd::as_fd), end, None)? {
                return Ok(());
            }
        }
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
    pub perf_events: PerfEvents,
    pub processor: RecordProcessor,
    pub watcher: SharedTaskWatcher,
    /// What each tracepoint is for and where it names a function, by its id.
    roles: HashMap<u16, (TracepointRole, TracepointField)>,
    changes: VecDeque<TimedChange>,
    /// That of the last record taken.
    time_ns: u64,
    /// When it last tidied, and how many bytes of binaries it then kept.
    tidied: (u64, u64),
}

impl Rounds {
    pub fn new(
        perf_events: PerfEvents,
        processor: RecordProcessor,
        watcher: SharedTaskWatcher,
        tracepoints: &Tracepoints,
    ) -> Self {
        let roles = tracepoints
            .all
            .iter()
            .map(|known| (known.id, (known.role, known.function_field())))
            .collect();
        Self {
            perf_events,
            processor,
            watcher,
            roles,
            changes: VecDeque::new(),
            time_ns: 0,
            tidied: (monotonic_ns(), 0),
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
        raise_priority();
        let start_ns = monotonic_ns();
        let mut next_ns = start_ns + FIRST_PAUSE_NS;
        loop {
            let rings = self.perf_events.rings();
            let limit = Duration::from_nanos(next_ns.saturating_sub(monotonic_ns()));
            if !sleep(rings.map(|ring| ring.owner.as_fd()), end, Some(limit))? {
                break;
            }
            let now_ns = monotonic_ns();
            let task_rings = self.perf_events.follow_hotplug(now_ns);
            self.watcher.lock().rings.extend(task_rings);
            let end_of_rest_ns = self.perf_events.throttle(now_ns, || {
                self.processor.attachment_data.run_lengths.brief_threads()
            });
            self.round(now_ns - SETTLING_NS);
            let wanted_ns =
                take(self, now_ns - SETTLING_NS, false)?.map(|horizon_ns| horizon_ns + SETTLING_NS);
            if needs_followed && !self.processor.processes.has_followed() {
                break;
            }
            self.tidy_if_due(now_ns)?;
            let next_dump_ns = self.processor.runtime_processes.ask_for_dumps(now_ns);
            let usual_ns = now_ns + (now_ns - start_ns).clamp(FIRST_PAUSE_NS, LONGEST_PAUSE_NS);
            let settled_ns = self
                .perf_events
                .rings()
                .any(Ring::is_crowded)
                .then_some(now_ns + SETTLING_NS);
            next_ns = [
                end_of_rest_ns,
                self.perf_events.hotplug_due_ns(),
                next_dump_ns,
                settled_ns,
                wanted_ns,
            ]
            .into_iter()
            .flatten()
            .fold(usual_ns, u64::min);
        }
        let end_ns = monotonic_ns();
        self.perf_events.stop();
        self.round(monotonic_ns());
        take(self, end_ns, true).map(drop)
    }

    /// Keeps memory flat, however long the recording lasts and however many programs it sees.
    fn tidy_if_due(&mut self, now_ns: u64) -> Result<()> {
        let (tidied_ns, kept_bytes) = self.tidied;
        let has_grown = self.watcher.lock().copied_bytes() > kept_bytes + TIDYING_BYTES;
        if has_grown || now_ns - tidied_ns >= TIDYING_NS {
            self.processor.tidy(&self.watcher)?;
            self.tidied = (now_ns, self.watcher.lock().copied_bytes());
        }
        Ok(())
    }

    /// Saves all that is older than `horizon_ns`.
    pub fn round(&mut self, horizon_ns: u64) {
        self.processor.runtime_processes.start_round();
        self.changes.extend(self.watcher.lock().take_changes());
        self.changes
            .make_contiguous()
            .sort_by_key(|change| change.time_ns);
        let indexes = 0..self.perf_events.cpus.len();
        let queues = indexes
            .flat_map(|index| [Queue::Scheduler(index), Queue::Ran(index)])
            .chain([Queue::Changes]);
        let mut heads: BinaryHeap<_> = queues.filter_map(|queue| self.head(queue)).collect();
        while let Some(Reverse((time_ns, queue))) = heads.pop().filter(|head| head.0.0 < horizon_ns)
        {
            self.time_ns = self.time_ns.max(time_ns);
            self.take(queue);
            heads.extend(self.head(queue));
        }
        for copies in self
            .perf_events
            .cpus
            .iter_mut()
            .flat_map(|cpu| &mut cpu.copies)
        {
            // These are of samples that were lost.
            let layout = &self.perf_events.copy_layout;
            while peek_sample(copies, layout)
                .is_some_and(|copy| copy.time_ns + COPY_DISTANCE_NS < horizon_ns)
            {
                copies.pass();
            }
        }
        self.processor.end_round();
        let samplers = &self.perf_events.sampling.samplers;
        for pid in self
            .processor
            .unsampled
            .drain(..)
            .filter(|_| samplers.has_room())
        {
            // Only root may, and the process may have ended.
            let _ = samplers.follow(pid, false);
        }
    }

    fn head(&mut self, queue: Queue) -> Option<Reverse<(u64, Queue)>> {
        let record = match queue {
            Queue::Changes => return Some(Reverse((self.changes.front()?.time_ns, queue))),
            Queue::Scheduler(index) => self.perf_events.cpus[index].scheduler.peek()?,
            Queue::Ran(index) => self.perf_events.cpus[index].ran.peek()?,
        };
        let time_ns = match record.kind {
            kind::SAMPLE => record.body.u64_at(TIME_FIELD),
            _ => self.perf_events.plain_layout.time_of_record(record.body),
        };
        Some(Reverse((time_ns.unwrap_or(0), queue)))
    }

    fn take(&mut self, queue: Queue) {
        match queue {
            Queue::Changes => self
                .changes
                .pop_front()
                .into_iter()
                .for_each(|change| self.processor.change(change)),
            Queue::Scheduler(index) => {
                self.save_scheduling(index);
                self.perf_events.cpus[index].scheduler.pass();
            }
            Queue::Ran(index) => {
                if let Some(sample) = peek_sample(
                    &mut self.perf_events.cpus[index].ran,
                    &self.perf_events.copy_layout,
                ) {
                    let role = sample.raw.u16_at(0).and_then(|id| self.roles.get(&id));
                    self.processor.ran(
                        &sample,
                        matches!(role, Some((TracepointRole::SystemCall, _))),
                    );
                }
                self.perf_events.cpus[index].ran.pass();
            }
        }
    }

    fn save_scheduling(&mut self, index: usize) -> Option<()> {
        let cpu = &mut self.perf_events.cpus[index];
        let record = cpu.scheduler.peek()?;
        if record.kind == kind::LOST {
            self.processor
                .records
                .lost(self.time_ns, record.body.u64_at(LOST_COUNT_FIELD)?);
        }
        let sample = self
            .perf_events
            .plain_layout
            .sample(record.body)
            .filter(|_| record.kind == kind::SAMPLE)?;
        let id = sample.raw.u16_at(0)?;
        let (role, function) = *self.roles.get(&id)?;
        self.processor
            .attachment_data
            .used
            .kernel
            .extend(function.word(sample.raw));
        let layout = &self.perf_events.copy_layout;
        let Some(copies) = cpu.copies.as_mut().filter(|_| role.is_scheduling()) else {
            self.processor
                .tracepoint(id, role, &sample, CopyOfStack::NotWanted);
            return Some(());
        };
        let is_copied = seek_copy(copies, layout, &sample);
        let copy = is_copied.then(|| peek_sample(copies, layout)).flatten();
        self.processor.tracepoint(
            id,
            role,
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
