//! The filters that look at labels, and the frames that are made from labels.

use std::sync::Arc;

use foldhash::HashMap;
use smallvec::smallvec;

use crate::messages::{Result, WarningKind, Warnings};
use crate::profile::code::{FunctionRow, LineRow, LocationId, LocationRow};
use crate::profile::labels::{Label, LabelUnits, LabelValue};
use crate::profile::model::Profile;
use crate::profile::options::ProfileOptions;
use crate::profile::pattern::Pattern;
use crate::profile::samples::Role;
use crate::profile::units::{AUTO, Quantity};
use crate::util::intern::StrId;
use crate::{Setting, Term};

/// Conditions that are joined by ` && `, and more tightly by ` || `.
pub(super) struct TagFilter(Vec<Vec<Condition>>);

/// `[KEY=]REGEX,...` or `[KEY=]RANGE`.
struct Condition {
    key: Option<String>,
    test: Test,
}

enum Test {
    Texts(Vec<Pattern>),
    Numbers(Bounds),
}

/// `4kb`, `4kb:`, `:4kb` or `4kb:1mb`, with both ends in one unit.
struct Bounds {
    bounds: std::ops::RangeInclusive<f64>,
    symbol: String,
}

impl Bounds {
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

impl Condition {
    fn new(text: &str) -> Result<Self> {
        let (key, value) = text.split_once('=').unwrap_or(("", text));
        let test = match Bounds::parse(value) {
            Some(range) => Test::Numbers(range),
            None => Test::Texts(value.split(',').map(Pattern::new).collect::<Result<_>>()?),
        };
        Ok(Self {
            key: (!key.is_empty()).then(|| key.to_owned()),
            test,
        })
    }

    /// With a key, any of the patterns must match its value. Without, all must match some
    /// `key:value`.
    fn matches<'a>(
        &self,
        labels: impl Iterator<Item = Label<'a>> + Clone,
        units: &LabelUnits,
    ) -> bool {
        let mut labels =
            labels.filter(|label| self.key.as_ref().is_none_or(|key| key == label.key));
        let mut texts = labels.clone().filter_map(|label| match label.value {
            LabelValue::Text(text) => Some((label.key, text)),
            LabelValue::Number(..) => None,
        });
        match &self.test {
            Test::Numbers(bounds) => labels.any(|label| match label.value {
                LabelValue::Number(number, _) => bounds.contains(number, units.of(label.key)),
                LabelValue::Text(_) => false,
            }),
            Test::Texts(patterns) if self.key.is_some() => {
                texts.any(|(_, text)| patterns.iter().any(|pattern| pattern.is_match(text)))
            }
            Test::Texts(patterns) => patterns.iter().all(|pattern| {
                texts
                    .clone()
                    .any(|(key, text)| pattern.is_match(&format!("{key}:{text}")))
            }),
        }
    }
}

impl TagFilter {
    pub fn new(text: &str) -> Result<Self> {
        let any_of = |text: &str| text.split(" || ").map(Condition::new).collect();
        text.split(" && ")
            .map(any_of)
            .collect::<Result<_>>()
            .map(Self)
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
            .map(|set| {
                let holds = |condition: &Condition| condition.matches(profile.labels(set), units);
                self.0.iter().all(|any| any.iter().any(holds))
            })
            .collect();
        profile.retain_samples(|sample| matches[sample.labels.index()] == keep_matches);
        matches.contains(&true)
    }
}

/// Keeps the labels whose key matches, or the others. Returns whether any matched.
pub(super) fn select_labels(profile: &mut Profile, pattern: &Pattern, keep_matches: bool) -> bool {
    let mut matched = false;
    profile.edit_labels(|labels, strings| {
        labels.retain(|label| {
            let matches = pattern.is_match(&strings[label.key]);
            matched |= matches;
            matches == keep_matches
        });
    });
    matched
}

/// Obeys `tag_root` and `tag_leaf`.
pub(super) fn add_tag_frames(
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
    let roots = maker.frames_by_label_set(profile, Setting::TagRoot, &options.tag_root, warnings);
    let leaves = maker.frames_by_label_set(profile, Setting::TagLeaf, &options.tag_leaf, warnings);
    let samples = profile.samples.rewritten(|stack, role, labels| {
        if role == Role::Woken {
            stack.splice(..0, leaves[labels.index()].iter().copied());
            stack.extend(&roots[labels.index()]);
        }
        true
    });
    profile.samples = Arc::new(samples);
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
        setting: Setting,
        keys: &[String],
        warnings: &mut Warnings,
    ) -> Vec<Vec<LocationId>> {
        let mut frames = vec![Vec::new(); profile.labels.len()];
        for key in keys.iter().rev().filter(|key| !key.is_empty()) {
            let names: Vec<_> = profile
                .label_sets()
                .map(|set| self.name(profile.labels(set), key))
                .collect();
            if names.iter().all(String::is_empty) {
                let message = setting
                    + format!(": no sample has the label {key}; ")
                    + Term::Report("tags")
                    + " lists the labels.";
                warnings.add(WarningKind::NoMatch, message);
            }
            for (frames, name) in frames.iter_mut().zip(names) {
                frames.push(self.frame(profile, &name, key));
            }
        }
        frames
    }

    /// The key's texts, then its numbers.
    fn name<'l>(&self, labels: impl Iterator<Item = Label<'l>>, key: &str) -> String {
        let mut texts = Vec::new();
        let mut numbers = Vec::new();
        for label in labels.filter(|label| label.key == key) {
            match label.value {
                LabelValue::Text(text) => texts.push(text.to_owned()),
                LabelValue::Number(number, "") => numbers.push(number.to_string()),
                LabelValue::Number(number, unit) => {
                    numbers.push(Quantity::new(number, unit, self.unit).to_string())
                }
            }
        }
        [texts, numbers].concat().join(",")
    }

    fn frame(&mut self, profile: &mut Profile, name: &str, key: &str) -> LocationId {
        let code = profile.code_mut();
        let name = code.strings.intern(name);
        let file = code.strings.intern(key);
        *self.made.entry((name, file)).or_insert_with(|| {
            let function = code.add_function(FunctionRow {
                name,
                file,
                ..FunctionRow::default()
            });
            code.add_location(LocationRow {
                lines: smallvec![LineRow {
                    function,
                    ..LineRow::default()
                }],
                ..LocationRow::default()
            })
        })
    }
}
