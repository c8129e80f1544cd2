//! This run's command line, for a report that others will read. They need not learn the user's
//! folders or a server's address.

use std::ffi::OsString;
use std::path::Path;

use super::fetch::ProfileUrl;
use crate::util::text::file_name;

/// The options that say where a report goes, and not what is in it.
const SWITCHES_OF_OUTPUT: [&str; 7] = [
    "--open",
    "--no-browser",
    "--command-lines",
    "--timings",
    "--quiet",
    "-q",
    "--json",
];
const OPTIONS_OF_OUTPUT: [&str; 4] = ["--output", "--source", "--http", "-o"];

/// As it was typed.
pub(super) fn as_typed() -> String {
    spell("wakegraph", std::env::args_os().skip(1))
}

/// The command that draws the graph of the same inputs. `arguments` are in our own spelling, and
/// start with the command's name.
pub(super) fn for_graph(arguments: &[OsString]) -> String {
    let mut kept = Vec::new();
    let mut rest = arguments.iter().skip(1);
    while let Some(argument) = rest.next() {
        let text = argument.to_string_lossy();
        let name = text.split('=').next().unwrap_or_default();
        if OPTIONS_OF_OUTPUT.contains(&&*text) {
            rest.next();
        } else if !SWITCHES_OF_OUTPUT.contains(&name)
            && !OPTIONS_OF_OUTPUT.contains(&name)
            && !name.starts_with("-o")
        {
            kept.push(argument.clone());
        }
    }
    spell("wakegraph svg", kept.into_iter())
}

fn spell(start: &str, arguments: impl Iterator<Item = OsString>) -> String {
    let shorten = |argument: OsString| {
        let argument = argument.to_string_lossy();
        let (option, value) = match argument.split_once('=') {
            Some((option, value)) if option.starts_with('-') => (format!("{option}="), value),
            _ => (String::new(), &*argument),
        };
        let is_url = value.contains("://")
            || value.contains(['@', '/']) && ProfileUrl::parse(Path::new(value), None).is_some();
        let is_path = value.contains(['/', '\\'])
            && Path::new(value)
                .parent()
                .is_some_and(|folder| folder.is_dir());
        let value = match (is_url, is_path) {
            (true, _) => "SERVER",
            (_, true) => file_name(value.trim_end_matches('/')),
            _ => value,
        };
        format!("{option}{}", quoted(value))
    };
    std::iter::once(start.to_owned())
        .chain(arguments.map(shorten))
        .collect::<Vec<_>>()
        .join(" ")
}

/// In one pair of single quotes, if a shell needs any.
fn quoted(word: &str) -> String {
    match !word.is_empty()
        && word
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "-_.,:=/+".contains(letter))
    {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}
