//! The one-file HTML report.
//!
//! Everything that matters is plain markup, which the page's scripts then make interactive.

mod budget;
mod data;
mod document;
mod download;
mod functions;
mod graphs;
mod markdown;
mod names;
mod number;
mod overview;
mod sides;
mod source;
mod stacks;
mod table;
mod threads;
mod timeline;

use std::io::Write;

use self::document::Content;
use self::overview::Overview;
use self::threads::TraceFigures;
use crate::Result;
use crate::graph::drawing::Drawing;
use crate::messages::Warnings;
use crate::profile::{Profile, ProfileOptions, View};
use crate::report::Report;
use crate::symbols::Symbolizer;
use crate::wakeups::summary::{Chain, Summary};

/// What an HTML report holds beyond the default.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct HtmlOptions {
    /// Embed the annotated source of the functions that match this regular expression.
    pub source: Option<String>,
    /// Embed the full command lines of the traced processes.
    pub command_lines: bool,
    /// The command that made the report, to show in it.
    pub command: Option<String>,
}

/// What a report is made from.
pub(crate) struct Page<'a> {
    /// The inputs' file names.
    pub title: String,
    /// What was analysed, as (label, value): files, base, window, filters.
    pub facts: Vec<(&'static str, String)>,
    /// Unfiltered. For a trace it is joined, unless one side was asked for.
    pub profile: Profile,
    /// `None` for a profile, and for CPU samples.
    pub trace: Option<TracePage<'a>>,
}

pub(crate) struct TracePage<'a> {
    pub summary: &'a Summary,
    pub chains: &'a [Chain],
    pub thread_graph: Drawing,
    /// The six-type export, to offer as the download.
    pub export: Profile,
    /// (pid, command line); empty unless asked for.
    pub command_lines: Vec<(u32, String)>,
}

/// The view that `wakegraph pprof` would write. The report's own view has already warned about the filters.
fn export_view(profile: Profile, options: &ProfileOptions, is_trace: bool) -> Result<View> {
    let sample_index = options.sample_index.clone().filter(|_| !is_trace);
    View::new(
        profile,
        &ProfileOptions {
            sample_index,
            ..options.clone()
        },
        &Report::Pprof,
        &mut Warnings::default(),
    )
}

pub(crate) fn write(
    page: Page<'_>,
    options: &ProfileOptions,
    html: &HtmlOptions,
    symbolizer: &mut Symbolizer,
    warnings: &mut Warnings,
    out: &mut dyn Write,
) -> Result<()> {
    let Page {
        title,
        mut facts,
        profile,
        trace,
    } = page;
    let is_against_base = profile
        .label_sets()
        .flatten()
        .any(|label| label.marks_base(&profile.code.strings));
    let (trace, thread_graph, export) = match trace {
        Some(TracePage {
            summary,
            chains,
            thread_graph,
            export,
            command_lines,
        }) => {
            // Without a known waker, the thread graph would only repeat the table of threads.
            let knows_wakers = summary.wakers.keys().any(|waker| waker != "Unknown")
                && !thread_graph.edges.is_empty();
            (
                Some(TraceFigures {
                    summary,
                    chains,
                    command_lines,
                }),
                knows_wakers.then_some(thread_graph),
                Some(export),
            )
        }
        // The report's view nets a diff's samples, after which pprof could not tell what the base was.
        None => (None, None, profile.has_base.then(|| profile.clone())),
    };
    let view = View::new(profile, options, &Report::Html, warnings)?;
    let export = export
        .map(|profile| export_view(profile, options, trace.is_some()))
        .transpose()?;

    let filters = view.active_filters();
    facts.extend((!filters.is_empty()).then(|| ("Stack filters", filters.join(", "))));
    let overview = match &trace {
        Some(trace) => Overview::of_trace(trace.summary),
        None => Overview::of_profile(&view, is_against_base),
    };
    let listings = html
        .source
        .as_ref()
        .map(|regex| source::listings(&view, regex, symbolizer, warnings));
    let mut omissions = Vec::new();
    let content = Content {
        overview: overview.about(&title, &facts, html.command.as_deref()),
        figures: graphs::figures(&view, thread_graph.as_ref(), &mut omissions)?,
        listings: listings.transpose()?.unwrap_or_default(),
        warnings: warnings.clone(),
        trace,
        omissions,
    };
    content.write(view, export, out)
}
