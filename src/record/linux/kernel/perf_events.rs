//! Opens the events of a recording, and their buffers.
//!
//! Each CPU has four buffers, so that a flood of costly records cannot push out those that are
//! counted: the scheduler's events, copies of stacks for those, samples of what the followed
//! programs ran, and changes to tasks and their mappings.

use std::sync::Mutex;
use std::{fs, io};

use perf_event_open_sys::bindings::{self, perf_event_attr};

use super::event::{KernelEvent, attribute_bytes, base_attributes, monotonic_ns};
use super::hotplug::Hotplug;
use super::ring::Ring;
use super::samplers::{Samplers, Sampling};
use super::throttle::Throttle;
use super::tracefs::{TracepointRole, Tracepoints};
use crate::record::plan::Unwinding;
use crate::trace::HandlerKind;
use crate::trace::perf::data::sample::Attributes;

/// A followed thread is sampled each time that it has run for this long.
pub const CLOCK_PERIOD_NS: u64 = 50_000;
/// How much of a stack is copied. Frame pointers, if there are any, lead on from there.
const COPIED_BYTES: u32 = 8192;

const COPIES_PER_SECOND: f64 = 10_000.0;

/// The size of one of a CPU's buffers. The kernel locks their memory.
const MAX_RING_BYTES: usize = 8 << 20;
const MIN_RING_BYTES: usize = 64 << 10;
const MAX_TASK_RING_BYTES: usize = 512 << 10;
const HOTPLUG_RING_BYTES: usize = 32 << 10;
/// The samplers take no more files than this, or than half of the limit.
const MAX_SAMPLER_EVENTS: u64 = 4096;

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

/// What to open.
#[derive(Clone, Debug)]
pub struct PerfEventPlan {
    pub tracepoints: Tracepoints,
    pub unwinding: Unwinding,
    /// The followed threads are sampled.
    pub samples: bool,
    /// The address of the kernel's function for the timers that end waits.
    pub sleep_timer: Option<u64>,
    /// What the buffers of all CPUs may take together, unless that leaves each too little.
    pub buffer_bytes: usize,
    /// The process's limit on open files.
    pub max_files: u64,
}

/// The buffers and events of one CPU.
#[derive(Debug)]
pub struct CpuEvents {
    pub scheduler: Ring,
    /// `None` if stacks follow frame pointers.
    pub copies: Option<Ring>,
    pub ran: Ring,
    hotplug: Ring,
    /// The owner of its ring of changes to tasks, which the watcher reads.
    tasks: KernelEvent,
    /// Those that are on for the whole recording.
    events: Vec<KernelEvent>,
    copy_events: Vec<KernelEvent>,
}

impl CpuEvents {
    /// Also returns the ring of the changes to tasks. No event is open yet.
    fn open_rings(cpu: u16, unwinding: Unwinding, bytes: usize) -> io::Result<(Self, Ring)> {
        let dummy = software(bindings::PERF_COUNT_SW_DUMMY);
        let ring = |bytes, wake_bytes| Ring::open(dummy, cpu, bytes, wake_bytes);
        // Each of its records wakes the reader, who must look at a process before it is gone.
        let tasks = ring(bytes.min(MAX_TASK_RING_BYTES), 1)?;
        let perf_events = Self {
            scheduler: ring(bytes, bytes / 4)?,
            copies: (unwinding != Unwinding::Fp)
                .then(|| ring(bytes, bytes / 2))
                .transpose()?,
            ran: ring(bytes, bytes / 2)?,
            hotplug: ring(HOTPLUG_RING_BYTES, 1)?,
            tasks: tasks.owner.try_clone()?,
            events: Vec::new(),
            copy_events: Vec::new(),
        };
        Ok((perf_events, tasks))
    }

    /// Opens its events in place of any that it has. Only the changes to tasks are on at once.
    fn open_events(&mut self, plan: &PerfEventPlan) -> io::Result<()> {
        self.events.clear();
        self.copy_events.clear();
        let cpu = self.scheduler.cpu;
        let open = |output: &KernelEvent, attributes, condition: Option<&str>| {
            let event = KernelEvent::open(attributes, None, cpu)?;
            event.send_to(output)?;
            condition.map_or(Ok(()), |condition| event.set_filter(condition))?;
            Ok::<_, io::Error>(event)
        };
        // Kernels before 5.12 give no build ids.
        let changes = open(&self.tasks, task_changes(true), None)
            .or_else(|_| open(&self.tasks, task_changes(false), None))?;
        changes.set_enabled(true);
        self.events.push(changes);
        let scheduler = &self.scheduler.owner;
        for known in &plan.tracepoints.all {
            let plain = tracepoint(known.id);
            let bare = without_callchain(plain);
            match (known.role, plan.sleep_timer) {
                (TracepointRole::Switch | TracepointRole::Wake, _) => {
                    self.events.push(open(scheduler, plain, None)?);
                    if let Some(copies) = &self.copies {
                        self.copy_events.push(open(
                            &copies.owner,
                            with_copy(bare, plan.unwinding),
                            Some("common_pid != 0"),
                        )?);
                    }
                }
                (TracepointRole::Idle, _) => self.events.push(open(scheduler, bare, None)?),
                (TracepointRole::Timer, Some(address)) => {
                    self.events.push(open(
                        scheduler,
                        bare,
                        Some(&format!("function == {address:#x}")),
                    )?);
                }
                // Without one of these, the causes of some exits are less exact, and no more.
                (TracepointRole::Handler(handling), _) => self
                    .events
                    .extend(open(scheduler, bare, condition_for(handling)).ok()),
                (TracepointRole::Hotplug, _) => {
                    self.events.push(open(&self.hotplug.owner, bare, None)?)
                }
                (TracepointRole::Timer, None) | (TracepointRole::SystemCall, _) => {}
            }
        }
        Ok(())
    }

    fn set_enabled(&self, is_enabled: bool, copies_too: bool) {
        let copy_events = self.copy_events.iter().filter(|_| copies_too);
        copy_events
            .chain(&self.events)
            .for_each(|event| event.set_enabled(is_enabled));
    }
}

#[derive(Debug)]
pub struct PerfEvents {
    pub cpus: Vec<CpuEvents>,
    pub sampling: Sampling,
    /// The layout of the scheduler's samples, and that of the others.
    pub plain_layout: Attributes,
    pub copy_layout: Attributes,
    plan: PerfEventPlan,
    ring_bytes: usize,
    hotplug: Hotplug,
    copy_throttle: Option<Throttle>,
    /// How many copies the throttle has been told of.
    copy_count: u64,
    /// About the size of a sample in a CPU's `ran`.
    ran_sample_bytes: u64,
}

impl PerfEvents {
    /// Also returns the rings of the changes to tasks, which are on at once.
    pub fn open(mut plan: PerfEventPlan) -> io::Result<(Self, Vec<Ring>)> {
        const LARGE_RINGS_OF_A_CPU: usize = 3;
        const SAMPLE_BYTES_BESIDE_COPY: u64 = 256;
        if USER_REGISTERS == 0 {
            plan.unwinding = Unwinding::Fp;
        }
        let online = online_cpus()?;
        let share = plan.buffer_bytes / LARGE_RINGS_OF_A_CPU / online.len().max(1);
        let mut ring_bytes = 1 << share.clamp(MIN_RING_BYTES, MAX_RING_BYTES).ilog2();
        let (mut cpus, task_rings): (Vec<_>, _) = loop {
            let open = |&cpu| CpuEvents::open_rings(cpu, plan.unwinding, ring_bytes);
            match online.iter().map(open).collect::<io::Result<_>>() {
                // Only root may lock as much memory as it likes.
                Err(cause)
                    if cause.kind() == io::ErrorKind::OutOfMemory
                        && ring_bytes > MIN_RING_BYTES =>
                {
                    ring_bytes /= 2
                }
                opened => break opened?,
            }
        };
        cpus.iter_mut().try_for_each(|cpu| cpu.open_events(&plan))?;

        let outputs = cpus
            .iter()
            .map(|cpu| Ok((cpu.ran.cpu, cpu.ran.owner.try_clone()?)));
        let dummy = software(bindings::PERF_COUNT_SW_DUMMY);
        let copying = with_copy(dummy, plan.unwinding);
        let layout = |attributes| {
            Attributes::parse(attribute_bytes(attributes)).ok_or(io::ErrorKind::InvalidData)
        };
        let perf_events = Self {
            sampling: Sampling::new(Samplers {
                kinds: if plan.samples {
                    sampler_kinds(&plan.tracepoints, plan.unwinding)
                } else {
                    Vec::new()
                },
                outputs: outputs.collect::<io::Result<_>>()?,
                inherited: Mutex::default(),
                max_events: MAX_SAMPLER_EVENTS.min(plan.max_files / 2) as usize,
            }),
            cpus,
            plain_layout: layout(&dummy)?,
            copy_layout: layout(&copying)?,
            ring_bytes,
            hotplug: Hotplug::default(),
            copy_throttle: (plan.unwinding == Unwinding::Auto)
                .then(|| Throttle::new(COPIES_PER_SECOND, monotonic_ns())),
            copy_count: 0,
            ran_sample_bytes: u64::from(copying.sample_stack_user) + SAMPLE_BYTES_BESIDE_COPY,
            plan,
        };
        Ok((perf_events, task_rings))
    }

    pub fn rings(&self) -> impl Iterator<Item = &Ring> {
        self.cpus.iter().flat_map(|cpu| {
            [&cpu.scheduler, &cpu.ran, &cpu.hotplug]
                .into_iter()
                .chain(&cpu.copies)
        })
    }

    pub fn start(&self) {
        self.cpus.iter().for_each(|cpu| cpu.set_enabled(true, true));
    }

    pub fn stop(&mut self) {
        self.cpus
            .iter()
            .for_each(|cpu| cpu.set_enabled(false, true));
        self.sampling.stop();
    }

    /// When the CPUs that are changing should next be looked at.
    pub fn hotplug_due_ns(&self) -> Option<u64> {
        self.hotplug.due_ns
    }

    /// Records the CPUs that have come online. Returns the rings of the changes to tasks of those
    /// that are new.
    pub fn follow_hotplug(&mut self, now_ns: u64) -> Vec<Ring> {
        for cpu in &mut self.cpus {
            self.hotplug
                .read(&mut cpu.hotplug, &self.plain_layout, now_ns);
        }
        let is_copying = self
            .copy_throttle
            .as_ref()
            .is_none_or(|throttle| !throttle.is_resting);
        let mut task_rings = Vec::new();
        // Opening fails for a CPU that is offline, which is looked at again when it returns.
        for number in self.hotplug.take_changed(now_ns) {
            let is_it = |cpu: &&mut CpuEvents| cpu.scheduler.cpu == number;
            if !self.cpus.iter_mut().any(|cpu| is_it(&cpu))
                && let Ok((cpu, tasks)) =
                    CpuEvents::open_rings(number, self.plan.unwinding, self.ring_bytes)
            {
                self.cpus.push(cpu);
                task_rings.push(tasks);
            }
            if let Some(cpu) = self.cpus.iter_mut().find(is_it)
                && cpu.open_events(&self.plan).is_ok()
            {
                cpu.set_enabled(true, is_copying);
            }
        }
        task_rings
    }

    /// Rests or resumes the costly events, and returns when a rest ends. `brief_threads` gives the
    /// followed threads that wake often and run little.
    pub fn throttle(
        &mut self,
        now_ns: u64,
        brief_threads: impl FnOnce() -> Vec<u32>,
    ) -> Option<u64> {
        let samples =
            self.cpus.iter().map(|cpu| cpu.ran.head()).sum::<u64>() / self.ran_sample_bytes;
        let end_of_samplers_rest = self.sampling.update(samples, now_ns, brief_threads);

        let copies = self.cpus.iter().flat_map(|cpu| &cpu.copies).map(Ring::head);
        let copies = copies.sum::<u64>() / u64::from(COPIED_BYTES);
        let new_copies = copies - std::mem::replace(&mut self.copy_count, copies);
        if let Some(throttle) = &mut self.copy_throttle
            && throttle.spend(new_copies, now_ns)
        {
            let events = self.cpus.iter().flat_map(|cpu| &cpu.copy_events);
            events.for_each(|event| event.set_enabled(!throttle.is_resting));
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
fn condition_for(handling: HandlerKind) -> Option<&'static str> {
    match handling {
        HandlerKind::Work => None,
        HandlerKind::Softirq => Some("common_pid == 0 && vec != 1 && vec < 7"),
        _ => Some("common_pid == 0"),
    }
}

fn sampler_kinds(tracepoints: &Tracepoints, unwinding: Unwinding) -> Vec<perf_event_attr> {
    let mut clock = software(bindings::PERF_COUNT_SW_TASK_CLOCK);
    clock.sample_period = CLOCK_PERIOD_NS;
    let mut kinds = vec![with_copy(clock, unwinding)];
    if let Some(known) = tracepoints.role(TracepointRole::SystemCall) {
        let mut calls = tracepoint(known.id);
        calls.set_exclude_callchain_kernel(1);
        kinds.push(with_copy(calls, unwinding));
    }
    kinds
}

fn task_changes(with_build_ids: bool) -> perf_event_attr {
    let mut attributes = software(bindings::PERF_COUNT_SW_DUMMY);
    attributes.set_task(1);
    attributes.set_comm(1);
    attributes.set_comm_exec(1);
    attributes.set_mmap(1);
    attributes.set_mmap2(1);
    attributes.set_build_id(with_build_ids.into());
    attributes
}
