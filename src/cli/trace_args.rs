//! The options that only traces have.

use clap::Args;

use crate::wakeups::{Frames, GraphKind, Ids, Side, TraceOptions, Weight};

#[derive(Debug, Args)]
#[command(next_help_heading = "Which wakeups")]
pub(super) struct SelectionArgs {
    /// Only these processes, by name (any case, .exe optional) or id [default: those that `record` followed]
    #[arg(short, long, value_name = "NAME,PID", value_delimiter = ',')]
    process: Vec<String>,
    /// The whole machine, and not only the programs that `record` followed
    #[arg(long, conflicts_with = "process")]
    all_processes: bool,
    /// With -p, also the processes that those started
    #[arg(long, requires = "process")]
    children: bool,
    /// Only these threads, by name (any case) or id
    #[arg(long, value_name = "NAME,TID", value_delimiter = ',')]
    thread: Vec<String>,
    /// Start this long after the trace does, such as 2.5 or 300ms
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    from: Option<f64>,
    /// Stop this long after the trace starts
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    to: Option<f64>,
    /// Also count the wakeups that found the CPU busy
    #[arg(long)]
    all_wakeups: bool,
    /// Count only the wakeups that took a CPU out of idle, even on a busy machine
    #[arg(long, conflicts_with = "all_wakeups")]
    idle_only: bool,
}

impl SelectionArgs {
    pub fn apply(self, options: &mut TraceOptions) {
        options.processes = self.process;
        options.all_processes = self.all_processes;
        options.children = self.children;
        options.threads = self.thread;
        options.from_s = self.from;
        options.to_s = self.to;
        options.all_wakeups = self.all_wakeups;
        options.idle_only = self.idle_only;
    }
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Which view of a trace")]
pub(super) struct ViewArgs {
    /// Whose stacks to show [default: both for graphs and html, else woken]
    #[arg(long, ignore_case = true)]
    side: Option<Side>,
    /// What to weigh stacks by [default: wakeups; cpu if the trace has no switches]
    #[arg(long, ignore_case = true)]
    weight: Option<Weight>,
    /// Which frames to show [default: app; all for pprof, traces and raw]
    #[arg(long, ignore_case = true)]
    frames: Option<Frames>,
    /// Keep processes or threads that share a name apart, by showing their ids
    #[arg(long, ignore_case = true)]
    ids: Option<Ids>,
    /// What dot, svg, html and callgrind show
    #[arg(long, ignore_case = true, default_value = "auto")]
    graph: GraphKind,
}

impl ViewArgs {
    pub fn apply(self, options: &mut TraceOptions) {
        options.side = self.side;
        options.weight = self.weight;
        options.frames = self.frames;
        options.ids = self.ids;
        options.graph = self.graph;
    }
}

pub(super) fn parse_seconds(text: &str) -> Result<f64, String> {
    let (number, per_second) = match text.strip_suffix("ms") {
        Some(number) => (number, 1e3),
        None => (text.strip_suffix('s').unwrap_or(text), 1.0),
    };
    Ok(parse_amount(number)? / per_second)
}

/// A finite number that is not negative.
pub(super) fn parse_amount(text: &str) -> Result<f64, String> {
    let amount = text
        .trim()
        .parse::<f64>()
        .ok()
        .filter(|amount| amount.is_finite() && *amount >= 0.0);
    amount.ok_or_else(|| "expected a number of 0 or more, such as 2.5".to_owned())
}
