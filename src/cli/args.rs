//! The commands and their options, from which help, completions and the man page all come.

use clap::{Parser, Subcommand};

use super::check::CheckArgs;
use super::idlewakeups::IdleWakeupsArgs;
use super::record::RecordArgs;
use super::report_args::{
    GraphArgs, HtmlArgs, MatchArgs, ReportArgs, ServeArgs, SummaryArgs, TableArgs, TraceReportArgs,
    WaitsArgs,
};
use super::watch::WatchArgs;

const EXAMPLES: &str = "\
Examples:
  wakegraph record -o app.trace -- ./app     Record, then print the summary
  wakegraph app.trace                        The summary (for a profile: top)
  wakegraph html app.trace -o report.html    One file to attach to a bug
  wakegraph peek post_task --side both T     Whom does this function wake?
  wakegraph summary new --diff-base old      Did the fix work?
  wakegraph -top -nodecount=20 heap.pb.gz    A pprof command line, as typed

Exit status: 0 on success, 1 if `check` fails, 2 on any error.";

/// Finds the code that wakes the CPU, in Windows, Linux and Android traces, and reports on any pprof profile
#[derive(Debug, Parser)]
#[command(name = "wakegraph", version, after_help = EXAMPLES, max_term_width = 120)]
#[command(
    override_usage = "wakegraph <INPUT>... [OPTIONS]\n       wakegraph <COMMAND> <INPUT>... \
                      [OPTIONS]"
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
    Default(SummaryArgs<ReportArgs>),
    /// Findings, totals, wakers, C-states and the threads that woke
    Summary(SummaryArgs<TraceReportArgs>),
    /// The origins of wakeups, and the chains of threads that each sets off
    Chains(TableArgs<TraceReportArgs>),
    /// Why the CPUs left idle, and their time in each idle state
    Exits(TableArgs<TraceReportArgs>),
    /// Why threads were late: their time in each state, and the longest waits
    Waits(TableArgs<WaitsArgs>),
    /// The processes in a trace
    Processes(TableArgs<TraceReportArgs>),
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
    Dot(GraphArgs),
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
    /// The rows of top as a pprof profile
    #[command(hide = true)]
    Topproto(ReportArgs),
    /// A profile for the Firefox Profiler
    Firefox(ReportArgs),
    /// Folded stacks, one to a line
    Folded(ReportArgs),
    /// Explore in a browser, with every view drawn on request
    Serve(ServeArgs),
    /// Explore at pprof's prompt
    Shell(ReportArgs),
    /// Record a trace, then print its summary
    Record(RecordArgs),
    /// See live what wakes the machine
    Watch(WatchArgs),
    /// Fail, with exit status 1, if a trace or a command wakes too often, or is too costly or slow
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
