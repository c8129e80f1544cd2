//! Looks into a command, whose options clap defines only when that command is run.

/// A copy that has its options, other than `--help` and `--version`.
pub(super) fn with_options(command: &clap::Command) -> clap::Command {
    let mut command = command
        .clone()
        .disable_help_flag(true)
        .disable_version_flag(true);
    command.build();
    command
}
