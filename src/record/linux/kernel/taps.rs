//! Opens the events of a recording, and their buffers.
//!
//! Each CPU has four buffers, so that a flood of costly records cannot push out those that are
//! counted: the scheduler's events, copies of stacks for those, samples of what the followed
//! programs ran, and changes to tasks and their mappings.

use std::sync::Mutex;
use std::{fs, io};

use perf_event_open_sys::bindings::{self, perf_event_attr};

use super::event::{KernelEvent, attribute_bytes, base_attributes, monotonic_ns};
use super::ring::Ring;
use super::samplers::{Samplers, Sampling};
use super::throttle::Throttle;
use super::tracefs::{Tracepoints, Use};
use crate::record::plan::Unwinding;
use crate::trace::Handling;
use crate::trace::perf::data::sample::Attributes;

/// A followed thread is sampled each time that it has run for this long.
pub const CLOCK_PERIOD_NS: u64 = 50_000;
/// How much of a stack is copied. Frame pointers, if there are any, lead on from there.
const COPIED_BYTES: u32 = 8192;

const COPIES_PER_SECOND: f64 = 10_000.0;

/// The size of one CPU's buffer, and of all CPUs' buffers of one kind.
const MOST_RING_BYTES: usize = 8 << 20;
const LEAST_RING_BYTES: usize = 64 << 10;
const MOST_BYTES_OF_A_KIND: usize = 128 << 20;
const MOST_TASK_RING_BYTES: usize = 512 << 10;

/// The frame, stack and instruction pointers, and on Arm the link register.
const USER_REGISTERS: u64 = match () {
    () if cfg!(target_arch = "x86_64") => 0b111 << 6,
    () if cfg!(target_arch = "aarch64") => 0b1111 << 29,
    () => 0,
};

fn software(event: u32) -> perf_event_attr {
    base_attributes(bindings::PERF_TYPE_SOFTWARE, event.into())
}

fn tracepoint(id: u16) -> perf_event_attr {
    base_attributes(bindings::PERF_TYPE_TRACEPOINT, id.into())
}

fn with_copy(mut attributes: perf_event_attr, unwinding: Unwinding) -> perf_event_attr {
    if unwinding != Unwinding::Fp {
        attributes.sample_type |=
            u64::from(bindings::PERF_SAMPLE_REGS_USER | bindings::PERF_SAMPLE_STACK_USER);
        attributes.sample_regs_user = USER_REGISTERS;
        attributes.sample_stack_user = COPIED_BYTES;
    }
    attributes
}

fn without_callchain(mut attributes: perf_event_attr) -> perf_event_attr {
    attributes.set_exclude_callchain_kernel(1);
    attributes.set_exclude_callchain_user(1);
    attributes
}

/// From a list such as `0-3,6`.
fn online_cpus() -> io::Result<Vec<u16>> {
    let list = fs::read_to_string("/sys/devices/system/cpu/online")?;
    let range = |text: &str| {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        Some(first.parse().ok()?..=last.parse().ok()?)
    };
    Ok(list.trim().split(',').filter_map(range).flatten().collect())
}

/// Fails if the kernel does not let this process trace a whole CPU.
pub fn check_rights() -> io::Result<()> {
    let cpu = online_cpus()?.first().copied().unwrap_or(0);
    KernelEvent::open(software(bindings::PERF_COUNT_SW_DUMMY), None, cpu).map(drop)
}

/// Each list of rings has one for each CPU, in the same order.
#[derive(Debug)]
pub struct Taps {
    pub scheduler: Vec<Ring>,
    /// Empty if stacks follow frame pointers.
    pub copies: Vec<Ring>,
    pub ran: Vec<Ring>,
    pub sampling: Sampling,
    /// The layout of the scheduler's samples, and that of the others.
    pub plain_layout: Attributes,
    pub copy_layout: Attributes,
    scheduler_events: Vec<KernelEvent>,
    copy_events: Vec<KernelEvent>,
    copy_throttle: Option<Throttle>,
    /// How many copies the throttle has been told of.
    copy_count: u64,
    /// About the size of a sample in `ran`.
    ran_sample_bytes: u64,
}

impl Taps {
    /// Also returns the rings of the changes to tasks, which are on at once. `sleep_timer` is the
    /// address of the kernel's function for the timers that end waits.
    pub fn open(
        tracepoints: &Tracepoints,
        unwinding: Unwinding,
        sleep_timer: Option<u64>,
    ) -> io::Result<(Self, Vec<Ring>)> {
        let unwinding = if USER_REGISTERS == 0 {
            Unwinding::Fp
        } else {
            unwinding
        };
        let cpus = online_cpus()?;
        let share = 1 << (MOST_BYTES_OF_A_KIND / cpus.len().max(1)).ilog2();
        let mut ring_bytes = MOST_RING_BYTES.min(share);
        let (mut taps, tasks) = loop {
            match Self::open_rings(tracepoints, &cpus, unwinding, ring_bytes) {
                // Only root may lock as much memory as it likes.
                Err(cause)
                    if cause.kind() == io::ErrorKind::OutOfMemory
                        && ring_bytes > LEAST_RING_BYTES =>
                {
                    ring_bytes /= 2
                }
                opened => break opened?,
            }
        };

        for known in &tracepoints.all {
            let plain = tracepoint(known.id);
            match (known.used_for, sleep_timer) {
                (Use::Switch | Use::Wake, _) => {
                    taps.scheduler_events
                        .extend(open_on(&taps.scheduler, plain, None)?);
                    let copying = with_copy(without_callchain(plain), unwinding);
                    taps.copy_events.extend(open_on(
                        &taps.copies,
                        copying,
                        Some("common_pid != 0"),
                    )?);
                }
                (Use::Idle, _) => {
                    taps.scheduler_events.extend(open_on(
                        &taps.scheduler,
                        without_callchain(plain),
                        None,
                    )?);
                }
                (Use::Timer, Some(address)) => {
                    let condition = format!("function == {address:#x}");
                    taps.scheduler_events.extend(open_on(
                        &taps.scheduler,
                        without_callchain(plain),
                        Some(&condition),
                    )?);
                }
                (Use::Handler(handling), _) => {
                    // Without one of these, the causes of some exits are less exact, and no more.
                    let events = open_on(
                        &taps.scheduler,
                        without_callchain(plain),
                        condition_for(handling),
                    );
                    taps.scheduler_events.extend(events.unwrap_or_default());
                }
                (Use::Timer, None) | (Use::SystemCall, _) => {}
            }
        }
        Ok((taps, tasks))
    }

    fn open_rings(
        tracepoints: &Tracepoints,
        cpus: &[u16],
        unwinding: Unwinding,
        bytes: usize,
    ) -> io::Result<(Self, Vec<Ring>)> {
        const SAMPLE_BYTES_BESIDE_COPY: u64 = 256;

        let dummy = software(bindings::PERF_COUNT_SW_DUMMY);
        let rings = |wake_bytes| {
            cpus.iter()
                .map(|&cpu| Ring::open(dummy, cpu, bytes, wake_bytes))
                .collect::<io::Result<Vec<_>>>()
        };
        let ran = rings(bytes / 2)?;
        let outputs = ran
            .iter()
            .map(|ring| Ok((ring.cpu, ring.owner.try_clone()?)));
        let copying = with_copy(dummy, unwinding);
        let layout = |attributes| {
            Attributes::parse(attribute_bytes(attributes)).ok_or(io::ErrorKind::InvalidData)
        };

        let taps = Self {
            scheduler: rings(bytes / 4)?,
            copies: if unwinding == Unwinding::Fp {
                Vec::new()
            } else {
                rings(bytes / 2)?
            },
            sampling: Sampling::new(Samplers {
                kinds: sampler_kinds(tracepoints, unwinding),
                outputs: outputs.collect::<io::Result<_>>()?,
                inherited: Mutex::default(),
            }),
            ran,
            plain_layout: layout(&dummy)?,
            copy_layout: layout(&copying)?,
            scheduler_events: Vec::new(),
            copy_events: Vec::new(),
            copy_throttle: (unwinding == Unwinding::Auto)
                .then(|| Throttle::new(COPIES_PER_SECOND, monotonic_ns())),
            copy_count: 0,
            ran_sample_bytes: u64::from(copying.sample_stack_user) + SAMPLE_BYTES_BESIDE_COPY,
        };
        let tasks = cpus
            .iter()
            .map(|&cpu| open_task_ring(cpu, bytes.min(MOST_TASK_RING_BYTES)));
        Ok((taps, tasks.collect::<io::Result<_>>()?))
    }

    pub fn rings(&self) -> impl Iterator<Item = &Ring> {
        self.scheduler.iter().chain(&self.copies).chain(&self.ran)
    }

    pub fn start(&self) {
        let events = self.copy_events.iter().chain(&self.scheduler_events);
        events.for_each(|event| event.set_enabled(true));
    }

    pub fn stop(&mut self) {
        let events = self.scheduler_events.iter().chain(&self.copy_events);
        events.for_each(|event| event.set_enabled(false));
        self.sampling.stop();
    }

    /// Rests or resumes the costly events, and returns when a rest ends. `brief_threads` gives the
    /// followed threads that wake often and run little.
    pub fn throttle(
        &mut self,
        now_ns: u64,
        brief_threads: impl FnOnce() -> Vec<u32>,
    ) -> Option<u64> {
        let bytes = |rings: &[Ring]| rings.iter().map(Ring::head).sum::<u64>();
        let samples = bytes(&self.ran) / self.ran_sample_bytes;
        let end_of_samplers_rest = self.sampling.update(samples, now_ns, brief_threads);

        let copies = bytes(&self.copies) / u64::from(COPIED_BYTES);
        let new_copies = copies - std::mem::replace(&mut self.copy_count, copies);
        if let Some(throttle) = &mut self.copy_throttle
            && throttle.spend(new_copies, now_ns)
        {
            self.copy_events
                .iter()
                .for_each(|event| event.set_enabled(!throttle.is_resting));
        }
        let end_of_copies_rest = self
            .copy_throttle
            .as_ref()
            .and_then(Throttle::end_of_rest_ns);
        end_of_samplers_rest
            .into_iter()
            .chain(end_of_copies_rest)
            .min()
    }
}

/// Only what an idle CPU handles can be why it woke. The softirqs for timers, the scheduler and RCU
/// say less than what raised them.
fn condition_for(handling: Handling) -> Option<&'static str> {
    match handling {
        Handling::Work => None,
        Handling::Softirq => Some("common_pid == 0 && vec != 1 && vec < 7"),
        _ => Some("common_pid == 0"),
    }
}

fn sampler_kinds(tracepoints: &Tracepoints, unwinding: Unwinding) -> Vec<perf_event_attr> {
    let mut clock = software(bindings::PERF_COUNT_SW_TASK_CLOCK);
    clock.sample_period = CLOCK_PERIOD_NS;
    let mut kinds = vec![with_copy(clock, unwinding)];
    if let Some(known) = tracepoints
        .all
        .iter()
        .find(|known| known.used_for == Use::SystemCall)
    {
        let mut calls = tracepoint(known.id);
        calls.set_exclude_callchain_kernel(1);
        kinds.push(with_copy(calls, unwinding));
    }
    kinds
}

fn open_on(
    rings: &[Ring],
    attributes: perf_event_attr,
    condition: Option<&str>,
) -> io::Result<Vec<KernelEvent>> {
    let open = |ring: &Ring| {
        let event = KernelEvent::open(attributes, None, ring.cpu)?;
        event.send_to(&ring.owner)?;
        condition.map_or(Ok(()), |condition| event.set_filter(condition))?;
        Ok(event)
    };
    rings.iter().map(open).collect()
}

/// Each of its records wakes the reader, who must look at a process before it is gone.
fn open_task_ring(cpu: u16, bytes: usize) -> io::Result<Ring> {
    let mut attributes = software(bindings::PERF_COUNT_SW_DUMMY);
    attributes.set_disabled(0);
    attributes.set_task(1);
    attributes.set_comm(1);
    attributes.set_comm_exec(1);
    attributes.set_mmap(1);
    attributes.set_mmap2(1);
    attributes.set_build_id(1);
    Ring::open(attributes, cpu, bytes, 1).or_else(|_| {
        // Kernels before 5.12 give no build ids.
        attributes.set_build_id(0);
        Ring::open(attributes, cpu, bytes, 1)
    })
}
