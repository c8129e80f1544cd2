//! A writer.
use crate::{error::Result, profile::View};
use std::io::Write;
pub(crate) fn write(_view: &View, _out: &mut dyn Write) -> Result<()> {
    Err(crate::error::invalid!("not built yet"))
}
