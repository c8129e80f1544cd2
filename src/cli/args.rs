//! The commands and their options, from which help, completions and the man page all come.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use super::check::CheckArgs;
use super::idlewakeups::IdleWakeupsArgs;
use super::output::{OutputArgs, refuse_overwriting};
use super::profile_args::ProfileArgs;
use super::record::RecordArgs;
use super::symbol_args::SymbolArgs;
use super::trace_args::{SelectionArgs, ViewArgs};
use super::wording::wording;
use crate::Result;
use crate::options::Options;
use crate::report::TableFormat;

const EXAMPLES: &str = "\
Examples:
  wakegraph record -o app.trace -- ./app     Record, then print the summary
  wakegraph app.trace                        The summary (for a profile: top)
  wakegraph html app.trace -o report.html    One file to attach to a bug
  wakegraph peek post_task --side both T     Whom does this function wake?
  wakegraph summary new --diff-base old      Did the fix work?
  wakegraph -top -nodecount=20 heap.pb.gz    A pprof command line, as typed

Exit status: 0 on success, 1 if `check` fails, 2 on any error.";

/// Finds the code that wakes the CPU, in ETW and perf traces, and reports on any pprof profile
#[derive(Debug, Parser)]
#[command(name = "wakegraph", version, after_help = EXAMPLES, max_term_width = 120)]
#[command(
    override_usage = "wakegraph <INPUT>... [OPTIONS]\n       wakegraph <COMMAND> <INPUT>... [OPTIONS]"
)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

/// The name of the command that runs when none is given.
pub(super) const DEFAULT_COMMAND: &str = "report";

#[derive(Debug, Subcommand)]
pub(super) enum Command {
    /// The summary of a trace, or the top list of a profile
    #[command(name = DEFAULT_COMMAND, hide = true)]
    Default(Table<ReportArgs>),
    /// Findings, totals, wakers, C-states and the threads that woke
    Summary(Table<TraceReportArgs>),
    /// The origins of wakeups, and the chains of threads that each sets off
    Chains(Table<TraceReportArgs>),
    /// The processes in a trace
    Processes(Table<TraceReportArgs>),
    /// Functions by weight
    Top(ReportArgs),
    /// Each function with its callers and callees
    Tree(ReportArgs),
    /// The callers and callees of the matching functions
    Peek(MatchArgs),
    /// The merged call tree, indented, with self and total
    Calltree(ReportArgs),
    /// Every stack
    Traces(ReportArgs),
    /// The weight of each label value
    Tags(ReportArgs),
    /// The profile's comments
    Comments(ReportArgs),
    /// The whole profile as text
    Raw(ReportArgs),
    /// Annotated source of the matching functions
    List(MatchArgs),
    /// Annotated machine code of the matching functions, or of the one at an address
    Disasm(MatchArgs),
    /// The graph, for Graphviz
    Dot(ReportArgs),
    /// The graph, drawn without Graphviz
    Svg(ReportArgs),
    /// A flame graph, as SVG
    Flamegraph(ReportArgs),
    /// One interactive file to attach to a bug
    Html(HtmlArgs),
    /// A file for KCachegrind
    Callgrind(ReportArgs),
    /// A gzipped pprof profile
    Pprof(ReportArgs),
    /// A profile for the Firefox Profiler
    Firefox(ReportArgs),
    /// Folded stacks, one to a line
    Folded(ReportArgs),
    /// Record a trace, then print its summary
    Record(RecordArgs),
    /// Fail, with exit status 1, if a trace wakes too often
    Check(CheckArgs),
    /// Take the flags and defaults of google/IdleWakeups
    Idlewakeups(IdleWakeupsArgs),
    /// Print a completion script for a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man,
}

/// What every report on a trace takes.
#[derive(Debug, Args)]
pub(super) struct TraceReportArgs {
    /// The files to read, which are merged; - is standard input
    #[arg(required = true, value_name = "INPUT", help_heading = None)]
    pub inputs: Vec<PathBuf>,
    #[command(flatten)]
    pub output: OutputArgs,
    /// Compare with this input. Traces are compared by rate
    #[arg(long, value_name = "FILE", help_heading = "Comparing")]
    diff_base: Vec<PathBuf>,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    view: ViewArgs,
    #[command(flatten, next_help_heading = "Symbols")]
    symbols: SymbolArgs,
}

/// A report's inputs and settings, validated.
pub(super) struct Job {
    pub inputs: Vec<PathBuf>,
    pub options: Options,
    pub output: OutputArgs,
}

impl Job {
    /// What every job does before it reads its inputs.
    pub fn prepare(&mut self) -> Result<()> {
        self.options.wording = wording();
        self.options.progress = super::messages::progress(self.output.quiet);
        let inputs = self
            .inputs
            .iter()
            .chain(&self.options.base)
            .chain(&self.options.diff_base);
        self.output
            .output
            .as_ref()
            .map_or(Ok(()), |path| refuse_overwriting(path, inputs))
    }
}

impl TraceReportArgs {
    pub fn into_job(self) -> Result<Job> {
        let mut options = Options {
            diff_base: self.diff_base,
            symbols: self.symbols.into_options()?,
            ..Options::default()
        };
        self.selection.apply(&mut options.trace);
        self.view.apply(&mut options.trace);
        Ok(Job {
            inputs: self.inputs,
            options,
            output: self.output,
        })
    }
}

/// What every report on stacks takes.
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
        job.options.base = self.base;
        job.options.profile = self.profile.into_options()?;
        Ok(job)
    }
}

#[derive(Debug, Args)]
pub(super) struct Table<A: Args> {
    #[command(flatten)]
    pub format: FormatArgs,
    #[command(flatten)]
    pub report: A,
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
