//! Translates a pprof command line into ours.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};

use super::destination::is_program;
use crate::{Error, Result};

/// Commands whose arguments are never pprof's.
const UNTOUCHED_COMMANDS: &[&str] = &[
    "idlewakeups",
    "record",
    "watch",
    "completions",
    "man",
    "help",
];

/// pprof's output formats, with our command and options for each.
const FORMATS: &[(&str, &str, &[&str])] = &[
    ("top", "top", &[]),
    ("text", "top", &[]),
    ("tree", "tree", &[]),
    ("peek", "peek", &[]),
    ("traces", "traces", &[]),
    ("tags", "tags", &[]),
    ("comments", "comments", &[]),
    ("raw", "raw", &[]),
    ("list", "list", &[]),
    ("disasm", "disasm", &[]),
    ("dot", "dot", &[]),
    ("svg", "svg", &[]),
    ("web", "svg", &["--open"]),
    ("callgrind", "callgrind", &[]),
    ("kcachegrind", "callgrind", &["--open"]),
    ("proto", "pprof", &[]),
    ("topproto", "topproto", &[]),
    ("png", "dot", &["--image=png"]),
    ("pdf", "dot", &["--image=pdf"]),
    ("gif", "dot", &["--image=gif"]),
    ("ps", "dot", &["--image=ps"]),
    ("eog", "svg", &["--open", "--viewer=eog"]),
    (
        "evince",
        "dot",
        &["--image=pdf", "--open", "--viewer=evince"],
    ),
    ("gv", "dot", &["--image=ps", "--open", "--viewer=gv"]),
];
const COMMANDS_WITH_A_PATTERN: &[&str] = &["peek", "list", "disasm"];

/// pprof's switches that are values of an option here.
const SHORTHANDS: &[(&str, &[&str])] = &[
    ("flat", &[]),
    ("functions", &["--granularity=functions"]),
    ("filefunctions", &["--granularity=filefunctions"]),
    ("files", &["--granularity=files"]),
    ("lines", &["--granularity=lines"]),
    ("addresses", &["--granularity=addresses"]),
    ("help", &["--help"]),
];

/// pprof's switches that choose a sample type. `-sample_index` comes before them all, and each
/// before the next.
const SAMPLE_TYPES: &[(&str, &str)] = &[
    ("total-delay", "delay"),
    ("mean-delay", "delay"),
    ("contentions", "contentions"),
    ("inuse-space", "inuse_space"),
    ("inuse-objects", "inuse_objects"),
    ("alloc-space", "alloc_space"),
    ("alloc-objects", "alloc_objects"),
];

/// `arguments` excludes the program's name. Our own spellings keep their meaning.
pub(super) fn translate(arguments: Vec<OsString>, ours: &clap::Command) -> Result<Vec<OsString>> {
    let first = arguments
        .first()
        .and_then(|first| first.to_str())
        .unwrap_or_default();
    if UNTOUCHED_COMMANDS.contains(&first) {
        return Ok(arguments);
    }
    let command = ours.find_subcommand(first).map(clap::Command::get_name);
    let mut rest = arguments.into_iter();
    if command.is_some() {
        rest.next();
    }
    let mut line = PprofCommandLine {
        ours,
        rest,
        command,
        pattern: None,
        is_weblist: false,
        sample_types: BTreeSet::new(),
        words: Vec::new(),
        options: Vec::new(),
    };
    while let Some(argument) = line.rest.next() {
        match argument.to_str() {
            // A program may follow, whose words are neither ours nor pprof's.
            Some("--") if line.command == Some("check") => {
                let program: Vec<_> = line.rest.by_ref().collect();
                let mut arguments = line.finish()?;
                arguments.extend([argument].into_iter().chain(program));
                return Ok(arguments);
            }
            Some("--") => line.words.extend(&mut line.rest),
            Some(flag) if flag.len() > 1 && flag.starts_with('-') => line.add_flag(flag)?,
            None if argument.as_encoded_bytes().starts_with(b"-") => line.options.push(argument),
            _ => line.words.push(argument),
        }
    }
    line.finish()
}

struct PprofCommandLine<'a> {
    ours: &'a clap::Command,
    rest: std::vec::IntoIter<OsString>,
    command: Option<&'a str>,
    /// That of `-peek` and its like.
    pattern: Option<OsString>,
    is_weblist: bool,
    /// Places in [`SAMPLE_TYPES`].
    sample_types: BTreeSet<usize>,
    /// The arguments that are not options.
    words: Vec<OsString>,
    options: Vec<OsString>,
}

impl<'a> PprofCommandLine<'a> {
    /// The first option of any command that fits.
    fn our_option(&self, fits: impl Fn(&clap::Arg) -> bool) -> Option<clap::Arg> {
        self.ours
            .get_subcommands()
            .filter(|command| !UNTOUCHED_COMMANDS.contains(&command.get_name()))
            .find_map(|command| command.get_arguments().find(|option| fits(option)).cloned())
    }

    /// Go's flags take one dash or two, and a value after `=` or in the next argument.
    fn add_flag(&mut self, flag: &str) -> Result<()> {
        let (spelling, value) = flag
            .split_once('=')
            .map_or((flag, None), |(name, value)| (name, Some(value)));
        let name = spelling
            .strip_prefix("--")
            .unwrap_or(&spelling[1..])
            .replace('_', "-");
        if name == "weblist" {
            self.set_format("html", &[], spelling, None)?;
            self.is_weblist = true;
            self.add_flag(&value.map_or("--source".to_owned(), |pattern| {
                format!("--source={pattern}")
            }))
        } else if let Some(&(_, command, options)) =
            FORMATS.iter().find(|(format, ..)| *format == name)
        {
            self.set_format(command, options, spelling, value)
        } else if let Some((_, options)) =
            SHORTHANDS.iter().find(|(shorthand, _)| *shorthand == name)
        {
            if is_on(spelling, value)? {
                self.options.extend(options.iter().map(OsString::from));
            }
            Ok(())
        } else if let Some(place) = SAMPLE_TYPES.iter().position(|(switch, _)| *switch == name) {
            if is_on(spelling, value)? {
                self.sample_types.insert(place);
                self.options
                    .extend((name == "mean-delay").then(|| "--mean".into()));
            }
            Ok(())
        } else if let Some(option) = self.our_option(|option| option.get_long() == Some(&name)) {
            if name == "http" {
                self.set_format("serve", &[], spelling, None)?;
            }
            self.add_option(&option, &name, spelling, value)
        } else if spelling.starts_with("--") {
            // clap suggests what may have been meant.
            self.options.push(flag.into());
            Ok(())
        } else {
            self.add_short_flags(flag, spelling)
        }
    }

    fn add_option(
        &mut self,
        option: &clap::Arg,
        name: &str,
        spelling: &str,
        value: Option<&str>,
    ) -> Result<()> {
        let mut long = OsString::from(format!("--{name}"));
        if !option.get_action().takes_values() {
            self.options.extend(is_on(spelling, value)?.then_some(long));
            return Ok(());
        }
        let next = self.rest.as_slice().first().and_then(|next| next.to_str());
        let takes_next = match option.is_require_equals_set() {
            true => matches!(next, Some("true" | "false")),
            // One of our options where the value should be means that the value was forgotten.
            false => !next.is_some_and(|next| next.starts_with("--")),
        };
        match value
            .map(OsString::from)
            .or_else(|| takes_next.then(|| self.rest.next())?)
        {
            Some(value) if value.is_empty() && !spelling.starts_with("--") => return Ok(()),
            Some(value) => long.extend([OsStr::new("="), &value]),
            None => {}
        }
        self.options.push(long);
        Ok(())
    }

    fn set_format(
        &mut self,
        command: &'a str,
        options: &[&str],
        spelling: &str,
        value: Option<&str>,
    ) -> Result<()> {
        if COMMANDS_WITH_A_PATTERN.contains(&command) {
            let pattern = value.map(OsString::from).or_else(|| self.rest.next());
            self.pattern = Some(pattern.ok_or_else(|| {
                Error::invalid_option(format!("{spelling} needs a regular expression"))
            })?);
        } else if !is_on(spelling, value)? {
            return Ok(());
        }
        self.options.extend(options.iter().map(OsString::from));
        match self.command.replace(command) {
            Some(other) if other != command => Err(Error::invalid_option(format!(
                "both {other} and {spelling} name a report; give one"
            ))),
            _ => Ok(()),
        }
    }

    /// `-q`, `-o FILE`, `-qpchrome` and so on.
    fn add_short_flags(&mut self, flag: &str, spelling: &str) -> Result<()> {
        let letters = flag[1..].trim_start_matches(['q', 'h', 'V']);
        let takes_value = |letter| {
            self.our_option(|option| option.get_short() == Some(letter))
                .is_some()
        };
        // `-ouput=FILE` is a slip of the hand, not a request for a file named `uput=FILE`.
        let is_slip =
            spelling.len() < flag.len() && !spelling.ends_with(letters.get(..1).unwrap_or(""));
        if is_slip || !letters.chars().next().is_none_or(takes_value) {
            return Err(Error::invalid_option(format!(
                "neither wakegraph nor pprof has the flag {spelling}; see `wakegraph help top`"
            )));
        }
        self.options.push(flag.into());
        if letters.len() == 1 {
            self.options.extend(self.rest.next());
        }
        Ok(())
    }

    fn choose_sample_type(&mut self) {
        let mut is_chosen = self
            .options
            .iter()
            .any(|option| option.as_encoded_bytes().starts_with(b"--sample-index"));
        for (switch, sample_type) in self.sample_types.iter().map(|&place| SAMPLE_TYPES[place]) {
            if std::mem::replace(&mut is_chosen, true) {
                super::messages::note(&format!(
                    "warning: -{} is ignored, as another sample type is chosen",
                    switch.replace('-', "_")
                ));
            } else {
                self.options
                    .push(format!("--sample-index={sample_type}").into());
            }
        }
    }

    fn finish(mut self) -> Result<Vec<OsString>> {
        self.choose_sample_type();
        let has_pattern_word = self.pattern.is_none()
            && self
                .command
                .is_some_and(|name| COMMANDS_WITH_A_PATTERN.contains(&name));
        let first_input = usize::from(has_pattern_word).min(self.words.len());
        let is_output = |option: &OsString| {
            option
                .to_str()
                .is_some_and(|option| option.starts_with("--output") || option.starts_with("-o"))
        };
        if self.is_weblist && !self.options.iter().any(is_output) {
            self.options.push("--open".into());
        }
        if self.command != Some("serve") {
            self.options.retain(|option| option != "--no-browser");
        }
        if self.words.len() > first_input + 1 && is_program(self.words[first_input].as_ref()) {
            self.options
                .extend(["--binary".into(), self.words.remove(first_input)]);
        }
        let command = self.command.map(OsString::from).into_iter();
        let words: Vec<_> = self.pattern.into_iter().chain(self.words).collect();
        Ok(
            if words
                .iter()
                .any(|word| word.len() > 1 && word.as_encoded_bytes().starts_with(b"-"))
            {
                command
                    .chain(self.options)
                    .chain(["--".into()])
                    .chain(words)
                    .collect()
            } else {
                command.chain(words).chain(self.options).collect()
            },
        )
    }
}

fn is_on(spelling: &str, value: Option<&str>) -> Result<bool> {
    match value.map(str::to_ascii_lowercase).as_deref() {
        None | Some("true" | "t" | "1") => Ok(true),
        Some("false" | "f" | "0") => Ok(false),
        Some(other) => Err(Error::invalid_option(format!(
            "{spelling} is a switch, so its value is true or false, not `{other}`"
        ))),
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::args::Cli;

    #[test]
    fn no_switch_of_pprof_hides_an_option_of_ours() {
        let formats = FORMATS.iter().map(|&(name, ..)| name);
        let theirs: Vec<_> = formats
            .chain(SHORTHANDS.iter().map(|&(name, _)| name))
            .collect();
        let definition = Cli::command();
        let translated =
            |command: &&clap::Command| !UNTOUCHED_COMMANDS.contains(&command.get_name());
        let options = definition
            .get_subcommands()
            .filter(translated)
            .flat_map(clap::Command::get_arguments);
        let ours: Vec<_> = options.filter_map(clap::Arg::get_long).collect();
        assert!(ours.contains(&"nodecount"));
        assert_eq!(ours.iter().find(|name| theirs.contains(name)), None);
    }
}
