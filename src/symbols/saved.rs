//! The symbols that travel with a recording. Field names are part of its format.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::frame::SymbolFrame;
use super::locate::identity::Identity;

/// Symbols that were saved with a recording.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct SavedSymbols {
    pub kernel_build_id: String,
    /// Lines in the format of `/proc/kallsyms`.
    pub kallsyms: String,
    /// Those lines have only the functions that the recording needs.
    #[serde(default)]
    pub is_kallsyms_partial: bool,
    pub modules: Vec<SavedModule>,
    /// The `ID` and `ID_LIKE` words of the recorded machine's os-release.
    #[serde(default)]
    pub distribution: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct SavedModule {
    pub path: String,
    pub build_id: String,
    /// Without a build id, the inode that the file's mappings give; otherwise 0.
    #[serde(default)]
    pub inode: u64,
    /// By the offset that is looked up, which for a return address is that of the byte before.
    pub frames: BTreeMap<u64, Vec<SymbolFrame>>,
    /// The offsets that the functions without a symbol take, as a start and an end.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub nameless_functions: BTreeMap<u64, u64>,
    /// See [`crate::profile::MappingRow::code_shift`].
    #[serde(default)]
    pub code_shift: u64,
}

/// The symbols of one recording, ready to be looked up.
#[derive(Debug)]
pub(crate) struct SavedIndex {
    pub kernel_build_id: String,
    pub kallsyms: String,
    pub is_kallsyms_partial: bool,
    pub distribution: Vec<String>,
    /// By path, and then by inode and build id.
    modules: HashMap<String, HashMap<(u64, String), SavedModule>>,
}

impl SavedIndex {
    pub fn new(saved: SavedSymbols) -> Self {
        let mut modules = HashMap::<_, HashMap<_, SavedModule>>::default();
        for module in saved.modules {
            let builds = modules.entry(module.path).or_default();
            let known = builds.entry((module.inode, module.build_id)).or_default();
            known.code_shift = module.code_shift;
            known.frames.extend(module.frames);
            known.nameless_functions.extend(module.nameless_functions);
        }
        Self {
            kernel_build_id: saved.kernel_build_id,
            kallsyms: saved.kallsyms,
            is_kallsyms_partial: saved.is_kallsyms_partial,
            distribution: saved.distribution,
            modules,
        }
    }

    pub(super) fn has_path(&self, path: &str) -> bool {
        self.modules.contains_key(path)
    }

    fn module(&self, module: &Identity) -> Option<&SavedModule> {
        self.modules
            .get(&module.path)?
            .get(&(module.inode, module.build_id.clone()))
    }

    pub(super) fn frames(&self, module: &Identity, offset: u64) -> Option<&[SymbolFrame]> {
        Some(self.module(module)?.frames.get(&offset)?)
    }

    pub(super) fn code_shift(&self, module: &Identity) -> Option<u64> {
        Some(self.module(module)?.code_shift)
    }

    pub(super) fn nameless_function(&self, module: &Identity, offset: u64) -> Option<Range<u64>> {
        let (&start, &end) = self
            .module(module)?
            .nameless_functions
            .range(..=offset)
            .next_back()?;
        Some(start..end).filter(|function| function.contains(&offset))
    }
}
