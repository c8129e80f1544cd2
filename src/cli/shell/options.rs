//! The prompt's options: setting them, and listing them as pprof does.

use crate::cli::job::Job;
use crate::cli::settings::{self, NamedSetting};
use crate::cli::symbol_args::prefixes;
use crate::{Error, Granularity, Result};

/// What follows this is a comment, so that a line of the list can be pasted back.
const COMMENT: &str = "//:";
const GRANULARITIES: [&str; 5] = ["addresses", "filefunctions", "files", "functions", "lines"];
/// Those that are not part of a query.
const OF_THE_JOB: [&str; 3] = ["output", "source_path", "trim_path"];

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    let settings = settings::OF_PROFILES
        .iter()
        .chain(settings::OF_TRACES)
        .map(|setting| setting.name);
    settings
        .chain(OF_THE_JOB)
        .chain(GRANULARITIES)
        .chain(["cum", "flat"])
}

/// Takes `name=value`, or the name of a switch. Returns `false` if the line is neither.
pub(super) fn assign(job: &mut Job, line: &str, sample_types: &[String]) -> Result<bool> {
    let (name, value) = line
        .split_once('=')
        .map_or((line, None), |(name, value)| (name.trim(), Some(value)));
    let text = value.unwrap_or_default();
    let text = text
        .rsplit_once(COMMENT)
        .map_or(text, |(text, _)| text)
        .trim();
    let is_on = || ["", "true", "t", "yes", "y", "1"].contains(&&*text.to_ascii_lowercase());
    let (setting, text) = match name {
        _ if GRANULARITIES.contains(&name) && is_on() => (settings::find("granularity"), name),
        "cum" | "flat" if is_on() => (settings::find("sort"), name),
        _ if OF_THE_JOB.contains(&name) && value.is_some() => {
            match name {
                "output" => job.output.output = (!text.is_empty()).then(|| text.into()),
                "source_path" => job.symbols.source_paths = std::env::split_paths(text).collect(),
                _ => job.symbols.trim_paths = prefixes(text),
            }
            return Ok(true);
        }
        "sample_index" => {
            let numbered = text
                .parse()
                .ok()
                .and_then(|index: usize| sample_types.get(index));
            (settings::find(name), numbered.map_or(text, String::as_str))
        }
        _ => (settings::find(name), text),
    };
    let Some(setting) = setting else {
        return Ok(false);
    };
    if value.is_none() && text.is_empty() && !setting.is_switch() {
        return Err(Error::invalid_option(format!(
            "{name} needs a value, as in {name}=VALUE"
        )));
    }
    setting.set(&mut job.options, text)?;
    Ok(true)
}

/// A line for each option. Those of traces are left out for a profile.
pub(super) fn list(job: &Job, sample_types: &[String], shown_type: &str, is_trace: bool) -> String {
    let choices = |names: &[&str]| format!("{COMMENT} [{}]", names.join(" | "));
    let describe = |setting: &NamedSetting| {
        let value = (setting.get)(&job.options);
        let or = |default: &str| {
            if value.is_empty() {
                default.to_owned()
            } else {
                value.clone()
            }
        };
        let (value, comment) = match setting.name {
            "granularity" if job.options.profile.granularity == Granularity::default() => {
                ("(default)".to_owned(), choices(&GRANULARITIES))
            }
            "granularity" => (value, choices(&GRANULARITIES)),
            "sort" => (value, choices(&["cum", "flat"])),
            "sample_index" => (
                or(shown_type),
                choices(&sample_types.iter().map(String::as_str).collect::<Vec<_>>()),
            ),
            "nodecount" if value.is_empty() => ("-1".to_owned(), format!("{COMMENT} default")),
            "divide_by" => (or("1"), String::new()),
            "edgefraction" => (or("0.001"), String::new()),
            "nodefraction" => (or("0.005"), String::new()),
            "unit" => (or("minimum"), String::new()),
            _ => (value, String::new()),
        };
        (setting.name, value, comment)
    };
    let of_traces = settings::OF_TRACES.iter().filter(|_| is_trace);
    let mut rows: Vec<_> = settings::OF_PROFILES
        .iter()
        .chain(of_traces)
        .map(describe)
        .collect();
    let output = job
        .output
        .output
        .as_ref()
        .map(|path| path.display().to_string());
    rows.push(("output", output.unwrap_or_default(), String::new()));
    rows.push(("trim_path", job.symbols.trim_paths.join(":"), String::new()));
    rows.sort();
    let line = |(name, value, comment): &(&str, String, String)| {
        format!(
            "  {name:<25} = {:<20} {comment}\n",
            if value.is_empty() { "\"\"" } else { value }
        )
    };
    rows.iter().map(line).collect()
}
