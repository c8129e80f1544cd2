//! A profile as one report sees it.
use super::{Profile, ProfileOptions};
use crate::{error::Result, report::Report, warnings::Warnings};
pub(crate) struct View {
    pub profile: Profile,
}
impl View {
    pub fn new(
        profile: Profile,
        _options: &ProfileOptions,
        _report: &Report,
        _warnings: &mut Warnings,
    ) -> Result<Self> {
        Ok(Self { profile })
    }
}
