//! The prompt's commands that write a report, and their arguments.

use crate::cli::output::OutputArgs;
use crate::cli::output_format::OutputFormat;
use crate::{Error, QueryOptions, Report, Result, TableFormat};

/// `top` lists so many rows at the prompt.
const TOP_ROWS: usize = 10;

/// Each with its help. `RE` marks those that take a pattern first.
pub(super) const COMMANDS: &[(&str, &str)] = &[
    ("top", "functions by weight"),
    ("text", "the same"),
    ("tree", "each function with its callers and callees"),
    (
        "peek",
        "RE: the callers and callees of the matching functions",
    ),
    ("list", "RE: their annotated source"),
    ("disasm", "RE: their annotated machine code"),
    ("weblist", "RE: both of those, in the browser"),
    ("traces", "every stack"),
    ("tags", "the weight of each label value"),
    ("comments", "the profile's comments"),
    ("raw", "the whole profile as text"),
    ("calltree", "the merged call tree"),
    ("web", "the graph, in the browser"),
    ("svg", "the graph, as a file"),
    ("dot", "the graph, for Graphviz"),
    ("png", "the graph, drawn by Graphviz"),
    ("pdf", "the same"),
    ("gif", "the same"),
    ("ps", "the same"),
    ("eog", "the graph, in that viewer"),
    ("evince", "the same"),
    ("gv", "the same"),
    ("flamegraph", "a flame graph"),
    ("html", "the one-file report"),
    ("callgrind", "a file for KCachegrind"),
    ("kcachegrind", "the same, opened in it"),
    ("proto", "a pprof profile"),
    ("topproto", "the rows of top as one"),
    ("firefox", "a profile for the Firefox Profiler"),
    ("folded", "folded stacks"),
    ("summary", "a trace's findings and threads"),
    ("chains", "its wake chains"),
    ("exits", "why its CPUs left idle"),
    ("waits", "why its threads were late"),
    ("processes", "its processes"),
];

/// A report, with the options that hold for it alone.
pub(super) struct ReportRequest {
    pub form: OutputFormat,
    pub options: QueryOptions,
    pub output: OutputArgs,
}

/// `words` are such as `top10 -cum parse -lex >file`: a count, patterns to focus on or to ignore,
/// and a file.
pub(super) fn parse(
    words: &[&str],
    mut options: QueryOptions,
    mut output: OutputArgs,
) -> Result<ReportRequest> {
    let name = words[0].trim_end_matches(|letter: char| letter.is_ascii_digit());
    let (_, help) = COMMANDS
        .iter()
        .find(|(known, _)| *known == name)
        .ok_or_else(|| {
            Error::invalid_option(format!(
                "there is no command `{}`; `help` lists them",
                words[0]
            ))
        })?;
    let count = Some(&words[0][name.len()..]).filter(|digits| !digits.is_empty());
    let mut rest = words[1..].iter().copied();
    let pattern = match help.starts_with("RE") {
        true => rest
            .next()
            .ok_or_else(|| Error::invalid_option(format!("{name} needs a regular expression")))?,
        false => "",
    };
    let mut rest = count.into_iter().chain(rest);
    let mut kept = Vec::new();
    let mut dropped = Vec::new();
    while let Some(word) = rest.next() {
        if let Ok(count) = word.parse::<i32>() {
            options.profile.node_count = count.try_into().ok();
        } else if let Some(file) = word.strip_prefix('>') {
            let file = if file.is_empty() {
                rest.next()
            } else {
                Some(file)
            };
            output.output = Some(
                file.ok_or_else(|| {
                    Error::invalid_option("a file's name must follow `>`".to_owned())
                })?
                .into(),
            );
        } else if matches!(word, "-cum" | "--cum") {
            options.profile.sort_by_cum = true;
        } else if let Some(pattern) = word.strip_prefix('-') {
            dropped.push(pattern);
        } else {
            kept.push(word);
        }
    }
    let profile = &mut options.profile;
    let filters = match name {
        "tags" => [
            (&mut profile.tag_focus, kept),
            (&mut profile.tag_ignore, dropped),
        ],
        _ => [(&mut profile.focus, kept), (&mut profile.ignore, dropped)],
    };
    for (filter, patterns) in filters
        .into_iter()
        .filter(|(_, patterns)| !patterns.is_empty())
    {
        *filter = Some(patterns.join("|"));
    }
    if matches!(name, "top" | "text") {
        profile.node_count.get_or_insert(TOP_ROWS);
    }
    output.viewer = ["eog", "evince", "gv"]
        .contains(&name)
        .then(|| name.to_owned());
    output.open = output.output.is_none()
        && (output.viewer.is_some() || matches!(name, "web" | "weblist" | "kcachegrind"));
    options.html.source = (name == "weblist").then(|| pattern.to_owned());
    Ok(ReportRequest {
        form: form(name, pattern.to_owned()),
        options,
        output,
    })
}

fn form(name: &str, pattern: String) -> OutputFormat {
    let report = match name {
        "tree" => Report::Tree,
        "peek" => Report::Peek(pattern),
        "list" => Report::List(pattern),
        "disasm" => Report::Disasm(pattern),
        "traces" => Report::Traces,
        "tags" => Report::Tags,
        "comments" => Report::Comments,
        "raw" => Report::Raw,
        "calltree" => Report::CallTree,
        "web" | "svg" | "eog" => Report::Svg,
        "dot" => Report::Dot,
        "flamegraph" => Report::FlameGraph,
        "html" | "weblist" => Report::Html,
        "callgrind" | "kcachegrind" => Report::Callgrind,
        "proto" => Report::Pprof,
        "topproto" => Report::TopProto,
        "firefox" => Report::Firefox,
        "folded" => Report::Folded,
        "summary" => Report::Summary(TableFormat::Text),
        "chains" => Report::Chains(TableFormat::Text),
        "exits" => Report::Exits(TableFormat::Text),
        "waits" => Report::Waits(TableFormat::Text),
        "processes" => Report::Processes(TableFormat::Text),
        _ => Report::Top,
    };
    let image = match name {
        "evince" => "pdf",
        "gv" => "ps",
        name => name,
    };
    OutputFormat::image(image).unwrap_or(OutputFormat::of(&report))
}
