//! The sample types of a trace's profile.

use crate::trace::{SampledEvent, SampledEventId};
use crate::wakeups::options::Weight;
use crate::wakeups::scope::Scope;

/// The sample types of the export, as IdleWakeups has them.
const SIX_TYPES: [&str; 6] = [
    "woken_all",
    "woken_dpc",
    "woken_no_dpc",
    "waker_all",
    "waker_dpc",
    "waker_no_dpc",
];

const COUNT: &str = "count";

/// A sample type.
#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub name: String,
    pub unit: &'static str,
    /// For samples: their event, and whether this is their number rather than their periods.
    pub(crate) sampled: Option<(SampledEventId, bool)>,
}

impl Column {
    fn new(name: &str, unit: &'static str) -> Self {
        Self {
            name: name.to_owned(),
            unit,
            sampled: None,
        }
    }

    pub(super) fn is_count(&self) -> bool {
        self.unit == COUNT
    }
}

pub(super) fn six_types() -> Vec<Column> {
    SIX_TYPES.map(|name| Column::new(name, COUNT)).into()
}

/// The first is the one that reports show.
pub(crate) fn columns(scope: &Scope, weight: Weight) -> Vec<Column> {
    let time = |name| vec![Column::new(name, "nanoseconds")];
    match weight {
        Weight::Wakeups => vec![Column::new("wakeups", COUNT)],
        Weight::Wait => time("wait"),
        Weight::Ready => time("ready"),
        Weight::Run => time("run"),
        Weight::Blocked => time("blocked"),
        Weight::Preempted => time("preempted"),
        Weight::Cpu => of_samples(scope),
    }
}

/// For each event, the sum of its periods and then the number of its samples.
fn of_samples(scope: &Scope) -> Vec<Column> {
    let events = scope.sampled_events();
    let mut columns = Vec::new();
    for (index, &(id, SampledEvent { name, unit, .. })) in events.iter().enumerate() {
        if let Some(unit) = unit {
            columns.push(Column {
                sampled: Some((id, false)),
                ..Column::new(name, unit)
            });
        }
        let count_name = match unit {
            None if events.len() > 1 => name.clone(),
            _ if index == 0 => "samples".to_owned(),
            _ => format!("{name}_samples"),
        };
        columns.push(Column {
            sampled: Some((id, true)),
            ..Column::new(&count_name, COUNT)
        });
    }
    if columns.is_empty() {
        columns.push(Column::new("samples", COUNT));
    }
    columns
}
