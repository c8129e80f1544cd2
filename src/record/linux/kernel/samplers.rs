//! The events that sample the followed threads. They count only while such a thread runs, and so
//! wake no idle CPU.
//!
//! Threads inherit them, and the kernel can rest only all copies at once. So while a busy thread
//! has made those rest, the threads that wake briefly get samplers of their own.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use perf_event_open_sys::bindings::perf_event_attr;

use super::event::{KernelEvent, monotonic_ns};
use super::throttle::Throttle;

const SAMPLES_PER_SECOND: f64 = 4000.0;
const OWN_SAMPLES_PER_SECOND: f64 = 2000.0;

#[derive(Debug)]
pub struct Samplers {
    pub(super) kinds: Vec<perf_event_attr>,
    /// The owner of each CPU's ring.
    pub(super) outputs: Vec<(u16, KernelEvent)>,
    pub(super) inherited: Mutex<Vec<KernelEvent>>,
    /// Each event is an open file, and each thread has one of each kind on each CPU.
    pub(super) max_events: usize,
}

impl Samplers {
    fn events_of_a_thread(&self) -> usize {
        (self.kinds.len() * self.outputs.len()).max(1)
    }

    /// Whether another thread can be followed. A quarter of the room is kept for the command, and for
    /// the threads that get samplers of their own.
    pub fn has_room(&self) -> bool {
        let open = self
            .inherited
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .len();
        open + self.events_of_a_thread() <= self.max_events / 4 * 3
    }

    /// Samples a thread and all that it starts, or with `from_exec` only the programs that it
    /// starts.
    pub fn follow(&self, tid: u32, from_exec: bool) -> io::Result<()> {
        let events = self.open(tid, |attributes| {
            attributes.set_inherit(1);
            attributes.set_enable_on_exec(from_exec.into());
        })?;
        events
            .iter()
            .for_each(|event| event.set_enabled(!from_exec));
        self.inherited
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(events);
        Ok(())
    }

    fn open(
        &self,
        tid: u32,
        adjust: impl Fn(&mut perf_event_attr),
    ) -> io::Result<Vec<KernelEvent>> {
        let mut events = Vec::new();
        for (cpu, output) in &self.outputs {
            for mut attributes in self.kinds.iter().copied() {
                adjust(&mut attributes);
                let event = KernelEvent::open(attributes, Some(tid), *cpu)?;
                event.send_to(output)?;
                events.push(event);
            }
        }
        Ok(events)
    }

    fn set_enabled(&self, is_enabled: bool) {
        let events = self
            .inherited
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        events
            .iter()
            .for_each(|event| event.set_enabled(is_enabled));
    }
}

/// Decides which samplers are on.
#[derive(Debug)]
pub struct Sampling {
    pub samplers: Arc<Samplers>,
    throttle: Throttle,
    /// By tid. They are on only while the inherited ones rest.
    own: HashMap<u32, Vec<KernelEvent>>,
    own_throttle: Throttle,
    samples: u64,
}

impl Sampling {
    pub(super) fn new(samplers: Samplers) -> Self {
        Self {
            samplers: Arc::new(samplers),
            throttle: Throttle::new(SAMPLES_PER_SECOND, monotonic_ns()),
            own: HashMap::default(),
            own_throttle: Throttle::new(OWN_SAMPLES_PER_SECOND, monotonic_ns()),
            samples: 0,
        }
    }

    pub(super) fn stop(&mut self) {
        self.samplers.set_enabled(false);
        self.own.clear();
    }

    /// Takes the number of samples so far, and returns when a rest ends.
    pub(super) fn update(
        &mut self,
        samples: u64,
        now_ns: u64,
        brief_threads: impl FnOnce() -> Vec<u32>,
    ) -> Option<u64> {
        let new = samples - std::mem::replace(&mut self.samples, samples);
        let own = if self.throttle.is_resting { new } else { 0 };
        let has_changed = self.throttle.spend(new - own, now_ns);
        let own_has_changed = self.own_throttle.spend(own, now_ns);
        if has_changed && self.throttle.is_resting {
            self.samplers.set_enabled(false);
            self.give_own_samplers(&brief_threads());
        }
        if has_changed || own_has_changed {
            let are_on = self.throttle.is_resting && !self.own_throttle.is_resting;
            self.own
                .values()
                .flatten()
                .for_each(|event| event.set_enabled(are_on));
        }
        if has_changed && !self.throttle.is_resting {
            self.samplers.set_enabled(true);
        }
        self.throttle.end_of_rest_ns()
    }

    fn give_own_samplers(&mut self, tids: &[u32]) {
        let max_threads = self.samplers.max_events / 4 / self.samplers.events_of_a_thread();
        let tids = &tids[..tids.len().min(max_threads)];
        self.own.retain(|tid, _| tids.contains(tid));
        for &tid in tids {
            // A thread that has just ended gets none.
            self.own
                .entry(tid)
                .or_insert_with(|| self.samplers.open(tid, |_| {}).unwrap_or_default());
        }
    }
}
