//! The one error type: a kind to match on, a place, and a message with the next step.

use std::io;
use std::path::{Path, PathBuf};

use super::message::Message;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an input could not be read or a report could not be written. Match on [`Error::kind`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// A failure that is only text. [`crate::Analysis`] returns these.
    #[error("{0}")]
    Invalid(String),
    /// A failure of a known kind, at a known place.
    #[error("{}", .0.message)]
    Failed(Box<Failure>),
}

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
    /// None of the above.
    Other,
}

/// The details of an [`Error::Failed`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Failure {
    /// What went wrong.
    pub kind: ErrorKind,
    /// The input at fault.
    pub path: Option<PathBuf>,
    /// The byte at fault in a binary input, after any decompression.
    pub offset: Option<u64>,
    /// The line at fault in a text input, from 1.
    pub line: Option<u64>,
    /// The place, the cause and the next step.
    pub message: Message,
    /// That of the [`Error::Io`] that this began as.
    io_kind: Option<io::ErrorKind>,
}

impl Failure {
    fn new(kind: ErrorKind, message: Message) -> Box<Self> {
        let io_kind = if let ErrorKind::Io(kind) = kind {
            Some(kind)
        } else {
            None
        };
        Box::new(Self {
            kind,
            path: None,
            offset: None,
            line: None,
            message,
            io_kind,
        })
    }
}

impl Error {
    /// An error of this kind.
    pub fn new(kind: ErrorKind, message: impl Into<Message>) -> Self {
        Self::Failed(Failure::new(kind, message.into()))
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Io(cause) => ErrorKind::Io(cause.kind()),
            Self::Invalid(_) => ErrorKind::Other,
            Self::Failed(failure) => failure.kind,
        }
    }

    /// The input at fault.
    pub fn path(&self) -> Option<&Path> {
        self.failure()?.path.as_deref()
    }

    /// The byte at fault in a binary input, after any decompression.
    pub fn offset(&self) -> Option<u64> {
        self.failure()?.offset
    }

    /// The line at fault in a text input, from 1.
    pub fn line(&self) -> Option<u64> {
        self.failure()?.line
    }

    /// What it displays, for a [`crate::Wording`] to spell.
    pub fn message(&self) -> Message {
        self.failure().map_or_else(
            || self.to_string().into(),
            |failure| failure.message.clone(),
        )
    }

    /// Starts the message with what the error is about.
    #[must_use]
    pub fn about(self, subject: impl Into<Message>) -> Self {
        self.edit(|failure| {
            failure.message = subject.into() + ": " + std::mem::take(&mut failure.message);
        })
    }

    /// Notes the line at fault, and starts the message with it.
    #[must_use]
    pub fn at_line(self, line: u64) -> Self {
        self.about(format!("line {line}"))
            .edit(|failure| failure.line = Some(line))
    }

    /// Notes the byte at fault.
    #[must_use]
    pub fn at_offset(self, offset: u64) -> Self {
        self.edit(|failure| failure.offset = Some(offset))
    }

    /// Notes the input at fault, and starts the message with its name.
    pub(crate) fn in_input(self, name: impl Into<Message>, path: Option<&Path>) -> Self {
        self.about(name).edit(|failure| {
            failure.path = path.map(Path::to_owned);
            // It is how the readers of compressed streams refuse a bomb.
            if failure.kind == ErrorKind::Io(io::ErrorKind::FileTooLarge) {
                failure.kind = ErrorKind::TooLarge;
            }
        })
    }

    /// The same as an [`Error::Io`] or an [`Error::Invalid`].
    pub(crate) fn without_details(self) -> Self {
        let Self::Failed(failure) = self else {
            return self;
        };
        let text = failure.message.to_string();
        match failure.io_kind {
            Some(kind) => Self::Io(io::Error::new(kind, text)),
            None => Self::Invalid(text),
        }
    }

    fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Failed(failure) => Some(failure),
            Self::Io(_) | Self::Invalid(_) => None,
        }
    }

    fn edit(self, edit: impl FnOnce(&mut Failure)) -> Self {
        let mut failure = match self {
            Self::Failed(failure) => failure,
            Self::Io(_) | Self::Invalid(_) => Failure::new(self.kind(), self.message()),
        };
        edit(&mut failure);
        Self::Failed(failure)
    }
}
