//! Numbers, durations, paths and names as reports write them.

mod durations;
mod homes;
mod names;
mod numbers;
mod paths;
mod terminal;

pub use durations::{date_time, duration, duration_in_prose, exact_date_time};
pub(crate) use homes::without_homes;
pub(crate) use names::listed;
pub(crate) use names::short_name_in_line;
pub use names::{elide, short_name, wrapped};
pub use numbers::{Percent, decimal, grouped, percent, rounded, signed};
pub use paths::file_name;
pub(crate) use paths::{clean_path, inner_parts, is_network_path, safe_name, without_prefix};
pub use terminal::Terminal;
