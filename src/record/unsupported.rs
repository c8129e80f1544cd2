//! The refusal to record on a system for which there is no recorder.

use std::fs::File;
use std::path::Path;
use std::process::Command;

use super::plan::Plan;
use super::stop::Stop;
use crate::messages::{Error, Result};

pub(super) use super::single_child::Descendants;

pub(super) fn on_interrupt(_handler: impl Fn() + Send + Sync + 'static) -> std::io::Result<()> {
    Ok(())
}

pub(super) enum Session {}

impl Session {
    pub fn start(_plan: &Plan, _file: File, _path: &Path, _stop: &Stop) -> Result<Self> {
        Err(Error::unavailable(
            "recording needs Windows, or 64-bit little-endian Linux; on another Linux use perf, \
             as docs/recording.md shows",
        ))
    }

    pub fn command(&self, _program: &std::ffi::OsStr) -> Result<Command> {
        match *self {}
    }

    pub fn finish(self, _say: fn(&str)) -> Result<()> {
        match self {}
    }
}
