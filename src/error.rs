//! The one error type: a cause, and where there is one, the next step.

use std::fmt::Display;
use std::io;

/// Why an input could not be read or a report could not be written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// An input or an option cannot be used. The text gives the cause and the next step.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    /// Says which file, or which part of one, the error is about.
    pub(crate) fn about(self, subject: impl Display) -> Self {
        match self {
            Self::Io(cause) => {
                Self::Io(io::Error::new(cause.kind(), format!("{subject}: {cause}")))
            }
            Self::Invalid(text) => Self::Invalid(format!("{subject}: {text}")),
        }
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Builds an [`Error::Invalid`] from format arguments.
macro_rules! invalid {
    ($($argument:tt)*) => { $crate::error::Error::Invalid(format!($($argument)*)) };
}
pub(crate) use invalid;
