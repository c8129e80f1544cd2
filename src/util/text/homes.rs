//! Writes home folders as `~`, as their names are those of people.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// Where systems keep home folders. The trace may be of another machine than this one.
const USUAL_HOMES: [&str; 3] = [
    r#"(?:/(?:var|usr|export|data|nfs|net|mnt|local|google|System|Volumes|Data))*/(?:home\d*|Users)/[^/\s:;,"'`()<>]+"#,
    r"/root\b",
    concat!(
        r"(?i:(?:(?:\\[\\?]\?\\)?[a-z]:|\\Device\\HarddiskVolume\d+|/mnt/[a-z]|/[a-z]:?)",
        r#"[\\/]+(?:Users|Documents and Settings)[\\/]+(?:[^\\/:"\n]+?(?<separator>[\\/])|[^\\/\s:"]+))"#
    ),
];

static HOME: LazyLock<Regex> = LazyLock::new(|| {
    let own = std::env::home_dir().unwrap_or_default();
    let own = own.to_string_lossy();
    let own = Some(own.trim_end_matches(['/', '\\'])).filter(|own| own.len() > 1);
    let own = own.map(|own| regex::escape(own) + r"\b");
    let homes: Vec<_> = USUAL_HOMES.into_iter().chain(own.as_deref()).collect();
    Regex::new(&format!(r"(?<before>^|[^\w.~\\-])(?:{})", homes.join("|"))).expect("it is tested")
});

/// The text with `~` for each home folder that starts a path in it.
pub(crate) fn without_homes(text: &str) -> Cow<'_, str> {
    // Most names have no path in them.
    if !text.contains(['/', '\\']) {
        return text.into();
    }
    HOME.replace_all(text, "${before}~${separator}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_home_folder_of_any_system_is_a_tilde() {
        for (path, shown) in [
            ("/home/j.doe/src/app.c", "~/src/app.c"),
            ("/var/home/ann/app", "~/app"),
            ("/Users/ann/app.js:3", "~/app.js:3"),
            ("/root/app", "~/app"),
            ("py::tick:/home/ann/a.py", "py::tick:~/a.py"),
            ("file:///home/ann/a.mjs", "file://~/a.mjs"),
            ("cwd=/home/ann and /home/bob/x", "cwd=~ and ~/x"),
            (r"C:\Users\Ann Lee\src\app.cc", r"~\src\app.cc"),
            (r"\Device\HarddiskVolume3\users\ann\app.exe", r"~\app.exe"),
            (r"\\?\D:\Users\ann\app.pdb", r"~\app.pdb"),
            ("/mnt/c/Users/Ann Lee/app", "~/app"),
        ] {
            assert_eq!(without_homes(path), shown);
        }
        for other in [
            "/srv/app/home/page/view.js",
            "/rootfs/bin/sh",
            "http://host/home/feed",
        ] {
            assert_eq!(without_homes(other), other);
        }
    }
}
