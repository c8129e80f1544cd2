//! Shortens function names of any language to fit in a node.

/// The most characters on one line of a node.
const LINE_CHARS: usize = 40;

/// Cuts the middle out of a text that is longer than `most` characters.
pub fn elide(text: &str, most: usize) -> String {
    let length = text.chars().count();
    if length <= most {
        return text.to_owned();
    }
    let head = most / 2;
    text.chars()
        .take(head)
        .chain(['…'])
        .chain(text.chars().skip(length - (most - head - 1)))
        .collect()
}

/// A paragraph as lines of at most `most` columns, broken between words.
pub fn wrapped(text: &str, most: usize) -> Vec<String> {
    let options = textwrap::Options::new(most).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(text, options)
        .into_iter()
        .map(Into::into)
        .collect()
}

/// A name as one or two short lines: the type or package, then the function.
pub fn short_name(name: &str) -> Vec<String> {
    let name = collapse_brackets(&without_trait(name));
    // A frame without a symbol, or a Windows frame, starts with its module, whose dots split
    // nothing.
    let module_end = name
        .rfind("+0x")
        .or_else(|| name.find('!').filter(|&at| name[..at].contains('.')));
    let lines = match module_end {
        Some(at) => vec![
            name[..at].to_owned(),
            name[at..].trim_start_matches('!').to_owned(),
        ],
        None if name.contains("::") => last_scopes(&name, "::"),
        None if name.contains([' ', ':']) => vec![name],
        // The folders of a Go import path say the least.
        None => last_scopes(
            name.rsplit('/')
                .find(|part| !part.is_empty())
                .unwrap_or(&name),
            ".",
        ),
    };
    lines.iter().map(|line| elide(line, LINE_CHARS)).collect()
}

/// [`short_name`] as one line.
pub(crate) fn short_name_in_line(name: &str) -> String {
    let separator = match name {
        _ if name.contains("+0x") => "",
        _ if name.contains("::") => "::",
        _ if name.contains('!') => "!",
        _ => ".",
    };
    short_name(name).join(separator)
}

/// Splits off the function, with any closure or clone suffixes, and keeps the two scopes before it.
fn last_scopes(name: &str, separator: &str) -> Vec<String> {
    let parts: Vec<_> = name.split(separator).collect();
    let is_suffix = |part: &str| {
        let stem = part.trim_end_matches(|c: char| c.is_ascii_digit());
        matches!(stem, "" | "isra" | "part" | "cold" | "constprop" | "llvm")
            || (stem.len() < part.len() && matches!(stem, "func" | "gowrap" | "deferwrap"))
            || part.starts_with('{')
    };
    match parts.iter().rposition(|part| !is_suffix(part)) {
        Some(at @ 1..) => vec![
            parts[at.saturating_sub(2)..at].join(separator),
            parts[at..].join(separator),
        ],
        _ => vec![name.to_owned()],
    }
}

/// Rust's `<Type as Trait>::method` as `Type::method`.
fn without_trait(name: &str) -> String {
    let Some(inner) = name.strip_prefix('<') else {
        return name.to_owned();
    };
    let end = closing_bracket(name).filter(|&end| name[end + 1..].starts_with("::"));
    let Some(end) = end.map(|end| end - 1) else {
        return name.to_owned();
    };
    let self_type = inner[..end]
        .rsplit_once(" as ")
        .map_or(&inner[..end], |(self_type, _)| self_type);
    [self_type, &inner[end + 1..]].concat()
}

/// Where the bracket that starts `text` closes.
fn closing_bracket(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'<' | b'(' | b'[' => depth += 1,
            b'>' if text[..at].ends_with('-') => {}
            b'>' | b')' | b']' => depth -= 1,
            _ => {}
        }
        if depth == 0 {
            return Some(at);
        }
    }
    None
}

/// Replaces generic and function arguments with `…`. Go's receivers, as in `(*T).Method`, stay.
fn collapse_brackets(name: &str) -> String {
    let name = name.replace("(anonymous namespace)::", "");
    let mut short = String::new();
    let mut rest = name.as_str();
    while let Some(at) = rest.find(['<', '(', '[']) {
        short.push_str(&rest[..=at]);
        let before = &short[..short.len() - 1];
        let follows_name =
            before.ends_with(|c: char| c.is_alphanumeric() || matches!(c, '_' | '>' | ')' | ']'));
        if !follows_name || before.ends_with("operator") {
            rest = &rest[at + 1..];
            continue;
        }
        let Some(length) = closing_bracket(&rest[at..]) else {
            return short + &rest[at + 1..];
        };
        short.push_str(if length > 1 { "…" } else { "" });
        rest = &rest[at + length..];
    }
    short + rest
}

/// `a, b, c and 2 more`, with at most `max_names` spelled out.
pub(crate) fn listed(names: &[impl AsRef<str>], max_names: usize) -> String {
    let first: Vec<_> = names.iter().take(max_names).map(AsRef::as_ref).collect();
    match names.len() - first.len() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_each_language_stay_recognisable() {
        for (name, expected) in [
            (
                "<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop",
                "vec::Vec<…> | drop",
            ),
            (
                "core::ptr::drop_in_place<[u8; 32]>",
                "core::ptr | drop_in_place<…>",
            ),
            ("app::run::{{closure}}", "app | run::{{closure}}"),
            (
                "base::(anonymous namespace)::Pump::Run(base::Delegate*, int)",
                "base::Pump | Run(…)",
            ),
            (
                "std::function<void (int)>::operator()(int) const",
                "std::function<…> | operator()(…) const",
            ),
            (
                "github.com/a/b/http.(*Server).Serve.func1",
                "http.(*Server) | Serve.func1",
            ),
            (
                "slices.Sort[go.shape.[]example.com/x.T]",
                "slices | Sort[…]",
            ),
            (
                "java.util.concurrent.Executor.run",
                "concurrent.Executor | run",
            ),
            (
                "ntdll.dll!NtWaitForSingleObject",
                "ntdll.dll | NtWaitForSingleObject",
            ),
            ("libc.so.6+0x8f2a", "libc.so.6 | +0x8f2a"),
            ("do_poll.constprop.0", "do_poll.constprop.0"),
            ("<unknown>", "<unknown>"),
            ("unbalanced<(", "unbalanced<("),
        ] {
            assert_eq!(short_name(name).join(" | "), expected);
        }
    }
}
