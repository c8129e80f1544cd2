//! Warnings as values, so that they reach every report and not only a log.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use super::message::Message;

/// What a warning is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WarningKind {
    /// The recorder lost events, so counts are too low.
    LostEvents,
    /// The input is cut or damaged, and the rest of it was read.
    Damaged,
    /// Lines or files in the input were passed over.
    Skipped,
    /// The trace lacks wakers or stacks, or they cannot be trusted.
    MissingData,
    /// Addresses have no function names.
    MissingSymbols,
    /// A symbol server or a kernel symbol list was of no use.
    SymbolSource,
    /// Source or machine code is not at hand.
    MissingCode,
    /// The CPUs were too busy for idle wakeups to tell the story.
    BusyCpus,
    /// Values were rounded, or their units do not agree.
    Inexact,
    /// An option does nothing here, or only part of its job.
    UnusedOption,
    /// A filter or pattern matches nothing.
    NoMatch,
    /// There is nothing to show.
    Empty,
}

/// What limits the trust in a report.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Warning {
    /// What it is about.
    pub kind: WarningKind,
    /// The input that it is about.
    pub path: Option<PathBuf>,
    /// The byte of a binary input at which the trouble starts, after any decompression.
    pub offset: Option<u64>,
    /// The first line of a text input that has the trouble, from 1.
    pub line: Option<u64>,
    /// The cause, and what to do about it.
    pub message: Message,
}

impl Warning {
    /// A warning of this kind.
    pub fn new(kind: WarningKind, message: impl Into<Message>) -> Self {
        Self {
            kind,
            path: None,
            offset: None,
            line: None,
            message: message.into(),
        }
    }

    /// Notes the byte at which the trouble starts.
    #[must_use]
    pub fn at_offset(self, offset: u64) -> Self {
        Self {
            offset: Some(offset),
            ..self
        }
    }

    /// Notes the first line that has the trouble.
    #[must_use]
    pub fn at_line(self, line: u64) -> Self {
        Self {
            line: Some(line),
            ..self
        }
    }

    pub(crate) fn in_file(self, path: Option<&Path>) -> Self {
        Self {
            path: path.map(Path::to_owned),
            ..self
        }
    }

    /// Starts the message with what it is about.
    pub(crate) fn about(self, subject: &str) -> Self {
        Self {
            message: Message::from(format!("{subject}: ")) + self.message,
            ..self
        }
    }
}

impl Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message.fmt(f)
    }
}

/// Warnings in order, without repeats.
#[derive(Clone, Debug, Default)]
pub(crate) struct Warnings(Vec<Warning>);

impl Warnings {
    pub fn add(&mut self, kind: WarningKind, message: impl Into<Message>) {
        self.push(Warning::new(kind, message));
    }

    pub fn push(&mut self, warning: Warning) {
        if !self.0.iter().any(|known| known.message == warning.message) {
            self.0.push(warning);
        }
    }

    pub fn as_slice(&self) -> &[Warning] {
        &self.0
    }

    pub fn into_vec(self) -> Vec<Warning> {
        self.0
    }
}

impl Extend<Warning> for Warnings {
    fn extend<I: IntoIterator<Item = Warning>>(&mut self, warnings: I) {
        warnings.into_iter().for_each(|warning| self.push(warning));
    }
}
