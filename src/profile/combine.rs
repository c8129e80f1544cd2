//! Merges profiles, and subtracts others from them.
use super::{Profile, ProfileOptions};
use crate::error::Result;
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BaseKind {
    Subtract,
    Diff,
}
pub(crate) fn combine(
    mut inputs: Vec<Profile>,
    _bases: Vec<Profile>,
    _kind: BaseKind,
    _options: &ProfileOptions,
) -> Result<Profile> {
    inputs.pop().ok_or_else(|| crate::error::invalid!("no input"))
}
