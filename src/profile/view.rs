//! A profile as one report sees it: filtered, with one sample type chosen and its frames named.

use std::fmt::{self, Display};
use std::sync::{Arc, OnceLock};

use super::amount::Amount;
use super::code::FrameKind;
use super::filter::{Filters, given};
use super::frames::{Detail, Frame, FrameId, FrameTable};
use super::labels::{Label, LabelUnits};
use super::merged_stacks::{MergedStacks, net_samples};
use super::model::Profile;
use super::options::{Granularity, ProfileOptions};
use super::samples::{Role, Sample};
use super::units::ValueFormat;
use crate::messages::{Error, ErrorKind, Message, Result, Setting, Warning, WarningKind, Warnings};
use crate::util::text::Percent;

/// Why a view has nothing to show. It displays as a sentence without its full stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Emptiness {
    /// The profile has no samples.
    NoSamples,
    /// The filters left no samples.
    AllFiltered,
    /// There is no difference from the base.
    NoDifference,
    /// Every sample is 0.
    AllZero,
    /// Every sample is 0 for this sample type, and there are others.
    AllZeroInType,
}

impl Display for Emptiness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoSamples => "The profile has no samples",
            Self::AllFiltered => "The filters left no samples",
            Self::NoDifference => "There is no difference from the base",
            Self::AllZero => "Every sample is 0",
            Self::AllZeroInType => "Every sample is 0 for this sample type",
        })
    }
}

/// A profile under one set of filters, granularity and sample type.
///
/// It shares with its profile whatever the filters leave alone, so there can be many at once.
#[derive(Clone, Debug)]
pub struct View {
    unfiltered: Profile,
    profile: Profile,
    options: Arc<ProfileOptions>,
    detail: Detail,
    frames: Arc<OnceLock<FrameTable>>,
    sample_index: usize,
    total: i64,
    format: ValueFormat,
    label_units: LabelUnits,
    is_diff: bool,
    is_joined: bool,
    has_threads: bool,
    emptiness: Option<Emptiness>,
    warnings: Warnings,
    /// A picture keeps these, however light they are.
    pub(crate) notable_functions: Vec<String>,
}

impl View {
    /// # Errors
    ///
    /// If an option is wrong, or the values add up to more than 64 bits can hold.
    pub fn new(unfiltered: &Profile, options: &ProfileOptions) -> Result<Self> {
        options.check()?;
        let sample_index = sample_index(unfiltered, given(&options.sample_index))?;
        unfiltered.check_sums(sample_index)?;
        if options.mean {
            unfiltered.check_sums(0)?;
        }

        let mut warnings = Warnings::default();
        let label_units =
            LabelUnits::new(&unfiltered.labels, &unfiltered.code.strings, &mut warnings);
        let mut profile = unfiltered.clone();
        Filters::drop_marked_frames(&mut profile, options, &mut warnings);
        Filters::new(options)?.apply(&mut profile, &label_units, &mut warnings);

        let whole = if options.relative_percentages {
            &profile
        } else {
            unfiltered
        };
        let unit = profile.text(profile.header.sample_types[sample_index].unit);
        let mut view = Self {
            total: total(whole, sample_index, options.mean),
            format: ValueFormat::new(unit, given(&options.unit), options.divide_by),
            is_diff: unfiltered.is_signed(sample_index),
            is_joined: unfiltered.samples.has_wakers(),
            has_threads: profile
                .code
                .functions
                .iter()
                .any(|function| function.kind == FrameKind::Thread),
            unfiltered: unfiltered.clone(),
            profile,
            options: Arc::new(options.clone()),
            detail: Detail {
                granularity: options.granularity,
                modules: false,
            },
            frames: Arc::default(),
            sample_index,
            label_units,
            emptiness: None,
            warnings,
            notable_functions: Vec::new(),
        };
        view.emptiness = view.find_emptiness();
        if let Some(reason) = view.emptiness {
            let mut message = Message::from(reason.to_string());
            if reason == Emptiness::AllZeroInType {
                message = message + "; try " + Setting::SampleIndex;
            }
            view.warnings.add(WarningKind::Empty, message + ".");
        }
        Ok(view)
    }

    /// The profile after the filters.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// The options that it was made with.
    pub fn options(&self) -> &ProfileOptions {
        &self.options
    }

    /// The filters that matched nothing, and the like.
    pub fn warnings(&self) -> &[Warning] {
        self.warnings.as_slice()
    }

    /// Which of a sample's values is shown.
    pub fn sample_index(&self) -> usize {
        self.sample_index
    }

    /// What percentages are of: the sizes of all values before the filters, or those of a diff's
    /// base.
    pub fn total(&self) -> i64 {
        self.total
    }

    /// A part of a whole as a percentage. One mean of a trace is no part of another, and gets a
    /// dash.
    pub fn percent(&self, part: i64, whole: i64) -> String {
        if self.has_shares() {
            Percent(part, whole).to_string()
        } else {
            "-".to_owned()
        }
    }

    /// Whether its values are parts of its total. For a profile's means it says so, as pprof does.
    pub(crate) fn has_shares(&self) -> bool {
        !(self.options.mean && self.has_threads)
    }

    /// A value's share of the total, from -1 to 1.
    pub fn share(&self, value: i64) -> f64 {
        if self.total == 0 {
            0.0
        } else {
            (value as f64 / self.total as f64).clamp(-1.0, 1.0)
        }
    }

    /// Writes values. It chooses a unit for each, unless one was asked for.
    pub fn format(&self) -> &ValueFormat {
        &self.format
    }

    /// The unit of the numeric labels with this key.
    pub(crate) fn label_unit<'a>(&'a self, key: &'a str) -> &'a str {
        self.label_units.of(key)
    }

    /// A base was subtracted, so amounts may be negative.
    pub fn is_diff(&self) -> bool {
        self.is_diff
    }

    /// Whether the view is a diff whose total is that of its base.
    pub(crate) fn is_against_base(&self) -> bool {
        let profile = &self.unfiltered;
        profile
            .label_sets()
            .any(|set| profile.labels(set).any(Label::marks_base))
    }

    /// Some samples join a woken stack to its waker's.
    pub fn is_joined(&self) -> bool {
        self.is_joined
    }

    /// Stacks start at frames that stand for threads and processes.
    pub(crate) fn has_threads(&self) -> bool {
        self.has_threads
    }

    /// Why there is nothing to show, if that is so.
    pub(crate) fn emptiness(&self) -> Option<Emptiness> {
        self.emptiness
    }

    /// The rows or nodes that locations stand for.
    pub fn frames(&self) -> &FrameTable {
        self.frames
            .get_or_init(|| FrameTable::new(&self.profile.code, self.detail, &self.options))
    }

    /// The frame with this id.
    pub fn frame(&self, id: FrameId) -> Frame<'_> {
        self.frames().get(id)
    }

    /// The name of the frame with this id.
    pub fn name(&self, id: FrameId) -> &str {
        self.frame(id).name()
    }

    /// What a sample weighs here.
    pub fn amount(&self, sample: &Sample<'_>) -> Amount {
        amount(sample, self.sample_index, self.options.mean)
    }

    /// The samples that weigh something.
    pub fn samples(&self) -> impl Iterator<Item = (Sample<'_>, Amount)> + Clone {
        let samples = self
            .profile
            .samples()
            .map(|sample| (sample, self.amount(&sample)));
        samples.filter(|(_, amount)| !amount.is_zero())
    }

    /// The distinct stacks, and the net amount of each. It leaves out wakers, unless the view is
    /// [flattened](Self::flattened).
    pub(crate) fn merged_stacks(&self) -> MergedStacks {
        MergedStacks::new(self.frames(), self.samples())
    }

    /// This view's samples at another granularity. With `by_module`, functions of one name in
    /// different modules are different frames. Its frames have ids of their own.
    #[must_use]
    pub(crate) fn with_granularity(&self, granularity: Granularity, by_module: bool) -> Self {
        Self {
            detail: Detail {
                granularity,
                modules: by_module,
            },
            frames: Arc::default(),
            ..self.clone()
        }
    }

    /// This view with another sample type, by its place among them.
    ///
    /// # Errors
    ///
    /// As for [`Self::new`].
    pub fn with_sample_index(&self, index: usize) -> Result<Self> {
        let options = ProfileOptions {
            sample_index: Some(index.to_string()),
            ..(*self.options).clone()
        };
        Ok(Self {
            detail: self.detail,
            frames: Arc::clone(&self.frames),
            ..Self::new(&self.unfiltered, &options)?
        })
    }

    /// The view as it is without `~` for home folders.
    pub(crate) fn with_whole_paths(&self) -> Result<Self> {
        let options = ProfileOptions {
            hides_homes: false,
            ..(*self.options).clone()
        };
        Self::new(&self.unfiltered, &options)
    }

    /// The view of [`Profile::side`], with the same frames.
    #[must_use]
    pub fn side(&self, role: Role) -> Self {
        Self {
            profile: self.profile.side(role),
            is_joined: false,
            ..self.clone()
        }
    }

    /// The view of [`Profile::flattened`]. Its frames have ids of their own.
    #[must_use]
    pub fn flattened(&self, joint_name: &str) -> Self {
        if !self.is_joined {
            return self.clone();
        }
        Self {
            profile: self.profile.flattened(joint_name),
            frames: Arc::default(),
            is_joined: false,
            ..self.clone()
        }
    }

    /// This view, with the samples of a diff merged where they look the same, so that the size of
    /// an amount is the size of a change. With `by_labels`, their labels must be the same too.
    ///
    /// # Errors
    ///
    /// If the values add up to more than 64 bits can hold.
    pub(crate) fn netted(&self, by_labels: bool) -> Result<Self> {
        let mut netted = self.clone();
        if self.is_diff {
            netted.profile.samples =
                Arc::new(net_samples(&self.profile, self.frames(), by_labels)?);
        }
        Ok(netted)
    }

    /// The profile to save: [filtered](Profile::filtered), and divided as the options say.
    ///
    /// # Errors
    ///
    /// As for [`Profile::filtered`].
    pub fn export(&self) -> Result<Profile> {
        let mut export = self.unfiltered.filtered(&self.options)?;
        if self.options.divide_by.is_some() {
            for value in export.samples_mut().values_mut() {
                *value = self.format.divided(*value);
            }
        }
        Ok(export)
    }

    /// [`Self::export`] as a page's download, which opens on the sample type that the page shows.
    pub(crate) fn download(&self) -> Result<Profile> {
        Ok(self
            .export()?
            .with_default_sample_type(self.sample_type().name))
    }

    fn find_emptiness(&self) -> Option<Emptiness> {
        let had_samples = self.unfiltered.samples.len() > 0;
        if !had_samples && !self.is_diff {
            Some(Emptiness::NoSamples)
        } else if had_samples && self.profile.samples.len() == 0 {
            Some(Emptiness::AllFiltered)
        } else if self.is_diff {
            let is_same = self.samples().map(|(_, amount)| amount.sum).sum::<i64>() == 0
                && self
                    .flattened("")
                    .merged_stacks()
                    .iter()
                    .all(|(_, amount)| amount.sum == 0);
            is_same.then_some(Emptiness::NoDifference)
        } else if self.samples().next().is_some() {
            None
        } else if self.profile.header.sample_types.len() == 1 {
            Some(Emptiness::AllZero)
        } else {
            Some(Emptiness::AllZeroInType)
        }
    }
}

fn amount(sample: &Sample<'_>, index: usize, is_mean: bool) -> Amount {
    Amount {
        sum: sample.values[index],
        count: if is_mean { sample.values[0] } else { 0 },
    }
}

fn sample_index(profile: &Profile, wanted: Option<&str>) -> Result<usize> {
    let names: Vec<_> = profile.sample_types().map(|kind| kind.name).collect();
    let named = |wanted: &str| {
        names
            .iter()
            .position(|name| !name.is_empty() && *name == wanted)
    };
    let Some(wanted) = wanted else {
        return Ok(named(profile.default_sample_type()).unwrap_or(names.len() - 1));
    };
    let index = wanted.parse().ok().filter(|&index| index < names.len());
    index
        .or_else(|| named(wanted))
        .or_else(|| named(wanted.strip_prefix("inuse_")?))
        .ok_or_else(|| {
            let choices: Vec<_> = names
                .iter()
                .enumerate()
                .map(|(index, name)| format!("{name} ({index})"))
                .collect();
            let message = Message::from(format!("there is no sample type `{wanted}`; "))
                + Setting::SampleIndex
                + format!(" takes one of: {}", choices.join(", "));
            Error::new(ErrorKind::InvalidOption, message)
        })
}

fn total(profile: &Profile, sample_index: usize, is_mean: bool) -> i64 {
    let is_base: Vec<_> = profile
        .label_sets()
        .map(|set| profile.labels(set).any(Label::marks_base))
        .collect();
    let mut all = Amount::default();
    let mut base = Amount::default();
    for sample in profile.samples() {
        let amount = amount(&sample, sample_index, is_mean);
        let size = Amount {
            sum: amount.sum.abs(),
            ..amount
        };
        all += size;
        if is_base[sample.labels.index()] {
            base += size;
        }
    }
    if base.sum > 0 {
        base.value()
    } else {
        all.value()
    }
}
