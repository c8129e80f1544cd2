//! The reports on a trace that are tables: as text, tab-separated values or JSON.

mod chains;
mod exits;
mod grid;
mod idlewakeups;
mod processes;
mod summary;
mod tabular;
mod waits;

pub use idlewakeups::IdleWakeupsTable;
pub use tabular::{TableFormat, Tabular};
