//! A writer.
use crate::{error::Result, profile::View};
use std::io::Write;
pub(crate) fn top(_view: &View, _out: &mut dyn Write) -> Result<()> {
    Err(crate::error::invalid!("not built yet"))
}
pub(crate) fn tree(_view: &View, _out: &mut dyn Write) -> Result<()> {
    Err(crate::error::invalid!("not built yet"))
}
pub(crate) fn traces(_view: &View, _out: &mut dyn Write) -> Result<()> {
    Err(crate::error::invalid!("not built yet"))
}
pub(crate) fn tags(_view: &View, _out: &mut dyn Write) -> Result<()> {
    Err(crate::error::invalid!("not built yet"))
}
pub(crate) fn comments(_view: &View, _out: &mut dyn Write) -> Result<()> {
    Err(crate::error::invalid!("not built yet"))
}
pub(crate) fn raw(_view: &View, _out: &mut dyn Write) -> Result<()> {
    Err(crate::error::invalid!("not built yet"))
}
pub(crate) fn calltree(_view: &View, _out: &mut dyn Write) -> Result<()> {
    Err(crate::error::invalid!("not built yet"))
}
pub(crate) fn peek(_view: &View, _pattern: &str, _out: &mut dyn Write) -> Result<()> {
    Err(crate::error::invalid!("not built yet"))
}
