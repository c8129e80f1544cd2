//! The folders and servers that the options and the environment name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{env, fs};

use tempfile::TempDir;

use crate::Setting;
use crate::messages::{Error, ErrorKind, Result};
use crate::symbols::formats::binary::Binary;
use crate::symbols::options::SymbolOptions;

/// A folder to look in, or a single file.
#[derive(Debug, Default)]
pub(crate) struct Folder {
    pub path: PathBuf,
    /// The user said that the right files are here.
    pub is_named: bool,
    by_name: OnceLock<BTreeMap<String, Vec<PathBuf>>>,
    by_id: OnceLock<Vec<(String, PathBuf)>>,
    /// The folder is removed when no symbolizer looks in it any more.
    _temporary: Option<TempDir>,
}

impl Folder {
    pub fn new(path: impl Into<PathBuf>, is_named: bool) -> Self {
        Self {
            path: path.into(),
            is_named,
            ..Self::default()
        }
    }

    pub fn temporary(folder: TempDir) -> Self {
        Self {
            path: folder.path().to_owned(),
            _temporary: Some(folder),
            ..Self::default()
        }
    }

    fn entries(&self) -> &BTreeMap<String, Vec<PathBuf>> {
        self.by_name.get_or_init(|| {
            let mut paths: Vec<_> = match fs::read_dir(Path::new(".").join(&self.path)) {
                Ok(entries) => entries
                    .flatten()
                    .map(|entry| self.path.join(entry.file_name()))
                    .collect(),
                Err(_) => vec![self.path.clone()],
            };
            paths.sort();
            let mut entries = BTreeMap::<_, Vec<_>>::new();
            for path in paths {
                entries
                    .entry(
                        path.file_name()
                            .unwrap_or_default()
                            .to_string_lossy()
                            .to_lowercase(),
                    )
                    .or_default()
                    .push(path);
            }
            entries
        })
    }

    /// The entries with this name in any case, as Windows is free with it.
    pub fn named(&self, name: &str) -> &[PathBuf] {
        self.entries()
            .get(&name.to_lowercase())
            .map_or(&[], Vec::as_slice)
    }

    /// The ELF files here with their build ids, whatever they are called.
    pub fn elf_files(&self) -> &[(String, PathBuf)] {
        self.by_id.get_or_init(|| {
            let binaries = self
                .entries()
                .values()
                .flatten()
                .filter_map(|path| Binary::open(path));
            binaries
                .map(|binary| (binary.elf_id, binary.path))
                .collect()
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Protocol {
    SymbolStore,
    Debuginfod,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Server {
    pub url: String,
    pub protocol: Protocol,
    /// Where its files are kept. It is one of the folders too.
    pub cache: PathBuf,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct SearchPath {
    pub folders: Vec<Arc<Folder>>,
    pub servers: Vec<Server>,
    /// The user says that this is the program, so it needs no proof.
    pub program: Option<PathBuf>,
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// What a bare `srv*` stands for.
const MICROSOFT_SERVER: &str = "https://msdl.microsoft.com/download/symbols";

/// The folder for every program's caches.
pub(crate) fn caches() -> PathBuf {
    variable("XDG_CACHE_HOME")
        .or_else(|| variable("LOCALAPPDATA"))
        .unwrap_or_else(|| env::home_dir().unwrap_or_default().join(".cache"))
}

pub(crate) fn default_cache(protocol: Protocol) -> PathBuf {
    let caches = caches();
    match protocol {
        Protocol::SymbolStore => caches.join("wakegraph").join("symbols"),
        Protocol::Debuginfod => {
            variable("DEBUGINFOD_CACHE_PATH").unwrap_or_else(|| caches.join("debuginfod_client"))
        }
    }
}

fn is_url(text: &str) -> bool {
    text.split_once("://")
        .is_some_and(|(scheme, _)| ["http", "https"].contains(&scheme.to_lowercase().as_str()))
}

fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.split(';')
        .map(|entry| entry.trim().trim_matches('"'))
        .filter(|entry| !entry.is_empty())
}

impl SearchPath {
    pub fn new(options: &SymbolOptions) -> Result<Self> {
        let mut search = Self {
            program: options.binary.clone(),
            ..Self::default()
        };
        let list = options.paths.join(";");
        if let Some(missing) =
            entries(&list).find(|e| !e.contains('*') && !is_url(e) && !Path::new(e).exists())
        {
            let advice = "no such folder; give a folder, a file, a URL or srv*CACHE*URL";
            let message = Setting::SymbolPath + format!(" {missing}: {advice}");
            return Err(Error::new(ErrorKind::InvalidOption, message));
        }
        search.add_list(&list, true);
        for name in ["_NT_SYMBOL_PATH", "_NT_ALT_SYMBOL_PATH"] {
            search.add_list(&env::var(name).unwrap_or_default(), false);
        }
        for url in env::var("DEBUGINFOD_URLS")
            .unwrap_or_default()
            .split_whitespace()
        {
            match url.strip_prefix("file://") {
                Some(folder) => search.add_folder(folder.into(), false),
                None if is_url(url) => search.add_server(url, Protocol::Debuginfod, None),
                None => {}
            }
        }
        let usual = || Some(env::home_dir()?.join("pprof").join("binaries"));
        for folder in env::split_paths(
            &variable("PPROF_BINARY_PATH")
                .or_else(usual)
                .unwrap_or_default(),
        ) {
            search.add_folder(folder, true);
        }
        let perf_cache =
            variable("PERF_BUILDID_DIR").or_else(|| Some(env::home_dir()?.join(".debug")));
        perf_cache
            .into_iter()
            .chain(["/usr/lib/debug".into()])
            .for_each(|folder| search.add_folder(folder, false));
        if options.offline || options.disabled {
            search.servers.clear();
        }
        Ok(search)
    }

    fn add_folder(&mut self, path: PathBuf, is_named: bool) {
        self.add(Arc::new(Folder::new(path, is_named)));
    }

    pub fn add(&mut self, folder: Arc<Folder>) {
        if self.folders.iter().all(|known| known.path != folder.path) {
            self.folders.push(folder);
        }
    }

    fn add_server(&mut self, url: &str, protocol: Protocol, cache: Option<&str>) {
        let cache = cache.map_or_else(|| default_cache(protocol), PathBuf::from);
        self.add_folder(cache.clone(), false);
        let server = Server {
            url: url.trim_end_matches('/').to_owned(),
            protocol,
            cache,
        };
        if !self.servers.contains(&server) {
            self.servers.push(server);
        }
    }

    /// Reads a list such as `C:\out;cache*C:\sym;srv*C:\ms*URL`.
    fn add_list(&mut self, list: &str, is_option: bool) {
        let mut shared_cache = None;
        for entry in entries(list) {
            let parts: Vec<_> = entry.split('*').collect();
            let stores = match (parts[0].to_ascii_lowercase().as_str(), &parts[1..]) {
                ("cache", [folder]) => {
                    shared_cache = Some(*folder).filter(|folder| !folder.is_empty());
                    &parts[1..]
                }
                ("srv", stores @ [_, ..]) if stores.iter().all(|store| store.is_empty()) => {
                    &[MICROSOFT_SERVER]
                }
                ("srv", stores @ [_, ..]) | ("symsrv", [_, stores @ ..]) => stores,
                _ => &parts[..],
            };
            let cache = stores
                .first()
                .copied()
                .filter(|store| !store.is_empty() && !is_url(store))
                .or(shared_cache);
            for store in stores.iter().filter(|store| !store.is_empty()) {
                if !is_url(store) {
                    self.add_folder(store.into(), is_option);
                    continue;
                }
                self.add_server(store, Protocol::SymbolStore, cache);
                if is_option && parts.len() == 1 {
                    self.add_server(store, Protocol::Debuginfod, cache);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_a_symbol_path_names_its_folders_and_caches() {
        let mut search = SearchPath::default();
        let entries = [
            "out",
            " SRV*ms*https://a/s/",
            "cache*all",
            "srv*http://b",
            "symsrv*symsrv.dll*c*share*http://c",
            "srv*",
            "",
        ];
        search.add_list(&entries.join(";"), false);
        let folders: Vec<_> = search
            .folders
            .iter()
            .map(|folder| folder.path.to_str().unwrap())
            .collect();
        assert_eq!(folders, ["out", "ms", "all", "c", "share"]);
        let servers: Vec<_> = search
            .servers
            .iter()
            .map(|s| (s.url.as_str(), s.cache.to_str().unwrap()))
            .collect();
        assert_eq!(
            servers,
            [
                ("https://a/s", "ms"),
                ("http://b", "all"),
                ("http://c", "c"),
                (MICROSOFT_SERVER, "all")
            ]
        );
    }
}
