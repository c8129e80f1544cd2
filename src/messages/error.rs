//! The one error type: a kind to match on, a place, and a message with the next step.

use std::io;
use std::path::{Path, PathBuf};

use super::message::Message;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an input could not be read or a report could not be written. Match on [`Error::kind`].
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Error(Box<Details>);

/// What went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Reading or writing failed.
    Io(io::ErrorKind),
    /// The input is empty, or of no format that is known.
    UnknownFormat,
    /// The format is known, but this form of it is not read.
    UnsupportedFormat,
    /// The input is cut, or breaks its format's rules.
    Damaged,
    /// The input can be read in more than one way.
    Ambiguous,
    /// The input or the report is past one of the size limits.
    TooLarge,
    /// Values add up to more than 64 bits can hold.
    Overflow,
    /// An option or argument is wrong, or contradicts another.
    InvalidOption,
    /// A filter or pattern matches nothing.
    NoMatch,
    /// The input lacks what the report needs.
    MissingData,
    /// Profiles cannot be merged or compared.
    Incompatible,
    /// A graph cannot be laid out.
    Layout,
    /// A server, another program or a feature of this build is needed, and is missing or has failed.
    Unavailable,
}

#[derive(Debug)]
struct Details {
    kind: ErrorKind,
    path: Option<PathBuf>,
    offset: Option<u64>,
    line: Option<u64>,
    /// The place, the cause and the next step.
    message: Message,
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        Self::new(ErrorKind::Io(cause.kind()), cause.to_string())
    }
}

impl Error {
    /// An error of this kind.
    pub fn new(kind: ErrorKind, message: impl Into<Message>) -> Self {
        Self(Box::new(Details {
            kind,
            path: None,
            offset: None,
            line: None,
            message: message.into(),
        }))
    }

    /// An error of the kind [`ErrorKind::InvalidOption`].
    #[cfg(feature = "cli")]
    pub(crate) fn invalid_option(message: impl Into<Message>) -> Self {
        Self::new(ErrorKind::InvalidOption, message)
    }

    /// An error of the kind [`ErrorKind::Unavailable`].
    #[cfg(feature = "cli")]
    pub(crate) fn unavailable(message: impl Into<Message>) -> Self {
        Self::new(ErrorKind::Unavailable, message)
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The input at fault.
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    /// The byte at fault in a binary input, after any decompression.
    pub fn offset(&self) -> Option<u64> {
        self.0.offset
    }

    /// The line at fault in a text input, from 1.
    pub fn line(&self) -> Option<u64> {
        self.0.line
    }

    /// The text that the error displays, for a [`crate::Wording`] to spell.
    pub fn message(&self) -> Message {
        self.0.message.clone()
    }

    /// Starts the message with what the error is about.
    #[must_use]
    pub fn about(mut self, subject: impl Into<Message>) -> Self {
        self.0.message = subject.into() + ": " + std::mem::take(&mut self.0.message);
        self
    }

    /// Notes the line at fault, and starts the message with it.
    #[must_use]
    pub fn at_line(mut self, line: u64) -> Self {
        self.0.line = Some(line);
        self.about(format!("line {line}"))
    }

    /// Notes the byte at fault.
    #[must_use]
    pub fn at_offset(mut self, offset: u64) -> Self {
        self.0.offset = Some(offset);
        self
    }

    /// Notes the input at fault, and starts the message with its name.
    pub(crate) fn in_input(mut self, name: impl Into<Message>, path: Option<&Path>) -> Self {
        self.0.path = path.map(Path::to_owned);
        // The readers of compressed streams refuse a bomb with this kind.
        if self.0.kind == ErrorKind::Io(io::ErrorKind::FileTooLarge) {
            self.0.kind = ErrorKind::TooLarge;
        }
        self.about(name)
    }
}
