//! A writer.
use crate::{error::Result, graph::drawing::Drawing};
use std::io::Write;
pub(crate) fn write(_drawing: &Drawing, _out: &mut dyn Write) -> Result<()> {
    Err(crate::error::invalid!("not built yet"))
}
