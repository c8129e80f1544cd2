//! Asks an input for views, figures and reports, under one set of options.

mod answers;
#[cfg(feature = "cli")]
mod idlewakeups;
mod option_checks;
mod options;
mod page;
mod reports;
mod state;
mod views;
mod wake_graph;

pub use options::QueryOptions;
pub use state::Query;
