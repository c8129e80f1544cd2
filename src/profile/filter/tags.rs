//! The filters that look at labels, and the frames that are made from labels.

use foldhash::HashMap;
use regex::Regex;
use smallvec::smallvec;

use super::pattern;
use crate::intern::{StrId, Strings};
use crate::messages::{Result, WarningKind, Warnings};
use crate::profile::units::{AUTO, Quantity};
use crate::profile::{
    Function, Label, LabelUnits, Line, Location, LocationId, Profile, ProfileOptions,
};

/// `[KEY=]REGEX,...` or `[KEY=]RANGE`.
pub(super) struct TagFilter {
    key: Option<String>,
    test: Test,
}

enum Test {
    Texts(Vec<Regex>),
    Numbers(Range),
}

/// `4kb`, `4kb:`, `:4kb` or `4kb:1mb`, with both ends in one unit.
struct Range {
    bounds: std::ops::RangeInclusive<f64>,
    symbol: String,
}

impl Range {
    fn parse(text: &str) -> Option<Self> {
        let (low, high) = text.split_once(':').unwrap_or((text, text));
        let (value, unit) = number_and_unit(if low.is_empty() { high } else { low })?;
        let symbol = Quantity::new(value, unit, unit).symbol;
        let bound = |text: &str, open: f64| {
            if text.is_empty() {
                return Some(open);
            }
            let (value, unit) = number_and_unit(text)?;
            Some(Quantity::new(value, unit, symbol))
                .filter(|end| end.symbol == symbol)
                .map(|end| end.number)
        };
        Some(Self {
            bounds: bound(low, f64::NEG_INFINITY)?..=bound(high, f64::INFINITY)?,
            symbol: symbol.to_owned(),
        })
    }

    fn contains(&self, value: i64, unit: &str) -> bool {
        let quantity = Quantity::new(value, unit, &self.symbol);
        quantity.symbol == self.symbol && self.bounds.contains(&quantity.number)
    }
}

fn number_and_unit(text: &str) -> Option<(i64, &str)> {
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    Some((number.parse().ok()?, &text[number.len()..]))
}

impl TagFilter {
    pub fn new(flag: &str, text: &str) -> Result<Self> {
        let (key, value) = text.split_once('=').unwrap_or(("", text));
        let test = match Range::parse(value) {
            Some(range) => Test::Numbers(range),
            None => Test::Texts(
                value
                    .split(',')
                    .map(|text| pattern(flag, text))
                    .collect::<Result<_>>()?,
            ),
        };
        Ok(Self {
            key: (!key.is_empty()).then(|| key.to_owned()),
            test,
        })
    }

    /// With a key, any of the patterns must match its value. Without, all must match some `key:value`.
    fn matches(&self, labels: &[Label], strings: &Strings, units: &LabelUnits) -> bool {
        let labels = labels.iter().filter(|label| {
            self.key
                .as_ref()
                .is_none_or(|key| *key == strings[label.key])
        });
        let mut texts = labels.clone().filter(|label| label.is_text());
        match &self.test {
            Test::Numbers(range) => labels
                .filter(|label| label.is_number())
                .any(|label| range.contains(label.number, units.of(label.key, strings))),
            Test::Texts(patterns) if self.key.is_some() => texts.any(|label| {
                patterns
                    .iter()
                    .any(|regex| regex.is_match(&strings[label.text]))
            }),
            Test::Texts(patterns) => patterns.iter().all(|regex| {
                texts.clone().any(|label| {
                    regex.is_match(&format!("{}:{}", &strings[label.key], &strings[label.text]))
                })
            }),
        }
    }

    /// Keeps the samples that match, or those that do not. Returns whether any labels matched.
    pub fn select_samples(
        &self,
        profile: &mut Profile,
        units: &LabelUnits,
        keep_matches: bool,
    ) -> bool {
        let matches: Vec<_> = profile
            .label_sets()
            .map(|set| self.matches(set, &profile.code.strings, units))
            .collect();
        profile
            .samples
            .retain(|sample| matches[sample.labels.index()] == keep_matches);
        matches.contains(&true)
    }
}

/// Keeps the labels whose key matches, or the others. Returns whether any matched.
pub(super) fn select_labels(profile: &mut Profile, regex: &Regex, keep_matches: bool) -> bool {
    let mut matched = false;
    profile.edit_labels(|labels, strings| {
        labels.retain(|label| {
            let matches = regex.is_match(&strings[label.key]);
            matched |= matches;
            matches == keep_matches
        });
    });
    matched
}

/// Obeys `--tagroot` and `--tagleaf`.
pub(in crate::profile) fn add_tag_frames(
    profile: &mut Profile,
    options: &ProfileOptions,
    warnings: &mut Warnings,
) {
    if options.tag_root.is_empty() && options.tag_leaf.is_empty() {
        return;
    }
    let mut maker = FrameMaker {
        unit: options.unit.as_deref().unwrap_or(AUTO),
        made: HashMap::default(),
    };
    let roots = maker.frames_by_label_set(profile, "--tagroot", &options.tag_root, warnings);
    let leaves = maker.frames_by_label_set(profile, "--tagleaf", &options.tag_leaf, warnings);
    let is_wakes = profile.code.wakes_locations();
    profile.samples.rewrite(|stack, labels| {
        let leaf = stack
            .iter()
            .rposition(|location| is_wakes[location.index()])
            .map_or(0, |at| at + 1);
        stack.splice(leaf..leaf, leaves[labels.index()].iter().copied());
        stack.extend(&roots[labels.index()]);
        true
    });
}

/// Makes frames whose function is a label's value and whose file is its key.
struct FrameMaker<'a> {
    unit: &'a str,
    made: HashMap<(StrId, StrId), LocationId>,
}

impl FrameMaker<'_> {
    /// For each set of labels, a frame for each key, innermost first.
    fn frames_by_label_set(
        &mut self,
        profile: &mut Profile,
        flag: &str,
        keys: &[String],
        warnings: &mut Warnings,
    ) -> Vec<Vec<LocationId>> {
        let mut frames = vec![Vec::new(); profile.labels.len()];
        for key in keys.iter().rev().filter(|key| !key.is_empty()) {
            let names: Vec<_> = profile
                .label_sets()
                .map(|set| self.name(set, key, &profile.code.strings))
                .collect();
            if names.iter().all(String::is_empty) {
                warnings.add(
                    WarningKind::NoMatch,
                    format!(
                        "{flag}: no sample has the label {key}; `wakegraph tags` lists the labels."
                    ),
                );
            }
            for (frames, name) in frames.iter_mut().zip(names) {
                frames.push(self.frame(profile, &name, key));
            }
        }
        frames
    }

    fn name(&self, labels: &[Label], key: &str, strings: &Strings) -> String {
        let labels = labels.iter().filter(|label| strings[label.key] == *key);
        let texts = labels
            .clone()
            .filter(|label| label.is_text())
            .map(|label| strings[label.text].to_owned());
        let numbers =
            labels
                .filter(|label| label.is_number())
                .map(|label| match &strings[label.unit] {
                    "" => label.number.to_string(),
                    unit => Quantity::new(label.number, unit, self.unit).to_string(),
                });
        texts.chain(numbers).collect::<Vec<_>>().join(",")
    }

    fn frame(&mut self, profile: &mut Profile, name: &str, key: &str) -> LocationId {
        let code = &mut profile.code;
        let name = code.strings.intern(name);
        let file = code.strings.intern(key);
        *self.made.entry((name, file)).or_insert_with(|| {
            let function = code.add_function(Function {
                name,
                file,
                ..Function::default()
            });
            code.add_location(Location {
                lines: smallvec![Line {
                    function,
                    ..Line::default()
                }],
                ..Location::default()
            })
        })
    }
}
