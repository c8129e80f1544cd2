//! The symbols that travel with a recording. Field names are part of its format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::frame::SymbolFrame;
use super::identity::Identity;

/// Symbols that were saved with a recording.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct SavedSymbols {
    pub kernel_build_id: String,
    /// The lines of `/proc/kallsyms` that are functions.
    pub kallsyms: String,
    pub modules: Vec<SavedModule>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct SavedModule {
    pub path: String,
    pub build_id: String,
    /// By the offset that is looked up, which for a return address is that of the byte before.
    pub frames: BTreeMap<u64, Vec<SymbolFrame>>,
}

#[cfg(all(feature = "cli", target_os = "linux"))]
impl SavedSymbols {
    /// The running kernel's symbols. The list is empty without the right to see its addresses.
    pub fn of_running_kernel() -> Self {
        let list = std::fs::read_to_string("/proc/kallsyms").unwrap_or_default();
        let functions = list
            .split_inclusive('\n')
            .filter(|line| super::kallsyms::function(line).is_some());
        Self {
            kernel_build_id: super::kernel::running_build_id().unwrap_or_default(),
            kallsyms: functions.collect(),
            modules: Vec::new(),
        }
    }
}

/// The frames of a module's offsets.
type FramesByOffset = BTreeMap<u64, Vec<SymbolFrame>>;

/// The symbols of one recording, ready to be looked up.
#[derive(Debug)]
pub(crate) struct SavedIndex {
    pub kernel_build_id: String,
    pub kallsyms: String,
    /// By path, then by build id.
    modules: BTreeMap<String, BTreeMap<String, FramesByOffset>>,
}

impl SavedIndex {
    pub fn new(saved: SavedSymbols) -> Self {
        let mut modules = BTreeMap::<_, BTreeMap<_, FramesByOffset>>::new();
        for module in saved.modules {
            let builds = modules.entry(module.path).or_default();
            builds
                .entry(module.build_id)
                .or_default()
                .extend(module.frames);
        }
        Self {
            kernel_build_id: saved.kernel_build_id,
            kallsyms: saved.kallsyms,
            modules,
        }
    }

    pub(super) fn frames(&self, module: &Identity, offset: u64) -> Option<&[SymbolFrame]> {
        let frames = self
            .modules
            .get(&module.path)?
            .get(&module.build_id)?
            .get(&offset)?;
        Some(frames)
    }
}
