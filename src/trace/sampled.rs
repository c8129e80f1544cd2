//! The events that a sampler counts, such as cycles or page faults.

use serde::{Deserialize, Serialize};

use crate::util::intern::id;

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

/// How a sample comes to show the code that a thread ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum SeenBy {
    /// By chance, so brief code is often missed.
    Clock,
    /// Whenever the code makes one.
    SystemCall,
    /// The program's event loop announces the callback.
    Announcement,
    /// It is where a run ended. That shows the run even if no sampler did.
    Wait,
}

#[derive(Clone, Debug)]
pub(crate) struct SampledEvent {
    pub name: String,
    pub kind: SampledKind,
    /// What its periods count. `None` if the trace does not give them.
    pub unit: Option<&'static str>,
    /// `None` if its samples do not tell what ran after a wakeup.
    pub seen_by: Option<SeenBy>,
}

impl SampledEvent {
    /// A timer's samples, which all weigh the same.
    pub fn plain() -> Self {
        Self {
            name: "samples".to_owned(),
            kind: SampledKind::CpuTime,
            unit: None,
            seen_by: Some(SeenBy::Clock),
        }
    }
}
