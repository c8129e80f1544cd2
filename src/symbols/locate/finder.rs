//! Finds the files of one exact build, on this machine first and then on the servers.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use object::Object;

use super::build_ids::{WindowsKeys, same_elf_id};
use super::identity::{Identity, LiveFile};
use super::open::open_regular;
use super::search_path::{Protocol, SearchPath};
use crate::symbols::formats::binary::Binary;
use crate::symbols::formats::partial_copy::CopyDetail;
use crate::symbols::formats::pdb;
use crate::symbols::server;
use crate::symbols::server::{Servers, packed_name};
use crate::util::text::{inner_parts, is_network_path, safe_name};

/// What the caller wants a binary for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Need {
    /// A debug file may do instead, so no server is asked.
    IfLocal,
    Code,
    /// The caller checks each step against the code, as there are no stacks to check it by yet.
    Unwinding,
}

pub(crate) struct Finder {
    pub search: SearchPath,
    pub servers: Arc<Servers>,
    /// With it, files are copied and not mapped.
    pub copies: Option<CopyDetail>,
    /// By module path: why a file with the right name was of no use.
    refusals: Mutex<HashMap<String, String>>,
}

/// Where the module's file would be if the trace was made here.
fn recorded_path(module: &Identity) -> Option<PathBuf> {
    let path = module.file_path();
    if cfg!(windows) && path.starts_with(r"\Device\HarddiskVolume") {
        let inside = inner_parts(path).collect::<Vec<_>>().join("\\");
        return Some(format!(r"\\?\GLOBALROOT\{inside}").into());
    }
    if let (Some(rest), Some(root)) = (
        path.strip_prefix(r"\SystemRoot\"),
        std::env::var_os("SystemRoot"),
    ) {
        return Some(Path::new(&root).join(inner_parts(rest).collect::<PathBuf>()));
    }
    (!module.is_anonymous() && !is_network_path(path)).then(|| path.into())
}

impl Finder {
    pub fn new(search: SearchPath, servers: Arc<Servers>, copies: Option<CopyDetail>) -> Self {
        Self {
            search,
            servers,
            copies,
            refusals: Mutex::default(),
        }
    }

    pub fn open(&self, path: &Path) -> Option<Binary> {
        match self.copies {
            Some(detail) => Binary::copy(path, &open_regular(path)?, detail),
            None => Binary::open(path),
        }
    }

    pub fn refusal_for(&self, module: &Identity) -> Option<String> {
        self.refusals
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&module.path)
            .cloned()
    }

    pub fn note_refusal(&self, module: &Identity, reason: impl FnOnce() -> String) {
        self.refusals
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(module.path.clone())
            .or_insert_with(reason);
    }

    fn note_other_build(&self, module: &Identity, file: &Path) {
        let verdict = if module.has_id() {
            "is from another build"
        } else {
            "seems to be from another build"
        };
        self.note_refusal(module, || {
            format!("{} {verdict} and was not used", file.display())
        });
    }

    /// The program or library itself.
    pub fn binary(&self, module: &Identity, need: Need) -> Option<Binary> {
        let program = self
            .search
            .program
            .as_deref()
            .filter(|path| *path == Path::new(&module.path) && !module.has_id());
        let binary = module
            .file
            .as_ref()
            .and_then(LiveFile::binary)
            .or_else(|| self.open(program?))
            .or_else(|| self.search_for_binary(module, need))?;
        Some(if module.is_absolute {
            binary.addressed_absolutely()
        } else {
            binary
        })
    }

    fn search_for_binary(&self, module: &Identity, need: Need) -> Option<Binary> {
        let by_name = self
            .places_by_name(module)
            .into_iter()
            .find_map(|(path, is_named)| {
                let file = self.open(&path).filter(|file| file.has_code)?;
                if module.matches(&file, is_named || need == Need::Unwinding) {
                    return Some(file);
                }
                if !module.matches(&file, true) {
                    self.note_other_build(module, &path);
                }
                None
            });
        let accept = |path: &Path| {
            self.open(path)
                .filter(|file| file.has_code && module.matches(file, false))
        };
        let may_download = need != Need::IfLocal;
        by_name.or_else(|| match module.elf_id() {
            Some(id) => self.by_build_id(&id, may_download.then_some("executable"), accept),
            None => self.in_stores(
                module.name()?,
                &module.windows_keys().image,
                may_download,
                accept,
            ),
        })
    }

    /// Each path, and whether the user named its folder.
    fn places_by_name(&self, module: &Identity) -> Vec<(PathBuf, bool)> {
        let mut candidates = Vec::new();
        for folder in &self.search.folders {
            let by_name = module.name().map_or(&[][..], |name| folder.named(name));
            candidates.extend(by_name.iter().map(|path| (path.clone(), folder.is_named)));
            if folder.is_named {
                let mirrored = folder
                    .path
                    .join(inner_parts(module.file_path()).collect::<PathBuf>());
                candidates.push((mirrored.with_added_extension("debug"), true));
                candidates.extend(module.elf_id().map(|id| (mirrored.join(id), true)));
                candidates.push((mirrored, true));
            }
        }
        candidates.extend(recorded_path(module).map(|path| (path, false)));
        candidates
    }

    /// Looks in the layouts of debug folders, perf's cache, debuginfod and pprof, then through
    /// the named folders, and then asks the servers for `artifact` if there is one.
    fn by_build_id(
        &self,
        id: &str,
        artifact: Option<&str>,
        accept: impl Fn(&Path) -> Option<Binary>,
    ) -> Option<Binary> {
        let (first, rest) = id.split_at_checked(2)?;
        let linked = ["", ".debug", "/elf", "/debug", "/vdso"]
            .map(|end| format!(".build-id/{first}/{rest}{end}"));
        let cached = ["executable", "debuginfo"]
            .map(|end| [format!("{id}/{end}"), format!("buildid/{id}/{end}")]);
        let split = format!("{first}/{rest}.debug");
        let folders = || self.search.folders.iter();
        let laid_out = folders().flat_map(|folder| {
            let ends = linked.iter().chain(cached.iter().flatten()).chain([&split]);
            let under_id = folder
                .path
                .join(id)
                .read_dir()
                .into_iter()
                .flatten()
                .flatten();
            ends.map(|end| folder.path.join(end))
                .chain(under_id.map(|entry| entry.path()))
        });
        let renamed = folders()
            .filter(|folder| folder.is_named)
            .flat_map(|folder| folder.elf_files());
        let renamed = renamed
            .filter(|(found, _)| same_elf_id(id, found))
            .map(|(_, path)| path.clone());
        (laid_out.chain(renamed).find_map(|path| accept(&path))).or_else(|| {
            self.servers
                .fetch(Protocol::Debuginfod, &[id, artifact?], &accept)
        })
    }

    /// Looks in the layout of a Windows symbol store: `name/key/name`.
    fn in_stores<T>(
        &self,
        name: &str,
        key: &str,
        may_download: bool,
        accept: impl Fn(&Path) -> Option<T>,
    ) -> Option<T> {
        if key.is_empty() {
            return None;
        }
        let two_letters: String = name.chars().take(2).collect();
        let mut candidates = Vec::new();
        for folder in &self.search.folders {
            let large_store = folder
                .named(&two_letters)
                .iter()
                .map(|tier| tier.join(name));
            for entry in folder.named(name).iter().cloned().chain(large_store) {
                let name_there = entry.file_name().unwrap_or_default();
                let keys = [key, &key.to_ascii_uppercase(), &key.to_ascii_lowercase()];
                candidates.extend(keys.map(|key| entry.join(key).join(name_there)));
            }
        }
        let folders = self.search.folders.iter();
        let packed_name = packed_name(name);
        let in_folders = folders
            .flat_map(|folder| folder.named(&packed_name))
            .cloned();
        let mut packed = in_folders.chain(
            candidates
                .iter()
                .map(|path| path.with_file_name(&packed_name)),
        );
        (candidates.iter().find_map(|path| accept(path)))
            .or_else(|| {
                packed.find_map(|path| server::unpack_to_cache(&path, &[name, key, name], &accept))
            })
            .or_else(|| {
                may_download.then(|| {
                    self.servers
                        .fetch(Protocol::SymbolStore, &[name, key, name], &accept)
                })?
            })
    }

    /// The separate ELF file with the symbols of a build, with DWARF if any has it.
    pub fn debug_file(
        &self,
        module: &Identity,
        id: &str,
        binary: Option<&Binary>,
    ) -> Option<Binary> {
        let same_build = |path: &Path| self.open(path).filter(|file| same_elf_id(id, &file.elf_id));
        let with_dwarf = |path: &Path| same_build(path).filter(|file| file.has_dwarf);
        let mut candidates: Vec<_> = self
            .places_by_name(module)
            .into_iter()
            .map(|(path, _)| path)
            .collect();
        candidates.extend(
            binary
                .map(|binary| self.debug_link_places(binary))
                .unwrap_or_default(),
        );
        (candidates.iter().find_map(|path| with_dwarf(path)))
            .or_else(|| self.by_build_id(id, None, with_dwarf))
            .or_else(|| {
                self.by_build_id(id, None, |path| {
                    same_build(path).filter(|file| !file.has_code)
                })
            })
            .or_else(|| {
                self.servers
                    .fetch(Protocol::Debuginfod, &[id, "debuginfo"], &same_build)
            })
    }

    fn debug_link_places(&self, binary: &Binary) -> Vec<PathBuf> {
        let link = binary
            .object()
            .and_then(|object| str::from_utf8(object.gnu_debuglink().ok()??.0).ok());
        let (Some(name), Some(home)) = (link.and_then(safe_name), binary.path.parent()) else {
            return Vec::new();
        };
        let mirrored = self
            .search
            .folders
            .iter()
            .map(|folder| folder.path.join(home.strip_prefix("/").unwrap_or(home)));
        [home.to_owned(), home.join(".debug")]
            .into_iter()
            .chain(mirrored)
            .map(|folder| folder.join(name))
            .collect()
    }

    /// The file into which dwz moved the DWARF that several programs share.
    #[cfg(feature = "debug-info")]
    pub fn shared_debug_file(&self, debug_file: &Binary) -> Option<Binary> {
        let (path, id) = debug_file.object()?.gnu_debugaltlink().ok()??;
        let path = str::from_utf8(path)
            .ok()
            .filter(|path| !is_network_path(path))?;
        let id = crate::symbols::hex(id);
        let same_build = |path: &Path| {
            self.open(path)
                .filter(|file| same_elf_id(&id, &file.elf_id))
        };
        same_build(&debug_file.path.with_file_name(path))
            .or_else(|| self.by_build_id(&id, Some("debuginfo"), same_build))
    }

    pub fn pdb(
        &self,
        module: &Identity,
        keys: &WindowsKeys,
        image: Option<&Binary>,
    ) -> Option<PathBuf> {
        let name =
            Some(keys.pdb_name.as_str()).filter(|name| !name.is_empty() && !keys.pdb.is_empty())?;
        let accept = |path: &Path| {
            pdb::pdb_key(path)?
                .eq_ignore_ascii_case(&keys.pdb)
                .then(|| path.to_owned())
        };
        let in_folders = self
            .search
            .folders
            .iter()
            .flat_map(|folder| folder.named(name))
            .cloned();
        let as_linked = image.map_or(&module.debug_path, |image| &image.pdb_path);
        let as_linked = Some(as_linked)
            .filter(|path| !is_network_path(path))
            .map(PathBuf::from);
        let by_name = in_folders
            .chain(image.map(|image| image.path.with_file_name(name)))
            .chain(as_linked)
            .find_map(|path| {
                let found = accept(&path);
                match (&found, pdb::pdb_key(&path)) {
                    (None, Some(_)) => self.note_other_build(module, &path),
                    (None, None) if path.is_file() => {
                        self.note_refusal(module, || {
                            format!("{} cannot be read as a Windows PDB", path.display())
                        });
                    }
                    _ => {}
                }
                found
            });
        by_name.or_else(|| self.in_stores(name, &keys.pdb, true, accept))
    }
}
