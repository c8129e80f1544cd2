//! The labels of samples, as a page lists them for the reader to pick from.

use indexmap::IndexSet;
use serde::Serialize;

use crate::profile::{Label, LabelValue, LabelsId, View};

#[derive(PartialEq, Eq, Hash, Serialize)]
pub(super) struct LabelData {
    key: String,
    value: String,
    /// What the value is, if it is a number.
    #[serde(skip_serializing_if = "Option::is_none")]
    number: Option<i64>,
    /// What `tagfocus` takes to keep its samples.
    filter: String,
}

#[derive(Default)]
pub(super) struct LabelTable(pub IndexSet<LabelData, foldhash::fast::RandomState>);

impl LabelTable {
    /// The numbers of the labels in a set.
    pub fn numbers(&mut self, view: &View, set: LabelsId) -> Vec<u32> {
        let labels = view.profile().labels(set);
        labels
            .map(|label| self.0.insert_full(describe(view, label)).0 as u32)
            .collect()
    }
}

pub(super) fn describe(view: &View, label: Label<'_>) -> LabelData {
    let (value, filter) = match label.value {
        // A comma would start another pattern. `&` and `|` are escaped, so they start no condition.
        LabelValue::Text(text) => (
            text.to_owned(),
            format!("^{}$", regex::escape(text).replace(',', r"\x2c")),
        ),
        LabelValue::Number(number, _) => {
            let unit = view.label_unit(label.key);
            let suffix = if unit.chars().all(|letter| letter.is_ascii_alphabetic()) {
                unit
            } else {
                ""
            };
            (
                view.format().label(number, unit),
                format!("{number}{suffix}"),
            )
        }
    };
    LabelData {
        key: label.key.to_owned(),
        value,
        number: match label.value {
            LabelValue::Number(number, _) => Some(number),
            LabelValue::Text(_) => None,
        },
        filter: format!("{}={filter}", label.key),
    }
}
