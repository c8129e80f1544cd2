//! Options by name: as flags in messages, and as the prompt and the server change them.

use std::fmt::Display;
use std::str::FromStr;

use clap::ValueEnum;

use super::trace_args::parse_seconds;
use crate::messages::with_settings;
use crate::{Error, QueryOptions, Result, Term, Wording};

pub(super) struct NamedSetting {
    pub name: &'static str,
    /// The empty text is the default.
    pub get: fn(&QueryOptions) -> String,
    set: fn(&mut QueryOptions, &str) -> Result<(), String>,
}

/// Each row's kind of value is one of the modules below.
macro_rules! define_accessors {
    (pprof $pprof:tt ours $ours:tt mentioned $mentioned:tt) => {
        /// The settings that pprof has.
        pub(super) const OF_PROFILES: &[NamedSetting] = define_accessors!($pprof);
        /// The settings that only wakegraph has.
        pub(super) const OF_TRACES: &[NamedSetting] = define_accessors!($ours);
    };
    ({ $($option:ident: $name:literal, $group:ident.$field:ident as $kind:ident;)* }) => {
        &[$(NamedSetting {
            name: $name,
            get: |options| $kind::show(&options.$group.$field),
            set: |options, text| $kind::parse(text).map(|value| options.$group.$field = value),
        }),*]
    };
}
with_settings!(define_accessors);

/// Spells the options and reports that messages mention as flags and commands.
pub(super) fn wording() -> Wording {
    Wording::new(spell)
}

fn spell(term: Term) -> String {
    match term {
        Term::Setting(setting) => format!("--{}", setting.name().replace('_', "-")),
        Term::Report(name) => format!("wakegraph {name}"),
        Term::WholeReport(name @ ("summary" | "chains" | "processes" | "exits" | "waits")) => {
            format!("wakegraph {name} --json")
        }
        Term::WholeReport(name) => format!("wakegraph {name} --trim=false"),
    }
}

pub(super) fn find(name: &str) -> Option<&'static NamedSetting> {
    OF_PROFILES
        .iter()
        .chain(OF_TRACES)
        .find(|setting| setting.name == name.replace('-', "_"))
}

impl NamedSetting {
    pub fn set(&self, options: &mut QueryOptions, text: &str) -> Result<()> {
        (self.set)(options, text)
            .map_err(|fault| Error::invalid_option(format!("{}={text}: {fault}", self.name)))
    }

    /// Whether the setting's name alone turns it on.
    pub fn is_switch(&self) -> bool {
        matches!(&*(self.get)(&QueryOptions::default()), "true" | "false")
    }
}

mod switch {
    pub fn show(value: &bool) -> String {
        value.to_string()
    }

    pub fn parse(text: &str) -> Result<bool, String> {
        match &*text.to_ascii_lowercase() {
            "" | "true" | "t" | "yes" | "y" | "1" => Ok(true),
            "false" | "f" | "no" | "n" | "0" => Ok(false),
            _ => Err("expected true or false".to_owned()),
        }
    }
}

mod negated {
    pub fn show(value: &bool) -> String {
        (!value).to_string()
    }

    pub fn parse(text: &str) -> Result<bool, String> {
        super::switch::parse(text).map(|value| !value)
    }
}

mod sort {
    pub fn show(is_by_cum: &bool) -> String {
        if *is_by_cum { "cum" } else { "flat" }.to_owned()
    }

    pub fn parse(text: &str) -> Result<bool, String> {
        ["cum", "flat", ""]
            .contains(&text)
            .then_some(text == "cum")
            .ok_or_else(|| "expected cum or flat".to_owned())
    }
}

mod optional {
    use super::{Display, FromStr};

    pub fn show<T: Display>(value: &Option<T>) -> String {
        value.as_ref().map(T::to_string).unwrap_or_default()
    }

    pub fn parse<T: FromStr<Err: Display>>(text: &str) -> Result<Option<T>, String> {
        (!text.is_empty())
            .then(|| text.parse())
            .transpose()
            .map_err(|fault: T::Err| fault.to_string())
    }
}

mod count {
    pub use super::optional::show;

    /// pprof's -1 asks for the default.
    pub fn parse(text: &str) -> Result<Option<usize>, String> {
        Ok(super::optional::parse::<i64>(text)?.and_then(|count| count.try_into().ok()))
    }
}

mod seconds {
    pub use super::optional::show;

    pub fn parse(text: &str) -> Result<Option<f64>, String> {
        (!text.is_empty())
            .then(|| super::parse_seconds(text))
            .transpose()
    }
}

mod list {
    pub fn show(values: &[String]) -> String {
        values.join(",")
    }

    pub fn parse(text: &str) -> Result<Vec<String>, String> {
        Ok(text
            .split(',')
            .filter(|value| !value.is_empty())
            .map(str::to_owned)
            .collect())
    }
}

mod choice {
    use super::ValueEnum;

    pub fn show<T: ValueEnum>(value: &T) -> String {
        value
            .to_possible_value()
            .map(|value| value.get_name().to_owned())
            .unwrap_or_default()
    }

    pub fn parse<T: ValueEnum>(text: &str) -> Result<T, String> {
        T::from_str(text, true).map_err(|_| {
            let names: Vec<_> = T::value_variants().iter().map(show).collect();
            format!("expected one of {}", names.join(", "))
        })
    }
}

mod optional_choice {
    use super::{ValueEnum, choice};

    pub fn show<T: ValueEnum>(value: &Option<T>) -> String {
        value.as_ref().map(choice::show).unwrap_or_default()
    }

    pub fn parse<T: ValueEnum>(text: &str) -> Result<Option<T>, String> {
        (!text.is_empty()).then(|| choice::parse(text)).transpose()
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::Setting;
    use crate::cli::args::Cli;

    #[test]
    fn every_setting_is_spelled_as_a_flag_that_the_program_has() {
        let definition = Cli::command();
        let arguments = definition
            .get_subcommands()
            .flat_map(clap::Command::get_arguments);
        let flags: Vec<_> = arguments
            .filter_map(|flag| Some(format!("--{}", flag.get_long()?)))
            .collect();
        // pprof has `sort` at its prompt, and `-cum` on its command line.
        for &setting in Setting::ALL
            .iter()
            .filter(|&&setting| setting != Setting::Sort)
        {
            let spelling = spell(Term::Setting(setting));
            let flag = spelling.split(' ').next().unwrap();
            assert!(
                flags.iter().any(|known| known == flag),
                "{setting:?} is {spelling}"
            );
        }
    }
}
