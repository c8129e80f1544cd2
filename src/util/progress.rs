//! Lets slow work say how far it is, without knowing whether anyone is watching.

use std::fmt;
use std::sync::Arc;

/// Shows the progress of one task at a time.
pub trait Observer: Send + Sync {
    /// A task starts. It takes the place of any other.
    fn begin(&self, task: &str, total_bytes: Option<u64>);
    /// The task has got this much further.
    fn advance(&self, bytes: u64);
    /// The task is over.
    fn end(&self);
}

/// A handle on the observer, if there is one.
#[derive(Clone, Default)]
pub struct Progress(Option<Arc<dyn Observer>>);

impl Progress {
    /// One that tells this observer.
    pub fn new(observer: impl Observer + 'static) -> Self {
        Self(Some(Arc::new(observer)))
    }

    /// Starts a task, which lasts until the result is dropped.
    pub(crate) fn task(&self, name: &str, total_bytes: Option<u64>) -> Task {
        if let Some(observer) = &self.0 {
            observer.begin(name, total_bytes);
        }
        Task(self.clone())
    }

    pub(crate) fn advance(&self, bytes: u64) {
        if let Some(observer) = &self.0 {
            observer.advance(bytes);
        }
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Progress")
    }
}

#[must_use]
pub(crate) struct Task(Progress);

impl Drop for Task {
    fn drop(&mut self) {
        if let Some(observer) = &self.0.0 {
            observer.end();
        }
    }
}
