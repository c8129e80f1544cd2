//! Decides what a report sees of a trace, and makes the one profile that it is written from.

use super::state::Query;
use crate::Message;
use crate::input::Contents;
use crate::messages::{Error, ErrorKind, Result, Setting, Warning, WarningKind};
use crate::profile::{BaseKind, Profile, Role, View};
use crate::render::report::{Report, ReportKind};
use crate::wakeups::{
    self, CountOptions, Frames, Layout, Scope, Shape, Side, Spelling, SymbolNeeds, Timeline, Weight,
};

/// The sample type that has the wakers' side of a trace's export.
const WAKER_TYPE: &str = "waker_all";

const WARNINGS_OF_READING: [WarningKind; 4] = [
    WarningKind::LostEvents,
    WarningKind::Damaged,
    WarningKind::Skipped,
    WarningKind::MissingData,
];

impl Query {
    /// The input's stacks less its base, filtered as the options say. Of a trace those are the
    /// woken threads' alone; for joined stacks, set the side to [`Side::Both`].
    ///
    /// # Errors
    ///
    /// If an option is wrong, or the input lacks what it asks for.
    pub fn view(&mut self) -> Result<View> {
        self.view_for(&Report::Top)
    }

    /// [`Self::view`] with a report's own defaults for a trace. Graphs show both sides, for
    /// example.
    pub fn view_for(&mut self, report: &Report) -> Result<View> {
        let shape = self.prepare_shape(report)?;
        let profile = self.profile(shape)?;
        let mut view = self.view_of(profile, report)?;
        if let Some(scope) = self.scope.as_ref().filter(|_| shape.shows_callbacks) {
            view.notable_functions = scope
                .findings()
                .iter()
                .flat_map(|finding| finding.function.clone())
                .collect();
        }
        Ok(view)
    }

    /// Looks up what a report's profile needs, and returns that profile's shape.
    pub(super) fn prepare_shape(&mut self, report: &Report) -> Result<Shape> {
        let shape = self.shape(report.kind());
        let is_picture = matches!(report, Report::Dot | Report::Svg) && self.input.base.is_none();
        let shape = Shape {
            labels_ids: *report == Report::Html,
            shows_callbacks: is_picture
                && shape.weight == Weight::Wakeups
                && shape.layout == Layout::Stacks(Side::Both),
            ..shape
        };
        if shape.labels_ids && shape.weight == Weight::Wakeups && self.scopes().is_ok() {
            self.prepare_findings(SymbolNeeds::Stacks(shape.weight))?;
        }
        self.prepare(SymbolNeeds::Stacks(shape.weight))?;
        if self.options.trace.side == Some(Side::Ran) {
            let (scope, _) = self.scopes()?;
            wakeups::require_ran_stacks(scope)
                .map_err(|error| error.about(self.input.contents.title()))?;
        }
        Ok(shape)
    }

    /// Each wakeup of the traces with its time, or with [`Weight::Cpu`] each CPU sample. The base
    /// is left out.
    pub fn timeline(&mut self) -> Result<Timeline> {
        self.scopes()?;
        if self.weighs_pauses() {
            let cause = Message::from("a timeline has wakeups or CPU samples; give another ")
                + Setting::Weight;
            return Err(Error::new(ErrorKind::InvalidOption, cause));
        }
        if let (Some(scope), Some(traces)) = (&mut self.scope, &self.input.contents.traces)
            && !scope.sums.counting.keeps_timeline
        {
            let sums = traces.sums(CountOptions::new(&self.options.trace, true));
            scope.sums = sums.map_err(|error| error.about(self.input.contents.title()))?;
        }
        let Shape { weight, frames, .. } = self.shape(ReportKind::Timeline);
        self.prepare(SymbolNeeds::Stacks(weight))?;
        let (scope, _) = self.scopes()?;
        let profile = wakeups::timeline_profile(scope, weight, frames)?;
        Ok(Timeline {
            view: self.view_of(profile, &Report::Firefox)?,
            has_wakeups: weight != Weight::Cpu,
        })
    }

    /// Whether the stacks that the options ask for are those of a timeline.
    pub(super) fn suits_timeline(&self) -> bool {
        let has_traces_alone =
            self.input.base.is_none() && !self.has_profile() && !self.weighs_pauses();
        has_traces_alone
            && !self.names_a_type()
            && !matches!(self.options.trace.side, Some(Side::Waker | Side::Ran))
    }

    /// Whether what is weighed need not end in a wakeup.
    pub(super) fn weighs_pauses(&self) -> bool {
        matches!(
            self.options.trace.weight,
            Some(Weight::Blocked | Weight::Preempted)
        )
    }

    fn names_a_type(&self) -> bool {
        self.options
            .profile
            .sample_index
            .as_ref()
            .is_some_and(|index| index != "wakeups")
    }

    pub(super) fn is_comparison(&self) -> bool {
        matches!(self.input.base, Some((_, BaseKind::Diff)))
    }

    pub(super) fn shape(&self, kind: ReportKind) -> Shape {
        let options = &self.options.trace;
        let weight = self.weight();
        // An export of a trace may be merged or compared with a trace, so both need its types.
        let meets_a_profile = self.has_profile();
        let is_export = kind == ReportKind::Export
            || (kind == ReportKind::Costs && options.side != Some(Side::Both));
        let usual_side = if kind == ReportKind::Graph {
            Side::Both
        } else {
            Side::Woken
        };
        let layout = match weight {
            Weight::Wakeups if is_export || self.names_a_type() || meets_a_profile => {
                Layout::SixTypes
            }
            Weight::Cpu => Layout::Stacks(Side::Woken),
            Weight::Wakeups
            | Weight::Wait
            | Weight::Ready
            | Weight::Run
            | Weight::Blocked
            | Weight::Preempted => {
                // What ran takes the woken stack's place, so a graph still has the waker.
                let side = options.side.filter(|&side| side != Side::Ran);
                Layout::Stacks(side.unwrap_or(usual_side))
            }
        };
        // Time in the kernel or the C library is a sample's very point.
        let is_whole = meets_a_profile
            || weight == Weight::Cpu
            || matches!(kind, ReportKind::Export | ReportKind::WholeStacks);
        // A mean is per wakeup, so it compares as it is.
        let leads_with_count = self.options.profile.mean && weight.is_time();
        Shape {
            layout,
            weight,
            frames: options
                .frames
                .unwrap_or(if is_whole { Frames::All } else { Frames::App }),
            ids: options.ids,
            spelling: Spelling::Ours,
            per_second: self.is_comparison() && !meets_a_profile && !leads_with_count,
            leads_with_count,
            labels_ids: false,
            shows_callbacks: false,
        }
    }

    /// Merges the inputs and subtracts the base. Traces must be prepared.
    pub(super) fn profile(&self, shape: Shape) -> Result<Profile> {
        let mut profile = sum(&self.input.contents, self.scope.as_ref(), shape)?;
        if let Some((base, kind)) = &self.input.base {
            let base = sum(base, self.base_scope.as_ref(), shape)?;
            if self.options.profile.normalize {
                profile = profile.normalized(&base)?;
            }
            profile = profile.diff(&base, *kind)?;
        } else if self.options.profile.normalize {
            let message = Setting::Normalize
                + " scales to a base; name one with "
                + Setting::DiffBase
                + " or "
                + Setting::Base;
            return Err(Error::new(ErrorKind::InvalidOption, message));
        }
        if self.options.trace.side == Some(Side::Waker) {
            if profile.sample_types().any(|kind| kind.name == WAKER_TYPE) {
                profile.header.default_sample_type = profile.intern(WAKER_TYPE);
            } else if self.scope.is_none()
                && profile.samples().any(|sample| !sample.wakers.is_empty())
            {
                profile = profile.side(Role::Waker);
            } else if self.scope.is_none() {
                let cause = " needs a trace or its pprof export, and this profile has no wakers";
                return Err(Error::new(
                    ErrorKind::MissingData,
                    Setting::WakerSide + cause,
                ));
            }
        }
        if let Some(scope) = self.scope.as_ref().filter(|_| shape.per_second) {
            // Merging has added the base's duration, which no rate is of.
            profile.header.duration_ns = scope.duration_ns(shape.weight) as i64;
            profile.add_caveat("Compared as rates: every value is per second.");
        }
        Ok(profile)
    }

    /// `as_pprof` leaves out those that pprof gives too, so that a profile's reports stay its
    /// equal.
    pub(super) fn add_warnings_to(&self, profile: &mut Profile, as_pprof: bool) {
        if let Some(note) = self.start_up_note() {
            profile.add_caveat(&note);
        }
        let is_left_out = |warning: &Warning| {
            as_pprof && self.scope.is_none() && !WARNINGS_OF_READING.contains(&warning.kind)
        };
        for warning in self
            .warnings()
            .iter()
            .filter(|warning| !is_left_out(warning))
        {
            profile.add_caveat(&format!(
                "Warning: {}",
                self.options.wording.spell(&warning.message)
            ));
        }
    }

    pub(super) fn view_of(&mut self, mut profile: Profile, report: &Report) -> Result<View> {
        let as_pprof = report.is_in_pprof();
        let mut options = self.options.profile.clone();
        if report.is_page_or_picture() {
            options.hide_homes();
        }
        if report.is_export() {
            profile = profile.without_kernel_addresses();
        }
        self.add_warnings_to(&mut profile, as_pprof);
        let view = View::new(&profile, &options)?;
        self.warnings.extend(view.warnings().iter().cloned());
        // A report says in its own way that it is empty.
        let mut news = view
            .warnings()
            .iter()
            .filter(|warning| warning.kind != WarningKind::Empty)
            .peekable();
        if news.peek().is_none() || (as_pprof && self.scope.is_none()) {
            return Ok(view);
        }
        news.for_each(|warning| {
            profile.add_caveat(&format!(
                "Warning: {}",
                self.options.wording.spell(&warning.message)
            ))
        });
        View::new(&profile, &options)
    }
}

/// The sum of the profiles and traces of an input or of its base.
fn sum(contents: &Contents, scope: Option<&Scope>, shape: Shape) -> Result<Profile> {
    let of_traces = scope
        .map(|scope| wakeups::profile(scope, shape))
        .transpose()?;
    Profile::merge(contents.profile.iter().cloned().chain(of_traces))
}
