//! The symbols that travel with a recording. Field names are part of its format.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::frame::SymbolFrame;
use super::identity::Identity;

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
}

/// The frames of a module's offsets.
type FramesByOffset = BTreeMap<u64, Vec<SymbolFrame>>;

/// The symbols of one recording, ready to be looked up.
#[derive(Debug)]
pub(crate) struct SavedIndex {
    pub kernel_build_id: String,
    pub kallsyms: String,
    pub is_kallsyms_partial: bool,
    pub distribution: Vec<String>,
    /// By path, and then by inode and build id.
    modules: HashMap<String, HashMap<(u64, String), FramesByOffset>>,
}

impl SavedIndex {
    pub fn new(saved: SavedSymbols) -> Self {
        let mut modules = HashMap::<_, HashMap<_, FramesByOffset>>::default();
        for module in saved.modules {
            let builds = modules.entry(module.path).or_default();
            let frames = builds.entry((module.inode, module.build_id)).or_default();
            frames.extend(module.frames);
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

    pub(super) fn frames(&self, module: &Identity, offset: u64) -> Option<&[SymbolFrame]> {
        let frames = self
            .modules
            .get(&module.path)?
            .get(&(module.inode, module.build_id.clone()))?
            .get(&offset)?;
        Some(frames)
    }
}
