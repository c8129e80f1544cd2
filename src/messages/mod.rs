//! What the library says: errors, warnings, and how their text names options and reports.

mod error;
pub(crate) mod limits;
mod message;
mod setting;
mod term;
mod warning;

pub use error::{Error, ErrorKind, Result};
pub use message::{Message, Wording};
pub use setting::Setting;
#[cfg(feature = "cli")]
pub(crate) use setting::with_settings;
pub use term::Term;
pub(crate) use warning::Warnings;
pub use warning::{Warning, WarningKind};
