//! Compiles the filters of a set of options, and applies them in pprof's order.

use super::stacks;
use super::tags::{self, TagFilter};
use crate::messages::{Error, ErrorKind, Result, Setting, WarningKind, Warnings};
use crate::profile::labels::LabelUnits;
use crate::profile::model::Profile;
use crate::profile::options::ProfileOptions;
use crate::profile::pattern::Pattern;
use crate::util::intern::StrId;

pub(in crate::profile) struct Filters<'a> {
    options: &'a ProfileOptions,
    focus: Option<Pattern>,
    ignore: Option<Pattern>,
    hide: Option<Pattern>,
    show: Option<Pattern>,
    show_from: Option<Pattern>,
    prune_from: Option<Pattern>,
    tag_focus: Option<TagFilter>,
    tag_ignore: Option<TagFilter>,
    tag_show: Option<Pattern>,
    tag_hide: Option<Pattern>,
}

/// An empty filter is none, as scripts that pass `-focus=$VARIABLE` expect.
pub(in crate::profile) fn given(option: &Option<String>) -> Option<&str> {
    option.as_deref().filter(|text| !text.is_empty())
}

fn compile<T>(
    setting: Setting,
    option: &Option<String>,
    parse: fn(&str) -> Result<T>,
) -> Result<Option<T>> {
    given(option)
        .map(parse)
        .transpose()
        .map_err(|error| error.about(setting))
}

impl<'a> Filters<'a> {
    pub fn new(options: &'a ProfileOptions) -> Result<Self> {
        Ok(Self {
            options,
            focus: compile(Setting::Focus, &options.focus, Pattern::new)?,
            ignore: compile(Setting::Ignore, &options.ignore, Pattern::new)?,
            hide: compile(Setting::Hide, &options.hide, Pattern::new)?,
            show: compile(Setting::Show, &options.show, Pattern::new)?,
            show_from: compile(Setting::ShowFrom, &options.show_from, Pattern::new)?,
            prune_from: compile(Setting::PruneFrom, &options.prune_from, Pattern::new)?,
            tag_focus: compile(Setting::TagFocus, &options.tag_focus, TagFilter::new)?,
            tag_ignore: compile(Setting::TagIgnore, &options.tag_ignore, TagFilter::new)?,
            tag_show: compile(Setting::TagShow, &options.tag_show, Pattern::new)?,
            tag_hide: compile(Setting::TagHide, &options.tag_hide, Pattern::new)?,
        })
    }

    /// Whether the result depends on which frames the profile's own `drop_frames` leaves.
    pub fn depends_on_frames(&self) -> bool {
        let filters = [
            &self.focus,
            &self.ignore,
            &self.hide,
            &self.show,
            &self.show_from,
            &self.prune_from,
        ];
        filters.iter().any(|filter| filter.is_some()) || !self.options.tag_leaf.is_empty()
    }

    /// Obeys the profile's own `drop_frames` and `keep_frames`, which come before [`Self::apply`].
    pub fn drop_marked_frames(
        profile: &mut Profile,
        options: &ProfileOptions,
        warnings: &mut Warnings,
    ) {
        if options.all_frames {
            profile.header.drop_frames = StrId::default();
            profile.header.keep_frames = StrId::default();
        }
        stacks::drop_marked_frames(profile, warnings);
    }

    /// The order matters: `focus` sees frames that `hide` then drops, and `show_from` does not.
    pub fn apply(&self, profile: &mut Profile, units: &LabelUnits, warnings: &mut Warnings) {
        if let Some(comment) = given(&self.options.comment) {
            let comment = profile.intern(comment);
            profile.header.comments.push(comment);
        }
        tags::add_tag_frames(profile, self.options, warnings);
        if [&self.focus, &self.ignore, &self.hide, &self.show]
            .iter()
            .any(|filter| filter.is_some())
        {
            profile.retain_samples(|sample| !sample.stack.is_empty() || !sample.wakers.is_empty());
        }

        let mut note = |setting: Setting, has_matched: bool| {
            if !has_matched {
                warnings.add(WarningKind::NoMatch, setting + " matched nothing.");
            }
        };
        if let Some(pattern) = &self.focus {
            note(
                Setting::Focus,
                stacks::select_samples(profile, pattern, true),
            );
        }
        if let Some(pattern) = &self.ignore {
            note(
                Setting::Ignore,
                stacks::select_samples(profile, pattern, false),
            );
        }
        if let Some(pattern) = &self.hide {
            note(
                Setting::Hide,
                stacks::select_frames(profile, pattern, false),
            );
        }
        if let Some(pattern) = &self.show {
            note(Setting::Show, stacks::select_frames(profile, pattern, true));
        }
        if let Some(pattern) = &self.show_from {
            note(Setting::ShowFrom, stacks::show_from(profile, pattern));
        }
        if let Some(filter) = &self.tag_focus {
            note(
                Setting::TagFocus,
                filter.select_samples(profile, units, true),
            );
        }
        if let Some(filter) = &self.tag_ignore {
            note(
                Setting::TagIgnore,
                filter.select_samples(profile, units, false),
            );
        }
        if let Some(pattern) = &self.tag_show {
            note(
                Setting::TagShow,
                tags::select_labels(profile, pattern, true),
            );
        }
        if let Some(pattern) = &self.tag_hide {
            note(
                Setting::TagHide,
                tags::select_labels(profile, pattern, false),
            );
        }
        if let Some(pattern) = &self.prune_from {
            note(Setting::PruneFrom, stacks::prune_from(profile, pattern));
        }

        if self.options.no_inlines {
            for location in &mut profile.code_mut().locations {
                location
                    .lines
                    .drain(..location.lines.len().saturating_sub(1));
            }
        }
        if self.options.hides_homes {
            *profile = profile.clone().without_homes();
        }
    }
}

impl ProfileOptions {
    /// Finds the mistakes that can be found before any input is read.
    ///
    /// # Errors
    ///
    /// If a number is out of range, or a filter is no regular expression.
    pub fn check(&self) -> Result<()> {
        let refusal = |message| Err(Error::new(ErrorKind::InvalidOption, message));
        if let Some(divisor) = self
            .divide_by
            .filter(|divisor| !(divisor.is_finite() && *divisor > 0.0))
        {
            return refusal(
                Setting::DivideBy + format!(" must be a number above 0, not {divisor}"),
            );
        }
        for (setting, fraction) in [
            (Setting::NodeFraction, self.node_fraction),
            (Setting::EdgeFraction, self.edge_fraction),
        ] {
            if let Some(fraction) = fraction.filter(|fraction| !(0.0..=1.0).contains(fraction)) {
                return refusal(
                    setting + format!(" must be from 0 to 1, not {fraction}; 0.05 is 5%"),
                );
            }
        }
        Filters::new(self).map(drop)
    }
}

impl Profile {
    /// The profile after the options' filters, to save or to merge. It has no function, module or
    /// label of what they removed. For a report, a
    /// [`crate::profile::View`] does this and also says which filters matched nothing.
    ///
    /// # Errors
    ///
    /// If a filter is no regular expression.
    pub fn filtered(&self, options: &ProfileOptions) -> Result<Self> {
        let filters = Filters::new(options)?;
        let unheard = &mut Warnings::default();
        let mut profile = self.clone();
        // The result keeps `drop_frames` for its reader to obey, and so need not lose the frames.
        if filters.depends_on_frames() || options.all_frames {
            Filters::drop_marked_frames(&mut profile, options, unheard);
        }
        let units = LabelUnits::new(&self.labels, &self.code.strings, unheard);
        filters.apply(&mut profile, &units, unheard);
        let removes_any = filters.depends_on_frames()
            || filters.tag_focus.is_some()
            || filters.tag_ignore.is_some()
            || options.no_inlines;
        Ok(if removes_any {
            profile.compacted()
        } else {
            profile
        })
    }
}
