//! The filters that drop samples, frames and labels.

mod stacks;
mod tags;

use regex::Regex;
pub(super) use stacks::drop_marked_frames;
use tags::TagFilter;
pub(super) use tags::add_tag_frames;

use super::{LabelUnits, Profile, ProfileOptions};
use crate::messages::{Error, ErrorKind, Result, WarningKind, Warnings};

/// Compiles the regular expression that was given for `what`.
pub(crate) fn pattern(what: &str, text: &str) -> Result<Regex> {
    Regex::new(text).map_err(|error| {
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Error::new(ErrorKind::InvalidOption, format!("{what} `{text}` is not a regular expression: {cause}. To match it as it is, write `{}`", regex::escape(text)))
    })
}

/// The filters of a [`ProfileOptions`], compiled.
pub(super) struct Filters {
    focus: Option<Regex>,
    ignore: Option<Regex>,
    hide: Option<Regex>,
    show: Option<Regex>,
    show_from: Option<Regex>,
    prune_from: Option<Regex>,
    tag_focus: Option<TagFilter>,
    tag_ignore: Option<TagFilter>,
    tag_show: Option<Regex>,
    tag_hide: Option<Regex>,
}

/// An empty filter is none, as scripts that pass `-focus=$VARIABLE` expect.
pub(super) fn given(option: &Option<String>) -> Option<&str> {
    option.as_deref().filter(|text| !text.is_empty())
}

impl Filters {
    pub fn new(options: &ProfileOptions) -> Result<Self> {
        let regex = |flag, option| given(option).map(|text| pattern(flag, text)).transpose();
        let tags = |flag, option| {
            given(option)
                .map(|text| TagFilter::new(flag, text))
                .transpose()
        };
        Ok(Self {
            focus: regex("--focus", &options.focus)?,
            ignore: regex("--ignore", &options.ignore)?,
            hide: regex("--hide", &options.hide)?,
            show: regex("--show", &options.show)?,
            show_from: regex("--show-from", &options.show_from)?,
            prune_from: regex("--prune-from", &options.prune_from)?,
            tag_focus: tags("--tagfocus", &options.tag_focus)?,
            tag_ignore: tags("--tagignore", &options.tag_ignore)?,
            tag_show: regex("--tagshow", &options.tag_show)?,
            tag_hide: regex("--taghide", &options.tag_hide)?,
        })
    }

    pub fn looks_at_frames(&self) -> bool {
        [
            &self.focus,
            &self.ignore,
            &self.hide,
            &self.show,
            &self.show_from,
            &self.prune_from,
        ]
        .iter()
        .any(|filter| filter.is_some())
    }

    /// The order matters: `--focus` sees frames that `--hide` then drops, and `--show-from` does not.
    pub fn apply(&self, profile: &mut Profile, units: &LabelUnits, warnings: &mut Warnings) {
        let mut run = |flag: &str, matched: Option<bool>| {
            if matched == Some(false) {
                warnings.add(WarningKind::NoMatch, format!("{flag} matched nothing."));
            }
        };
        if self.focus.is_some()
            || self.ignore.is_some()
            || self.hide.is_some()
            || self.show.is_some()
        {
            profile.samples.retain(|sample| !sample.stack.is_empty());
        }
        run(
            "--focus",
            self.focus
                .as_ref()
                .map(|regex| stacks::select_samples(profile, regex, true)),
        );
        run(
            "--ignore",
            self.ignore
                .as_ref()
                .map(|regex| stacks::select_samples(profile, regex, false)),
        );
        run(
            "--hide",
            self.hide
                .as_ref()
                .map(|regex| stacks::select_frames(profile, regex, false)),
        );
        run(
            "--show",
            self.show
                .as_ref()
                .map(|regex| stacks::select_frames(profile, regex, true)),
        );
        run(
            "--show-from",
            self.show_from
                .as_ref()
                .map(|regex| stacks::show_from(profile, regex)),
        );
        run(
            "--tagfocus",
            self.tag_focus
                .as_ref()
                .map(|filter| filter.select_samples(profile, units, true)),
        );
        run(
            "--tagignore",
            self.tag_ignore
                .as_ref()
                .map(|filter| filter.select_samples(profile, units, false)),
        );
        run(
            "--tagshow",
            self.tag_show
                .as_ref()
                .map(|regex| tags::select_labels(profile, regex, true)),
        );
        run(
            "--taghide",
            self.tag_hide
                .as_ref()
                .map(|regex| tags::select_labels(profile, regex, false)),
        );
        run(
            "--prune-from",
            self.prune_from
                .as_ref()
                .map(|regex| stacks::prune_from(profile, regex)),
        );
    }
}
