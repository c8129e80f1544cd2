//! Reads folded stacks.
use crate::{error::Result, warnings::Warnings};
pub(crate) fn recognize(_head: &[u8]) -> bool {
    false
}
pub(crate) fn read(_text: &mut dyn std::io::BufRead, _warnings: &mut Warnings) -> Result<super::Profile> {
    Err(crate::error::invalid!("not built yet"))
}
