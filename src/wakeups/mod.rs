//! Finds the wakeups in traces, and answers questions about them.

mod chains;
mod chrome;
mod diagnosis;
mod findings;
mod frames;
mod intervals;
mod names;
mod options;
mod pairing;
mod paths;
mod profile;
mod selection;
mod summarize;
pub(crate) mod summary;
mod suspects;
mod tally;
mod thread_graph;

pub(crate) use chains::Origin;
use foldhash::HashSet;
pub use options::{Frames, GraphKind, Ids, Side, TraceOptions, Weight};
use pairing::{Pairer, Seen};
pub(crate) use profile::{Layout, Shape, Spelling};
pub(crate) use summarize::ProcessSummary;
use tally::{Pair, Pairs, Tally, ThreadTally, Waker, Weights};

use crate::messages::{Result, Warnings};
use crate::profile::{Layer, LocationId};
use crate::symbols::Symbolizer;
use crate::trace::{Reading, StackId, ThreadId, Trace, TraceFile};

/// The wakeups of one or more traces, whose windows follow one another.
#[derive(Debug, Default)]
pub(crate) struct Wakeups {
    trace: Trace,
    tally: Tally,
    /// One for each trace.
    seen: Vec<Seen>,
    /// How many threads there were after each trace.
    thread_counts: Vec<usize>,
    /// The length of a trace that ends before the window starts.
    too_short_ns: Option<u64>,
    all_wakeups: bool,
    /// By process.
    chrome_types: Vec<Option<chrome::ChromeType>>,
    shared_names: HashSet<String>,
    /// By location.
    layers: Vec<Layer>,
    /// By thread.
    selected: Vec<bool>,
}

/// Which stacks a report needs function names for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Needs {
    Nothing,
    /// Those that tell an interrupt's kind.
    Interrupts,
    /// Those, and where the threads in the findings wait.
    Findings,
    Stacks(Weight),
}

impl Wakeups {
    pub fn add_trace(
        &mut self,
        file: TraceFile,
        options: &TraceOptions,
        reading: &mut Reading<'_>,
    ) -> Result<()> {
        let mut pairer = Pairer::new(&mut self.tally, options);
        let length_ns = self.trace.read(file, reading, &mut pairer)?;
        self.seen.push(pairer.finish(length_ns));
        self.thread_counts.push(self.trace.tasks.threads.len());
        if options
            .from_s
            .is_some_and(|from_s| from_s > 0.0 && from_s >= length_ns as f64 / 1e9)
        {
            self.too_short_ns = Some(length_ns);
        }
        Ok(())
    }

    /// What to say if a trace ends before the window starts.
    pub fn missed_window(&self) -> Option<String> {
        let length_s = self.too_short_ns? as f64 / 1e9;
        let trace = if self.seen.len() > 1 {
            "one of these"
        } else {
            "the trace"
        };
        Some(format!(
            "{trace} is only {length_s:.3} s long, and the window starts later; times count from its start"
        ))
    }

    /// Call after the last trace. Returns the filters that match nothing.
    pub fn finish(&mut self, options: &TraceOptions) -> Vec<String> {
        let Trace { tasks, code, .. } = &self.trace;
        self.all_wakeups = options.all_wakeups;
        self.chrome_types = chrome::types(&tasks.processes);
        self.shared_names = names::shared_names(tasks);
        self.layers = (0..code.locations.len())
            .map(|location| code.layer(LocationId::new(location)))
            .collect();
        self.select(options)
    }

    pub fn duration_s(&self) -> f64 {
        self.tally.duration_ns as f64 / 1e9
    }

    fn rate(&self, count: u64) -> Option<f64> {
        (self.tally.duration_ns > 0).then(|| count as f64 / self.duration_s())
    }

    fn pairs(&self, weight: Weight) -> &Pairs {
        if weight == Weight::Cpu {
            &self.tally.cpu_samples
        } else {
            &self.tally.wakeups
        }
    }

    fn selected_pairs<'a>(&'a self, pairs: &'a Pairs) -> impl Iterator<Item = &'a (Pair, Weights)> {
        pairs
            .rows
            .iter()
            .filter(|(pair, _)| self.is_selected(pair.thread))
    }

    fn selected_threads(&self) -> impl Iterator<Item = (ThreadId, &ThreadTally)> {
        let threads = self
            .tally
            .threads
            .iter()
            .enumerate()
            .map(|(index, tally)| (ThreadId::new(index), tally));
        threads.filter(|&(thread, _)| self.is_selected(thread))
    }

    /// Looks up each distinct address that a report needs, once.
    pub fn symbolize(
        &mut self,
        needs: Needs,
        symbolizer: &mut Symbolizer,
        warnings: &mut Warnings,
    ) {
        if needs == Needs::Nothing {
            return;
        }
        let stacks = &self.trace.stacks;
        let mut weights = vec![0u64; self.trace.code.locations.len()];
        let mut want = |frames: &[LocationId], count: u64| {
            frames
                .iter()
                .for_each(|frame| weights[frame.index()] += count)
        };
        let of_interrupt = |stack: StackId| self.interrupt_frames(stacks.frames(stack));
        if needs != Needs::Stacks(Weight::Cpu) {
            self.tally.causes.iter().for_each(|(cause, &count)| {
                want(of_interrupt(cause.interrupt.unwrap_or_default()), count)
            });
        }
        let suspects = if needs == Needs::Interrupts {
            Vec::new()
        } else {
            self.suspect_threads()
        };
        let weight = if let Needs::Stacks(weight) = needs {
            weight
        } else {
            Weight::Wakeups
        };
        for (pair, Weights { count, .. }) in &self.pairs(weight).rows {
            let is_shown = matches!(needs, Needs::Stacks(_)) && self.is_selected(pair.thread);
            if is_shown {
                want(stacks.frames(pair.stack), *count);
                want(stacks.frames(pair.waker_stack), *count);
                continue;
            }
            if suspects.contains(&pair.thread) {
                want(self.frames_to_name(stacks.frames(pair.stack)), *count);
            }
            if pair.waker == Waker::Interrupt {
                want(of_interrupt(pair.waker_stack), *count);
            }
        }
        let wanted = weights
            .into_iter()
            .enumerate()
            .filter(|&(_, weight)| weight > 0);
        let wanted: Vec<_> = wanted
            .map(|(location, weight)| (LocationId::new(location), weight))
            .collect();
        symbolizer.symbolize(&mut self.trace.code, &wanted, warnings);
    }
}
