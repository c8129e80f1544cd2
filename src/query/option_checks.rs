//! Refuses options that contradict a report or its input, and warns of those that do nothing there.

use super::state::Query;
use crate::messages::{Error, ErrorKind, Message, Result, Setting, Term, WarningKind};
use crate::profile::ProfileOptions;
use crate::render::report::{Report, ReportKind};
use crate::wakeups::{GraphKind, Side, TraceOptions, Weight};

impl Query {
    pub(super) fn check_fit(&mut self, report: &Report) -> Result<()> {
        if let Some(conflict) = self.conflict(report) {
            return Err(Error::new(ErrorKind::InvalidOption, conflict));
        }
        let is_thread_graph =
            self.options.trace.graph == GraphKind::Threads && *report != Report::Html;
        self.warn_of_misfits(is_thread_graph || report.kind() == ReportKind::Threads);
        Ok(())
    }

    pub(super) fn warn_of_misfits(&mut self, shows_threads: bool) {
        for misfit in self.misfits(shows_threads) {
            self.warnings.add(WarningKind::UnusedOption, misfit);
        }
    }

    fn misfits(&self, shows_threads: bool) -> Vec<Message> {
        let trace = &self.options.trace;
        let profile = &self.options.profile;
        let has_profile = self.has_profile();
        let has_trace = self.scope.is_some() || self.base_scope.is_some();
        let mut misfits = Vec::new();
        if let Some(option) = trace.first_view_option().filter(|_| !has_trace) {
            misfits.push(option + " does nothing to a profile. Give it when you export the trace.");
        }
        if shows_threads {
            if profile.focus.is_some() || profile.ignore.is_some() {
                misfits.push(
                    Setting::Focus
                        + " and "
                        + Setting::Ignore
                        + " choose stacks, and this report shows threads. Use "
                        + Setting::Processes
                        + " or "
                        + Setting::Threads
                        + ".",
                );
            }
            if let Some(option) = first_stack_option(trace, profile).filter(|_| has_trace) {
                let fault = " does nothing here, as this report counts the wakeups of threads.";
                misfits.push(option + fault);
            }
        } else if profile.mean && !has_profile && !trace.weight.is_some_and(Weight::is_time) {
            misfits.push(
                Message::from("The mean of a count is always 1. Give ")
                    + Setting::Mean
                    + " with "
                    + Setting::Weight
                    + " wait, ready or run.",
            );
        }
        if let Some(option) = trace.first_filter().filter(|_| has_profile) {
            let fault = " applies to traces only, so the profiles count whole. ";
            misfits.push(option + fault + "Give it when you export them.");
        }
        if has_trace && has_profile && self.is_comparison() {
            let text = "A trace and a profile are compared by counts, not by rates. Give two \
                        traces if their lengths differ.";
            misfits.push(text.into());
        }
        misfits
    }

    pub(super) fn conflict(&self, report: &Report) -> Option<Message> {
        let trace = &self.options.trace;
        let sample_type = self.options.profile.sample_index.as_deref().unwrap_or("");
        let sides = [("woken_", Side::Woken), ("waker_", Side::Waker)];
        let type_side = sides
            .into_iter()
            .find(|(start, _)| sample_type.starts_with(start));
        if let Some(option) = trace.first_filter().filter(|_| self.scope.is_none()) {
            let title = Message::from(self.input.contents.title());
            Some(
                title
                    + ": "
                    + option
                    + " needs a trace, and this is a profile; filter it with "
                    + Setting::Focus
                    + " or "
                    + Setting::TagFocus,
            )
        } else if type_side
            .zip(trace.side)
            .is_some_and(|((_, implied), side)| implied != side)
        {
            let fault = format!(" {sample_type} has a side of its own; leave out one of it and ");
            Some(Setting::SampleIndex + fault + Setting::Side)
        } else if (self.weight() == Weight::Cpu || self.weighs_pauses())
            && trace.side == Some(Side::Ran)
        {
            Some(
                Setting::RanSide
                    + " weighs wakeups, so it needs context switches and a "
                    + Setting::Weight
                    + " of those",
            )
        } else if self.weight() == Weight::Cpu && trace.side.is_some_and(|side| side != Side::Woken)
        {
            Some(
                Message::from("CPU samples have no waker; leave out ")
                    + Setting::Side
                    + ", or weigh by wakeups",
            )
        } else if matches!(trace.graph, GraphKind::Threads | GraphKind::Wakes)
            && !matches!(report.kind(), ReportKind::Graph | ReportKind::Costs)
        {
            Some(
                Setting::Graph
                    + " is for dot, svg, html and callgrind; "
                    + Term::Report("chains")
                    + " tells the same in text",
            )
        } else if let Some(option) = self.option_for_calls().filter(|_| {
            !self.has_profile() && (trace.graph == GraphKind::Wakes || *report == Report::Markdown)
        }) {
            Some(
                option
                    + " is for the call graph of whole stacks, and this is the wake graph; leave it out",
            )
        } else if matches!(report, Report::Processes(_)) && self.input.base.is_some() {
            Some(
                Message::from(Term::Report("processes"))
                    + " lists one trace; compare two with "
                    + Term::Report("summary")
                    + " and "
                    + Setting::DiffBase,
            )
        } else {
            None
        }
    }
}

/// The first option in use that changes which stacks count, or what they weigh.
fn first_stack_option(trace: &TraceOptions, profile: &ProfileOptions) -> Option<Setting> {
    let options = [
        (
            Setting::Weight,
            trace.weight.is_some_and(|weight| weight != Weight::Wakeups),
        ),
        (
            Setting::Side,
            matches!(trace.side, Some(Side::Waker | Side::Ran)),
        ),
        (Setting::SampleIndex, profile.sample_index.is_some()),
        (Setting::Hide, profile.hide.is_some()),
        (Setting::Show, profile.show.is_some()),
        (Setting::ShowFrom, profile.show_from.is_some()),
        (Setting::PruneFrom, profile.prune_from.is_some()),
        (Setting::TagFocus, profile.tag_focus.is_some()),
        (Setting::TagIgnore, profile.tag_ignore.is_some()),
        (Setting::DivideBy, profile.divide_by.is_some()),
        (Setting::Mean, profile.mean),
    ];
    options
        .into_iter()
        .find_map(|(setting, is_used)| is_used.then_some(setting))
}
