//! The overview of a trace, or of the change between two.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::parts::{
    Card, FIRST_FINDINGS, FIRST_OF_A_TRACE, Headline, MAX_FINDINGS, MAX_SUBJECT_CHARS, Overview,
    search_for, text, tone,
};
use crate::profile::{FrameKind, Label, LabelValue, LabelsId, View};
use crate::render::amounts::ratio;
use crate::render::html::table::Bar;
use crate::render::svg::XmlText;
use crate::util::text::{duration, grouped, percent, rounded, signed};
use crate::wakeups::{
    Diff, Finding, FindingChange, FindingKind, FindingTrigger, Summary, ThreadChange,
};

/// Rates closer than this, per second, are written as the same.
const SMALLEST_CHANGE: f64 = 0.005;
/// A finding has changed if that is this share of all wakeups.
const NOTABLE_CHANGE: f64 = 0.02;

impl Overview {
    /// `view` has the stacks that the findings can link to.
    pub fn of_trace(summary: &Summary, view: &View) -> Self {
        let labels = LinkTargets::of(view);
        match &summary.diff {
            Some(diff) => Self::of_trace_diff(summary, diff, &labels),
            None => Self {
                headline: headline(summary),
                lede: text(&lede(summary)),
                findings_title: "What to look at",
                findings_hint: findings_hint(summary),
                findings: summary
                    .findings
                    .iter()
                    .take(MAX_FINDINGS)
                    .map(|found| finding(found, summary, &labels))
                    .collect(),
                unfolded: Some(FIRST_OF_A_TRACE),
                figures: figures(summary),
                ..Self::default()
            },
        }
    }

    fn of_trace_diff(summary: &Summary, diff: &Diff, labels: &LinkTargets<'_>) -> Self {
        let before = diff.base_rate;
        let after = summary.rate.unwrap_or(0.0);
        let change = if (after - before).abs() < SMALLEST_CHANGE {
            0.0
        } else {
            after - before
        };
        let changed = diff
            .threads
            .iter()
            .filter(|thread| thread.change.abs() >= SMALLEST_CHANGE);
        let whole_rate = before.max(after);
        let of_findings = diff
            .findings
            .iter()
            .filter(|it| (it.rate - it.base_rate).abs() >= NOTABLE_CHANGE * whole_rate);
        let mut findings: Vec<_> = of_findings
            .take(MAX_FINDINGS)
            .map(|change| finding_change(change, whole_rate, labels))
            .collect();
        if findings.is_empty() {
            findings.extend(
                changed
                    .take(FIRST_FINDINGS)
                    .map(|thread| thread_change(thread, whole_rate, labels)),
            );
        }
        let verb = if change < 0.0 { "fell" } else { "rose" };
        let rates = format!(", from {} to {} a second", rounded(before), rounded(after));
        let headline = match (change, before) {
            (0.0, _) if findings.is_empty() => {
                Headline::of_change("", "No difference", " in wakeups a second", 0.0)
            }
            (0.0, _) => Headline::of_change(
                "Wakeups ",
                "moved between threads",
                ", at the same rate in all",
                0.0,
            ),
            (_, 0.0) => Headline::of_change("Wakeups ", verb, &rates, change),
            _ => Headline::of_change(
                "Wakeups ",
                &format!("{verb} {}", percent(change.abs() / before)),
                &rates,
                change,
            ),
        };
        let base_s = duration(diff.base_duration_s);
        let new_s = duration(summary.duration_s);
        Self {
            headline,
            lede: text(&format!(
                "Each wakeup pulls a CPU out of sleep and costs power, so fewer is better. This \
                 report compares rates: {base_s} of the base against {new_s} of the new trace."
            )),
            findings_title: "What changed most",
findings_hint: "The headline's percentage is of all wakeups before, and each change's is of its own.".to_owned(),
            findings,
            figures: vec![
                ("a second before", rounded(before)),
                ("a second after", rounded(after)),
                ("change a second", signed(change)),
                ("wakeups after", grouped(summary.idle_wakeups)),
            ],
            ..Self::default()
        }
    }
}

/// Whether the findings count the wakeups of busy CPUs, though the other figures do not.
fn is_crowded_out(summary: &Summary) -> bool {
    summary.counted_wakeups > summary.idle_wakeups
}

fn headline(summary: &Summary) -> Headline {
    let before = if summary.counts_busy_wakeups || is_crowded_out(summary) {
        "Threads were woken "
    } else {
        "The CPU was woken "
    };
    let wakeups = summary.counted_wakeups;
    match summary.rate {
        _ if wakeups == 0 => Headline::new("", "No wakeups", " in this part of the trace"),
        Some(_) => {
            let rate = rounded(ratio(wakeups as f64, summary.duration_s));
            Headline::new(before, &format!("{rate} times a second"), "")
        }
        None => Headline::new(before, &format!("{} times", grouped(wakeups)), ""),
    }
}

fn findings_hint(summary: &Summary) -> String {
    let busy = " A wakeup that finds its CPU busy does not count, so a rate can be lower than a period suggests.";
    let hint = "A finding explains its threads' own wakeups and those that they set off in others.";
    [
        hint,
        if summary.counts_busy_wakeups || is_crowded_out(summary) {
            ""
        } else {
            busy
        },
    ]
    .concat()
}

fn lede(summary: &Summary) -> String {
    if is_crowded_out(summary) {
        return format!(
            "The machine was busy, so {} of these {} wakeups took a CPU out of idle. The findings and the wake graph count all, and the rest of this page only those.",
            grouped(summary.idle_wakeups),
            grouped(summary.counted_wakeups)
        );
    }
    let why = "Every wakeup costs power.";
    let mut processes = BTreeMap::new();
    for thread in &summary.threads {
        let nameless = || {
            Some(format!(
                "pid {}, whose name is not in the trace",
                thread.pid?
            ))
        };
        if let Some(process) = thread
            .process
            .clone()
            .or_else(nameless)
            .or(thread.name.clone())
        {
            *processes.entry(process).or_insert(0) += thread.idle_wakeups;
        }
    }
    match processes.into_iter().max_by_key(|&(_, wakeups)| wakeups) {
        None => why.to_owned(),
        Some((process, wakeups)) if wakeups == summary.idle_wakeups => {
            format!("{why} All of these are in {process}.")
        }
        Some((process, wakeups)) => {
            let share = percent(ratio(wakeups as f64, summary.idle_wakeups as f64));
            let rate = rounded(ratio(wakeups as f64, summary.duration_s));
            format!("{why} {share} of these wakeups, {rate} a second, are in {process}.")
        }
    }
}

fn figures(summary: &Summary) -> Vec<(&'static str, String)> {
    let label = if summary.counts_busy_wakeups {
        "wakeups"
    } else {
        "idle wakeups"
    };
    let mut figures = vec![
        (label, grouped(summary.idle_wakeups)),
        ("analysed", duration(summary.duration_s)),
        ("context switches", grouped(summary.context_switches)),
        ("threads woke", grouped(summary.threads.len() as u64)),
    ];
    if summary.by_interrupt > 0 {
        figures.push((
            "woken by interrupts",
            percent(ratio(
                summary.by_interrupt as f64,
                summary.idle_wakeups as f64,
            )),
        ));
    }
    if let Some(duration_s) = summary
        .suspends
        .as_ref()
        .and_then(|suspends| suspends.duration_s)
    {
        figures.push(("suspended, left out", duration(duration_s)));
    }
    if summary.lost_events > 0 {
        figures.push(("events lost", grouped(summary.lost_events)));
    }
    figures
}

/// What a view's samples have to link to.
struct LinkTargets<'a> {
    view: &'a View,
    /// The thread of each set of labels.
    tids: HashMap<LabelsId, u32>,
    /// The names of the outermost frames.
    frames: HashSet<&'a str>,
}

impl<'a> LinkTargets<'a> {
    fn of(view: &'a View) -> Self {
        let sets: HashSet<_> = view.samples().map(|(sample, _)| sample.labels).collect();
        let tid_of = |label: Label<'_>| match (label.key, label.value) {
            ("tid", LabelValue::Text(tid)) => tid.parse().ok(),
            _ => None,
        };
        let with_tid = |set| Some((set, view.profile().labels(set).find_map(tid_of)?));
        let roots = view
            .samples()
            .flat_map(|(sample, _)| view.frames().of(sample.stack).take(2));
        Self {
            view,
            tids: sets.into_iter().filter_map(with_tid).collect(),
            frames: roots.map(|step| view.name(step.frame)).collect(),
        }
    }

    /// The finding's threads if the view has them, and its function if their stacks there have it.
    fn of_finding(&self, finding: &Finding) -> Vec<(&'static str, XmlText)> {
        let view = self.view;
        let wanted: HashSet<_> = finding.tids.iter().collect();
        let is_its = |labels| {
            self.tids
                .get(&labels)
                .is_some_and(|tid| wanted.contains(tid))
        };
        let mut samples = view
            .samples()
            .filter(|(sample, _)| is_its(sample.labels))
            .peekable();
        if samples.peek().is_none() {
            return Vec::new();
        }
        let mut steps = samples.flat_map(|(sample, _)| view.frames().of(sample.stack));
        let function = finding
            .function
            .as_deref()
            .filter(|&function| steps.any(|step| view.name(step.frame) == function));
        let tids: Vec<_> = finding.tids.iter().map(u32::to_string).collect();
        vec![
            ("tid", XmlText::new(&tids.join(","))),
            ("find", function.map(search_for).unwrap_or_default()),
        ]
    }

    /// A comparison has no ids. Its frames merge threads just as its changes do.
    fn of_change(&self, change: &ThreadChange) -> Vec<(&'static str, XmlText)> {
        let process = FrameKind::Process.frame_name(change.process.as_deref().unwrap_or_default());
        let thread =
            FrameKind::Thread.frame_name(change.name.as_deref().unwrap_or("without a name"));
        match self.frames.contains(&*process) && self.frames.contains(&*thread) {
            true => vec![("process", text(&process)), ("thread", text(&thread))],
            false => Vec::new(),
        }
    }
}

fn finding(finding: &Finding, summary: &Summary, targets: &LinkTargets<'_>) -> Card {
    let share = ratio(finding.wakeups as f64, summary.counted_wakeups as f64);
    let thread = match (finding.kind, &finding.thread) {
        (FindingKind::Interrupts, _) => finding.function.clone().unwrap_or_default(),
        (_, Some(name)) => name.clone(),
        (_, None) => format!("thread {}", finding.tid),
    };
    let process = finding
        .process
        .as_ref()
        .filter(|&process| *process != thread);
    Card {
        amount: text(&match finding.rate {
            _ if finding.wakeups == 0 => finding
                .timing
                .map(|timing| duration(timing.end_s - timing.start_s))
                .unwrap_or_default(),
            Some(rate) => format!("{}/s", rounded(rate)),
            None => grouped(finding.wakeups),
        }),
        meaning: if finding.wakeups == 0 {
            "long"
        } else {
            "explained"
        },
        tone: "",
        bar: Some(Bar(share)).filter(|_| finding.wakeups > 0),
        share: if finding.wakeups == 0 {
            String::new()
        } else {
            format!("{} of all", percent(share))
        },
        context: process.map(|process| text(&format!("in {process}"))),
        subject: XmlText::capped(&thread, MAX_SUBJECT_CHARS),
        tag: match finding.kind {
            FindingKind::Periodic => "periodic",
            FindingKind::Polling => "polling",
            FindingKind::Chain => "starts a chain",

            FindingKind::ReadyDelay => "waits for a CPU",
            FindingKind::ShortLived => "short-lived",
            FindingKind::Preempted => "preempted",
            FindingKind::Stall => "stall",
            FindingKind::Interrupts => "no thread",
            _ => "frequent",
        },
        code: code_of(finding),
        figures: figures_of(finding),
        text: text(&finding.text),
        link: targets.of_finding(finding),
    }
}

fn code_of(finding: &Finding) -> Option<XmlText> {
    let function = finding
        .function
        .as_ref()
        .filter(|_| finding.kind != FindingKind::Interrupts)?;
    let source = finding.source.as_ref().map(|source| format!(" ({source})"));
    Some(XmlText::capped(
        &format!("{function}{}", source.unwrap_or_default()),
        2 * MAX_SUBJECT_CHARS,
    ))
}

/// Empty for a finding that is not about wakeups, whose sentence has other figures.
fn figures_of(finding: &Finding) -> Vec<(&'static str, XmlText)> {
    if finding.wakeups == 0 {
        return Vec::new();
    }
    let trigger = match finding.trigger {
        FindingTrigger::Timer => Some("a timer"),
        FindingTrigger::Signal => Some("a signal"),
        FindingTrigger::Network => Some("the network"),
        FindingTrigger::Disk => Some("the disk"),
        FindingTrigger::Input => Some("input"),
        FindingTrigger::Interrupt => Some("interrupts"),
        FindingTrigger::Preemption | FindingTrigger::Unknown => None,
    };
    let figures = [
        ("wakeups", Some(grouped(finding.wakeups))),
        ("started by", trigger.map(str::to_owned)),
        ("every", finding.period_ms.map(|ms| duration(ms / 1e3))),
        ("runs", finding.mean_run_us.map(|us| duration(us / 1e6))),
        (
            "CPU",
            finding
                .cpu_ms_per_s
                .map(|ms| format!("{} ms/s", rounded(ms))),
        ),
        ("cure", finding.cure.clone()),
    ];
    figures
        .into_iter()
        .filter_map(|(label, value)| Some((label, text(&value?))))
        .collect()
}

fn finding_change(change: &FindingChange, whole_rate: f64, targets: &LinkTargets<'_>) -> Card {
    let thread = ThreadChange {
        process: change.process.clone(),
        name: change.thread.clone(),
        base_rate: change.base_rate,
        rate: change.rate,
        change: change.rate - change.base_rate,
    };
    Card {
        code: change.function.as_deref().map(text),
        figures: [("before", change.base_rate), ("now", change.rate)]
            .map(|(label, rate)| (label, text(&format!("{}/s", rounded(rate)))))
            .into(),
        ..thread_change(&thread, whole_rate, targets)
    }
}

fn thread_change(thread: &ThreadChange, whole_rate: f64, targets: &LinkTargets<'_>) -> Card {
    let before = rounded(thread.base_rate);
    let after = rounded(thread.rate);
    let (tag, sentence) = match (thread.base_rate, thread.rate) {
        (0.0, _) => (
            "new",
            format!("Did not wake before, and now wakes {after} times a second."),
        ),
        (_, 0.0) => (
            "gone",
            format!("Woke {before} times a second, and no longer does."),
        ),
        _ => {
            let tag = if thread.change < 0.0 { "fewer" } else { "more" };
            (
                tag,
                format!("Woke {before} times a second before, and {after} times now."),
            )
        }
    };
    let relative = (thread.base_rate > 0.0).then(|| {
        format!(
            "{:+.0}% of its own",
            thread.change / thread.base_rate * 100.0
        )
    });
    Card {
        amount: text(&format!("{}/s", signed(thread.change))),
        meaning: "change",
        tone: tone(thread.change),
        bar: Some(Bar(ratio(thread.change, whole_rate))),
        share: relative.unwrap_or_default(),
        subject: XmlText::capped(
            thread.name.as_deref().unwrap_or("unnamed threads"),
            MAX_SUBJECT_CHARS,
        ),
        context: thread
            .process
            .as_ref()
            .filter(|_| thread.process != thread.name)
            .map(|process| text(&format!("in {process}"))),
        tag,
        code: None,
        figures: Vec::new(),
        text: text(&sentence),
        link: targets.of_change(thread),
    }
}
