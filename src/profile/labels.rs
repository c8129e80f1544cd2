//! The labels of samples: their values, their units, and the one that marks a diff's base.

use foldhash::HashMap;

use crate::messages::{WarningKind, Warnings};
use crate::util::intern::{Slices, StrId, Strings, id};

id! {
    /// A set of labels, which many samples share. The default is the empty set.
    pub LabelsId
}

/// The label on the samples of a diff's base. pprof reads and writes the same.
pub(super) const BASE_LABEL: Label<'static> = Label::text("pprof::base", "true");

/// A key and a value that describe a sample, such as its route or its size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Label<'a> {
    /// A sample may have several labels of one key.
    pub key: &'a str,
    /// A text or a number.
    pub value: LabelValue<'a>,
}

/// What a [`Label`] says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LabelValue<'a> {
    /// Never empty.
    Text(&'a str),
    /// A number and its unit, which may be empty.
    Number(i64, &'a str),
}

impl<'a> Label<'a> {
    /// An empty text counts as no label, as in pprof's format.
    pub const fn text(key: &'a str, text: &'a str) -> Self {
        Self {
            key,
            value: LabelValue::Text(text),
        }
    }

    /// A 0 without a unit counts as no label, as in pprof's format.
    pub const fn number(key: &'a str, number: i64, unit: &'a str) -> Self {
        Self {
            key,
            value: LabelValue::Number(number, unit),
        }
    }

    /// Whether this is the label that marks the samples of a diff's base.
    pub(crate) fn marks_base(self) -> bool {
        self == BASE_LABEL
    }
}

/// A key with either a text or a number and its unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct LabelRow {
    pub key: StrId,
    pub text: StrId,
    pub number: i64,
    pub unit: StrId,
}

impl LabelRow {
    pub fn new(label: Label<'_>, strings: &mut Strings) -> Self {
        let key = strings.intern(label.key);
        match label.value {
            LabelValue::Text(text) => Self {
                key,
                text: strings.intern(text),
                ..Self::default()
            },
            LabelValue::Number(number, unit) => Self {
                key,
                number,
                unit: strings.intern(unit),
                ..Self::default()
            },
        }
    }

    /// `None` if it has no value.
    pub fn read(self, strings: &Strings) -> Option<Label<'_>> {
        let key = &strings[self.key];
        match (&strings[self.text], self.number, &strings[self.unit]) {
            ("", 0, "") => None,
            ("", number, unit) => Some(Label::number(key, number, unit)),
            (text, ..) => Some(Label::text(key, text)),
        }
    }
}

/// The one unit of each numeric label's key.
#[derive(Clone, Debug, Default)]
pub(super) struct LabelUnits(HashMap<String, String>);

impl LabelUnits {
    pub fn new(sets: &Slices<LabelRow>, strings: &Strings, warnings: &mut Warnings) -> Self {
        let mut units = HashMap::default();
        let mut clash = None;
        let numbers = sets
            .iter()
            .flatten()
            .filter(|label| label.text == StrId::default());
        for label in numbers.filter(|label| label.unit != StrId::default()) {
            let first = *units.entry(label.key).or_insert(label.unit);
            clash = clash.or((first != label.unit).then_some([label.key, first, label.unit]));
        }
        if let Some([key, first, other]) = clash.map(|ids| ids.map(|id| &strings[id])) {
            let text = format!(
                "The label {key} has values in {first} and in {other}; all are read as {first}."
            );
            warnings.add(WarningKind::Inexact, text);
        }
        let owned = |(key, unit)| (String::from(&strings[key]), String::from(&strings[unit]));
        Self(units.into_iter().map(owned).collect())
    }

    /// A key without a unit is its own, which makes `bytes` work.
    pub fn of<'a>(&'a self, key: &'a str) -> &'a str {
        match (self.0.get(key), key) {
            (Some(unit), _) => unit,
            (None, "alignment" | "request") => "bytes",
            (None, key) => key,
        }
    }
}
