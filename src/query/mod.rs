//! Asks an input for views, figures and reports, under one set of options.

mod answers;
mod fit;
#[cfg(feature = "cli")]
mod idlewakeups;
mod options;
mod page;
mod reports;
mod state;
mod views;

pub use options::QueryOptions;
pub use state::Query;
