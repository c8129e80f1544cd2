//! Turns pairs into a profile, which is all that the report engine knows.

use foldhash::HashMap;

use super::Wakeups;
use super::names::Kinds;
use super::options::{Frames, Ids, Side, Weight};
use super::tally::{Moment, Pair, Waker, Weights};
use crate::intern::Slices;
use crate::profile::{FrameKind, Label, LabelsId, LocationId, Profile, Sample, ValueType};
use crate::trace::{StackId, ThreadId};

/// The sample types of the export, as IdleWakeups has them.
const SIX_TYPES: [&str; 6] = [
    "woken_all",
    "woken_dpc",
    "woken_no_dpc",
    "waker_all",
    "waker_dpc",
    "waker_no_dpc",
];

/// What the samples of a trace's profile are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    /// One for each distinct stack of a side, or of both joined.
    Stacks(Side),
    /// Woken and waker stacks apart, in [`SIX_TYPES`].
    SixTypes,
    /// One for each wakeup, with its time and thread as labels.
    Timeline,
}

/// How pseudo-frames are spelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spelling {
    /// `thread poller`, which cannot be taken for a function of that name.
    Ours,
    #[cfg_attr(
        not(feature = "cli"),
        expect(dead_code, reason = "only the `idlewakeups` command asks for it")
    )]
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
}

impl Weights {
    pub(super) fn of(&self, weight: Weight) -> u64 {
        match weight {
            Weight::Wakeups | Weight::Cpu => self.count,
            Weight::Wait => self.wait_ns,
            Weight::Ready => self.ready_ns,
            Weight::Run => self.run_ns,
        }
    }
}

struct Builder<'a> {
    wakeups: &'a Wakeups,
    shape: Shape,
    profile: Profile,
    kinds: Kinds,
    pseudo_frames: HashMap<(String, FrameKind), LocationId>,
    /// Each thread's pseudo-frames: its own, then its process's.
    roots: HashMap<ThreadId, [LocationId; 2]>,
    stacks: Slices<LocationId>,
    /// (stack, labels, values), in the order first seen.
    rows: Vec<(u32, LabelsId, [u64; 6])>,
    places: HashMap<(u32, LabelsId), usize>,
}

impl Wakeups {
    pub fn profile(&self, shape: Shape) -> Profile {
        let duration_ns = self.tally.duration_ns.try_into().unwrap_or(i64::MAX);
        let profile = Profile {
            code: self.trace.code.clone(),
            duration_ns,
            is_trace: true,
            ..Profile::default()
        };
        let (kinds, pseudo_frames, roots, stacks, rows, places) = Default::default();
        let mut builder = Builder {
            wakeups: self,
            shape,
            profile,
            kinds,
            pseudo_frames,
            roots,
            stacks,
            rows,
            places,
        };
        let pairs = self.pairs(shape.weight);
        match shape.layout {
            Layout::Timeline => {
                let moments = if shape.weight == Weight::Cpu {
                    &self.tally.cpu_moments
                } else {
                    &self.tally.wakeup_moments
                };
                let selected = moments
                    .iter()
                    .map(|moment| (moment, &pairs.rows[moment.pair].0))
                    .filter(|(_, pair)| self.is_selected(pair.thread));
                selected.for_each(|(moment, pair)| builder.add_moment(moment, pair));
            }
            Layout::SixTypes => self
                .selected_pairs(pairs)
                .for_each(|(pair, weights)| builder.add_apart(pair, weights.count)),
            Layout::Stacks(side) => self
                .selected_pairs(pairs)
                .for_each(|(pair, weights)| builder.add_side(pair, side, weights)),
        }
        builder.finish()
    }
}

impl Builder<'_> {
    fn pseudo_frame(&mut self, name: String, kind: FrameKind) -> LocationId {
        *self
            .pseudo_frames
            .entry((name, kind))
            .or_insert_with_key(|(name, _)| self.profile.code.add_named(name, kind))
    }

    fn root_names(&self, thread: ThreadId) -> [String; 2] {
        let wakeups = self.wakeups;
        let ids = self.shape.ids.filter(|_| !self.shape.per_second);
        let name = wakeups.thread_name(thread);
        let tid = wakeups.trace.tasks.threads[thread].tid;
        let with_id = |label: String, id: Option<u32>| {
            id.map_or(label.clone(), |id| format!("{label} ({id})"))
        };
        let shown_tid = (ids == Some(Ids::Thread)).then_some(tid);
        let shown_pid = ids.and(wakeups.pid(thread));
        let (thread_label, process_label) = match (self.shape.spelling, name) {
            (Spelling::IdleWakeups { splits_chrome, .. }, _) => {
                let process = if splits_chrome {
                    wakeups.process_label(thread)
                } else {
                    wakeups.owner_name(thread).to_owned()
                };
                (
                    with_id(name.unwrap_or("anonymous").to_owned(), shown_tid),
                    process,
                )
            }
            (Spelling::Ours, name) => {
                let unnamed = if self.shape.per_second {
                    "without a name".to_owned()
                } else {
                    tid.to_string()
                };
                let name = name.map_or(unnamed, |name| with_id(name.to_owned(), shown_tid));
                (
                    format!("thread {name}"),
                    format!("process {}", wakeups.process_label(thread)),
                )
            }
        };
        [thread_label, with_id(process_label, shown_pid)]
    }

    /// Appends a thread's stack, innermost first, and its pseudo-frames.
    fn push_thread(&mut self, thread: ThreadId, stack: StackId, frames: &mut Vec<LocationId>) {
        frames.extend(self.wakeups.shown_frames(
            self.wakeups.trace.stacks.frames(stack),
            self.shape.frames,
            false,
        ));
        if !self.roots.contains_key(&thread) {
            let [thread_name, process_name] = self.root_names(thread);
            let roots = [
                self.pseudo_frame(thread_name, FrameKind::Thread),
                self.pseudo_frame(process_name, FrameKind::Process),
            ];
            self.roots.insert(thread, roots);
        }
        frames.extend(self.roots[&thread]);
    }

    fn push_waker(&mut self, pair: &Pair, frames: &mut Vec<LocationId>) {
        let wakeups = self.wakeups;
        match pair.waker {
            Waker::Thread(waker) => self.push_thread(waker, pair.waker_stack, frames),
            Waker::Unknown => {
                frames.push(self.pseudo_frame("unknown waker".to_owned(), FrameKind::Thread))
            }
            Waker::Interrupt => {
                frames.extend(wakeups.shown_frames(
                    wakeups.trace.stacks.frames(pair.waker_stack),
                    self.shape.frames,
                    true,
                ));
                let label = match self.shape.spelling {
                    Spelling::Ours => self.waker_label(pair).unwrap_or_default(),
                    Spelling::IdleWakeups { .. } => wakeups.interrupt_word().to_owned(),
                };
                frames.push(self.pseudo_frame(label, FrameKind::Interrupt));
            }
        }
    }

    fn waker_label(&mut self, pair: &Pair) -> Option<String> {
        match pair.waker {
            Waker::Unknown => None,
            Waker::Interrupt => Some(
                self.wakeups
                    .interrupt_label(self.kinds.of(self.wakeups, pair.waker_stack)),
            ),
            Waker::Thread(waker) if self.shape.per_second => {
                Some(self.wakeups.process_label(waker))
            }
            Waker::Thread(waker) => Some(self.wakeups.long_label(waker)),
        }
    }

    /// The labels that name the woken thread and its waker, and any others given.
    fn labels(
        &mut self,
        pair: &Pair,
        waker_function: Option<&str>,
        numbers: &[(&str, Option<u64>, &str)],
    ) -> LabelsId {
        if self.shape.spelling != Spelling::Ours {
            return LabelsId::default();
        }
        let process = self.wakeups.process_label(pair.thread);
        let waker = self.waker_label(pair);
        let texts = [
            ("process", Some(&*process)),
            ("thread", self.wakeups.thread_name(pair.thread)),
            ("waker", waker.as_deref()),
            ("waker_function", waker_function),
        ];
        let strings = &mut self.profile.code.strings;
        let mut labels = Vec::new();
        for (key, text) in texts {
            labels.extend(text.map(|text| Label {
                key: strings.intern(key),
                text: strings.intern(text),
                ..Label::default()
            }));
        }
        for &(key, number, unit) in numbers {
            labels.extend(number.map(|number| Label {
                key: strings.intern(key),
                number: signed(number),
                unit: strings.intern(unit),
                ..Label::default()
            }));
        }
        LabelsId(self.profile.labels.intern(&labels))
    }

    fn add(&mut self, frames: &[LocationId], labels: LabelsId, values: [u64; 6]) {
        let stack = self.stacks.intern(frames);
        let place = *self
            .places
            .entry((stack, labels))
            .or_insert(self.rows.len());
        if place == self.rows.len() {
            self.rows.push((stack, labels, [0; 6]));
        }
        self.rows[place]
            .2
            .iter_mut()
            .zip(values)
            .for_each(|(sum, value)| *sum = sum.saturating_add(value));
    }

    fn add_side(&mut self, pair: &Pair, side: Side, weights: &Weights) {
        let mut frames = Vec::new();
        if side == Side::Waker || (side == Side::Both && pair.waker != Waker::Unknown) {
            self.push_waker(pair, &mut frames);
        }
        if side == Side::Both && !frames.is_empty() {
            frames.reverse();
            frames.push(self.pseudo_frame("--".to_owned(), FrameKind::Wakes));
        }
        if side != Side::Waker {
            self.push_thread(pair.thread, pair.stack, &mut frames);
        }
        let labels = self.labels(pair, None, &[]);
        let value = weights.of(self.shape.weight);
        let first = if self.shape.leads_with_count {
            weights.count
        } else {
            value
        };
        self.add(&frames, labels, [first, value, 0, 0, 0, 0]);
    }

    fn add_apart(&mut self, pair: &Pair, count: u64) {
        let (by_interrupt, by_other) = if pair.waker == Waker::Interrupt {
            (count, 0)
        } else {
            (0, count)
        };
        let labels = self.labels(pair, None, &[]);
        let mut frames = Vec::new();
        self.push_thread(pair.thread, pair.stack, &mut frames);
        self.add(&frames, labels, [count, by_interrupt, by_other, 0, 0, 0]);
        if pair.waker == Waker::Unknown {
            return;
        }
        frames.clear();
        self.push_waker(pair, &mut frames);
        if let Spelling::IdleWakeups {
            marks_woken_thread: true,
            ..
        } = self.shape.spelling
        {
            let name = self.wakeups.thread_name(pair.thread);
            let tid = self.wakeups.trace.tasks.threads[pair.thread].tid;
            frames.push(self.pseudo_frame(
                format!("[!] {} ({tid})", name.unwrap_or("anonymous")),
                FrameKind::Thread,
            ));
        }
        self.add(&frames, labels, [0, 0, 0, count, by_interrupt, by_other]);
    }

    fn add_moment(&mut self, moment: &Moment, pair: &Pair) {
        let wakeups = self.wakeups;
        let stacks = &self.wakeups.trace.stacks;
        let thread = &wakeups.trace.tasks.threads[pair.thread];
        let waker_frames = wakeups.shown_frames(
            stacks.frames(pair.waker_stack),
            Frames::App,
            pair.waker == Waker::Interrupt,
        );
        let waker_function = waker_frames
            .first()
            .and_then(|&frame| wakeups.function_names(frame).last());
        // A thread without a known process gets one of its own.
        let process_index = thread.process.map_or(
            wakeups.trace.tasks.processes.len() + pair.thread.index(),
            |process| process.index(),
        );
        let numbers = [
            ("pid", wakeups.pid(pair.thread).map(u64::from), ""),
            ("tid", Some(thread.tid.into()), ""),
            ("thread_index", Some(pair.thread.0.into()), ""),
            ("process_index", Some(process_index as u64), ""),
            ("time", Some(moment.time_ns), "nanoseconds"),
            ("ready", moment.ready_ns, "nanoseconds"),
            ("run", moment.run_ns, "nanoseconds"),
        ];
        let labels = self.labels(pair, waker_function, &numbers);
        let [wait_ns, ready_ns, run_ns] =
            [moment.wait_ns, moment.ready_ns, moment.run_ns].map(Option::unwrap_or_default);
        let values = [signed(
            Weights {
                count: 1,
                wait_ns,
                ready_ns,
                run_ns,
            }
            .of(self.shape.weight),
        )];
        let stack = wakeups.shown_frames(stacks.frames(pair.stack), self.shape.frames, false);
        self.profile.samples.push(Sample {
            stack,
            values: &values,
            labels,
        });
    }

    fn finish(mut self) -> Profile {
        let Shape {
            layout,
            weight,
            per_second,
            ..
        } = self.shape;
        let is_count = matches!(weight, Weight::Wakeups | Weight::Cpu);
        let names: &[&str] = match weight {
            _ if layout == Layout::SixTypes => &SIX_TYPES,
            Weight::Wakeups => &["wakeups"],
            Weight::Wait => &["wait"],
            Weight::Ready => &["ready"],
            Weight::Run => &["run"],
            Weight::Cpu => &["samples"],
        };
        let (unit, factor) = match (is_count, per_second) {
            (true, false) => ("count", None),
            (true, true) => ("microhertz", Some(1e6)),
            (false, _) => ("nanoseconds", per_second.then_some(1.0)),
        };
        let strings = &mut self.profile.code.strings;
        self.profile.sample_types = names
            .iter()
            .map(|name| ValueType {
                name: strings.intern(name),
                unit: strings.intern(unit),
            })
            .collect();
        self.profile.default_sample_type = self.profile.sample_types[0].name;
        if self.shape.leads_with_count {
            self.profile.sample_types.insert(
                0,
                ValueType {
                    name: strings.intern("wakeups"),
                    unit: strings.intern("count"),
                },
            );
        }
        let width = self.profile.sample_types.len();
        let scale = |value| {
            factor.map_or(signed(value), |factor| {
                (self.wakeups.rate(value).unwrap_or(0.0) * factor).round() as i64
            })
        };
        for &(stack, labels, values) in &self.rows {
            self.profile.samples.push(Sample {
                stack: self.stacks.get(stack),
                values: &values.map(scale)[..width],
                labels,
            });
        }
        self.profile
    }
}

fn signed(value: u64) -> i64 {
    value.try_into().unwrap_or(i64::MAX)
}
