//! The code that the saved stacks are in, so that a recording carries its symbols and no others.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashSet;

use crate::record::linux::tasks::{MappedFile, MappedRange};
use crate::symbols::recording::{ReachableFile, RunningKernel};
use crate::symbols::{SavedModule, SavedSymbols, Symbolizer};

/// A file by its path, build id and inode.
type FileKey = (String, String, u64);

struct UsedFile {
    range: MappedRange,
    /// A process that has it there.
    pid: u32,
    offsets: BTreeSet<u64>,
}

#[derive(Default)]
pub struct UsedCode {
    pub kernel: HashSet<u64>,
    files: BTreeMap<FileKey, UsedFile>,
    /// The files whose names have been looked up.
    named: Vec<SavedModule>,
}

impl UsedCode {
    /// Copies the file now if that has not been done, while the process is likely to be there.
    pub fn add(&mut self, pid: u32, range: &MappedRange, address: u64) {
        let file = &range.file;
        let key = (file.path.clone(), file.build_id.clone(), file.inode);
        let used = self.files.entry(key).or_insert_with(|| UsedFile {
            range: range.clone(),
            pid,
            offsets: BTreeSet::new(),
        });
        if !Arc::ptr_eq(&used.range.file, file) && file.copy(pid, &range.addresses).is_some() {
            used.range = range.clone();
        }
        used.range.file.copy(pid, &range.addresses);
        used.offsets
            .insert((address - range.addresses.start).wrapping_add(range.offset));
    }

    /// Looks up the names in some of the files, and lets go of those.
    pub fn name_files(
        &mut self,
        symbolizer: &Symbolizer,
        is_due: impl Fn(&Arc<MappedFile>) -> bool,
    ) {
        let due: Vec<_> = self
            .files
            .extract_if(.., |_, used| is_due(&used.range.file))
            .collect();
        let question = |(_, used): &(_, UsedFile)| used.offsets.iter().copied().collect();
        let questions: Vec<_> = due
            .iter()
            .map(|file| (file.1.range.as_module(file.1.pid), question(file)))
            .collect();
        let answers = symbolizer.frames_to_save(&questions);
        drop(questions);
        for (((_, _, inode), _), module) in due.into_iter().zip(answers) {
            let is_empty = module.frames.is_empty() && module.nameless_functions.is_empty();
            // One without an id is saved even without names, so that no report looks for it by its path.
            if !is_empty || module.build_id.is_empty() {
                self.named.push(SavedModule { inode, ..module });
            }
        }
    }

    pub fn into_symbols(mut self, symbolizer: &Symbolizer, kernel: &RunningKernel) -> SavedSymbols {
        self.name_files(symbolizer, |_| true);
        // A return address is looked up by the byte before it.
        let addresses = self
            .kernel
            .iter()
            .flat_map(|&address| [address, address.wrapping_sub(1)]);
        SavedSymbols {
            kernel_build_id: kernel.build_id.clone(),
            kallsyms: kernel.list_for(addresses),
            is_kallsyms_partial: true,
            modules: self.named,
            distribution: distribution(),
        }
    }
}

fn distribution() -> Vec<String> {
    let release = std::fs::read_to_string("/etc/os-release").unwrap_or_default();
    let values =
        ["ID=", "ID_LIKE="].map(|key| release.lines().find_map(|line| line.strip_prefix(key)));
    let words = values
        .into_iter()
        .flatten()
        .flat_map(|value| value.trim_matches(['"', '\'']).split_whitespace());
    words.map(str::to_owned).collect()
}
