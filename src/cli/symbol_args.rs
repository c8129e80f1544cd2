//! The options about symbols and source.
use crate::{error::Result, symbols::SymbolOptions};
#[derive(Debug, clap::Args)]
pub(super) struct SymbolArgs {}
impl SymbolArgs {
    pub fn into_options(self) -> Result<SymbolOptions> {
        Ok(SymbolOptions::default())
    }
}
