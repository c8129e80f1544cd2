//! The options that the prompt and the server change by name, as pprof spells them.

use std::fmt::Display;
use std::str::FromStr;

use clap::ValueEnum;

use super::trace_args::parse_seconds;
use crate::{Error, QueryOptions, Result};

pub(super) struct NamedSetting {
    pub name: &'static str,
    /// The empty text is the default.
    pub get: fn(&QueryOptions) -> String,
    set: fn(&mut QueryOptions, &str) -> Result<(), String>,
}

/// A setting whose field has one of the kinds of value below.
macro_rules! setting {
    ($name:literal, $group:ident.$field:ident, $kind:ident) => {
        NamedSetting {
            name: $name,
            get: |options| $kind::show(&options.$group.$field),
            set: |options, text| $kind::parse(text).map(|value| options.$group.$field = value),
        }
    };
}

/// Those that pprof has.
pub(super) const OF_PROFILES: &[NamedSetting] = &[
    setting!("call_tree", profile.call_tree, switch),
    setting!("compact_labels", profile.compact_labels, switch),
    setting!("divide_by", profile.divide_by, optional),
    setting!("drop_negative", profile.drop_negative, switch),
    setting!("edgefraction", profile.edge_fraction, optional),
    setting!("focus", profile.focus, optional),
    setting!("granularity", profile.granularity, choice),
    setting!("hide", profile.hide, optional),
    setting!("ignore", profile.ignore, optional),
    setting!("intel_syntax", profile.intel_syntax, switch),
    setting!("mean", profile.mean, switch),
    setting!("nodecount", profile.node_count, count),
    setting!("nodefraction", profile.node_fraction, optional),
    setting!("noinlines", profile.no_inlines, switch),
    setting!("normalize", profile.normalize, switch),
    setting!("prune_from", profile.prune_from, optional),
    setting!("relative_percentages", profile.relative_percentages, switch),
    setting!("sample_index", profile.sample_index, optional),
    setting!("show", profile.show, optional),
    setting!("show_from", profile.show_from, optional),
    setting!("showcolumns", profile.show_columns, switch),
    setting!("sort", profile.sort_by_cum, sort),
    setting!("tagfocus", profile.tag_focus, optional),
    setting!("taghide", profile.tag_hide, optional),
    setting!("tagignore", profile.tag_ignore, optional),
    setting!("tagleaf", profile.tag_leaf, list),
    setting!("tagroot", profile.tag_root, list),
    setting!("tagshow", profile.tag_show, optional),
    setting!("trim", profile.no_trim, negated),
    setting!("unit", profile.unit, optional),
];

/// Those that only we have.
pub(super) const OF_TRACES: &[NamedSetting] = &[
    setting!("all_wakeups", trace.all_wakeups, switch),
    setting!("children", trace.children, switch),
    setting!("frames", trace.frames, optional_choice),
    setting!("from", trace.from_s, seconds),
    setting!("graph", trace.graph, choice),
    setting!("ids", trace.ids, optional_choice),
    setting!("inverted", profile.inverted, switch),
    setting!("process", trace.processes, list),
    setting!("side", trace.side, optional_choice),
    setting!("thread", trace.threads, list),
    setting!("to", trace.to_s, seconds),
    setting!("weight", trace.weight, optional_choice),
];

pub(super) fn find(name: &str) -> Option<&'static NamedSetting> {
    OF_PROFILES
        .iter()
        .chain(OF_TRACES)
        .find(|setting| setting.name == name.replace('-', "_"))
}

impl NamedSetting {
    pub fn set(&self, options: &mut QueryOptions, text: &str) -> Result<()> {
        (self.set)(options, text)
            .map_err(|fault| Error::Invalid(format!("{}={text}: {fault}", self.name)))
    }

    /// Its name alone turns it on.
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
