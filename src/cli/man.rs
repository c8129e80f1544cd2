//! Writes the man page from the definition of the command line.

use std::io::{self, Write};

use clap::CommandFactory;

use super::args::{Cli, DEFAULT_COMMAND};

/// One page: the commands, the options that the reports share, then the other commands' own.
pub(super) fn write(out: &mut dyn Write) -> io::Result<()> {
    let definition = Cli::command();
    let page = clap_mangen::Man::new(definition.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    writeln!(out, ".SH COMMANDS")?;
    for command in definition
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
    {
        writeln!(
            out,
            ".TP\n\\fB{}\\fR\n{}",
            command.get_name(),
            command.get_about().unwrap_or_default()
        )?;
    }
    let shared = definition
        .find_subcommand(DEFAULT_COMMAND)
        .cloned()
        .unwrap_or_default();
    clap_mangen::Man::new(shared.clone()).render_options_section(out)?;

    for command in definition.get_subcommands() {
        let is_shared = |argument: &clap::Arg| {
            shared.get_arguments().any(|other| {
                other.get_id() == argument.get_id() && other.get_help() == argument.get_help()
            })
        };
        let own: Vec<_> = command
            .get_arguments()
            .filter(|argument| !is_shared(argument) && !argument.is_positional())
            .collect();
        if !own.is_empty() {
            let heading = format!("Options of {}", command.get_name());
            let heading: &'static str = heading.leak();
            let section = clap::Command::new("wakegraph").disable_help_flag(true);
            let own = own
                .into_iter()
                .map(|argument| describe(argument).help_heading(heading));
            clap_mangen::Man::new(section.args(own)).render_options_section(out)?;
        }
    }
    page.render_extra_section(out)
}

/// An argument without its ties to others, which a man page section does not hold.
fn describe(argument: &clap::Arg) -> clap::Arg {
    let long = argument.get_long().map(|long| &*long.to_owned().leak());
    let plain = clap::Arg::new(argument.get_id().clone())
        .short(argument.get_short())
        .long(long);
    let plain = plain
        .help(argument.get_help().cloned().unwrap_or_default())
        .action(argument.get_action().clone());
    match argument.get_value_names() {
        Some(names) if argument.get_action().takes_values() => plain.value_names(names.to_vec()),
        _ => plain,
    }
}
