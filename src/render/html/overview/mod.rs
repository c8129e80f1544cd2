//! The first screen of a report: one sentence, the findings behind it, and the main figures.

mod parts;
mod profile;
mod trace;

pub(super) use parts::Overview;
