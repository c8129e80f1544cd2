//! The pprof format.
use crate::error::Result;
pub(crate) fn recognize(_head: &[u8]) -> bool {
    false
}
pub(crate) fn read(_bytes: &[u8]) -> Result<super::Profile> {
    Err(crate::error::invalid!("not built yet"))
}
/// The error for a profile in a format from before pprof's.
pub(crate) fn refuse_legacy(_head: &[u8]) -> Result<()> {
    Ok(())
}
