//! The `check` command.
#[derive(Debug, clap::Args)]
pub(super) struct CheckArgs {}
pub(super) fn run(_: CheckArgs) -> crate::error::Result<std::process::ExitCode> {
    Err(crate::error::invalid!("not built yet"))
}
