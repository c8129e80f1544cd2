//! What labels mean: their kinds, their units, and the one that marks a diff's base.

use foldhash::HashMap;

use super::{Label, LabelsId, Profile};
use crate::intern::{StrId, Strings};
use crate::messages::{WarningKind, Warnings};

/// The key and text of the label on the samples of a `--diff-base`. pprof reads and writes the same.
pub(super) const BASE_LABEL: (&str, &str) = ("pprof::base", "true");

impl Label {
    pub fn is_text(&self) -> bool {
        self.text != StrId::default()
    }

    /// A 0 without a unit cannot be told from no value on the wire, and counts as none.
    pub fn is_number(&self) -> bool {
        !self.is_text() && (self.number != 0 || self.unit != StrId::default())
    }

    pub fn marks_base(&self, strings: &Strings) -> bool {
        (&strings[self.key], &strings[self.text]) == BASE_LABEL
    }
}

impl Profile {
    pub fn labels_of(&self, id: LabelsId) -> &[Label] {
        self.labels.get(id.0)
    }

    /// Every set of labels, in the order of their ids. Samples share few sets, so what depends on
    /// labels alone is worked out once for each.
    pub fn label_sets(&self) -> impl Iterator<Item = &[Label]> {
        (0..self.labels.len()).map(|set| self.labels.get(set as u32))
    }

    /// Edits the labels of every sample.
    pub(super) fn edit_labels(&mut self, mut edit: impl FnMut(&mut Vec<Label>, &Strings)) {
        let old = std::mem::take(&mut self.labels);
        let mut labels = Vec::new();
        let new_ids: Vec<_> = (0..old.len() as u32)
            .map(|set| {
                old.get(set).clone_into(&mut labels);
                edit(&mut labels, &self.code.strings);
                LabelsId(self.labels.intern(&labels))
            })
            .collect();
        self.samples.relabel(|id| new_ids[id.index()]);
    }
}

/// The one unit of each numeric label's key.
#[derive(Clone, Debug, Default)]
pub(crate) struct LabelUnits(HashMap<StrId, StrId>);

impl LabelUnits {
    pub(super) fn new(profile: &Profile, warnings: &mut Warnings) -> Self {
        let mut units = HashMap::default();
        let mut clash = None;
        for label in profile
            .label_sets()
            .flatten()
            .filter(|label| label.is_number() && label.unit != StrId::default())
        {
            let first = *units.entry(label.key).or_insert(label.unit);
            clash = clash.or((first != label.unit).then_some([label.key, first, label.unit]));
        }
        if let Some([key, first, other]) = clash.map(|ids| ids.map(|id| &profile.code.strings[id]))
        {
            warnings.add(
                WarningKind::Inexact,
                format!(
                    "The label {key} has values in {first} and in {other}; all are read as {first}."
                ),
            );
        }
        Self(units)
    }

    /// A key without a unit is its own, which makes `bytes` work.
    pub fn of<'a>(&self, key: StrId, strings: &'a Strings) -> &'a str {
        match (self.0.get(&key), &strings[key]) {
            (Some(&unit), _) => &strings[unit],
            (None, "alignment" | "request") => "bytes",
            (None, key) => key,
        }
    }
}
