//! Merges profiles, and subtracts others from them.

use super::labels::BASE_LABEL;
use super::merge::Merger;
use super::samples::overflow;
use super::{Label, Profile, ProfileOptions, ValueType, units};
use crate::messages::{Error, ErrorKind, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BaseKind {
    /// `--base`: percentages are of what is left.
    Subtract,
    /// `--diff-base`: the base's samples stay apart, and percentages are of their total.
    Diff,
}

/// The sum of the inputs less the sum of the bases, in the sample types that they all have.
pub(crate) fn combine(
    inputs: Vec<Profile>,
    bases: Vec<Profile>,
    kind: BaseKind,
    options: &ProfileOptions,
) -> Result<Profile> {
    if bases.is_empty() {
        if options.normalize {
            return Err(Error::new(
                ErrorKind::InvalidOption,
                "--normalize scales to a base; name one with --diff-base or --base",
            ));
        }
        return merge(inputs);
    }
    let mut pair = [merge(inputs)?, merge(bases)?];
    align(&mut pair)?;
    let [mut profile, mut base] = pair;
    if options.normalize {
        for column in 0..profile.sample_types.len() {
            let own = sum(&profile, column);
            let wanted = sum(&base, column);
            scale(
                &mut profile,
                column,
                if own == 0.0 { 0.0 } else { wanted / own },
            )?;
        }
    }
    for value in base.samples.values_mut() {
        *value = value.checked_neg().ok_or_else(overflow)?;
    }
    if kind == BaseKind::Diff {
        let [key, text] = [BASE_LABEL.0, BASE_LABEL.1].map(|text| base.code.strings.intern(text));
        base.edit_labels(|labels, _| {
            labels.retain(|label| label.key != key);
            labels.push(Label {
                key,
                text,
                ..Label::default()
            });
        });
    }
    Ok(Profile {
        has_base: true,
        ..merge(vec![profile, base])?
    })
}

fn merge(mut profiles: Vec<Profile>) -> Result<Profile> {
    if profiles.len() <= 1 {
        return profiles
            .pop()
            .ok_or_else(|| Error::new(ErrorKind::InvalidOption, "no input was given"));
    }
    align(&mut profiles)?;
    let mut merger = Merger::default();
    for profile in profiles {
        merger.add(&profile)?;
    }
    Ok(merger.finish())
}

fn sum(profile: &Profile, column: usize) -> f64 {
    profile.samples.column(column).map(i128::from).sum::<i128>() as f64
}

fn scale(profile: &mut Profile, column: usize, factor: f64) -> Result<()> {
    if factor == 1.0 {
        return Ok(());
    }
    for value in profile
        .samples
        .values_mut()
        .iter_mut()
        .skip(column)
        .step_by(profile.sample_types.len())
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
    profile
        .sample_types
        .iter()
        .map(|kind| &profile.code.strings[kind.name])
        .collect()
}

/// Gives the profiles the same sample types, in the first one's order and the finest of their units.
fn align(profiles: &mut [Profile]) -> Result<()> {
    let mut common: Vec<String> = type_names(&profiles[0])
        .into_iter()
        .map(str::to_owned)
        .collect();
    for (number, profile) in (1..).zip(&*profiles) {
        let names = type_names(profile);
        let known: foldhash::HashSet<_> = names.iter().copied().collect();
        if !common.iter().any(|name| known.contains(name.as_str())) {
            let own = names.join(", ");
            let others = common.join(", ");
            return Err(Error::new(
                ErrorKind::Incompatible,
                format!(
                    "the profiles have no sample type in common: number {number} has {own}, and those before it have \
                 {others}. Give profiles of one kind"
                ),
            ));
        }
        common.retain(|name| known.contains(name.as_str()));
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
    let places: foldhash::HashMap<_, _> = names
        .iter()
        .enumerate()
        .rev()
        .map(|(place, &name)| (name, place))
        .collect();
    let columns: Vec<usize> = wanted.iter().map(|name| places[name.as_str()]).collect();
    let kept: Vec<ValueType> = columns
        .iter()
        .map(|&column| profile.sample_types[column])
        .collect();
    if kept
        .iter()
        .all(|kind| kind.name != profile.default_sample_type)
    {
        profile.default_sample_type = kept[0].name;
    }
    profile.sample_types = kept;
    profile.samples.keep_columns(&columns);
}

fn share_unit(profiles: &mut [Profile], column: usize) -> Result<()> {
    let unit =
        |profile: &Profile| profile.code.strings[profile.sample_types[column].unit].to_owned();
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
        profile.sample_types[column].unit = profile.code.strings.intern(&finest);
    }
    Ok(())
}
