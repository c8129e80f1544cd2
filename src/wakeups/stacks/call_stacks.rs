//! Chooses the frames of a stack that a report shows.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use crate::messages::Warnings;
use crate::profile::{Code, Layer, LocationId};
use crate::symbols::Symbolizer;
use crate::trace::interrupts::InterruptKind;
use crate::trace::{StackId, Trace, interrupts};
use crate::util::text::file_name;
use crate::wakeups::options::Frames;
use crate::wakeups::subject::strangers::Visibility;

/// Kernel functions that every wait or wake goes through, by prefix. They say nothing of why.
const SCHEDULER: &[&str] = &[
    "__schedule",
    "schedule",
    "io_schedule",
    "preempt_schedule",
    "__cond_resched",
    "finish_task_switch",
    "context_switch",
    "__switch_to",
    "try_to_wake_up",
    "ttwu_",
    "wake_up_",
    "__wake_up",
    "default_wake_function",
    "autoremove_wake_function",
    "swake_up",
    "perf_trace_",
    "__traceiter_",
    "trace_sched_",
    "trace_event_",
    "ftrace_raw_event_",
    "__ftrace_trace_stack",
    "trace_buffer_",
    "SwapContext",
    "KiSwapContext",
    "KiSwapThread",
    "KiCommitThreadWait",
    "KeWaitFor",
    "KiDeferredReady",
    "KiReadyThread",
    "KiExitDispatcher",
    "KiProcessThreadWaitList",
    "KeSetEvent",
    "Etw",
];

/// An interrupt's entry takes at most so many frames.
const ENTRY_FRAMES: usize = 6;

/// A trace's stacks, with the function names that have been looked up for one query.
#[derive(Debug)]
pub(crate) struct CallStacks {
    trace: Arc<Trace>,
    pub code: Code,
    /// By stack. `None` if all of each may be shown.
    visibility: Option<Vec<Visibility>>,
    /// By location.
    layers: Vec<Layer>,
    /// By location: whether its name, if it has one by now, is that of an interrupt's entry.
    is_entry: Vec<bool>,
    /// By location, the kind of interrupt that its names suggest.
    interrupt_signs: Vec<OnceLock<Option<InterruptKind>>>,
}

/// Remembers the kind of each interrupt's stack.
pub(crate) struct InterruptKinds<'a> {
    stacks: &'a CallStacks,
    known: HashMap<StackId, InterruptKind>,
}

impl<'a> InterruptKinds<'a> {
    pub fn new(stacks: &'a CallStacks) -> Self {
        Self {
            stacks,
            known: HashMap::default(),
        }
    }

    pub fn of(&mut self, stack: StackId) -> InterruptKind {
        *self
            .known
            .entry(stack)
            .or_insert_with(|| self.stacks.interrupt_kind(stack))
    }
}

impl CallStacks {
    pub fn new(trace: &Arc<Trace>, visibility: Option<Vec<Visibility>>) -> Self {
        let mut code = trace.code.clone();
        code.hide_kernel_addresses_in_names();
        let locations = (0..code.locations.len()).map(LocationId::new);
        let mut stacks = Self {
            trace: Arc::clone(trace),
            layers: locations.map(|location| code.layer(location)).collect(),
            is_entry: Vec::new(),
            interrupt_signs: Vec::new(),
            visibility,
            code,
        };
        stacks.classify_names();
        stacks
    }

    /// Looks up the names of these locations.
    pub fn symbolize(
        &mut self,
        wanted: &[(LocationId, u64)],
        symbolizer: &Symbolizer,
        warnings: &mut Warnings,
    ) {
        symbolizer.symbolize_locations(&mut self.code, wanted, warnings);
        self.classify_names();
    }

    fn classify_names(&mut self) {
        let is_entry = |frame| {
            self.layer(frame) == Layer::Kernel
                && self.function_names(frame).any(interrupts::is_entry)
        };
        self.is_entry = (0..self.layers.len())
            .map(LocationId::new)
            .map(is_entry)
            .collect();
        self.interrupt_signs = vec![OnceLock::new(); self.layers.len()];
    }

    /// All the frames of a stack that may be shown. Innermost first, as are all the stacks here.
    pub fn all(&self, stack: StackId) -> &[LocationId] {
        let frames = self.trace.stacks.frames(stack);
        match self
            .visibility
            .as_ref()
            .map_or(Visibility::Whole, |all| all[stack.index()])
        {
            Visibility::Whole => frames,
            Visibility::Interrupt => self.interrupt_part(frames),
            Visibility::Hidden => &[],
        }
    }

    fn interrupt_kind(&self, stack: StackId) -> InterruptKind {
        let tell = |&frame: &LocationId| {
            *self.interrupt_signs[frame.index()].get_or_init(|| {
                let module = self
                    .code
                    .location(frame)
                    .mapping()
                    .map(|module| file_name(module.path));
                self.function_names(frame)
                    .chain(module)
                    .find_map(InterruptKind::by_name)
            })
        };
        // The innermost name decides, as a timer's interrupt also runs others' softirqs.
        let told = self.of_interrupt(stack).iter().find_map(tell);
        told.unwrap_or(InterruptKind::Other)
    }

    /// Innermost first.
    pub fn function_names(&self, frame: LocationId) -> impl Iterator<Item = &str> {
        let code = &self.code;
        code.locations[frame]
            .lines
            .iter()
            .map(|line| &code.strings[code.functions[line.function].name])
    }

    pub fn layer(&self, frame: LocationId) -> Layer {
        self.layers[frame.index()]
    }

    /// The part of an interrupt's stack that is the interrupt's, as far as names tell.
    pub fn of_interrupt(&self, stack: StackId) -> &[LocationId] {
        self.interrupt_part(self.all(stack))
    }

    fn interrupt_part<'a>(&self, stack: &'a [LocationId]) -> &'a [LocationId] {
        let kernel = &stack[..stack
            .iter()
            .take_while(|&&frame| self.layer(frame) == Layer::Kernel)
            .count()];
        let is_entry = |frame: &LocationId| self.is_entry[frame.index()];
        let Some(first) = kernel.iter().position(is_entry) else {
            return kernel;
        };
        // Further out there may be another interrupt, which this one interrupted.
        let near = &kernel[first..kernel.len().min(first + ENTRY_FRAMES)];
        &kernel[..=first + near.iter().rposition(is_entry).unwrap_or(0)]
    }

    pub fn shown(&self, id: StackId, frames: Frames, is_interrupt: bool) -> &[LocationId] {
        let stack = self.all(id);
        let from = |is_shown: &dyn Fn(LocationId) -> bool| {
            &stack[stack
                .iter()
                .position(|&frame| is_shown(frame))
                .unwrap_or(stack.len())..]
        };
        match frames {
            Frames::All => stack,
            // The user frames below an interrupt are those of a thread that is not to blame.
            Frames::User if is_interrupt => &[],
            Frames::User => from(&|frame| self.layer(frame) != Layer::Kernel),
            Frames::App if is_interrupt => self.past_scheduler(self.of_interrupt(id)),
            Frames::App => {
                let own = from(&|frame| {
                    self.layer(frame) == Layer::Application && !self.is_inlined_wrapper(frame)
                });
                let user = from(&|frame| self.layer(frame) != Layer::Kernel);
                // Unwinding without frame pointers ends in stray words, which say nothing.
                let is_known = |frame: &LocationId| {
                    let location = &self.code.locations[*frame];
                    location.mapping.is_some() || !location.lines.is_empty()
                };
                match user.iter().rposition(is_known) {
                    _ if own.iter().any(is_known) => own,
                    Some(last) => &user[..=last],
                    None => self.past_scheduler(&stack[..stack.len() - user.len()]),
                }
            }
        }
    }

    /// The frames that must have names for a stack's innermost shown frame to have one. Leaving
    /// out the rest spares the summary the C library's debug information.
    pub fn to_name(&self, stack: StackId) -> &[LocationId] {
        match self.shown(stack, Frames::App, false) {
            [first, ..] if self.layer(*first) != Layer::Kernel => std::slice::from_ref(first),
            _ => self.all(stack),
        }
    }

    /// `perf script` names no module for an inlined function, but the C library's names give it
    /// away.
    pub fn is_inlined_wrapper(&self, frame: LocationId) -> bool {
        self.code.locations[frame].mapping.is_none()
            && self
                .function_names(frame)
                .last()
                .is_some_and(|name| name.starts_with("__") || name.starts_with("futex_"))
    }

    /// Kernel frames from the first that says something: a function past the scheduler, or a
    /// driver.
    fn past_scheduler<'a>(&self, kernel: &'a [LocationId]) -> &'a [LocationId] {
        let code = &self.code;
        let says_something = |&frame: &LocationId| match self.function_names(frame).last() {
            Some(name) => !SCHEDULER.iter().any(|start| name.starts_with(start)),
            None => code.module_offset(frame).is_some_and(|(mapping, _)| {
                let module = file_name(&code.strings[mapping.path]);
                module.to_ascii_lowercase().ends_with(".sys")
            }),
        };
        &kernel[kernel
            .iter()
            .position(says_something)
            .unwrap_or(kernel.len())..]
    }
}
