//! Refuses options that contradict a report or its inputs, and warns of those that do nothing there.

use super::Analysis;
use crate::error::{Result, invalid};
use crate::report::Report;
use crate::wakeups::{GraphKind, Side, Weight};

impl Analysis {
    pub(super) fn check_fit(&mut self, report: &Report) -> Result<()> {
        if let Some(conflict) = self.conflict(report) {
            return Err(invalid!("{conflict}"));
        }
        let (trace, profile) = (&self.options.trace, &self.options.profile);
        let warnings = &mut self.opener.warnings;
        let has_trace = self.inputs.wakeups.is_some() || self.bases.wakeups.is_some();
        if let Some(option) = trace.first_view_option().filter(|_| !has_trace) {
            warnings.add(format!("{option} does nothing to a profile. Give it when you export the trace."));
        }
        let is_about_threads =
            matches!(report, Report::Summary(_)) || (trace.graph == GraphKind::Threads && *report != Report::Html);
        if is_about_threads && (profile.focus.is_some() || profile.ignore.is_some()) {
            warnings.add("--focus and --ignore choose stacks, and this report shows threads. Use -p or --thread.");
        }
        let has_profile = !self.inputs.profiles.is_empty() || !self.bases.profiles.is_empty();
        if has_trace && has_profile && !self.options.diff_base.is_empty() {
            warnings.add(
                "A trace and a profile are compared by counts, not by rates. Give two traces if their lengths differ.",
            );
        }
        Ok(())
    }

    fn conflict(&self, report: &Report) -> Option<String> {
        let trace = &self.options.trace;
        let sample_type = self.options.profile.sample_index.as_deref().unwrap_or("");
        let type_side = [("woken_", Side::Woken), ("waker_", Side::Waker)]
            .into_iter()
            .find(|(start, _)| sample_type.starts_with(start));
        Some(if let Some(option) = trace.first_filter().filter(|_| self.inputs.wakeups.is_none()) {
            format!(
                "{}: {option} needs a trace, and this is a profile; filter it with --focus or --tagfocus",
                self.inputs.names()
            )
        } else if type_side.zip(trace.side).is_some_and(|((_, implied), side)| implied != side) {
            format!("--sample-index {sample_type} has a side of its own; leave out one of it and --side")
        } else if self.weight() == Weight::Cpu && trace.side.is_some_and(|side| side != Side::Woken) {
            "CPU samples have no waker; leave out --side, or weigh by wakeups".to_owned()
        } else if trace.graph == GraphKind::Threads && !matches!(report, Report::Dot | Report::Svg | Report::Html) {
            "--graph threads is for dot and svg; `wakegraph chains` tells the same in text".to_owned()
        } else if matches!(report, Report::Processes(_)) && !self.bases.is_empty() {
            "`processes` lists one trace; compare two with `wakegraph summary --diff-base`".to_owned()
        } else {
            return None;
        })
    }
}
