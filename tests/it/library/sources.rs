//! Events of a program's own.

use wakegraph::profile::Line;
use wakegraph::trace::{Feed, Flow, StackId, Switch, WokenBy};
use wakegraph::wakeups::Fact;
use wakegraph::{ErrorKind, Input, Reader, Report, Result, TableFormat, WarningKind};

use super::{query, rendered};

const MS: u64 = 1_000_000;

/// A timer wakes the poller, which runs for 1 ms. That takes the next 10 ms of the trace.
fn nap(feed: &mut Feed<'_>, start_ns: u64) -> Result<()> {
    feed.process(7, "app");
    let poller = feed.thread(7, 8, "poller");
    let frames = [feed.location(&[Line::new("poll").at("app.c", 4)])];
    let stack = feed.stack(&frames)?;
    feed.ready(start_ns, 0, poller, WokenBy::Interrupt, StackId::default())?;
    feed.switch(
        start_ns + MS,
        0,
        Switch::new(None, Some(poller)).resuming_at(stack),
    )?;
    feed.switch(start_ns + 2 * MS, 0, Switch::new(Some(poller), None))?;
    feed.advance_to(start_ns + 10 * MS)
}

fn read(give: impl Fn(&mut Feed<'_>) -> Result<()>) -> Result<Input> {
    let source = |feed: &mut Feed<'_>| give(feed).map(|()| Flow::End);
    Reader::default().read_source("made", source)?.finish()
}

fn naps(count: u64) -> Input {
    read(|feed| (0..count).try_for_each(|number| nap(feed, 5_000 * MS + number * 10 * MS))).unwrap()
}

#[test]
fn fed_events_give_the_summary_and_every_report() {
    let mut query = query(&naps(50), |_| {});
    let summary = query.summary().unwrap();
    assert_eq!((summary.idle_wakeups, summary.rate), (50, Some(100.0)));
    assert_eq!(summary.findings[0].function.as_deref(), Some("poll"));
    assert_eq!(summary.findings[0].period_ms, Some(10.0));

    let reports = [
        Report::Summary(TableFormat::Text),
        Report::Chains(TableFormat::Text),
        Report::Top,
        Report::Tree,
        Report::Peek("poll".into()),
        Report::Traces,
        Report::Tags,
        Report::Raw,
        Report::CallTree,
        Report::List("poll".into()),
        Report::Dot,
        Report::Svg,
        Report::FlameGraph,
        Report::Callgrind,
        Report::Firefox,
        Report::Folded,
        Report::Html,
    ];
    for report in reports {
        assert!(rendered(&mut query, &report).contains("poll"), "{report:?}");
    }
    assert!(rendered(&mut query, &Report::Processes(TableFormat::Tsv)).contains("app"));
}

#[test]
fn an_analysis_of_ones_own_sees_every_fact() {
    let mut run_ns = 0;
    let mut waits = 0;
    let count = |fact: &Fact| match fact {
        Fact::Run(run) => run_ns += run.duration_ns(),
        Fact::Wait(_) => waits += 1,
        _ => {}
    };
    naps(20).facts(count).unwrap();
    assert_eq!((run_ns, waits), (20 * MS, 19));
}

#[test]
fn a_source_without_an_end_is_seen_as_it_goes() {
    let mut starts = (0..).map(|number| number * 10 * MS);
    let source = |feed: &mut Feed<'_>| nap(feed, starts.next().unwrap()).map(|()| Flow::More);
    let mut live = Reader::default().follow("live", source).unwrap();
    for expected in 1..=3 {
        assert_eq!(live.poll().unwrap(), Flow::More);
        let summary = query(&live.snapshot(), |_| {}).summary().unwrap();
        assert_eq!(summary.idle_wakeups, expected);
    }
}

#[test]
fn events_out_of_order_are_an_error_and_lost_ones_a_warning() {
    let backwards = read(|feed| nap(feed, 50 * MS).and_then(|()| nap(feed, 20 * MS)));
    assert_eq!(backwards.unwrap_err().kind(), ErrorKind::Damaged);

    let lossy = read(|feed| nap(feed, 0).map(|()| feed.lost(3))).unwrap();
    assert_eq!(lossy.warnings()[0].kind, WarningKind::LostEvents);
    assert_eq!(query(&lossy, |_| {}).summary().unwrap().lost_events, 3);
}
