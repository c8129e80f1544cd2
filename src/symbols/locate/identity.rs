//! What a trace says about a module, and whether a file is that module.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use super::build_ids::{WindowsKeys, is_hex_key, same_elf_id};
use super::call_sites::{follows_call, follows_system_call};
use crate::symbols::formats::binary::{Binary, Extent};
use crate::util::text::safe_name;

/// Innermost addresses say little, and CPU samples have very many.
const ENOUGH_ADDRESSES: usize = 256;
/// A stack walked through code without frame pointers picks up function pointers, which prove
/// nothing.
const FUNCTION_ALIGNMENT: u64 = 16;

/// A file that a process has mapped as code.
pub(crate) struct LoadedModule<'a> {
    pub start: u64,
    pub end: u64,
    pub offset: u64,
    pub path: &'a str,
    pub build_id: &'a str,
    /// The very file, if its process is being recorded.
    pub file: Option<LiveFile>,
}

/// A file that running processes have mapped, and that can be reached through any of them.
pub(crate) trait ReachableFile: Debug + Send + Sync {
    /// The file's copy, which the first call makes. This process has it at these addresses.
    fn copy(&self, pid: u32, addresses: &Range<u64>) -> Option<&Binary>;
}

/// A file, and a process through which to reach it. Those of one file are equal.
#[derive(Clone, Debug)]
pub(crate) struct LiveFile {
    pub file: Arc<dyn ReachableFile>,
    pub pid: u32,
    pub addresses: Range<u64>,
}

impl LiveFile {
    pub(crate) fn binary(&self) -> Option<Binary> {
        self.file.copy(self.pid, &self.addresses).cloned()
    }
}

impl PartialEq for LiveFile {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.file, &other.file)
    }
}

impl Eq for LiveFile {}

impl Hash for LiveFile {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.file).addr().hash(state);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Identity {
    pub path: String,
    /// See [`crate::profile::Mapping::build_id`].
    pub build_id: String,
    /// Where the linker wrote its PDB; empty if unknown.
    pub debug_path: String,
    /// Tells apart files that have one path and no build id; otherwise 0.
    pub inode: u64,
    /// See [`LoadedModule::file`].
    pub file: Option<LiveFile>,
    /// The module's offsets are addresses as its symbols have them.
    pub is_absolute: bool,
    /// Empty if the input does not say, as `perf script` text does not.
    pub extents: BTreeSet<Extent>,
    /// Offsets seen in stacks, and whether each is a return address. Only kept without an id.
    pub seen: BTreeSet<(u64, bool)>,
}

impl Identity {
    pub fn new(path: &str, build_id: &str) -> Self {
        Self {
            path: path.to_owned(),
            build_id: build_id.to_owned(),
            ..Self::default()
        }
    }

    pub fn of(module: &LoadedModule<'_>) -> Self {
        let mut identity = Self::new(module.path, module.build_id);
        identity.file.clone_from(&module.file);
        identity.extents.insert(Extent {
            offset: module.offset,
            size: module.end - module.start,
        });
        identity
    }

    /// The path that the file had when it was mapped.
    pub fn file_path(&self) -> &str {
        self.path.strip_suffix(" (deleted)").unwrap_or(&self.path)
    }

    pub fn name(&self) -> Option<&str> {
        safe_name(self.file_path())
    }

    /// Memory with no file that anyone could supply, such as `[vdso]` and `//anon`.
    pub fn is_anonymous(&self) -> bool {
        self.path.is_empty()
            || ["[", "//", "/memfd:", "/dev/"]
                .iter()
                .any(|start| self.path.starts_with(start))
    }

    pub fn is_windows(&self) -> bool {
        let extension = self.path.rsplit('.').next().unwrap_or_default();
        self.path.contains('\\')
            || ["exe", "dll", "sys"]
                .iter()
                .any(|known| extension.eq_ignore_ascii_case(known))
            || self.windows_keys() != WindowsKeys::default()
    }

    pub fn elf_id(&self) -> Option<String> {
        is_hex_key(&self.build_id).then(|| self.build_id.to_ascii_lowercase())
    }

    pub fn windows_keys(&self) -> WindowsKeys {
        WindowsKeys::from_build_id(&self.build_id).unwrap_or_default()
    }

    pub fn has_id(&self) -> bool {
        self.elf_id().is_some() || self.windows_keys() != WindowsKeys::default()
    }

    pub fn see(&mut self, offset: u64, is_return_address: bool) {
        if is_return_address || self.seen.len() < ENOUGH_ADDRESSES {
            self.seen.insert((offset, is_return_address));
        }
    }

    /// Whether the file is this module. `is_vouched_for` says that the user, or a later check of
    /// the caller's, answers for a file that the trace can neither confirm nor rule out.
    pub fn matches(&self, file: &Binary, is_vouched_for: bool) -> bool {
        let keys = self.windows_keys();
        if let Some(id) = self.elf_id() {
            same_elf_id(&id, &file.elf_id)
        } else if !keys.pdb.is_empty() {
            keys.pdb.eq_ignore_ascii_case(&file.windows_keys.pdb)
        } else if !keys.image.is_empty() {
            keys.image.eq_ignore_ascii_case(&file.windows_keys.image)
        } else {
            self.agrees_with_code(file, is_vouched_for)
        }
    }

    /// perf leaves out the build id of any module that holds no sample's own address, which for
    /// scheduler events is every program. Another build rarely has code of the same size with a
    /// call just before each return address, so that stands in for the id.
    fn agrees_with_code(&self, file: &Binary, is_vouched_for: bool) -> bool {
        let mut agreeing = 0;
        let mut disagreeing = 0;
        for &(offset, is_return_address) in &self.seen {
            if follows_system_call(file, offset) || is_return_address && follows_call(file, offset)
            {
                agreeing += 1;
            } else if is_return_address && offset % FUNCTION_ALIGNMENT != 0 {
                disagreeing += 1;
            }
        }
        // Signal frames and stale pointers put a few other addresses in real stacks.
        let is_plausible = file.has_code && disagreeing * 4 <= agreeing;
        if self.extents.is_empty() {
            return is_plausible && is_vouched_for;
        }
        is_plausible
            && self.extents.iter().any(|&extent| file.is_mapped_as(extent))
            && (is_vouched_for || agreeing > 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_ids_that_could_leave_a_folder_are_dropped() {
        for path in ["a/..", "a\\..", "C:evil.pdb", "a/", "a\0b", ".. "] {
            assert_eq!(safe_name(path), None, "{path}");
        }
        let keys = Identity::new("t.exe", "0123456789ABCDEF1/..\\..\\t.pdb/..").windows_keys();
        assert_eq!((keys.pdb_name.as_str(), keys.image.as_str()), ("t.pdb", ""));
        assert!(!Identity::new("t", "../../../etc/passwd").has_id());
    }
}
