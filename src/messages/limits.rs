//! The refusals of inputs that pass a limit, for the limits that several formats have.

use super::{Error, ErrorKind, Result};
use crate::util::limits::{MAX_PROFILE_BYTES, MAX_STACK_DEPTH};

pub(crate) fn check_depth(frames: usize) -> Result<()> {
    if frames <= MAX_STACK_DEPTH {
        return Ok(());
    }
    let text = format!("a stack has more frames than the limit of {MAX_STACK_DEPTH}");
    Err(Error::new(ErrorKind::TooLarge, text))
}

/// For a profile that is held whole.
pub(crate) fn check_profile_size(bytes: u64) -> Result<()> {
    if bytes <= MAX_PROFILE_BYTES {
        return Ok(());
    }
    let limit = MAX_PROFILE_BYTES >> 20;
    let text = format!("the profile is larger than the limit of {limit} MiB; merge fewer into one");
    Err(Error::new(ErrorKind::TooLarge, text))
}
