//! Turns pairs into a profile, which is all that the report engine knows.

use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};
use smallvec::SmallVec;

use super::call_stacks::InterruptKinds;
use super::pairs::{Pair, Weights};
use super::sample_types::{Column, columns, six_types};
use super::shares;
use super::shown::ShownStacks;
use crate::messages::Result;
use crate::profile::{FrameKind, Label, Line, LocationId, NewSample, Profile, ProfileBuilder};
use crate::trace::{ProcessRole, StackId, ThreadId};
use crate::wakeups::findings::place::Place;
use crate::wakeups::names::UNKNOWN_WAKER;
use crate::wakeups::options::{Frames, Ids, Side, Weight};
use crate::wakeups::scheduler::facts::Waker;
use crate::wakeups::scope::Scope;
use crate::wakeups::summary::{Finding, LoopCallback};

/// Values are integers, so a count per second is held in millionths.
const MICROHERTZ_PER_HERTZ: f64 = 1e6;

/// The frame on top of a woken stack that stands in for the code that ran.
const NOT_SAMPLED: &str = "(not sampled)";

/// The keys of the labels that every sample has.
pub(crate) mod label {
    pub const PROCESS: &str = "process";
    pub const THREAD: &str = "thread";
    pub const WAKER: &str = "waker";
}

/// What the samples of a trace's profile are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    /// One for each distinct stack of a side, or of both joined.
    Stacks(Side),
    /// Woken and waker stacks apart, in IdleWakeups' six sample types.
    SixTypes,
}

/// How pseudo-frames are spelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spelling {
    /// `thread poller`, which cannot be taken for a function of that name.
    Ours,
    IdleWakeups {
        splits_chrome: bool,
        marks_woken_thread: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub layout: Layout,
    pub weight: Weight,
    pub frames: Frames,
    pub ids: Option<Ids>,
    pub spelling: Spelling,
    /// For comparing traces: values are per second, and nothing is named by an id.
    pub per_second: bool,
    /// For means: a count of wakeups comes before the weight.
    pub leads_with_count: bool,
    /// Samples have the labels `pid`, `tid` and `arrow` too, by which a page picks them.
    pub labels_ids: bool,
    /// The wait of an event loop ends in the callbacks that the findings name.
    pub shows_callbacks: bool,
}

/// The names of a woken thread and its waker.
#[derive(Default, PartialEq, Eq, Hash)]
pub(crate) struct PairLabels {
    process: String,
    thread: String,
    waker: String,
    /// Empty unless they are asked for.
    pid: String,
    tid: String,
    arrow: String,
}

impl PairLabels {
    pub fn new(
        scope: &Scope,
        pair: &Pair,
        kinds: &mut InterruptKinds<'_>,
        hides_ids: bool,
    ) -> Self {
        let names = &scope.names;
        Self {
            process: names.process_label(pair.thread),
            thread: names.thread(pair.thread).unwrap_or_default().to_owned(),
            waker: match pair.waker {
                Waker::Unknown => String::new(),
                Waker::Interrupt => names.interrupt_label(pair.thread, kinds.of(pair.waker_stack)),
                Waker::Thread(waker) if hides_ids => names.process_label(waker),
                Waker::Thread(waker) => names.long_label(waker),
            },
            ..Self::default()
        }
    }

    pub fn labels(&self) -> Vec<Label<'_>> {
        let texts = [
            (label::PROCESS, &self.process),
            (label::THREAD, &self.thread),
            (label::WAKER, &self.waker),
            ("pid", &self.pid),
            ("tid", &self.tid),
            ("arrow", &self.arrow),
        ];
        texts
            .into_iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(key, text)| Label::text(key, text))
            .collect()
    }
}

/// What tells one sample from another.
#[derive(PartialEq, Eq, Hash)]
struct SampleKey {
    stack: Vec<LocationId>,
    waker: Option<Vec<LocationId>>,
    /// An index into the label sets.
    labels: usize,
}

struct PairCollector<'a> {
    scope: &'a Scope,
    shape: Shape,
    builder: ProfileBuilder,
    kinds: InterruptKinds<'a>,
    shown: ShownStacks<'a>,
    /// Each thread's pseudo-frames: its own, then its process's.
    roots: HashMap<ThreadId, [LocationId; 2]>,
    label_sets: IndexSet<PairLabels, foldhash::fast::RandomState>,
    samples: IndexMap<SampleKey, SmallVec<[u64; 2]>, foldhash::fast::RandomState>,
    columns: Vec<Column>,
}

pub(crate) fn profile(scope: &Scope, shape: Shape) -> Result<Profile> {
    let mut collector = PairCollector {
        scope,
        shape,
        builder: start_profile(scope, shape.weight),
        columns: match shape.layout {
            Layout::SixTypes => six_types(),
            Layout::Stacks(_) => columns(scope, shape.weight),
        },
        kinds: InterruptKinds::new(&scope.stacks),
        shown: ShownStacks::new(scope, shape.frames),
        roots: HashMap::default(),
        label_sets: IndexSet::default(),
        samples: IndexMap::default(),
    };
    for (number, (pair, weights)) in scope.pairs(shape.weight).enumerate() {
        if !scope.shows_what_ran {
            let stack = collector.thread_stack(pair.thread, pair.stack);
            if !shape.shows_callbacks || collector.add_callbacks(pair, &stack, weights).is_none() {
                collector.add_pair(pair, stack, weights);
            }
            continue;
        }
        for (ran, part) in shares::by_what_ran(scope, number, pair, weights) {
            if part.of(shape.weight) > 0 || shape.leads_with_count && part.count > 0 {
                let stack = collector.ran_stack(pair, ran);
                collector.add_pair(pair, stack, &part);
            }
        }
    }
    collector.finish()
}

/// A builder that has the trace's locations, and no sample type yet.
pub(crate) fn start_profile(scope: &Scope, weight: Weight) -> ProfileBuilder {
    let mut builder = ProfileBuilder::with_code(scope.stacks.code.clone());
    builder.set_system_wide();
    builder.set_duration_ns(saturating_i64(scope.duration_ns(weight)));
    builder
}

/// The profile, with none of the trace's code that its samples lack, and no kernel address.
pub(crate) fn finish_profile(builder: ProfileBuilder) -> Profile {
    builder.build().compacted().without_kernel_addresses()
}

pub(crate) fn saturating_i64(value: u64) -> i64 {
    value.try_into().unwrap_or(i64::MAX)
}

impl PairCollector<'_> {
    fn pseudo_frame(&mut self, name: &str, kind: FrameKind) -> LocationId {
        self.builder.location(&[Line::new(name).of_kind(kind)])
    }

    /// The names of a thread's own frame and of its process's.
    fn root_names(&self, thread: ThreadId) -> [String; 2] {
        let names = &self.scope.names;
        let ids = self.shape.ids.filter(|_| !self.shape.per_second);
        let with_id = |label: &str, id: Option<u32>| {
            id.map_or_else(|| label.to_owned(), |id| format!("{label} ({id})"))
        };
        let shown_tid = (ids == Some(Ids::Thread)).then(|| names.tid(thread));
        let shown_pid = ids.and(names.pid(thread));
        if let Spelling::IdleWakeups { splits_chrome, .. } = self.shape.spelling {
            let process = match splits_chrome {
                true => &names.process_label(thread),
                false => names.owner(thread),
            };
            return [
                with_id(names.thread(thread).unwrap_or("anonymous"), shown_tid),
                with_id(process, shown_pid),
            ];
        }
        let name = match names.thread(thread) {
            Some(name) => with_id(name, shown_tid),
            None if self.shape.per_second => "without a name".to_owned(),
            None => names.tid(thread).to_string(),
        };
        let process = with_id(&names.process_label(thread), shown_pid);
        [
            FrameKind::Thread.frame_name(&name),
            FrameKind::Process.frame_name(&process),
        ]
    }

    /// A thread's stack, innermost first, and its pseudo-frames.
    fn thread_stack(&mut self, thread: ThreadId, stack: StackId) -> Vec<LocationId> {
        if self.scope.trace.thread(thread).is_idle_interrupts() {
            return self.interrupt_stack(thread, stack);
        } else if self.scope.trace.role(thread) == ProcessRole::Stranger {
            return vec![self.pseudo_frame(self.scope.names.owner(thread), FrameKind::Process)];
        }
        if !self.roots.contains_key(&thread) {
            let [thread_name, process_name] = self.root_names(thread);
            let roots = [
                self.pseudo_frame(&thread_name, FrameKind::Thread),
                self.pseudo_frame(&process_name, FrameKind::Process),
            ];
            self.roots.insert(thread, roots);
        }
        [
            self.shown.of(stack, &mut self.builder),
            &self.roots[&thread],
        ]
        .concat()
    }

    /// Adds a wakeup of an event loop as calls of the callbacks that a finding names, if it is one.
    fn add_callbacks(
        &mut self,
        pair: &Pair,
        stack: &[LocationId],
        weights: &Weights,
    ) -> Option<()> {
        let is_about = |finding: &&Finding| {
            finding.threads.contains(&pair.thread) && !finding.callbacks.is_empty()
        };
        let callbacks = &self
            .scope
            .findings()
            .iter()
            .find(is_about)
            .filter(|_| pair.waker.thread().is_none())?
            .callbacks;
        for (index, callback) in callbacks.iter().enumerate() {
            let file = callback.file.as_deref().unwrap_or_default();
            let line = Line::new(&callback.function).at(file, callback.line.unwrap_or(0).into());
            let called = [&[self.builder.location(&[line])], stack].concat();
            let part = weights
                .amounts()
                .map(|amount| LoopCallback::part_of(callbacks, index, amount));
            self.add_pair(pair, called, &Weights::from_amounts(part));
        }
        Some(())
    }

    /// What ran after a pair's wakeups, or without a sample where the thread waited.
    fn ran_stack(&mut self, pair: &Pair, ran: Option<StackId>) -> Vec<LocationId> {
        let Some(ran) = ran else {
            let mark = self.pseudo_frame(NOT_SAMPLED, FrameKind::Code);
            return [vec![mark], self.thread_stack(pair.thread, pair.stack)].concat();
        };
        let mut stack = self.thread_stack(pair.thread, ran);
        if self.shape.frames == Frames::App {
            // The cost lands on the user's callback, or else on the loop that it did not leave.
            let stacks = &self.scope.stacks;
            let waited = stacks.shown(pair.stack, Frames::App, false);
            let function = |frame| stacks.function_names(frame).last().ok_or(frame);
            let says_something = |&frame: &LocationId| {
                self.shown.ownership.is_users(frame)
                    || waited
                        .iter()
                        .any(|&other| function(other) == function(frame))
            };
            let (shown, _) = self.shown.ownership.shown(ran, Frames::App);

            stack.drain(..shown.iter().position(says_something).unwrap_or(0));
        }
        stack
    }

    /// Where what ran is shown, the wait comes between it and the waker.
    fn joined_waker_stack(&mut self, pair: &Pair) -> Vec<LocationId> {
        let mut stack = self.waker_stack(pair);
        if self.scope.shows_what_ran
            && let Some(wait) = Place::of_stack(self.scope, &self.shown.ownership, pair.stack)
        {
            stack.insert(
                0,
                self.pseudo_frame(&format!("wait in {}", wait.function), FrameKind::Code),
            );
        }
        stack
    }

    fn waker_stack(&mut self, pair: &Pair) -> Vec<LocationId> {
        match pair.waker {
            Waker::Thread(waker) => self.thread_stack(waker, pair.waker_stack),
            Waker::Unknown => vec![self.pseudo_frame(UNKNOWN_WAKER, FrameKind::Thread)],
            Waker::Interrupt => self.interrupt_stack(pair.thread, pair.waker_stack),
        }
    }

    /// `thread` is any of the same trace.
    fn interrupt_stack(&mut self, thread: ThreadId, stack: StackId) -> Vec<LocationId> {
        let scope = self.scope;
        let name = match self.shape.spelling {
            Spelling::Ours => &scope.names.interrupt_label(thread, self.kinds.of(stack)),
            Spelling::IdleWakeups { .. } => scope.names.interrupt_word(thread),
        };
        let root = self.pseudo_frame(name, FrameKind::Interrupt);
        [scope.stacks.shown(stack, self.shape.frames, true), &[root]].concat()
    }

    fn labels(&mut self, pair: &Pair) -> usize {
        let mut labels = match self.shape.spelling {
            Spelling::Ours => {
                PairLabels::new(self.scope, pair, &mut self.kinds, self.shape.per_second)
            }
            Spelling::IdleWakeups { .. } => PairLabels::default(),
        };
        if self.shape.labels_ids && !self.shape.per_second {
            labels.pid = self
                .scope
                .names
                .pid(pair.thread)
                .map(|pid| pid.to_string())
                .unwrap_or_default();
            labels.tid = self.scope.names.tid(pair.thread).to_string();
            if self.shape.weight == Weight::Wakeups
                && let Some(id) = self.scope.arrow_ids().of_pair(pair)
            {
                labels.arrow = id.to_string();
            }
        }
        self.label_sets.insert_full(labels).0
    }

    fn add(&mut self, key: SampleKey, values: &[u64]) {
        let width = self.columns.len() + usize::from(self.shape.leads_with_count);
        let sums = self
            .samples
            .entry(key)
            .or_insert_with(|| SmallVec::from_elem(0, width));
        for (sum, &value) in sums.iter_mut().zip(values) {
            *sum = sum.saturating_add(value);
        }
    }

    /// `woken` is what is shown of the woken thread.
    fn add_pair(&mut self, pair: &Pair, woken: Vec<LocationId>, weights: &Weights) {
        match self.shape.layout {
            Layout::Stacks(side) => self.add_side(pair, woken, side, weights),
            Layout::SixTypes => self.add_apart(pair, woken, weights.count),
        }
    }

    fn add_side(&mut self, pair: &Pair, woken: Vec<LocationId>, side: Side, weights: &Weights) {
        let is_joined = side == Side::Both && pair.waker != Waker::Unknown;
        let key = SampleKey {
            waker: is_joined.then(|| self.joined_waker_stack(pair)),
            stack: match side {
                Side::Woken | Side::Both | Side::Ran => woken,
                Side::Waker => self.waker_stack(pair),
            },
            labels: self.labels(pair),
        };
        let value = |column: &Column| match column.sampled {
            Some((event, _)) if event != pair.event => 0,
            Some((_, true)) => weights.count,
            Some((_, false)) | None => weights.of(self.shape.weight),
        };
        let count = self.shape.leads_with_count.then_some(weights.count);
        let values: SmallVec<[u64; 2]> = count
            .into_iter()
            .chain(self.columns.iter().map(value))
            .collect();
        self.add(key, &values);
    }

    fn add_apart(&mut self, pair: &Pair, stack: Vec<LocationId>, count: u64) {
        let by_interrupt = if pair.waker == Waker::Interrupt {
            count
        } else {
            0
        };
        let by_other = count - by_interrupt;
        let labels = self.labels(pair);
        self.add(
            SampleKey {
                stack,
                waker: None,
                labels,
            },
            &[count, by_interrupt, by_other],
        );
        if pair.waker == Waker::Unknown {
            return;
        }
        let mut stack = self.waker_stack(pair);
        if let Spelling::IdleWakeups {
            marks_woken_thread: true,
            ..
        } = self.shape.spelling
        {
            let names = &self.scope.names;
            let name = names.thread(pair.thread).unwrap_or("anonymous");
            let mark = format!("[!] {name} ({})", names.tid(pair.thread));
            stack.push(self.pseudo_frame(&mark, FrameKind::Thread));
        }
        self.add(
            SampleKey {
                stack,
                waker: None,
                labels,
            },
            &[0, 0, 0, count, by_interrupt, by_other],
        );
    }

    fn finish(self) -> Result<Profile> {
        let Shape {
            weight,
            per_second,
            leads_with_count,
            ..
        } = self.shape;
        let seconds = self.scope.duration_ns(weight) as f64 / 1e9;
        let mut builder = self.builder;
        let mut factors = Vec::new();
        if leads_with_count {
            builder = builder.and_sample_type("wakeups", "count");
            factors.push(None);
        }
        for column in &self.columns {
            let is_frequency = per_second && column.is_count();
            let scale = if is_frequency {
                MICROHERTZ_PER_HERTZ
            } else {
                1.0
            };
            builder = builder.and_sample_type(
                &column.name,
                if is_frequency {
                    "microhertz"
                } else {
                    column.unit
                },
            );
            // Text without times has no length, and is compared as it is.
            factors.push(per_second.then(|| {
                if seconds > 0.0 {
                    scale / seconds
                } else {
                    scale
                }
            }));
        }
        builder.set_default_sample_type(&self.columns[0].name);
        let scale = |(&value, factor): (&u64, &Option<f64>)| match factor {
            Some(factor) => (value as f64 * factor).round() as i64,
            None => saturating_i64(value),
        };
        for (key, values) in self.samples {
            let values: Vec<_> = values.iter().zip(&factors).map(scale).collect();
            let labels = self.label_sets[key.labels].labels();
            let sample = NewSample::new(&key.stack, &values).labels(&labels);
            builder.add(
                key.waker
                    .as_deref()
                    .map_or(sample, |waker| sample.woken_by(waker)),
            )?;
        }
        Ok(finish_profile(builder))
    }
}
