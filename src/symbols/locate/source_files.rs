//! Finds a source file here from the name it had where it was compiled.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::open::open_regular;
use crate::symbols::options::SymbolOptions;
use crate::util::text::{inner_parts, is_network_path, without_prefix};

/// Several times the largest amalgamated C files.
const MAX_SOURCE_BYTES: u64 = 64 << 20;
/// How many of a name's last parts are tried under each folder.
const MAX_PARTS: usize = 64;

#[derive(Clone)]
pub(crate) struct SourceFiles {
    pub folders: Vec<PathBuf>,
    pub prefixes: Vec<String>,
    is_confined: bool,
}

impl SourceFiles {
    pub fn new(options: &SymbolOptions) -> Self {
        Self {
            folders: options.source_paths.clone(),
            prefixes: options.trim_paths.clone(),
            is_confined: options.confines_sources,
        }
    }

    /// The name without the prefix that it starts with.
    pub fn trim<'a>(&self, name: &'a str) -> &'a str {
        without_prefix(name, &self.prefixes)
    }

    /// Where it is confined, a path is followed through its links and then checked.
    fn allowed(&self, path: PathBuf) -> Option<PathBuf> {
        if !self.is_confined {
            return Some(path);
        }
        let real = path.canonicalize().ok()?;
        let here = self.folders.is_empty().then_some(Path::new("."));
        let mut folders = self
            .folders
            .iter()
            .map(PathBuf::as_path)
            .chain(here)
            .flat_map(Path::canonicalize);
        folders
            .any(|folder| real.starts_with(folder))
            .then_some(real)
    }

    /// Where the file may be under the source folders, the longest tail of its name first.
    pub fn under_folders(&self, name: &str) -> impl Iterator<Item = PathBuf> {
        let parts: Vec<_> = inner_parts(self.trim(name)).collect();
        let tails = (parts.len().saturating_sub(MAX_PARTS)..parts.len())
            .map(move |skip| parts[skip..].iter().collect::<PathBuf>());
        tails.flat_map(|tail| self.folders.iter().map(move |folder| folder.join(&tail)))
    }

    /// The file's lines. One under a source folder comes before the name itself. A relative name is
    /// also tried from each folder upwards.
    pub fn read(&self, name: &str) -> Option<Vec<String>> {
        let under_folders = self.under_folders(name);
        let name = self.trim(name);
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
            .find_map(|path| open_regular(&self.allowed(path)?))?;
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
