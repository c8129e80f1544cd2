//! The events that a sampler counts, such as cycles or page faults.

use serde::{Deserialize, Serialize};

use crate::intern::id;

id! {
    /// An event that was sampled. [`super::Trace::event_name`] gives its name.
    #[derive(Serialize, Deserialize)]
    pub SampledEventId
}

/// In the order in which reports prefer them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SampledKind {
    CpuTime,
    Other,
    Tracepoint,
}

#[derive(Clone, Debug)]
pub(crate) struct SampledEvent {
    pub name: String,
    pub kind: SampledKind,
    /// What its periods count. `None` if the trace does not give them.
    pub unit: Option<&'static str>,
}

impl SampledEvent {
    /// A timer's samples, which all weigh the same.
    pub fn plain() -> Self {
        Self {
            name: "samples".to_owned(),
            kind: SampledKind::CpuTime,
            unit: None,
        }
    }
}
