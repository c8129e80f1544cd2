//! The traces of one input: counted while they are read, and again for another window.

use std::sync::Arc;

use crate::messages::{Error, ErrorKind, Result, Warnings};
use crate::progress::Progress;
use crate::symbols::Symbolizer;
use crate::trace::{Clock, EventLog, Feed, Logged, Trace, stream};
use crate::wakeups::{Counter, Counting, Fact, Scheduler, Sums};

/// Traces that are being read, one after another.
#[derive(Debug)]
pub(super) struct OpenTraces {
    pub trace: Trace,
    counter: Counter,
    log: Option<EventLog>,
    clock: Clock,
}

impl OpenTraces {
    pub fn new(counting: Counting, keeps_events: bool) -> Self {
        Self {
            trace: Trace::default(),
            counter: Counter::new(counting),
            log: keeps_events.then(EventLog::new),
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
        self.counter.end_trace(length_ns);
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
        }
    }
}

/// Traces that have been read, as one.
#[derive(Debug)]
pub(crate) struct ReadTraces {
    pub trace: Arc<Trace>,
    /// What was counted while reading.
    pub first_sums: Arc<Sums>,
    log: Option<EventLog>,
}

impl ReadTraces {
    pub fn sums(&self, counting: Counting) -> Result<Arc<Sums>> {
        if self.first_sums.counting.serves(&counting) {
            return Ok(Arc::clone(&self.first_sums));
        }
        let mut counter = Counter::new(counting);
        self.log()?.replay(|logged| match logged {
            Logged::Events(events) => counter.add(events),
            Logged::EndOfTrace { length_ns } => counter.end_trace(length_ns),
        })?;
        Ok(Arc::new(counter.into_sums()))
    }

    pub fn facts(&self, mut visit: impl FnMut(&Fact)) -> Result<()> {
        let mut scheduler = Scheduler::default();
        Ok(self.log()?.replay(|logged| match logged {
            Logged::Events(events) => scheduler.add(events, &mut visit),
            Logged::EndOfTrace { length_ns } => {
                std::mem::take(&mut scheduler).finish(length_ns, &mut visit);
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
