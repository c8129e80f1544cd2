//! The figures and the lines of text around a wake graph.

use crate::util::text::{duration_in_prose, grouped, listed, rounded};
use crate::wakeups::{Finding, FindingKind, WakeCost, WakeGraph};

/// So many findings are spelled out above a picture.
const TITLE_FINDINGS: usize = 3;
const NAMED_DROPPED: usize = 3;

/// `61.3/s`, or a count without a window, or in a comparison `61.3 → 9.2/s (-85%)`.
pub(super) fn amount(graph: &WakeGraph, cost: WakeCost) -> String {
    match (graph.base_rate(cost), graph.rate(cost)) {
        (Some(before), Some(now)) => {
            let change = match growth(graph, cost) {
                _ if before == now => "no difference".to_owned(),
                Some(f64::INFINITY) | None => "new".to_owned(),
                Some(growth) => format!("{:+.0}%", 100.0 * growth),
            };
            format!("{} → {}/s ({change})", rounded(before), rounded(now))
        }
        (_, Some(rate)) => format!("{}/s", rounded(rate)),
        (_, None) => grouped(cost.wakeups),
    }
}

/// In a comparison, the change as a part of the base's rate.
pub(super) fn growth(graph: &WakeGraph, cost: WakeCost) -> Option<f64> {
    Some(graph.rate(cost)? / graph.base_rate(cost)? - 1.0)
}

pub(super) fn percent(share: f64) -> String {
    match 100.0 * share {
        percent @ (0.0 | 1.0..) => format!("{percent:.0}%"),
        _ => "under 1%".to_owned(),
    }
}

/// `metronome.data: 120 idle wakeups a second (371 in 3.1 s)`
pub(super) fn headline(graph: &WakeGraph) -> String {
    let measure = &graph.measure;
    let count = grouped(graph.total.wakeups);
    let figure = match (graph.rate(graph.total), graph.duration_s) {
        _ if graph.base_duration_s.is_some() => {
            format!("{measure} per second, {}", amount(graph, graph.total))
        }
        (Some(rate), Some(seconds)) => {
            let length = duration_in_prose(seconds * 1e9);
            format!("{} {measure} a second ({count} in {length})", rounded(rate))
        }
        _ => format!("{count} {measure}"),
    };
    match graph.title.as_str() {
        "" => figure,
        title => format!("{title}: {figure}"),
    }
}

/// The percentage of all wakeups that a finding explains.
pub(super) fn share_of(graph: &WakeGraph, finding: &Finding) -> String {
    percent(finding.wakeups as f64 / graph.total.wakeups.max(1) as f64)
}

/// The first findings, each in a line with its number.
pub(super) fn finding_lines(graph: &WakeGraph) -> Vec<String> {
    let line = |(index, finding): (usize, &Finding)| {
        let explains = finding.wakeups > 0 && finding.kind != FindingKind::ReadyDelay;

        let share = explains.then(|| format!(": {}", share_of(graph, finding)));
        format!(
            "{}. {}{}",
            index + 1,
            finding.in_brief(),
            share.unwrap_or_default()
        )
    };
    graph
        .findings
        .iter()
        .enumerate()
        .take(TITLE_FINDINGS)
        .map(line)
        .collect()
}

/// What an arrow is, and what was pruned.
pub(super) fn key(graph: &WakeGraph) -> String {
    let mut text = "An arrow leads from a waker to what it wakes.".to_owned();
    if graph.edges().any(|(.., edge)| edge.is_shortened) {
        text += " A dotted one passes through threads that are not drawn.";
    }
    if graph.share(graph.dropped) > 0.0 {
        let size = match graph.base_duration_s {
            Some(_) => amount(graph, graph.dropped),
            None => format!(
                "{} ({})",
                grouped(graph.dropped.wakeups),
                percent(graph.share(graph.dropped))
            ),
        };
        text += &format!(
            " Not drawn: {size}, of {}.",
            listed(&graph.dropped_from, NAMED_DROPPED)
        );
    }
    text
}
