//! Numbers, durations, paths and names as reports write them, for use in your own renderers too.

mod durations;
mod names;
mod numbers;
mod paths;
mod terminal;

pub use durations::{date_time, duration, duration_in_prose, exact_date_time};
pub use names::{elide, short_name};
pub use numbers::{Percent, decimal, grouped, percent, rounded, signed};
pub use paths::file_name;
pub(crate) use paths::{clean_path, inner_parts, is_network_path, safe_name, without_prefix};
pub use terminal::Terminal;
