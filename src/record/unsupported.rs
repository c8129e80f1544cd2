//! The refusal to record on a system that has neither perf nor ETW.

use std::path::Path;

use super::{Plan, Stop};
use crate::messages::Result;

pub(super) enum Session {}

impl Session {
    pub fn start(_plan: &Plan, _file: &Path, _stop: &Stop) -> Result<Self> {
        Err(Error::Invalid(
            "recording needs Linux or Windows; record there, and read the trace here".into(),
        ))
    }

    pub fn finish(self, _say: fn(&str)) -> Result<()> {
        match self {}
    }
}
