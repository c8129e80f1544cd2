//! A writer.
use crate::{error::Result, profile::View, symbols::Symbolizer, warnings::Warnings};
use std::io::Write;
pub(crate) fn list(
    _view: &View,
    _pattern: &str,
    _symbolizer: &mut Symbolizer,
    _warnings: &mut Warnings,
    _out: &mut dyn Write,
) -> Result<()> {
    Err(crate::error::invalid!("not built yet"))
}
pub(crate) fn disasm(
    _view: &View,
    _pattern: &str,
    _symbolizer: &mut Symbolizer,
    _warnings: &mut Warnings,
    _out: &mut dyn Write,
) -> Result<()> {
    Err(crate::error::invalid!("not built yet"))
}
