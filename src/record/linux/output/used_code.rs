//! The code that the saved stacks are in, so that a recording carries its symbols and no others.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use crate::record::linux::tasks::{MappedRange, procfs};
use crate::symbols::recording::RunningKernel;
use crate::symbols::{LoadedModule, SavedModule, SavedSymbols, Symbolizer};

#[derive(Default)]
pub struct UsedCode {
    pub kernel: HashSet<u64>,
    /// The offsets in each file, by its path, build id and inode.
    files: BTreeMap<(String, String, u64), (MappedRange, BTreeSet<u64>)>,
}

impl UsedCode {
    pub fn add(&mut self, range: &MappedRange, address: u64) {
        let file = &range.file;
        let key = (file.path.clone(), file.build_id.clone(), file.inode);
        let (known, offsets) = self
            .files
            .entry(key)
            .or_insert_with(|| (range.clone(), BTreeSet::new()));
        if known.file.held.is_none() {
            *known = range.clone();
        }
        offsets.insert((address - range.addresses.start).wrapping_add(range.offset));
    }

    pub fn into_symbols(self, symbolizer: &Symbolizer, kernel: &RunningKernel) -> SavedSymbols {
        let questions = self.files.values().map(|(range, offsets)| {
            let module = LoadedModule {
                file: range.file.path_to_read(),
                ..range.as_module()
            };
            (module, offsets.iter().copied().collect())
        });
        let answers = symbolizer.frames_to_save(&questions.collect::<Vec<_>>());
        let modules = self
            .files
            .into_keys()
            .zip(answers)
            .filter(|(_, frames)| !frames.is_empty());
        // A return address is looked up by the byte before it.
        let addresses = self
            .kernel
            .iter()
            .flat_map(|&address| [address, address.wrapping_sub(1)]);
        SavedSymbols {
            kernel_build_id: kernel.build_id.clone(),
            kallsyms: kernel.list_for(addresses),
            is_kallsyms_partial: true,
            modules: modules
                .map(|((path, build_id, inode), frames)| SavedModule {
                    path,
                    build_id,
                    inode,
                    frames,
                })
                .collect(),
            distribution: distribution(),
        }
    }
}

fn distribution() -> Vec<String> {
    let release = procfs::text("/etc/os-release".to_owned());
    let values =
        ["ID=", "ID_LIKE="].map(|key| release.lines().find_map(|line| line.strip_prefix(key)));
    let words = values
        .into_iter()
        .flatten()
        .flat_map(|value| value.trim_matches(['"', '\'']).split_whitespace());
    words.map(str::to_owned).collect()
}
