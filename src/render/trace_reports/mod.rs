//! The reports on a trace that are tables: as text, tab-separated values or JSON.

pub(super) mod chains;
pub(super) mod exits;

#[cfg(feature = "cli")]
mod idlewakeups;
mod processes;
pub(super) mod summary;
mod tabular;
pub(super) mod waits;

#[cfg(feature = "cli")]
pub(crate) use idlewakeups::IdleWakeupsTable;
pub use tabular::{TableFormat, Tabular};
