//! Decides which graph a report shows, and makes the wake graph.

use super::state::Query;
use crate::graph::Drawing;
use crate::messages::{Result, Setting};
use crate::profile::{Granularity, Pattern};
use crate::render::draw_wakes;
use crate::render::report::Report;
use crate::util::timings;
use crate::wakeups::{
    self, Frames, GraphKind, GraphScope, Ids, Scope, SymbolNeeds, WakeGraph, Weight,
};

impl Query {
    /// Who wakes whom and from which code, in a trace or in a profile with joined stacks. It is
    /// whole; [`WakeGraph::pruned`] cuts it down.
    ///
    /// # Errors
    ///
    /// If an option is wrong, or the input has neither wakeups nor wakers.
    pub fn wake_graph(&mut self) -> Result<WakeGraph> {
        if self.has_profile() {
            let mut graph = WakeGraph::new(&self.view_for(&Report::Dot)?)?;
            graph.title = self.title();
            return Ok(graph);
        }
        self.prepare_findings(SymbolNeeds::Stacks(Weight::Wakeups))?;
        self.graph_of_traces(false)
    }

    /// The wake graph of a trace without its rows of code.
    ///
    /// # Errors
    ///
    /// If an option is wrong, or the input has no wakeups.
    pub fn thread_graph(&mut self) -> Result<WakeGraph> {
        self.prepare_findings(SymbolNeeds::Findings)?;
        self.graph_of_traces(true)
    }

    fn graph_of_traces(&self, only_threads: bool) -> Result<WakeGraph> {
        let _phase = timings::phase("graph");
        let options = &self.options.profile;
        let pattern = |text: &Option<String>, setting: Setting| {
            let text = text.as_deref().filter(|_| !only_threads);
            text.map(Pattern::new)
                .transpose()
                .map_err(|error| error.about(setting))
        };
        let shown = GraphScope {
            only_threads,
            shows_tids: self.options.trace.ids == Some(Ids::Thread),
            focus: pattern(&options.focus, Setting::Focus)?,
            ignore: pattern(&options.ignore, Setting::Ignore)?,
            hide: pattern(&options.hide, Setting::Hide)?,
            ..GraphScope::default()
        };
        let filters = [
            ("focus", &shown.focus),
            ("ignore", &shown.ignore),
            ("hide", &shown.hide),
        ];
        let filters = filters.into_iter().filter_map(|(name, pattern)| {
            Some(format!(
                "Filtered by {name}={}.",
                pattern.as_ref()?.as_str()
            ))
        });
        let filters: Vec<_> = filters.collect();
        let (scope, base) = self.scopes()?;
        // Findings are about all the wakeups, which a filtered graph does not have.
        let findings = if filters.is_empty() {
            scope.findings().to_vec()
        } else {
            Vec::new()
        };
        let mut graph = wakeups::wake_graph(
            scope.of_findings(),
            base.map(Scope::of_findings),
            findings,
            &shown,
        );
        graph.title = self.title();
        graph
            .notes
            .extend(filters.into_iter().chain(self.start_up_note()));
        graph.notes.extend(
            self.spelled_warnings()
                .iter()
                .map(|text| format!("Warning: {text}")),
        );
        Ok(graph)
    }

    /// The user's title, or else the inputs' names.
    pub(super) fn title(&self) -> String {
        self.options
            .title
            .clone()
            .unwrap_or_else(|| self.input.contents.title())
    }

    /// The wake graph of this kind, pruned as the options say.
    pub(super) fn pruned_graph(&mut self, kind: GraphKind) -> Result<WakeGraph> {
        let graph = match kind {
            GraphKind::Threads => self.thread_graph()?,
            _ => self.wake_graph()?,
        };
        // A count that is asked for is filled, whatever the boxes weigh.
        let options = &self.options.profile;
        let usual = if options.node_count.is_some() {
            Default::default()
        } else {
            WakeGraph::READABLE
        };
        Ok(graph.pruned(usual.unless_asked(options)))
    }

    pub(crate) fn wake_drawing(&mut self, kind: GraphKind) -> Result<Drawing> {
        Ok(draw_wakes(&self.pruned_graph(kind)?))
    }

    /// The first option in use that only a call graph of whole stacks can follow.
    pub(super) fn option_for_calls(&self) -> Option<Setting> {
        let (trace, profile) = (&self.options.trace, &self.options.profile);
        let options = [
            (Setting::Side, trace.side.is_some()),
            (Setting::Weight, self.weight() != Weight::Wakeups),
            (
                Setting::Frames,
                trace.frames.is_some_and(|frames| frames != Frames::App),
            ),
            (Setting::CallTree, profile.call_tree),
            (
                Setting::Granularity,
                profile.granularity != Granularity::default(),
            ),
            (Setting::SampleIndex, profile.sample_index.is_some()),
            (Setting::Mean, profile.mean),
            (Setting::DivideBy, profile.divide_by.is_some()),
            (Setting::Normalize, profile.normalize),
            (Setting::DropNegative, profile.drop_negative),
            (Setting::Show, profile.show.is_some()),
            (Setting::ShowFrom, profile.show_from.is_some()),
            (Setting::PruneFrom, profile.prune_from.is_some()),
            (Setting::TagFocus, profile.tag_focus.is_some()),
            (Setting::TagIgnore, profile.tag_ignore.is_some()),
            (Setting::TagRoot, !profile.tag_root.is_empty()),
            (Setting::TagLeaf, !profile.tag_leaf.is_empty()),
        ];
        options
            .into_iter()
            .find_map(|(setting, is_used)| is_used.then_some(setting))
    }

    /// The kind of graph that the options ask for, or else the one that suits the input.
    pub(super) fn graph_kind(&self) -> GraphKind {
        let subtracts = self.input.base.is_some() && !self.is_comparison();
        let suits = !self.has_profile() && !subtracts && self.option_for_calls().is_none();
        match self.options.trace.graph {
            GraphKind::Auto if suits && self.scope.as_ref().is_some_and(Scope::knows_wakers) => {
                GraphKind::Wakes
            }
            GraphKind::Auto if suits && !self.scope.as_ref().is_some_and(Scope::has_stacks) => {
                GraphKind::Threads
            }
            GraphKind::Auto => GraphKind::Calls,
            asked => asked,
        }
    }
}
