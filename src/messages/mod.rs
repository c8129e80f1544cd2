//! What the library says: errors, warnings, and how their text names options and reports.

mod error;
mod message;
mod term;
mod warning;

pub use error::{Error, ErrorKind, Failure, Result};
pub use message::{Message, Wording};
pub use term::{Setting, Term};
pub(crate) use warning::Warnings;
pub use warning::{Warning, WarningKind};
