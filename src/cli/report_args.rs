//! The inputs and options that the reports share.

use std::path::PathBuf;

use clap::Args;

use super::fetch::FetchArgs;
use super::job::Job;
use super::output::OutputArgs;
use super::profile_args::ProfileArgs;
use super::symbol_args::SymbolArgs;
use super::trace_args::{SelectionArgs, ViewArgs};
use crate::Report;
use crate::Result;
use crate::profile::BaseKind;
use crate::render::TableFormat;

// What every report on a trace takes.
#[derive(Debug, Args)]
pub(super) struct TraceReportArgs {
    /// The files or URLs to read, which are merged; - is standard input
    #[arg(required = true, value_name = "INPUT", help_heading = None)]
    pub inputs: Vec<PathBuf>,
    #[command(flatten)]
    pub output: OutputArgs,
    /// Compare with this input. Traces are compared by rate
    #[arg(long, value_name = "FILE", help_heading = "Comparing")]
    diff_base: Vec<PathBuf>,
    /// The title of a wake graph, a page or Markdown [default: the inputs' names]
    #[arg(long, value_name = "TEXT", help_heading = "Output")]
    title: Option<String>,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    view: ViewArgs,
    #[command(flatten, next_help_heading = "Symbols")]
    symbols: SymbolArgs,
    #[command(flatten)]
    fetching: FetchArgs,
}

impl TraceReportArgs {
    pub fn into_job(self) -> Result<Job> {
        let mut job = Job {
            base: self.diff_base,
            fetching: self.fetching,
            asks_server: self.symbols.asks_server(),
            symbols: self.symbols.into_options()?,
            output: self.output,
            ..Job::new(self.inputs)
        };
        self.selection.apply(&mut job.options.trace);
        self.view.apply(&mut job.options.trace);
        job.options.title = self.title;
        Ok(job)
    }
}

// What every report on stacks takes.
#[derive(Debug, Args)]
pub(super) struct ReportArgs {
    #[command(flatten)]
    trace: TraceReportArgs,
    /// Subtract this input, as from a cumulative profile
    #[arg(
        long,
        value_name = "FILE",
        help_heading = "Comparing",
        conflicts_with = "diff_base"
    )]
    base: Vec<PathBuf>,
    #[command(flatten, next_help_heading = "As in pprof")]
    profile: ProfileArgs,
}

impl ReportArgs {
    pub fn into_job(self) -> Result<Job> {
        let mut job = self.trace.into_job()?;
        if !self.base.is_empty() {
            job.base = self.base;
            job.base_kind = BaseKind::Subtract;
        }
        job.options.profile = self.profile.into_options()?;
        Ok(job)
    }
}

#[derive(Debug, Args)]
pub(super) struct TableArgs<A: Args> {
    #[command(flatten)]
    pub format: FormatArgs,
    #[command(flatten)]
    pub report: A,
}

#[derive(Debug, Args)]
pub(super) struct SummaryArgs<A: Args> {
    #[command(flatten)]
    pub table: TableArgs<A>,
    /// Write the findings and the wake graph as Markdown, for an issue or a comment
    #[arg(long, conflicts_with_all = ["json", "tsv"], help_heading = "Output")]
    markdown: bool,
}

impl<A: Args> SummaryArgs<A> {
    pub fn report(&self) -> Report {
        match self.markdown {
            true => Report::Markdown,
            false => Report::Summary(self.table.format.format()),
        }
    }
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Output")]
pub(super) struct FormatArgs {
    /// Write everything as JSON
    #[arg(long)]
    json: bool,
    /// Write every row, separated by tabs
    #[arg(long, conflicts_with = "json")]
    tsv: bool,
}

impl FormatArgs {
    pub fn format(&self) -> TableFormat {
        match (self.json, self.tsv) {
            (true, _) => TableFormat::Json,
            (_, true) => TableFormat::Tsv,
            _ => TableFormat::Text,
        }
    }
}

#[derive(Debug, Args)]
pub(super) struct WaitsArgs {
    /// Also list sleeps that end on their own timeout, and waits for a thread or process to end
    #[arg(long)]
    pub all_waits: bool,
    #[command(flatten)]
    pub report: TraceReportArgs,
}

#[derive(Debug, Args)]
pub(super) struct MatchArgs {
    /// A regular expression for function names
    #[arg(value_name = "RE")]
    pub pattern: String,
    #[command(flatten)]
    pub report: ReportArgs,
}

#[derive(Debug, Args)]
pub(super) struct HtmlArgs {
    /// Embed the annotated source of the matching functions
    #[arg(long, value_name = "RE")]
    pub source: Option<String>,
    /// Embed the full command lines of the traced processes
    #[arg(long)]
    pub command_lines: bool,
    #[command(flatten)]
    pub report: ReportArgs,
}

#[derive(Debug, Args)]
pub(super) struct GraphArgs {
    /// Have Graphviz draw it in this format
    #[arg(long, value_name = "FORMAT", value_parser = crate::cli::output_format::IMAGES)]
    pub image: Option<String>,
    #[command(flatten)]
    pub report: ReportArgs,
}

#[derive(Debug, Args)]
pub(super) struct ServeArgs {
    /// Listen here. The host is localhost unless given, and the port any that is free
    #[arg(long, value_name = "[HOST]:[PORT]", default_value = ":")]
    pub http: String,
    /// Print the address, and open no browser
    #[arg(long)]
    pub no_browser: bool,
    #[command(flatten)]
    pub report: ReportArgs,
}
