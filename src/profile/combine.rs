//! Merges profiles, and subtracts others from them.

use super::labels::{BASE_LABEL, LabelRow};
use super::merge::Merger;
use super::model::{Profile, SampleTypeRow};
use super::samples::overflow;
use super::units;
use crate::messages::{Error, ErrorKind, Result};

/// How a base is subtracted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BaseKind {
    /// As from a cumulative profile taken earlier: percentages are of what is left.
    Subtract,
    /// For a comparison: the base's samples stay apart, and percentages are of their total.
    Diff,
}

/// A sum that profiles join one at a time, so that its memory follows their distinct stacks.
#[derive(Debug, Default)]
struct ProfileSum {
    /// A single profile stays as it is.
    first: Option<Profile>,
    merger: Merger,
    count: usize,
}

impl ProfileSum {
    pub fn add(&mut self, profile: Profile) -> Result<()> {
        self.count += 1;
        if self.count == 1 {
            self.first = Some(profile);
            return Ok(());
        }
        let mut pair = [
            self.first.take().unwrap_or_else(|| self.merger.outline()),
            profile,
        ];
        align(&mut pair, self.count)?;
        if self.count == 2 {
            self.merger.add(&pair[0])?;
        } else if !pair[0]
            .sample_types()
            .eq(self.merger.outline().sample_types())
        {
            // The sum so far loses a sample type, or gets a finer unit.
            pair[0] = std::mem::take(&mut self.merger).finish();
            align(&mut pair, self.count)?;
            self.merger.add(&pair[0])?;
        }
        self.merger.add(&pair[1])
    }

    pub fn finish(self) -> Option<Profile> {
        if self.count > 1 {
            Some(self.merger.finish())
        } else {
            self.first
        }
    }
}

impl Profile {
    /// The sum of the profiles, in the sample types that they all have and the finest of their
    /// units.
    ///
    /// # Errors
    ///
    /// If there is no profile, they have no sample type in common, or their sum overflows.
    pub fn merge(profiles: impl IntoIterator<Item = Self>) -> Result<Self> {
        let mut sum = ProfileSum::default();
        profiles
            .into_iter()
            .try_for_each(|profile| sum.add(profile))?;
        sum.finish()
            .ok_or_else(|| Error::new(ErrorKind::InvalidOption, "no profile was given"))
    }

    /// This profile less a base.
    ///
    /// # Errors
    ///
    /// As for [`Self::merge`].
    pub fn diff(&self, base: &Self, kind: BaseKind) -> Result<Self> {
        let mut pair = [self.clone(), base.clone()];
        align(&mut pair, 2)?;
        let [_, base] = &mut pair;
        for value in base.samples_mut().values_mut() {
            *value = value.checked_neg().ok_or_else(overflow)?;
        }
        if kind == BaseKind::Diff {
            let mark = LabelRow::new(BASE_LABEL, &mut base.code_mut().strings);
            base.edit_labels(|labels, _| {
                labels.retain(|label| label.key != mark.key);
                labels.push(mark);
            });
        }
        base.header.has_base = true;
        Self::merge(pair)
    }

    /// This profile scaled to a base's total in each sample type, so that a diff compares shapes.
    ///
    /// # Errors
    ///
    /// As for [`Self::merge`].
    pub(crate) fn normalized(&self, base: &Self) -> Result<Self> {
        let mut pair = [self.clone(), base.clone()];
        align(&mut pair, 2)?;
        let [mut profile, base] = pair;
        for column in 0..profile.header.sample_types.len() {
            let own = sum(&profile, column);
            let factor = if own == 0.0 {
                0.0
            } else {
                sum(&base, column) / own
            };
            scale(&mut profile, column, factor)?;
        }
        Ok(profile)
    }
}

fn sum(profile: &Profile, column: usize) -> f64 {
    profile.samples.column(column).map(i128::from).sum::<i128>() as f64
}

fn scale(profile: &mut Profile, column: usize, factor: f64) -> Result<()> {
    if factor == 1.0 {
        return Ok(());
    }
    let width = profile.header.sample_types.len();
    for value in profile
        .samples_mut()
        .values_mut()
        .iter_mut()
        .skip(column)
        .step_by(width)
    {
        let scaled = (*value as f64 * factor).round();
        *value = if scaled.abs() < i64::MAX as f64 {
            scaled as i64
        } else {
            return Err(overflow());
        };
    }
    Ok(())
}

fn type_names(profile: &Profile) -> Vec<&str> {
    profile.sample_types().map(|kind| kind.name).collect()
}

/// Gives the profiles the same sample types, in the first one's order and the finest of their
/// units. `number` is the second one's place among the inputs.
fn align(profiles: &mut [Profile; 2], number: usize) -> Result<()> {
    let [earlier, names] = profiles.each_ref().map(type_names);
    let known: foldhash::HashSet<_> = names.iter().collect();
    let common: Vec<_> = earlier
        .iter()
        .filter(|name| known.contains(name))
        .map(|&name| name.to_owned())
        .collect();
    if common.is_empty() {
        let own = names.join(", ");
        let others = earlier.join(", ");
        return Err(Error::new(
            ErrorKind::Incompatible,
            format!(
                "the profiles have no sample type in common: number {number} has {own}, and those \
                 before it have {others}. Give profiles of one kind"
            ),
        ));
    }
    for profile in &mut *profiles {
        keep_types(profile, &common);
    }
    (0..common.len()).try_for_each(|column| {
        share_unit(profiles, column).map_err(|error| error.about(&common[column]))
    })
}

fn keep_types(profile: &mut Profile, wanted: &[String]) {
    let names = type_names(profile);
    if names == wanted {
        return;
    }
    let indexes: foldhash::HashMap<_, _> = names
        .iter()
        .enumerate()
        .rev()
        .map(|(place, &name)| (name, place))
        .collect();
    let columns: Vec<usize> = wanted.iter().map(|name| indexes[name.as_str()]).collect();
    let kept: Vec<SampleTypeRow> = columns
        .iter()
        .map(|&column| profile.header.sample_types[column])
        .collect();
    if kept
        .iter()
        .all(|kind| kind.name != profile.header.default_sample_type)
    {
        profile.header.default_sample_type = kept[0].name;
    }
    profile.header.sample_types = kept;
    profile.samples_mut().keep_columns(&columns);
}

fn share_unit(profiles: &mut [Profile], column: usize) -> Result<()> {
    let unit = |profile: &Profile| {
        profile.code.strings[profile.header.sample_types[column].unit].to_owned()
    };
    let ratio = |from: &str, to: &str| {
        units::ratio(from, to).ok_or_else(|| {
            Error::new(
                ErrorKind::Incompatible,
                format!("one profile is in {to} and another in {from}; they cannot be added"),
            )
        })
    };
    let mut finest = unit(&profiles[0]);
    for other in profiles.iter().map(unit) {
        if ratio(&other, &finest)? < 1.0 {
            finest = other;
        }
    }
    for profile in profiles {
        scale(profile, column, ratio(&unit(profile), &finest)?)?;
        profile.header.sample_types[column].unit = profile.intern(&finest);
    }
    Ok(())
}
