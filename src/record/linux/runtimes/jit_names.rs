//! Parts the names in a perf map into function, file and line.

use std::sync::LazyLock;

use regex::Regex;

use crate::symbols::SymbolFrame;

/// V8's `JS:*tick /app/main.js:3:14`, and Python's `py::Poller.run:/app/main.py` with any line.
const SPELLINGS: [&str; 2] = [
    concat!(
        r"^(?:JS|LazyCompile|InterpretedFunction|Function|Script|Eval):[~^*+']*(.*?) ",
        r"((?:/|file://|node:|https?://|\[).*?):([0-9]+)(?::[0-9]+)?$"
    ),
    r"^py::([^:]*):(.*?)(?::([0-9]+))?$",
];

/// The tiers in which a JIT compiles one function get one name.
pub(super) fn frame_of(name: &str) -> SymbolFrame {
    static PATTERNS: LazyLock<[Regex; 2]> =
        LazyLock::new(|| SPELLINGS.map(|pattern| Regex::new(pattern).expect("it is tested")));

    let Some(parts) = PATTERNS.iter().find_map(|pattern| pattern.captures(name)) else {
        return SymbolFrame::named(name);
    };
    SymbolFrame {
        symbol: Some(&parts[1])
            .filter(|name| !name.is_empty())
            .unwrap_or("(anonymous)")
            .to_owned(),
        file: parts[2].trim_start_matches("file://").to_owned(),
        line: parts
            .get(3)
            .and_then(|line| line.as_str().parse().ok())
            .unwrap_or(0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_parted_into_function_file_and_line() {
        for (name, function, file, line) in [
            (
                "JS:*tick /my app/main.js:3:14",
                "tick",
                "/my app/main.js",
                3,
            ),
            ("JS:~ file:///app/a.mjs:9:1", "(anonymous)", "/app/a.mjs", 9),
            (
                "LazyCompile:^get size node:internal/timers:524",
                "get size",
                "node:internal/timers",
                524,
            ),
            (
                "py::Poller.run:/app/main.py",
                "Poller.run",
                "/app/main.py",
                0,
            ),
            ("py::tick:/app/main.py:12", "tick", "/app/main.py", 12),
            ("Builtin:JSEntry", "Builtin:JSEntry", "", 0),
        ] {
            assert_eq!(
                frame_of(name),
                SymbolFrame {
                    symbol: function.into(),
                    file: file.into(),
                    line
                }
            );
        }
    }
}
