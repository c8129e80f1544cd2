//! The `idlewakeups` command.
#[derive(Debug, clap::Args)]
pub(super) struct IdleWakeupsArgs {}
pub(super) fn run(_: IdleWakeupsArgs) -> crate::error::Result<()> {
    Err(crate::error::invalid!("not built yet"))
}
