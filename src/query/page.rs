//! Gathers what the HTML report shows.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::state::Query;
use crate::Side;
use crate::graph::Drawing;
use crate::messages::{Result, Setting, WarningKind};
use crate::profile::{Pattern, Profile, ProfileOptions, Role, View};
use crate::render::report::{Report, ReportKind};
use crate::render::{Page, TracePage, draw_wakes};
use crate::util::text::listed;
use crate::wakeups::{GraphKind, Scope, Subject, Summary, SymbolNeeds, Weight};

const MAX_LISTED_PROGRAMS: usize = 300;

/// A trace with more distinct wakeups than this fills a page with one weight.
const MAX_PAIRS_FOR_ALL_WEIGHTS: usize = 30_000;

impl Query {
    /// All that the HTML report shows, for [`crate::render::Html`].
    ///
    /// # Errors
    ///
    /// As for [`Self::view`].
    pub fn page(&mut self) -> Result<Page> {
        if self.weight() != Weight::Cpu && self.scopes().is_ok() {
            self.prepare_findings(SymbolNeeds::Stacks(Weight::Wakeups))?;
        }
        let mut page = Page::new(self.view_for(&Report::Html)?);
        page.title = self.title();
        page.facts = self.facts();
        page.command = self.options.html.command.clone();
        page.graph_command = self.options.html.graph_command.clone();
        if self.weight() != Weight::Cpu && self.scopes().is_ok() {
            let (export, summary) = rayon::join(|| self.export(), || self.prepared_summary());
            page.download = Some(export?);
            page.trace = Some(self.trace_page(summary?)?);
        }
        page.wake_graph = self.graph_of_page(&page.view)?;
        if let Some(text) = self.options.html.source.clone() {
            self.add_source(&mut page, &text)?;
        }
        page.warnings = self.spelled_warnings();
        Ok(page)
    }

    /// One side of the stacks that a page shows, for its download. A profile's woken side is all of it.
    pub(crate) fn stacks_of_page(&mut self, role: Role) -> Result<Profile> {
        if self.has_profile() && role == Role::Woken {
            return self.view_for(&Report::Pprof)?.download();
        }
        let mut side = self.view_for(&Report::Html)?.profile().side(role);
        side.retain_samples(|sample| role == Role::Woken || !sample.stack.is_empty());
        side.edit_labels(|labels, strings| labels.retain(|label| &strings[label.key] != "arrow"));
        Ok(side.compacted())
    }

    /// Without a known waker, the graph would only repeat the table of threads.
    fn graph_of_page(&mut self, view: &View) -> Result<Option<Drawing>> {
        let knows_wakers = match self.scopes() {
            Ok((scope, _)) => self.weight() != Weight::Cpu && scope.knows_wakers(),
            Err(_) => view.is_joined() && !view.is_diff(),
        };
        let kind = match self.options.trace.graph {
            GraphKind::Calls => return Ok(None),
            _ if !knows_wakers => return Ok(None),
            _ if self.has_profile() && self.scope.is_some() => GraphKind::Threads,
            // Rows would show what a filter has taken out of the stacks.
            _ if !self.has_profile() && self.option_for_calls().is_some() => GraphKind::Threads,
            asked => asked,
        };
        let graph = self.pruned_graph(kind)?;
        let mut drawing = draw_wakes(&graph);
        if let Ok((scope, None)) = self.scopes() {
            let ids = scope.arrow_ids().of_edges(&graph);
            for (edge, ids) in drawing.edges.iter_mut().zip(ids) {
                edge.arrow_ids = ids;
            }
        }
        Ok(Some(drawing).filter(|drawing| !drawing.edges.is_empty()))
    }

    /// What the pprof report would write of the traces.
    fn export(&self) -> Result<Profile> {
        let options = ProfileOptions {
            sample_index: None,
            hides_homes: true,
            ..self.options.profile.clone()
        };
        let mut profile = self.profile(self.shape(ReportKind::Export))?;
        self.add_warnings_to(&mut profile, false);
        View::new(&profile, &options)?.export()
    }

    fn trace_page(&mut self, summary: Summary) -> Result<TracePage> {
        let mut command_lines = Vec::new();
        if self.options.html.command_lines {
            let processes = self.processes_of_subject()?.processes.into_iter();
            command_lines
                .extend(processes.filter_map(|process| process.pid.zip(process.command_line)));
        }
        // What a trace lacks for its exits is said in their own section, and not at the top.
        let known = self.warnings.clone();
        let mut exits = self.exits_of_subject()?;
        exits.warnings.drain(..known.as_slice().len());
        self.warnings = known;
        Ok(TracePage {
            other_weights: self.other_weights(),
            exits: Some(exits),
            waits: Some(self.waits()?),
            summary,
            chains: self.chains()?,
            command_lines,
        })
    }

    /// The views that the reader can switch to. What a trace lacks for one only leaves that out.
    fn other_weights(&mut self) -> Vec<(String, View)> {
        const WEIGHTS: [(&str, Weight); 7] = [
            ("wakeups", Weight::Wakeups),
            ("wait", Weight::Wait),
            ("ready", Weight::Ready),
            ("run", Weight::Run),
            ("blocked", Weight::Blocked),
            ("preempted", Weight::Preempted),
            ("cpu", Weight::Cpu),
        ];
        if self
            .scope
            .as_ref()
            .is_some_and(|scope| scope.pair_count() > MAX_PAIRS_FOR_ALL_WEIGHTS)
        {
            return Vec::new();
        }
        let own = self.weight();
        let (options, warnings) = (self.options.clone(), self.warnings.clone());
        let mut prepared = Vec::new();
        self.options.profile.sample_index = None;
        for (name, weight) in WEIGHTS.into_iter().filter(|&(_, weight)| weight != own) {
            self.options.trace.weight = Some(weight);
            if self.conflict(&Report::Html).is_none()
                && let Ok(shape) = self.prepare_shape(&Report::Html)
            {
                prepared.push((name, shape, self.warnings.clone()));
            }
            self.warnings = warnings.clone();
        }
        let profiles: Vec<_> = prepared
            .par_iter()
            .map(|&(_, shape, _)| self.profile(shape))
            .collect();
        let mut views = Vec::new();
        for ((name, _, own_warnings), profile) in prepared.into_iter().zip(profiles) {
            self.warnings = own_warnings;
            views.push((
                name,
                profile.and_then(|profile| self.view_of(profile, &Report::Html)),
            ));
        }
        self.warnings = warnings;
        let has_samples = self
            .scope
            .as_ref()
            .is_some_and(|scope| scope.sums.has_cpu_samples());
        if has_samples && options.trace.side.is_none() {
            self.options.trace.weight = Some(Weight::Wakeups);
            self.options.trace.side = Some(Side::Ran);
            views.push((
                "ran",
                self.input
                    .query(&self.options)
                    .and_then(|mut query| query.view_for(&Report::Html)),
            ));
        }
        self.options = options;
        let views = views
            .into_iter()
            .filter_map(|(name, view)| Some((name.to_owned(), view.ok()?)));
        views
            .filter(|(_, view)| view.emptiness().is_none())
            .collect()
    }

    fn add_source(&mut self, page: &mut Page, text: &str) -> Result<()> {
        let pattern = Pattern::new(text).map_err(|error| error.about(Setting::HtmlSource))?;
        // The page's own view has `~` for home folders, at which no file can be opened.
        let view = page.view.with_whole_paths()?;
        let symbolizer = self.input.symbolizer();
        let source = symbolizer.annotate_source(&view, &pattern);
        self.warnings.extend(source.warnings);
        page.source = source.functions;
        // Machine code is an extra here, so a missing binary is not worth a warning.
        page.code = symbolizer.annotate_code(&view, &pattern).functions;
        if page.source.is_empty() && page.code.is_empty() {
            let message =
                Setting::HtmlSource + format!(" {text} matches no function of the report");
            self.warnings.add(WarningKind::NoMatch, message);
        }
        Ok(())
    }

    /// Empty for the whole machine.
    fn subject_in_words(&self) -> String {
        match self.scope.as_ref().map(|scope| &scope.selection.subject) {
            Some(Subject::Named(names)) if self.options.trace.children => {
                names.join(", ") + ", and their children"
            }
            Some(Subject::Named(names)) => names.join(", "),
            Some(Subject::Followed(names)) => {
                listed(names, MAX_LISTED_PROGRAMS) + ", which the recorder followed"
            }
            Some(Subject::Machine) | None => String::new(),
        }
    }

    /// Lets the author see whose names the page gives away.
    fn named_programs(&self) -> String {
        let scopes = self.scope.iter().chain(&self.base_scope);
        let names: BTreeSet<_> = scopes
            .flat_map(|scope| [scope, scope.of_findings()])
            .flat_map(Scope::named_programs)
            .collect();
        listed(&Vec::from_iter(names), MAX_LISTED_PROGRAMS)
    }

    /// What was analysed.
    fn facts(&self) -> Vec<(String, String)> {
        let options = &self.options.trace;
        let window = self.scope.as_ref().map(|scope| {
            let duration_s = scope.duration_s();
            let start_s = scope.sums.start_ns as f64 / 1e9;
            match (self.start_up_note(), options.from_s.or(options.to_s)) {
                (None, None) => format!("the whole trace, {duration_s:.3} s"),
                (None, Some(_)) => format!(
                    "{duration_s:.3} s, starting {} s into the trace",
                    options.from_s.unwrap_or(start_s)
                ),
                (Some(note), _) => format!("{duration_s:.3} s. {note}"),
            }
        });
        let base = self.input.base.as_ref().map(|(base, _)| base.title());
        let counted = options
            .all_wakeups
            .then_some("all wakeups, those of a busy CPU too");
        let facts = [
            ("File", self.input.contents.title()),
            ("Base", base.unwrap_or_default()),
            ("Window", window.unwrap_or_default()),
            ("Processes", self.subject_in_words()),
            ("Threads", options.threads.join(", ")),
            ("Counted", counted.unwrap_or_default().to_owned()),
            ("Programs named", self.named_programs()),
        ];
        let known = facts.into_iter().filter(|(_, value)| !value.is_empty());
        known
            .map(|(label, value)| (label.to_owned(), value))
            .collect()
    }
}
