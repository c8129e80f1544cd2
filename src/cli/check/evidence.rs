//! Gathers what is known of the program from a trace, the kernel's counters and a base.

use std::collections::BTreeMap;

use super::limits::{Limits, NAMED_CULPRITS};
use crate::cli::job::Job;
use crate::record::CommandRun;
use crate::wakeups::{Footprint, LongWait, MAX_LONGEST, Settling, TraceOptions};
use crate::{
    Error, ErrorKind, Input, QueryOptions, Report, Result, TableFormat, WakeGraph, Warning,
    WarningKind,
};

/// A command that runs for less than this is nothing but its start and its end.
const SHORTEST_RUN_S: f64 = 0.5;
/// So many of a command's wakeups may be those of starting and ending.
const WAKEUPS_OF_ANY_RUN: f64 = 2.0;

#[derive(Default)]
pub(super) struct Evidence {
    pub traced: Option<Footprint>,
    /// By the kernel's counters.
    pub counted: Option<Footprint>,
    pub base: Option<Footprint>,
    pub is_idle_only: bool,
    has_doubtful_window: bool,
    /// The longest first.
    pub waits: Vec<LongWait>,
    /// By tid, where the threads that wake most often wait.
    pub code: BTreeMap<u32, String>,
    /// Only Markdown shows it, and only a trace has it.
    pub wake_graph: Option<WakeGraph>,
    wants_graph: bool,
    pub warnings: Vec<String>,
    pub stored_bytes: u64,
}

impl Evidence {
    pub fn gather(
        job: &mut Job,
        command_run: Option<&CommandRun>,
        baseline: Option<Footprint>,
        limits: &Limits,
        wants_graph: bool,
    ) -> Result<Self> {
        let mut evidence = Self {
            base: baseline,
            wants_graph,
            is_idle_only: !job.options.trace.all_wakeups,
            ..Self::default()
        };
        if !job.inputs.is_empty() {
            evidence.read_traces(job, limits)?;
        } else if !job.base.is_empty() {
            job.inputs = std::mem::take(&mut job.base);
            let mut of_base = Self::default();
            of_base.read_traces(job, &Limits::default())?;
            evidence.base = of_base.traced;
        }
        let mut options = job.options.trace.clone();
        let has_same_threads =
            options.all_wakeups && !options.all_processes && options.processes.is_empty();
        if let Some(history) = command_run.and_then(|command_run| command_run.history.as_ref()) {
            evidence.counted = match &evidence.traced {
                None => {
                    let mut counted = history.footprint(&options)?;
                    for options in other_windows(&options, history.settling()) {
                        counted.allow_for_window(&history.footprint(&options)?);
                    }
                    Some(counted)
                }
                // The counters cannot settle a doubt about the window.
                Some(_) if evidence.has_doubtful_window => None,
                Some(traced) => {
                    options
                        .from_s
                        .get_or_insert(traced.start_up.map_or(0.0, |start_up| start_up.duration_s));
                    let counted = history
                        .footprint(&options)
                        .ok()
                        .filter(|_| has_same_threads);
                    counted.map(|mut counted| {
                        counted.start_up = traced.start_up;
                        counted.allow_for_tracing(counted.wakeups.value);
                        counted
                    })
                }
            };
        }
        for footprint in [&mut evidence.traced, &mut evidence.counted]
            .into_iter()
            .flatten()
        {
            allow_for_length(footprint, &job.options.trace)?;
        }
        Ok(evidence)
    }

    /// Those of the program as it is now. The first has the most detail.
    pub fn footprints(&self) -> impl Iterator<Item = &Footprint> {
        self.traced.iter().chain(&self.counted)
    }

    fn read_traces(&mut self, job: &Job, limits: &Limits) -> Result<()> {
        let input = job.read(&Report::Summary(TableFormat::Text))?;
        let mut query = input.query(&job.options)?;
        let (mut now, mut base) = query.footprints()?;
        if let Some(name) = now.unmatched_processes.first() {
            return Err(Error::new(
                ErrorKind::NoMatch,
                format!("only the base has a process {name}, so it may not have run at all"),
            ));
        }
        for (side, footprint) in input
            .sides()
            .zip(std::iter::once(&mut now).chain(&mut base))
        {
            allow_for_damage(&side, footprint);
        }
        if let Some(&[settling]) = input
            .contents
            .traces
            .as_ref()
            .map(|traces| traces.settlings())
            .transpose()?
        {
            for trace in other_windows(&job.options.trace, settling) {
                let options = QueryOptions {
                    trace,
                    ..job.options.clone()
                };
                let alone = input
                    .sides()
                    .next()
                    .map(|side| side.query(&options)?.footprints());
                alone
                    .transpose()?
                    .iter()
                    .for_each(|(other, _)| now.allow_for_window(other));
                self.has_doubtful_window = true;
            }
        }
        if limits.max_wait.is_some() {
            self.waits = query.waits()?.longest;
            self.waits
                .sort_by(|a, b| b.duration_ms.total_cmp(&a.duration_ms));
        }
        if now.is_of_command {
            // Whether the command got a CPU depends on the rest of the machine.
            let listed = self.waits.len();
            self.waits.retain(|wait| !wait.is_due_to_other_programs);
            if self.waits.is_empty() && listed == MAX_LONGEST {
                now.waits_doubt.get_or_insert(
                    "other programs kept taking the command's CPU; run it again".to_owned(),
                );
            }
        }
        let warnings = query
            .warnings()
            .iter()
            .filter(|warning| match warning.kind {
                WarningKind::BusyCpus => self.is_idle_only,
                // A command's trace has all that a verdict needs.
                WarningKind::MissingData => !now.is_of_command,
                _ => true,
            });
        self.warnings = warnings
            .map(|warning| job.options.wording.spell(&warning.message))
            .collect();
        self.base = base.or(self.base.take());
        // Names take time to look up, and only a failure shows them.
        if limits.may_fail(&now) {
            self.code = query.code_by_thread(NAMED_CULPRITS)?;
        }
        if self.wants_graph {
            let mut graph = query.wake_graph()?.pruned(WakeGraph::READABLE);
            // The verdict has the warnings that bear on it.
            graph.notes.clear();
            graph.title = job.options.title.clone().unwrap_or_default();
            self.wake_graph = Some(graph);
        }
        self.traced = Some(now);
        self.stored_bytes = input.stored_bytes();
        Ok(())
    }
}

/// The options for the windows that a slightly different run would have had, unless they give one.
fn other_windows(options: &TraceOptions, settling: Settling) -> impl Iterator<Item = TraceOptions> {
    let end_ns = settling.start_up.map_or(0, |start_up| start_up.end_ns);
    let others = settling
        .doubtful_ends_ns
        .into_iter()
        .filter(move |&other_ns| other_ns != end_ns);
    let starts_s = others.map(|other_ns| other_ns as f64 / 1e9);
    let fits =
        |&start_s: &f64| options.from_s.is_none() && options.to_s.is_none_or(|to_s| start_s < to_s);
    starts_s.filter(fits).map(|start_s| TraceOptions {
        from_s: Some(start_s),
        ..options.clone()
    })
}

/// What the rest of a cut trace had may raise a rate or lower it.
fn allow_for_damage(input: &Input, footprint: &mut Footprint) {
    let is_damage = |warning: &Warning| warning.kind == WarningKind::Damaged;
    if let Some(damage) = input.warnings().into_iter().find(is_damage) {
        let cause = format!(
            "the trace is not whole. {}",
            damage.to_string().trim_end_matches('.')
        );
        for estimate in [&mut footprint.wakeups, &mut footprint.cpu_ms] {
            estimate.above.add(f64::INFINITY, &cause);
            estimate.below.add(f64::INFINITY, &cause);
        }
        footprint.waits_doubt = Some(cause);
    }
}

fn allow_for_length(footprint: &mut Footprint, options: &TraceOptions) -> Result<()> {
    let duration_s = footprint.duration_s;
    let run_s = duration_s
        + footprint
            .start_up
            .map_or(0.0, |start_up| start_up.duration_s);
    if footprint.is_of_command && run_s < SHORTEST_RUN_S {
        let advice = match options.from_s.or(options.to_s) {
            Some(_) => "give --from and --to a longer part of the command's run",
            None => "let the command run for a few seconds",
        };
        let text = format!("{run_s:.3} s is too short to judge; {advice}");
        return Err(Error::new(ErrorKind::MissingData, text));
    } else if duration_s == 0.0 {
        return Err(Error::new(
            ErrorKind::MissingData,
            "the window has no length, so there is nothing to judge",
        ));
    } else if footprint.is_of_command && footprint.wakeups.value <= 2.0 * WAKEUPS_OF_ANY_RUN {
        let cause = "the run is too short to judge so low a limit, as any command wakes to start and to end";
        footprint.wakeups.below.add(WAKEUPS_OF_ANY_RUN, cause);
    }
    Ok(())
}
