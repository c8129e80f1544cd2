//! Feeds made scheduler events to the wakeup analysis, and prints the summary as JSON.
//!
//!     cargo run --example own_source

use wakegraph::profile::Line;
use wakegraph::trace::{Feed, Flow, Source, StackId, Switch, WokenBy};
use wakegraph::{QueryOptions, Reader, Report, Result, TableFormat};

const PID: u32 = 100;
const US: u64 = 1_000;
const PERIOD_NS: u64 = 10_000 * US;

/// A timer wakes a poller on CPU 0, which wakes a worker on CPU 1.
struct Simulation {
    ticks: u64,
}

impl Source for Simulation {
    fn feed(&mut self, feed: &mut Feed<'_>) -> Result<Flow> {
        feed.process(PID, "demo");
        let poller = feed.thread(PID, 101, "poller");
        let worker = feed.thread(PID, 102, "worker");
        let timer = stack(feed, &["hrtimer_wakeup"])?;
        let polling = stack(feed, &["poll_for_work", "main"])?;
        let posting = stack(feed, &["post_task", "main"])?;
        let waiting = stack(feed, &["wait_for_task", "main"])?;

        // `None` is the idle thread.
        let poller_starts = Switch::new(None, Some(poller)).resuming_at(polling);
        let worker_starts = Switch::new(None, Some(worker)).resuming_at(waiting);
        for tick in 0..self.ticks {
            let now = tick * PERIOD_NS;
            feed.ready(now, 0, poller, WokenBy::Interrupt, timer)?;
            feed.switch(now + 20 * US, 0, poller_starts)?;
            feed.ready(now + 50 * US, 0, worker, WokenBy::Thread(poller), posting)?;
            feed.switch(now + 60 * US, 0, Switch::new(Some(poller), None))?;
            feed.switch(now + 70 * US, 1, worker_starts)?;
            feed.switch(now + 400 * US, 1, Switch::new(Some(worker), None))?;
        }
        feed.advance_to(self.ticks * PERIOD_NS)?;
        Ok(Flow::End)
    }
}

/// The stack of these functions, innermost first.
fn stack(feed: &mut Feed<'_>, functions: &[&str]) -> Result<StackId> {
    let locate = |function: &&str| feed.location(&[Line::new(function)]);
    let frames: Vec<_> = functions.iter().map(locate).collect();
    feed.stack(&frames)
}

fn main() -> Result<()> {
    let reader = Reader::default().read_source("simulation", Simulation { ticks: 100 })?;
    let mut query = reader.finish()?.query(&QueryOptions::default())?;
    let report = Report::Summary(TableFormat::Json);
    query.render(&report, &mut std::io::stdout().lock())
}
