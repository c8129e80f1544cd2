//! A profile as one report sees it: filtered, with one sample type chosen and its frames named.

use std::borrow::Cow;
use std::ops::AddAssign;

use super::filter::{self, Filters};
use super::frames::{Detail, FrameId, Frames};
use super::{
    FrameKind, Granularity, Label, LabelUnits, Profile, ProfileOptions, Sample, Samples,
    ValueFormat,
};
use crate::intern::{Slices, StrId};
use crate::messages::{Error, ErrorKind, Result, WarningKind, Warnings};
use crate::report::Report;

/// A sum of sample values. [`View::new`] makes sure that no sum that takes each sample once overflows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Weight {
    pub sum: i64,
    /// What `--mean` divides by; 0 without it.
    pub count: i64,
}

impl Weight {
    /// The number to show.
    pub fn value(self) -> i64 {
        self.sum.checked_div(self.count).unwrap_or(self.sum)
    }

    pub fn is_zero(self) -> bool {
        self == Self::default()
    }
}

impl AddAssign for Weight {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.sum += other.sum;
        self.count += other.count;
    }
}

/// How much of a graph or tree to leave out. The default is nothing.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Pruning {
    pub node_count: Option<usize>,
    pub node_fraction: f64,
    pub edge_fraction: f64,
}

pub(crate) struct View {
    /// After the filters.
    pub profile: Profile,
    pub options: ProfileOptions,
    pub frames: Frames,
    pub sample_index: usize,
    /// What percentages are of: the sizes of all values before the filters, or those of a diff's base.
    pub total: i64,
    /// Chooses a unit for each value, unless one was asked for.
    pub format: ValueFormat,
    pub label_units: LabelUnits,
    /// What the options ask for, with this report's defaults.
    pub pruning: Pruning,
    /// A base was subtracted, so weights may be negative.
    pub is_diff: bool,
    /// Some samples join a woken stack to its waker's.
    pub is_joined: bool,
    /// Stacks start at threads and processes: it is a trace, or the export of one.
    pub has_threads: bool,
    /// Why there is nothing to show, if that is so.
    pub emptiness: Option<&'static str>,
}

pub(super) const NO_SAMPLES: &str = "The profile has no samples";

impl View {
    pub fn new(
        mut profile: Profile,
        options: &ProfileOptions,
        report: &Report,
        warnings: &mut Warnings,
    ) -> Result<Self> {
        options.check()?;
        let sample_index = sample_index(&profile, filter::given(&options.sample_index))?;
        profile.check_sums(sample_index)?;
        if options.mean {
            profile.check_sums(0)?;
        }
        let had_samples = profile.samples.len() > 0;
        let is_diff =
            profile.has_base || profile.samples.column(sample_index).any(|value| value < 0);
        let label_units = LabelUnits::new(&profile, warnings);
        let total = apply_filters(
            &mut profile,
            options,
            report,
            sample_index,
            &label_units,
            warnings,
        )?;
        let has_kind = |kind| {
            profile
                .code
                .functions
                .iter()
                .any(|function| function.kind == kind)
        };
        let is_joined = has_kind(FrameKind::Wakes);
        let has_threads = profile.is_trace || has_kind(FrameKind::Thread);
        let unit = &profile.code.strings[profile.sample_types[sample_index].unit];
        let mut view = Self {
            format: ValueFormat::new(unit, filter::given(&options.unit), options.divide_by),
            frames: Frames::new(&mut profile.code, detail(options, report, is_diff), options),
            pruning: pruning(options, report, has_threads || is_joined),
            options: options.clone(),
            profile,
            sample_index,
            total,
            label_units,
            is_diff,
            is_joined,
            has_threads,
            emptiness: None,
        };
        view.emptiness = view.explain_emptiness(had_samples);
        if let Some(reason) = view.emptiness {
            warnings.add(WarningKind::Empty, format!("{reason}."));
        }
        Ok(view)
    }

    pub fn text(&self, id: StrId) -> &str {
        &self.profile.code.strings[id]
    }

    pub fn name(&self, frame: FrameId) -> &str {
        self.text(self.frames[frame].name)
    }

    pub fn label_unit(&self, label: &Label) -> &str {
        self.label_units.of(label.key, &self.profile.code.strings)
    }

    #[inline]
    pub fn weight(&self, sample: &Sample<'_>) -> Weight {
        weight(sample, self.sample_index, self.options.mean)
    }

    /// The samples that weigh something.
    pub fn samples(&self) -> impl Iterator<Item = (Sample<'_>, Weight)> {
        self.profile
            .samples
            .iter()
            .map(|sample| (sample, self.weight(&sample)))
            .filter(|(_, weight)| !weight.is_zero())
    }

    /// A weight's share of the total, from -1 to 1.
    pub fn share(&self, value: i64) -> f64 {
        if self.total == 0 {
            0.0
        } else {
            (value as f64 / self.total as f64).clamp(-1.0, 1.0)
        }
    }

    /// The distinct stacks, root first, and the net weight of each by its number.
    pub fn merged_stacks(&self) -> (Slices<FrameId>, Vec<Weight>) {
        let mut stacks = Slices::default();
        let mut weights = vec![Weight::default()];
        let mut frames = Vec::new();
        for (sample, weight) in self.samples() {
            frames.clear();
            self.frames
                .of(sample.stack)
                .for_each(|step| frames.push(step.frame));
            let number = stacks.intern(&frames);
            weights.resize(stacks.len(), Weight::default());
            weights[number as usize] += weight;
        }
        (stacks, weights)
    }

    fn explain_emptiness(&self, had_samples: bool) -> Option<&'static str> {
        if !had_samples && !self.is_diff {
            Some(NO_SAMPLES)
        } else if had_samples && self.profile.samples.len() == 0 {
            Some("The filters left no samples")
        } else if self.is_diff {
            let is_same = self.samples().map(|(_, weight)| weight.sum).sum::<i64>() == 0
                && self.merged_stacks().1.iter().all(|weight| weight.sum == 0);
            is_same.then_some("There is no difference from the base")
        } else {
            self.samples()
                .next()
                .is_none()
                .then_some(match self.profile.sample_types.len() {
                    1 => "Every sample is 0",
                    _ => "Every sample is 0 for this sample type; try --sample-index",
                })
        }
    }

    /// The samples, with those of a diff merged where they look the same, so that the size of a
    /// weight is the size of a change.
    pub fn net_samples(&self, by_labels: bool) -> Result<Cow<'_, Samples>> {
        if !self.is_diff {
            return Ok(Cow::Borrowed(&self.profile.samples));
        }
        let mut sets = Slices::default();
        let tells_apart =
            |label: &Label| by_labels && !label.marks_base(&self.profile.code.strings);
        let set_number = |labels: &[Label]| {
            sets.intern(
                &labels
                    .iter()
                    .copied()
                    .filter(tells_apart)
                    .collect::<Vec<_>>(),
            )
        };
        let set_numbers: Vec<_> = self.profile.label_sets().map(set_number).collect();
        let mut keys = Slices::default();
        let mut key = Vec::new();
        let mut merged = Samples::default();
        for sample in self.profile.samples.iter() {
            key.clear();
            key.push(set_numbers[sample.labels.index()]);
            self.frames
                .of(sample.stack)
                .for_each(|step| key.push(step.frame.0));
            merged.add_to_row(keys.intern(&key) as usize - 1, sample)?;
        }
        Ok(Cow::Owned(merged))
    }
}

impl ProfileOptions {
    /// Finds the mistakes that can be found before any input is read.
    pub(crate) fn check(&self) -> Result<()> {
        if let Some(divisor) = self
            .divide_by
            .filter(|divisor| !(divisor.is_finite() && *divisor > 0.0))
        {
            return Err(Error::new(
                ErrorKind::InvalidOption,
                format!("--divide-by must be a number above 0, not {divisor}"),
            ));
        }
        for (flag, fraction) in [
            ("--nodefraction", self.node_fraction),
            ("--edgefraction", self.edge_fraction),
        ] {
            if let Some(fraction) = fraction.filter(|fraction| !(0.0..=1.0).contains(fraction)) {
                return Err(Error::new(
                    ErrorKind::InvalidOption,
                    format!("{flag} must be from 0 to 1, not {fraction}; 0.05 is 5%"),
                ));
            }
        }
        Filters::new(self).map(drop)
    }
}

#[inline]
fn weight(sample: &Sample<'_>, index: usize, is_mean: bool) -> Weight {
    Weight {
        sum: sample.values[index],
        count: if is_mean { sample.values[0] } else { 0 },
    }
}

fn sample_index(profile: &Profile, wanted: Option<&str>) -> Result<usize> {
    let names: Vec<_> = profile
        .sample_types
        .iter()
        .map(|kind| &profile.code.strings[kind.name])
        .collect();
    let named = |wanted: &str| {
        names
            .iter()
            .position(|name| !name.is_empty() && *name == wanted)
    };
    let Some(wanted) = wanted else {
        let index = named(&profile.code.strings[profile.default_sample_type])
            .or(names.len().checked_sub(1));
        return index
            .ok_or_else(|| Error::new(ErrorKind::Damaged, "the profile has no sample types"));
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
            Error::new(
                ErrorKind::InvalidOption,
                format!(
                    "there is no sample type `{wanted}`; --sample-index takes one of: {}",
                    choices.join(", ")
                ),
            )
        })
}

/// Returns the total.
fn apply_filters(
    profile: &mut Profile,
    options: &ProfileOptions,
    report: &Report,
    sample_index: usize,
    label_units: &LabelUnits,
    warnings: &mut Warnings,
) -> Result<i64> {
    let filters = Filters::new(options)?;
    profile
        .comments
        .extend(filter::given(&options.comment).map(|text| profile.code.strings.intern(text)));
    // An export keeps `drop_frames` for its reader to obey, and so need not lose the frames.
    if *report != Report::Pprof || filters.looks_at_frames() || !options.tag_leaf.is_empty() {
        filter::drop_marked_frames(profile, warnings);
    }
    filter::add_tag_frames(profile, options, warnings);
    let unfiltered = total(profile, sample_index, options.mean);
    filters.apply(profile, label_units, warnings);
    if options.no_inlines {
        for location in &mut profile.code.locations {
            location
                .lines
                .drain(..location.lines.len().saturating_sub(1));
        }
    }
    Ok(if options.relative_percentages {
        total(profile, sample_index, options.mean)
    } else {
        unfiltered
    })
}

fn total(profile: &Profile, sample_index: usize, is_mean: bool) -> i64 {
    let strings = &profile.code.strings;
    let is_base: Vec<_> = profile
        .label_sets()
        .map(|set| set.iter().any(|label| label.marks_base(strings)))
        .collect();
    let mut all = Weight::default();
    let mut base = Weight::default();
    for sample in profile.samples.iter() {
        let weight = weight(&sample, sample_index, is_mean);
        let size = Weight {
            sum: weight.sum.abs(),
            ..weight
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

fn detail(options: &ProfileOptions, report: &Report, is_diff: bool) -> Detail {
    let granularity = match report {
        // Two builds share functions, but not addresses or lines.
        Report::Callgrind if is_diff => Granularity::FileFunctions,
        Report::Callgrind | Report::Disasm(_) => Granularity::Addresses,
        Report::List(_) => Granularity::Lines,
        _ => options.granularity,
    };
    Detail {
        granularity,
        columns: options.show_columns
            || (granularity == Granularity::Addresses && !options.no_inlines),
        modules: *report == Report::Callgrind && !is_diff,
        names: *report != Report::Callgrind,
    }
}

fn pruning(options: &ProfileOptions, report: &Report, is_of_wakeups: bool) -> Pruning {
    let (node_count, edge_fraction) = match report {
        _ if options.no_trim => return Pruning::default(),
        Report::Peek(_) => return Pruning::default(),
        Report::Dot | Report::Svg | Report::Html if is_of_wakeups => (30, 0.01),
        Report::Dot | Report::Svg | Report::Html | Report::Tree => (80, 0.001),
        _ => (0, 0.001),
    };
    Pruning {
        node_count: Some(options.node_count.unwrap_or(node_count)).filter(|&count| count > 0),
        node_fraction: options.node_fraction.unwrap_or(0.005),
        edge_fraction: options.edge_fraction.unwrap_or(edge_fraction),
    }
}
