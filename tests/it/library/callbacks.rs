//! What ran after the wakeups of an event loop, on made events.

use wakegraph::profile::Line;
use wakegraph::trace::{Feed, Flow, StackId, Switch, WokenBy};
use wakegraph::{ErrorKind, Finding, Input, Reader, Report, Result, Side, Weight};

use super::{query, rendered};

const MS: u64 = 1_000_000;
const TICKS: u64 = 200;

/// A loop that wakes every 20 ms. `samples` gives the functions that a tick is seen in.
fn event_loop(samples: impl Fn(u64) -> Vec<&'static str>) -> Input {
    let source = |feed: &mut Feed<'_>| -> Result<Flow> {
        feed.process(7, "app");
        let thread = feed.thread(7, 7, "app");
        let stack = |feed: &mut Feed<'_>, inner: &[&str]| {
            let functions = inner.iter().chain(&["uv_run", "main"]);
            let frames: Vec<_> = functions
                .map(|function| feed.location(&[Line::new(function).at("app.c", 4)]))
                .collect();
            feed.stack(&frames)
        };
        let wait = stack(feed, &["uv__io_poll"])?;
        for tick in 0..TICKS {
            let start_ns = tick * 20 * MS;
            feed.ready(start_ns, 0, thread, WokenBy::Interrupt, StackId::default())?;
            feed.switch(
                start_ns,
                0,
                Switch::new(None, Some(thread)).resuming_at(wait),
            )?;
            for function in samples(tick) {
                let ran = stack(feed, &["std::work", function])?;
                feed.cpu_sample(start_ns + 1, 0, thread, ran)?;
            }
            feed.switch(start_ns + MS / 2, 0, Switch::new(Some(thread), None))?;
        }
        Ok(Flow::End)
    };
    Reader::default()
        .read_source("made", source)
        .unwrap()
        .finish()
        .unwrap()
}

fn first_finding(input: &Input) -> Finding {
    query(input, |_| {}).summary().unwrap().findings.remove(0)
}

/// A brief callback that a sample seldom catches, and a long one that runs once a second.
fn brief_and_long(tick: u64) -> Vec<&'static str> {
    match tick {
        _ if tick % 50 == 49 => vec!["save"; 30],
        3 | 4 | 17 | 40 | 42 | 77 | 108 | 113 | 160 | 191 => vec!["poll"],
        _ => Vec::new(),
    }
}

#[test]
fn the_callback_of_most_runs_is_named_however_few_samples_it_has() {
    let finding = first_finding(&event_loop(brief_and_long));
    assert_eq!(finding.code.unwrap().function, "poll");
    assert_eq!(finding.period_ms, Some(20.0));
    assert!(
        finding
            .text
            .contains("to run poll (app.c:4) in 71% of the 14 runs"),
        "{}",
        finding.text
    );
}

#[test]
fn neither_a_rare_callback_nor_the_loops_caller_is_blamed() {
    let only_long = |tick| {
        brief_and_long(tick)
            .into_iter()
            .filter(|&function| function == "save")
            .collect()
    };
    let finding = first_finding(&event_loop(only_long));
    assert_eq!(finding.code, None);
    assert!(
        finding
            .text
            .contains("an event loop whose callback was not seen"),
        "{}",
        finding.text
    );
}

#[test]
fn each_wakeup_is_shared_among_what_ran_and_the_total_is_kept() {
    let input = event_loop(|tick| {
        if tick % 2 == 0 {
            vec!["poll", "poll", "poll", "save"]
        } else {
            Vec::new()
        }
    });
    let folded = |weight| {
        let mut query = query(&input, |options| {
            options.trace.side = Some(Side::Ran);
            options.trace.weight = Some(weight);
        });
        rendered(&mut query, &Report::Folded).replace("process app;thread app;main;uv_run;", "")
    };
    assert_eq!(
        folded(Weight::Wakeups),
        "poll 75\nsave 25\nuv__io_poll;(not sampled) 100\n"
    );
    assert_eq!(
        folded(Weight::Run),
        "poll 37500000\nsave 12500000\nuv__io_poll;(not sampled) 50000000\n"
    );
}

#[test]
fn the_graph_of_what_ran_leads_from_the_waker_through_the_wait_to_the_callback() {
    let input = event_loop(|_| vec!["poll"]);
    let view = query(&input, |options| options.trace.side = Some(Side::Ran))
        .view_for(&Report::Dot)
        .unwrap();
    let mut folded = Vec::new();
    wakegraph::render::Renderer::render(&wakegraph::render::Folded, &view, &mut folded).unwrap();
    assert!(
        String::from_utf8(folded)
            .unwrap()
            .ends_with(";poll;--;wait in uv__io_poll;interrupt 200\n")
    );
}

#[test]
fn what_ran_is_refused_without_samples() {
    let mut query = query(&event_loop(|_| Vec::new()), |options| {
        options.trace.side = Some(Side::Ran)
    });
    assert_eq!(query.view().unwrap_err().kind(), ErrorKind::MissingData);
}
