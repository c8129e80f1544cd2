//! The one-file HTML report.
use crate::{
    error::Result,
    graph::drawing::Drawing,
    profile::{Profile, ProfileOptions},
    symbols::Symbolizer,
    wakeups::summary::{Chain, Summary},
    warnings::Warnings,
};
use std::io::Write;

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

pub(crate) fn write(
    _page: Page<'_>,
    _options: &ProfileOptions,
    _html: &HtmlOptions,
    _symbolizer: &mut Symbolizer,
    _warnings: &mut Warnings,
    _out: &mut dyn Write,
) -> Result<()> {
    Err(crate::error::invalid!("not built yet"))
}
