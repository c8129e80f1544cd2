//! Refuses options that contradict a report or its inputs, and warns of those that do nothing there.

use super::Query;
use crate::messages::{Error, ErrorKind, Result, WarningKind};
use crate::profile::ProfileOptions;
use crate::report::Report;
use crate::wakeups::{GraphKind, Side, TraceOptions, Weight};

impl Query {
    pub(super) fn check_fit(&mut self, report: &Report) -> Result<()> {
        if let Some(conflict) = self.conflict(report) {
            return Err(Error::new(ErrorKind::InvalidOption, format!("{conflict}")));
        }
        self.warn_of_misfits(report);
        Ok(())
    }

    pub(super) fn warn_of_misfits(&mut self, report: &Report) {
        let trace = &self.options.trace;
        let profile = &self.options.profile;
        let has_profile = self.has_profile();
        let warnings = &mut self.opener.warnings;
        let has_trace = self.inputs.wakeups.is_some() || self.bases.wakeups.is_some();
        if let Some(option) = trace.first_view_option().filter(|_| !has_trace) {
            warnings.add(
                WarningKind::UnusedOption,
                format!("{option} does nothing to a profile. Give it when you export the trace."),
            );
        }
        let is_thread_graph = trace.graph == GraphKind::Threads && *report != Report::Html;
        if is_thread_graph
            || matches!(
                report,
                Report::Summary(_) | Report::Chains(_) | Report::Processes(_)
            )
        {
            if profile.focus.is_some() || profile.ignore.is_some() {
                warnings.add(WarningKind::UnusedOption, "--focus and --ignore choose stacks, and this report shows threads. Use -p or --thread.");
            }
            if let Some(option) = first_stack_option(trace, profile).filter(|_| has_trace) {
                warnings.add(
                    WarningKind::UnusedOption,
                    format!(
                        "{option} does nothing here, as this report counts the wakeups of threads."
                    ),
                );
            }
        } else if profile.mean && !has_profile && !trace.weight.is_some_and(Weight::is_time) {
            warnings.add(
                WarningKind::UnusedOption,
                "The mean of a count is always 1. Give --mean with --weight wait, ready or run.",
            );
        }
        if let Some(option) = trace.first_filter().filter(|_| has_profile) {
            warnings.add(WarningKind::UnusedOption, format!(
                "{option} applies to traces only, so the profiles count whole. Give it when you export them."
            ));
        }
        if has_trace && has_profile && !self.options.diff_base.is_empty() {
            warnings.add(WarningKind::UnusedOption,
                "A trace and a profile are compared by counts, not by rates. Give two traces if their lengths differ.",
            );
        }
    }

    fn conflict(&self, report: &Report) -> Option<String> {
        let trace = &self.options.trace;
        let sample_type = self.options.profile.sample_index.as_deref().unwrap_or("");
        let type_side = [("woken_", Side::Woken), ("waker_", Side::Waker)]
            .into_iter()
            .find(|(start, _)| sample_type.starts_with(start));
        Some(
            if let Some(option) = trace
                .first_filter()
                .filter(|_| self.inputs.wakeups.is_none())
            {
                format!(
                    "{}: {option} needs a trace, and this is a profile; filter it with --focus or --tagfocus",
                    self.inputs.names()
                )
            } else if type_side
                .zip(trace.side)
                .is_some_and(|((_, implied), side)| implied != side)
            {
                format!(
                    "--sample-index {sample_type} has a side of its own; leave out one of it and --side"
                )
            } else if self.weight() == Weight::Cpu
                && trace.side.is_some_and(|side| side != Side::Woken)
            {
                "CPU samples have no waker; leave out --side, or weigh by wakeups".to_owned()
            } else if trace.graph == GraphKind::Threads
                && !matches!(report, Report::Dot | Report::Svg | Report::Html)
            {
                "--graph threads is for dot and svg; `wakegraph chains` tells the same in text"
                    .to_owned()
            } else if matches!(report, Report::Processes(_)) && !self.bases.is_empty() {
                "`processes` lists one trace; compare two with `wakegraph summary --diff-base`"
                    .to_owned()
            } else {
                return None;
            },
        )
    }
}

/// The first option in use that changes which stacks count, or what they weigh.
fn first_stack_option(trace: &TraceOptions, profile: &ProfileOptions) -> Option<&'static str> {
    let options = [
        (
            "--weight",
            trace.weight.is_some_and(|weight| weight != Weight::Wakeups),
        ),
        ("--side", trace.side == Some(Side::Waker)),
        ("--sample-index", profile.sample_index.is_some()),
        ("--hide", profile.hide.is_some()),
        ("--show", profile.show.is_some()),
        ("--show-from", profile.show_from.is_some()),
        ("--prune-from", profile.prune_from.is_some()),
        ("--tagfocus", profile.tag_focus.is_some()),
        ("--tagignore", profile.tag_ignore.is_some()),
        ("--nodefraction", profile.node_fraction.is_some()),
        ("--edgefraction", profile.edge_fraction.is_some()),
        ("--divide-by", profile.divide_by.is_some()),
        ("--mean", profile.mean),
    ];
    options
        .into_iter()
        .find_map(|(name, is_used)| is_used.then_some(name))
}
