//! The options that pprof also has.
use crate::{error::Result, profile::ProfileOptions};
#[derive(Debug, clap::Args)]
pub(super) struct ProfileArgs {}
impl ProfileArgs {
    pub fn into_options(self) -> Result<ProfileOptions> {
        Ok(ProfileOptions::default())
    }
}
