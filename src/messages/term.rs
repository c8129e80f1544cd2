//! The options and reports that a message can mention, which each program spells in its own way.

use super::setting::Setting;
use std::fmt::{self, Display};

/// Something that a message mentions. It displays as a user of the library knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Term {
    /// An option.
    Setting(Setting),
    /// The report of this name.
    Report(&'static str),
    /// The report of this name, with nothing left out of it.
    WholeReport(&'static str),
}

impl Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Setting(setting) => f.write_str(setting.in_library_words()),
            Self::Report(name) => write!(f, "the {name} report"),
            Self::WholeReport(name) => write!(f, "the whole {name} report"),
        }
    }
}
