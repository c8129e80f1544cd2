//! A profile with a sample for each wakeup, whose labels say when it was and on which thread.

pub(crate) mod sums;

use super::options::{Frames, Weight};
use super::scheduler::facts::Waker;
use super::scope::Scope;
use super::stacks::call_stacks::InterruptKinds;
use super::stacks::pairs::{Pair, Weights};
use super::stacks::profile::{PairLabels, finish_profile, label, saturating_i64, start_profile};
use super::stacks::sample_types::columns;
use super::stacks::shown::ShownStacks;
use crate::messages::Result;
use crate::profile::{Label, LabelValue, NewSample, Profile, Sample, View};
use sums::TimedPair;

const WAKER_FUNCTION: &str = "waker_function";
const PID: &str = "pid";
const TID: &str = "tid";
const THREAD_INDEX: &str = "thread_index";
const PROCESS_INDEX: &str = "process_index";
const TIME: &str = "time";
const READY: &str = "ready";
const RUN: &str = "run";

/// A view with one sample for each wakeup or CPU sample of a trace, in time order.
#[derive(Clone, Debug)]
pub struct Timeline {
    pub(crate) view: View,
    pub(crate) has_wakeups: bool,
}

/// When and where a sample of a [`Timeline`] was. What is unknown is empty, 0 or `None`.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Moment<'a> {
    /// From the start of the trace.
    pub time_ns: Option<u64>,
    /// The process's name.
    pub process: &'a str,
    /// The thread's name.
    pub thread: &'a str,
    /// The process id.
    pub pid: u32,
    /// The thread id.
    pub tid: u32,
    /// Tells apart the processes that have had one id.
    pub process_index: usize,
    /// Tells apart the threads that have had one id.
    pub thread_index: usize,
    /// The thread or interrupt that woke it.
    pub waker: Option<&'a str>,
    /// The function that did.
    pub waker_function: Option<&'a str>,
    /// How long the thread had been ready.
    pub ready_ns: u64,
    /// How long it then ran.
    pub run_ns: u64,
}

impl Timeline {
    /// The samples. Their stacks have no frames for threads and processes.
    pub fn view(&self) -> &View {
        &self.view
    }

    /// Whether the samples are wakeups, and not CPU samples.
    pub(crate) fn has_wakeups(&self) -> bool {
        self.has_wakeups
    }

    /// When and where one of the view's samples was.
    pub fn moment(&self, sample: &Sample<'_>) -> Moment<'_> {
        let mut moment = Moment::default();
        for Label { key, value } in self.view.profile().labels(sample.labels) {
            match (key, value) {
                (label::PROCESS, LabelValue::Text(name)) => moment.process = name,
                (label::THREAD, LabelValue::Text(name)) => moment.thread = name,
                (label::WAKER, LabelValue::Text(name)) => moment.waker = Some(name),
                (WAKER_FUNCTION, LabelValue::Text(name)) => moment.waker_function = Some(name),
                (PID, LabelValue::Number(pid, _)) => moment.pid = pid as u32,
                (TID, LabelValue::Number(tid, _)) => moment.tid = tid as u32,
                (THREAD_INDEX, LabelValue::Number(index, _)) => {
                    moment.thread_index = index as usize
                }
                (PROCESS_INDEX, LabelValue::Number(index, _)) => {
                    moment.process_index = index as usize
                }
                (TIME, LabelValue::Number(ns, _)) => moment.time_ns = Some(ns as u64),
                (READY, LabelValue::Number(ns, _)) => moment.ready_ns = ns as u64,
                (RUN, LabelValue::Number(ns, _)) => moment.run_ns = ns as u64,
                _ => {}
            }
        }
        moment
    }
}

/// The scope's sums must have kept the timeline.
pub(crate) fn timeline_profile(scope: &Scope, weight: Weight, frames: Frames) -> Result<Profile> {
    let column = &columns(scope, weight)[0];
    let mut builder = start_profile(scope, weight).and_sample_type(&column.name, column.unit);
    let is_shown = |pair: &Pair| {
        scope.selection.has(pair.thread)
            && column.sampled.is_none_or(|(event, _)| event == pair.event)
    };
    let mut kinds = InterruptKinds::new(&scope.stacks);
    let mut shown = ShownStacks::new(scope, frames);
    let timeline_rows = &scope.sums.timeline_rows;
    let (rows, start_ns) = if weight == Weight::Cpu {
        (
            &timeline_rows.cpu_samples,
            scope.sums.counting_of(0).from_ns,
        )
    } else {
        (&timeline_rows.wakeups, scope.sums.start_ns)
    };
    for row in rows.iter().filter(|row| is_shown(&row.pair)) {
        let pair = &row.pair;
        let names = PairLabels::new(scope, pair, &mut kinds, false);
        let waker_frames = scope.stacks.shown(
            pair.waker_stack,
            Frames::App,
            pair.waker == Waker::Interrupt,
        );
        let function = waker_frames
            .first()
            .and_then(|&frame| scope.stacks.function_names(frame).last());
        let mut labels = names.labels();
        labels.extend(function.map(|name| Label::text(WAKER_FUNCTION, name)));
        labels.extend(number_labels(scope, row, start_ns));
        let weights = Weights {
            count: 1,
            wait_ns: row.wait_ns.unwrap_or(0),
            ready_ns: row.ready_ns.unwrap_or(0),
            run_ns: row.run_ns.unwrap_or(0),
            periods: row.period,
        };
        let stack = shown.of(pair.stack, &mut builder);
        builder
            .add(NewSample::new(stack, &[saturating_i64(weights.of(weight))]).labels(&labels))?;
    }
    Ok(finish_profile(builder))
}

fn number_labels<'a>(
    scope: &Scope,
    row: &TimedPair,
    start_ns: u64,
) -> impl Iterator<Item = Label<'a>> {
    let thread = row.pair.thread;
    // A thread without a known process gets one of its own.
    let process_index = match scope.trace.thread(thread).process {
        Some(process) => process.index(),
        None => scope.trace.tasks.processes.len() + thread.index(),
    };
    let numbers = [
        (PID, scope.names.pid(thread).map(u64::from), ""),
        (TID, Some(scope.names.tid(thread).into()), ""),
        (THREAD_INDEX, Some(thread.index() as u64), ""),
        (PROCESS_INDEX, Some(process_index as u64), ""),
        (
            TIME,
            Some(start_ns.saturating_add(row.time_ns)),
            "nanoseconds",
        ),
        (READY, row.ready_ns, "nanoseconds"),
        (RUN, row.run_ns, "nanoseconds"),
    ];
    numbers
        .into_iter()
        .filter_map(|(key, number, unit)| Some(Label::number(key, saturating_i64(number?), unit)))
}
