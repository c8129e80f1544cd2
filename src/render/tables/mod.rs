//! The reports on a trace that are tables: as text, tab-separated values or JSON.

mod chains;
mod grid;
mod idlewakeups;
mod processes;
mod summary;
mod tabular;

pub use idlewakeups::IdleWakeupsTable;
pub use tabular::{TableFormat, Tabular};
