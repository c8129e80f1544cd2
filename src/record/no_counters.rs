//! Stands in for the kernel's counters on a system where they are not read.

use std::convert::Infallible;
use std::ffi::OsStr;
use std::process::Command;

use super::plan::Plan;
use crate::messages::{Error, ErrorKind, Result};
use crate::wakeups::{Footprint, TraceOptions};

pub(super) fn untraced_command(_plan: &Plan, program: &OsStr) -> Result<Command> {
    Ok(Command::new(program))
}

fn unread() -> Error {
    Error::new(
        ErrorKind::MissingData,
        "the kernel's counters are read on Linux only",
    )
}

pub(super) struct Counters;

pub(super) struct Polling(CounterHistory);

/// There never is one.
pub(crate) struct CounterHistory(Infallible);

impl Counters {
    pub fn require() -> Result<()> {
        Err(unread())
    }

    pub fn new() -> Self {
        Self
    }

    pub fn start(self, _marks: Vec<std::time::Duration>) -> Result<Polling> {
        Err(unread())
    }
}

impl Polling {
    pub fn finish(self, _end_command: impl FnOnce()) -> CounterHistory {
        self.0
    }
}

impl CounterHistory {
    pub fn settling(&self) -> crate::wakeups::Settling {
        match self.0 {}
    }

    pub fn require_running(&self) -> Result<()> {
        match self.0 {}
    }

    pub fn footprint(&self, _options: &TraceOptions) -> Result<Footprint> {
        match self.0 {}
    }
}
