//! Finds a source file here from the name it had where it was compiled.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::files::{inner_parts, is_network_path, open_regular};
use super::options::SymbolOptions;

/// Several times the largest amalgamated C files.
const MAX_SOURCE_BYTES: u64 = 64 << 20;
/// How many of a name's last parts are tried under each folder.
const MAX_PARTS: usize = 64;

pub(crate) struct SourceFiles {
    folders: Vec<PathBuf>,
    prefixes: Vec<String>,
}

impl SourceFiles {
    pub(super) fn new(options: &SymbolOptions) -> Self {
        // Bazel compiles under this name, so it is never part of a real path.
        let prefixes = options
            .trim_paths
            .iter()
            .map(String::as_str)
            .chain(["/proc/self/cwd/.", "/proc/self/cwd"]);
        let prefixes = prefixes
            .map(|prefix| prefix.trim_end_matches(['/', '\\']).to_owned())
            .collect();
        Self {
            folders: options.source_paths.clone(),
            prefixes,
        }
    }

    /// The name without the `--trim-path` that it starts with.
    pub fn trim<'a>(&self, name: &'a str) -> &'a str {
        self.prefixes
            .iter()
            .find_map(|prefix| name.strip_prefix(prefix)?.strip_prefix(['/', '\\']))
            .unwrap_or(name)
    }

    /// The file's lines. Under a `--source-path` the longest tail of the name that exists wins,
    /// and comes before the name itself. A relative name is also tried from each folder upwards.
    pub fn read(&self, name: &str) -> Option<Vec<String>> {
        let name = self.trim(name);
        let parts: Vec<_> = inner_parts(name).collect();
        let tails = (parts.len().saturating_sub(MAX_PARTS)..parts.len())
            .map(|skip| parts[skip..].iter().collect::<PathBuf>());
        let under_folders =
            tails.flat_map(|tail| self.folders.iter().map(move |folder| folder.join(&tail)));
        let starts: Vec<_> = self
            .folders
            .iter()
            .map(PathBuf::as_path)
            .chain([Path::new(".")])
            .flat_map(std::path::absolute)
            .collect();
        let as_named = starts
            .iter()
            .flat_map(|start| start.ancestors())
            .filter(|_| !is_network_path(name));
        let file = under_folders
            .chain(as_named.map(|folder| folder.join(name)))
            .find_map(|path| open_regular(&path))?;
        let mut bytes = Vec::new();
        encoding_rs_io::DecodeReaderBytes::new(file.take(MAX_SOURCE_BYTES))
            .read_to_end(&mut bytes)
            .ok()?;
        Some(
            String::from_utf8_lossy(&bytes)
                .lines()
                .map(str::to_owned)
                .collect(),
        )
    }
}
