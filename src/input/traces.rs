//! The traces of one input: counted while they are read, and again for another window.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::messages::{Error, ErrorKind, Result, Warnings};
use crate::symbols::Symbolizer;
use crate::trace::{Clock, EventLog, Feed, Logged, Trace, stream};
use crate::util::progress::Progress;
use crate::wakeups::{
    CountOptions, Counter, Fact, Scheduler, Settling, Sums, WorkHistory, is_command,
};

/// Traces that are being read, one after another.
#[derive(Debug)]
pub(super) struct OpenTraces {
    pub trace: Trace,
    counter: Counter,
    log: Option<EventLog>,
    clock: Clock,
}

impl OpenTraces {
    pub fn new(counting: CountOptions) -> Self {
        Self {
            trace: Trace::default(),
            counter: Counter::new(counting, Vec::new()),
            log: Some(EventLog::new()),
            clock: Clock::default(),
        }
    }

    pub fn forget_events(&mut self) {
        self.log = None;
    }

    /// Gives `produce` the feed of the current trace.
    pub fn feed<T>(
        &mut self,
        symbolizer: &Symbolizer,
        warnings: &mut Warnings,
        progress: &Progress,
        produce: impl FnOnce(&mut Feed<'_>) -> T,
    ) -> T {
        let Self {
            trace,
            counter,
            log,
            clock,
        } = self;
        let consume = |events: &[_]| {
            counter.add(events);
            log.iter_mut().for_each(|log| log.add(events));
        };
        stream(clock, consume, |out| {
            produce(&mut Feed {
                trace,
                out,
                symbolizer,
                warnings,
                progress,
            })
        })
    }

    pub fn end_trace(&mut self) {
        let length_ns = std::mem::take(&mut self.clock).now_ns;
        self.counter.end_trace(length_ns, &self.trace);
        self.log.iter_mut().for_each(|log| log.end_trace(length_ns));
    }

    /// The traces as they would be if the current one ended now.
    pub fn snapshot(&self) -> ReadTraces {
        let mut copy = Self {
            trace: self.trace.clone(),
            counter: self.counter.clone(),
            log: None,
            clock: self.clock,
        };
        copy.end_trace();
        copy.finish()
    }

    pub fn finish(self) -> ReadTraces {
        ReadTraces {
            trace: Arc::new(self.trace),
            first_sums: Arc::new(self.counter.into_sums()),
            log: self.log,
            settlings: OnceLock::new(),
            latest_sums: Mutex::default(),
        }
    }
}

/// Traces that have been read, as one.
#[derive(Debug)]
pub(crate) struct ReadTraces {
    pub trace: Arc<Trace>,
    /// What was counted while reading.
    pub first_sums: Arc<Sums>,
    /// What was last counted anew.
    latest_sums: Mutex<Option<Arc<Sums>>>,
    /// For each trace, that of the command that its recorder started.
    settlings: OnceLock<Vec<Settling>>,
    log: Option<EventLog>,
}

impl ReadTraces {
    pub fn sums(&self, counting: CountOptions) -> Result<Arc<Sums>> {
        let mut start_ups = if counting.skips_start_up {
            self.settlings()?
                .iter()
                .map(|settling| settling.start_up)
                .collect()
        } else {
            Vec::new()
        };
        for start_up in &mut start_ups {
            start_up.take_if(|start_up| start_up.end_ns >= counting.to_ns);
        }
        let serves = |sums: &Arc<Sums>| {
            sums.counting.serves(&counting)
                && sums
                    .start_ups
                    .iter()
                    .flatten()
                    .eq(start_ups.iter().flatten())
        };
        let latest = || {
            self.latest_sums
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        // Only a trace's end tells whether all of it counts.
        let is_clipped =
            self.log.is_some() && self.trace.traced_times().any(|time| time.span_ns.is_some());
        let first = (!is_clipped).then(|| Arc::clone(&self.first_sums));
        let known = [first, latest().clone()];
        if let Some(sums) = known.into_iter().flatten().find(serves) {
            return Ok(sums);
        }
        let mut counter = Counter::new(counting, start_ups);
        self.replay(|logged| match logged {
            Logged::Events(events) => counter.add(events),
            Logged::EndOfTrace { length_ns } => counter.end_trace(length_ns, &self.trace),
        })?;
        Ok(Arc::clone(latest().insert(Arc::new(counter.into_sums()))))
    }

    pub fn settlings(&self) -> Result<&[Settling]> {
        if let Some(known) = self.settlings.get() {
            return Ok(known);
        }
        let trace = &self.trace;
        let lengths_ns = self
            .first_sums
            .coverage
            .iter()
            .map(|coverage| coverage.length_ns);
        let mut works: Vec<_> = lengths_ns.map(|length_ns| (length_ns, None)).collect();
        for command in trace
            .thread_ids()
            .filter(|&thread| is_command(trace, thread))
        {
            let (length_ns, work) = &mut works[trace.number_of_trace(command)];
            *work = Some(WorkHistory::new(*length_ns));
        }
        if works.iter().any(|(_, work)| work.is_some()) {
            self.replay_facts(|number, fact| {
                if let (_, Some(work)) = &mut works[number] {
                    work.add_fact(fact, trace);
                }
            })?;
        }
        let found = works
            .into_iter()
            .map(|(_, work)| work.map(|work| work.settling()).unwrap_or_default());
        Ok(self.settlings.get_or_init(|| found.collect()))
    }

    /// Gives each fact with the number of its trace.
    pub fn replay_facts(&self, mut visit: impl FnMut(usize, &Fact)) -> Result<()> {
        let mut scheduler = Scheduler::default();
        let mut number = 0;
        self.replay(|logged| match logged {
            Logged::Events(events) => scheduler.add(events, |fact| visit(number, fact)),
            Logged::EndOfTrace { length_ns } => {
                let has_ended = |thread| self.trace.thread(thread).has_ended;
                std::mem::take(&mut scheduler)
                    .finish(length_ns, has_ended, &mut |fact| visit(number, fact));
                number += 1;
            }
        })
    }

    /// Gives the events of the spans in which every CPU was traced.
    fn replay(&self, mut visit: impl FnMut(Logged<'_>)) -> Result<()> {
        let mut times = self.trace.traced_times();
        let mut current = times.next();
        Ok(self.log()?.replay(|logged| match (logged, current) {
            (Logged::Events(events), Some(time)) => visit(Logged::Events(&time.clip(events))),
            (other, _) => {
                current = times.next();
                visit(other);
            }
        })?)
    }

    fn log(&self) -> Result<&EventLog> {
        let text = "its events were not kept, so it has only what was counted while it was read";
        self.log
            .as_ref()
            .ok_or_else(|| Error::new(ErrorKind::MissingData, text))
    }
}
