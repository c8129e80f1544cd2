//! The overview of a profile, or of the change between two.

use crate::render::html::overview::parts::tone;
use std::fmt::Display;

use petgraph::graph::NodeIndex;

use super::parts::{Card, FIRST_FINDINGS, Headline, MAX_SUBJECT_CHARS, Overview, search_for, text};
use crate::graph::CallGraph;
use crate::profile::{Emptiness, View};
use crate::render::amounts::{self, amount, size};
use crate::render::html::table::Bar;
use crate::render::svg::XmlText;
use crate::util::text::{date_time, duration, elide, file_name, grouped, percent};

const MAX_HEADLINE_NAME_CHARS: usize = 60;

/// What the sample type measures, as words that can follow "the".
fn measure(view: &View) -> String {
    let name = view.measure();
    let known = match name.as_str() {
        "samples" if view.has_threads() => "CPU samples",
        "cpu" => "CPU time",
        "wall" => "wall time",
        "inuse_space" => "memory in use",
        "alloc_space" => "memory allocated",
        "inuse_objects" => "objects in use",
        "alloc_objects" => "objects allocated",
        "delay" => "time spent waiting",
        "woken_all" | "waker_all" => "wakeups",
        "" => "weight",
        _ => return elide(&name, MAX_HEADLINE_NAME_CHARS),
    };
    known.to_owned()
}

impl Overview {
    /// The reader can choose among so many `measures`.
    pub fn of_profile(graph: &CallGraph, measures: usize) -> Self {
        let view = graph.view();
        let is_against_base = view.is_against_base();
        let mut rows: Vec<_> = graph
            .nodes()
            .filter(|&row| graph.node(row).flat.sum != 0)
            .collect();
        rows.sort_by_cached_key(|&row| {
            std::cmp::Reverse(graph.node(row).flat.value().unsigned_abs())
        });
        // The largest change of each sign is among the first.
        let is_gain = |&row: &NodeIndex| graph.node(row).flat.sum > 0;
        if let Some(other @ FIRST_FINDINGS..) = rows
            .iter()
            .position(|row| is_gain(row) != is_gain(&rows[0]))
        {
            rows.swap(FIRST_FINDINGS - 1, other);
        }
        let net: i64 = view.samples().map(|(_, weight)| weight.sum).sum();
        let (headline, lede) = match (view.emptiness(), rows.first()) {
            (Some(reason @ Emptiness::NoDifference), _) => plain("No difference", reason),
            (Some(reason), _) => plain("Nothing to show", reason),
            _ if view.is_diff() => change(view, net, is_against_base),
            (None, Some(&row)) => heaviest(graph, row),
            (None, None) => plain(
                "No stacks",
                "The samples of this profile do not say which code they are of",
            ),
        };
        Self {
            headline,
            lede: text(&lede),
            findings_title: if view.is_diff() {
                "What changed most"
            } else {
                "The heaviest functions"
            },
            findings: rows
                .iter()
                .take(FIRST_FINDINGS)
                .map(|&row| function(graph, row))
                .collect(),
            figures: figures(graph, net, is_against_base),
            facts: facts(view, measures),
            ..Self::default()
        }
    }
}

fn plain(headline: &str, reason: impl Display) -> (Headline, String) {
    (
        Headline::of_change("", headline, "", 0.0),
        format!("{reason}."),
    )
}

fn heaviest(graph: &CallGraph, row: NodeIndex) -> (Headline, String) {
    let view = graph.view();
    let node = graph.node(row);
    let name = elide(view.name(node.frame), MAX_HEADLINE_NAME_CHARS);
    let measure = measure(view);
    let headline = match view.options().mean {
        true => Headline::new(
            "",
            &name,
            &format!(" has a {measure} of {}", size(view, node.flat.value())),
        ),
        false => Headline::new(
            "",
            &name,
            &format!(
                " accounts for {} of the {measure}",
                amounts::share(view, node.flat.sum).unwrap_or_default()
            ),
        ),
    };
    let lede = "Functions are ranked by what they account for themselves, without the functions \
                that they call.";
    (headline, lede.to_owned())
}

fn change(view: &View, net: i64, is_against_base: bool) -> (Headline, String) {
    let before = format!("The {} ", measure(view));
    let verb = if net < 0 { "fell" } else { "rose" };
    let headline = match net {
        0 => Headline::of_change(
            &before,
            "moved between functions",
            ", with no net change",
            0.0,
        ),
        _ if is_against_base && !view.options().mean => {
            let share = percent(amounts::ratio(net as f64, view.total() as f64).abs());
            Headline::of_change(
                &before,
                &format!("{verb} {share}"),
                &format!(", by {}", size(view, net)),
                net as f64,
            )
        }
        _ => Headline::of_change(
            &before,
            &format!("{verb} by {}", size(view, net)),
            "",
            net as f64,
        ),
    };
    let whole = if is_against_base {
        "the base's total"
    } else {
        "all the changes together"
    };
    (
        headline,
        format!("Every figure is the new profile minus the base. Percentages are of {whole}."),
    )
}

fn function(graph: &CallGraph, row: NodeIndex) -> Card {
    let view = graph.view();
    let node = graph.node(row);
    let name = view.name(node.frame);
    let flat = node.flat.value();
    let cum = node.cum.value();
    let callers: Vec<_> = graph
        .callers(row)
        .into_iter()
        .filter(|(_, edge)| !edge.is_wakes)
        .collect();
    let mut sentences = Vec::new();
    if let Some(&(caller, _)) = callers.first() {
        let caller = elide(view.name(graph.node(caller).frame), MAX_SUBJECT_CHARS);
        sentences.push(match callers.len() {
            1 => format!("Called by {caller}."),
            _ if view.is_diff() => format!("It changed most under {caller}."),
            _ => format!("Of its callers, {caller} accounts for the most."),
        });
    }
    if cum != flat {
        sentences.push(format!("{} with what it calls.", amount(view, cum)));
    }
    let whole = if view.is_against_base() {
        "the base"
    } else {
        "all"
    };
    let mut lines = view.frame(node.frame).location().lines();
    let file = lines
        .find(|line| line.function == name)
        .map(|line| line.file);
    Card {
        amount: text(&amount(view, flat)),
        meaning: if view.options().mean {
            "on average"
        } else {
            "in itself"
        },
        tone: if view.is_diff() {
            tone(flat as f64)
        } else {
            ""
        },
        bar: (!view.options().mean).then(|| Bar(view.share(flat))),
        share: amounts::share(view, flat)
            .map(|share| format!("{share} of {whole}"))
            .unwrap_or_default(),
        subject: XmlText::capped(name, MAX_SUBJECT_CHARS),
        context: file
            .filter(|file| !file.is_empty())
            .map(|file| text(file_name(file))),
        tag: "",
        code: None,
        figures: Vec::new(),
        text: text(&sentences.join(" ")),
        link: vec![
            ("find", search_for(name)),
            ("focus", search_for(view.frame(node.frame).function())),
        ],
    }
}

fn figures(graph: &CallGraph, net: i64, is_against_base: bool) -> Vec<(&'static str, String)> {
    let view = graph.view();
    let mut figures = Vec::new();
    if is_against_base || !view.is_diff() {
        let label = if view.options().mean {
            "on average"
        } else {
            "in total"
        };
        figures.push((
            if view.is_diff() { "in the base" } else { label },
            size(view, view.total()),
        ));
    }
    if !view.options().mean && (view.is_diff() || net != view.total()) {
        figures.push((
            if view.is_diff() {
                "net change"
            } else {
                "after the filters"
            },
            amount(view, net),
        ));
    }
    figures.push((
        if view.is_diff() {
            "functions changed"
        } else {
            "functions"
        },
        grouped(graph.nodes().len() as u64),
    ));
    if view.profile().duration_ns() > 0 && !view.is_diff() {
        figures.push((
            "recorded",
            duration(view.profile().duration_ns() as f64 / 1e9),
        ));
    }
    figures
}

fn facts(view: &View, measures: usize) -> Vec<(XmlText, XmlText)> {
    let others = view.profile().sample_types().len().saturating_sub(measures);
    let time = date_time(view.profile().time_ns());
    let facts = [
        ("Program", view.program().unwrap_or_default().to_owned()),
        ("Taken", time.unwrap_or_default()),
        ("Sample type", view.measure()),
        (
            "Not shown",
            if others > 0 {
                format!("{others} more sample types")
            } else {
                String::new()
            },
        ),
        ("Comments", view.remarks().collect::<Vec<_>>().join("; ")),
    ];
    facts
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(label, value)| (text(label), text(value)))
        .collect()
}
