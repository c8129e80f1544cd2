//! Turns the addresses of pprof's web interface, under `/ui/`, into ours.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

/// pprof's short names for options, and their whole ones.
const PARAMETERS: &[(&str, &str)] = &[
    ("f", "focus"),
    ("i", "ignore"),
    ("h", "hide"),
    ("s", "show"),
    ("sf", "show_from"),
    ("prunefrom", "prune_from"),
    ("tf", "tagfocus"),
    ("ti", "tagignore"),
    ("ts", "tagshow"),
    ("th", "taghide"),
    ("si", "sample_index"),
    ("g", "granularity"),
    ("n", "nodecount"),
    ("nf", "nodefraction"),
    ("ef", "edgefraction"),
    ("rel", "relative_percentages"),
    ("dropneg", "drop_negative"),
    ("calltree", "call_tree"),
    ("compact", "compact_labels"),
    ("intel", "intel_syntax"),
    ("norm", "normalize"),
];

/// `NAME=VALUE&…`
pub(super) fn query_text<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let encode = |text| utf8_percent_encode(text, NON_ALPHANUMERIC);
    let pairs = pairs.map(|(name, value)| format!("{}={}", encode(name), encode(value)));
    pairs.collect::<Vec<_>>().join("&")
}

/// `None` for a path that is not pprof's.
pub(super) fn translate(path: &str, query: &[(String, String)]) -> Option<String> {
    let (start, is_of_function) = match path.strip_prefix("/ui")?.trim_matches('/') {
        "" => ("/#at=graphs&", false),
        "flamegraph" => ("/#at=flame&", false),
        "top" => ("/#at=functions&", false),
        "download" => ("/pprof?", false),
        "peek" => ("/peek?", true),
        "source" | "disasm" => ("/source?", true),
        _ => return None,
    };
    let pairs = query.iter().map(|(name, value)| {
        let whole = PARAMETERS.iter().find(|(short, _)| short == name);
        let name = match &**name {
            "f" if is_of_function => "function",
            name => whole.map_or(name, |(_, whole)| whole),
        };
        (name, &**value)
    });
    Some(start.to_owned() + &query_text(pairs))
}
