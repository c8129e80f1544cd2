//! Paths that an input names. They may be from any OS, so they are text and not `Path`s.

const SEPARATORS: [char; 2] = ['/', '\\'];
/// Hermetic builds such as Bazel's compile under this name, so it is never part of a real path.
const BUILD_SANDBOX: [&str; 2] = ["/proc/self/cwd/.", "/proc/self/cwd"];

/// The last part of a path from any OS.
pub fn file_name(path: &str) -> &str {
    path.rsplit(SEPARATORS).next().unwrap_or(path)
}

/// The last part of a path, unless joining it to a folder could lead anywhere else.
pub(crate) fn safe_name(path: &str) -> Option<&str> {
    let name = file_name(path);
    let is_safe = !name.trim_matches(['.', ' ']).is_empty()
        && !name.contains(|c: char| c == ':' || c.is_control());
    is_safe.then_some(name)
}

/// The parts of a path that can be joined to a folder without leaving it.
pub(crate) fn inner_parts(path: &str) -> impl Iterator<Item = &str> {
    path.split(SEPARATORS)
        .filter(|part| !matches!(*part, "" | "." | "..") && !part.contains(':'))
}

/// Whether merely opening the path would make Windows contact another machine.
pub(crate) fn is_network_path(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/' | b'\\', b'/' | b'\\' | b'?', ..])
}

/// A source file's name without the first of the folders, or the build sandbox, that it is in.
pub(crate) fn without_prefix<'a>(path: &'a str, prefixes: &[String]) -> &'a str {
    let below = |prefix: &str| {
        path.strip_prefix(prefix.trim_end_matches(SEPARATORS))?
            .strip_prefix(SEPARATORS)
    };
    let mut prefixes = prefixes.iter().map(String::as_str).chain(BUILD_SANDBOX);
    prefixes.find_map(below).unwrap_or(path)
}

/// Resolves `.`, `..` and doubled slashes.
pub(crate) fn clean_path(path: &str) -> String {
    let root = if path.starts_with('/') { "/" } else { "" };
    let mut parts = Vec::new();
    for part in path.split('/') {
        match (part, parts.last()) {
            ("" | ".", _) => {}
            ("..", None) if root == "/" => {}
            ("..", Some(&last)) if last != ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    if parts.is_empty() {
        path.to_owned()
    } else {
        root.to_owned() + &parts.join("/")
    }
}
