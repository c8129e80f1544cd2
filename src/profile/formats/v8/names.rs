//! Names JavaScript's functions. Reports go by names, so two functions that have none, or that a
//! minifier has given the same, must not get one name.

use foldhash::{HashMap, HashSet};
use percent_encoding::percent_decode_str;

use super::file::CallFrame;
use crate::util::text::file_name;

pub(super) struct FunctionNames<'a> {
    /// The columns of the functions that have one name, URL and line.
    columns: HashMap<(&'a str, &'a str, i64), HashSet<i64>>,
    /// The URLs of the functions without a name that have one file name and line.
    urls: HashMap<(&'a str, i64), HashSet<&'a str>>,
}

impl<'a> FunctionNames<'a> {
    pub fn new(frames: impl Iterator<Item = &'a CallFrame>) -> Self {
        let mut names = Self {
            columns: HashMap::default(),
            urls: HashMap::default(),
        };
        for frame in frames {
            let (name, url, line) = (&*frame.function_name, &*frame.url, frame.line());
            names
                .columns
                .entry((name, url, line))
                .or_default()
                .insert(frame.column());
            if name.is_empty() {
                names
                    .urls
                    .entry((file_name(url), line))
                    .or_default()
                    .insert(url);
            }
        }
        names
    }

    /// The function's name and file. `None` for the root, which is no code.
    pub fn of(&self, frame: &CallFrame) -> Option<(String, String)> {
        let (name, url, line) = (&*frame.function_name, &*frame.url, frame.line());
        let path = path_of(url);
        let shares_line = self
            .columns
            .get(&(name, url, line))
            .is_some_and(|columns| columns.len() > 1);
        let shares_file_name = self
            .urls
            .get(&(file_name(url), line))
            .is_some_and(|urls| urls.len() > 1);
        let file = if shares_file_name {
            &path
        } else {
            file_name(&path)
        };
        let place = match shares_line {
            true => format!("{file}:{line}:{}", frame.column()),
            false => format!("{file}:{line}"),
        };
        let name = match name {
            "(root)" => return None,
            "" if url.is_empty() => "(anonymous)".to_owned(),
            "" => format!("(anonymous {place})"),
            name if shares_line => format!("{name} ({place})"),
            name => name.to_owned(),
        };
        Some((name, path))
    }
}

/// The path of a `file:` URL, or else the URL itself.
fn path_of(url: &str) -> String {
    let Some(path) = url.strip_prefix("file://") else {
        return url.to_owned();
    };
    let has_drive = matches!(path.as_bytes(), [b'/', _, b':', ..]);
    percent_decode_str(&path[usize::from(has_drive)..])
        .decode_utf8_lossy()
        .into_owned()
}
