//! What the recorder reads from the binaries and the kernel that it finds running.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::OnceLock;

use object::{Object, ObjectSegment, ObjectSymbol};

use super::binary::Binary;
use super::frame::SymbolFrame;
use super::identity::{Identity, LoadedModule};
use super::kallsyms::{self, Kallsyms};
use super::symbolizer::Symbolizer;
use crate::order::SharedSort;

/// In hex, and empty if the file has none. `None` if it is no binary.
pub(crate) fn build_id(path: &Path) -> Option<String> {
    crate::panics::catch(|| Binary::open(path).map(|file| file.elf_id))?
}

/// Where these variables of a module are in its process.
pub(crate) fn variables<const N: usize>(
    module: &LoadedModule<'_>,
    names: [&str; N],
) -> Option<[Option<u64>; N]> {
    let file = Binary::open(module.file?)?;
    let object = file.object()?;
    let holds_mapping = |segment: &object::Segment<'_, '_>| {
        let (start, size) = segment.file_range();
        segment.permissions().executable() && module.offset < start.saturating_add(size)
    };
    let segment = object.segments().find(holds_mapping)?;
    let file_start = module.start.wrapping_sub(module.offset);
    let bias = file_start.wrapping_sub(segment.address().wrapping_sub(segment.file_range().0));
    Some(names.map(|name| {
        let mut symbols = object.dynamic_symbols().chain(object.symbols());
        let symbol = symbols.find(|symbol| symbol.name() == Ok(name) && !symbol.is_undefined())?;
        Some(symbol.address().wrapping_add(bias))
    }))
}

impl Symbolizer {
    /// One that asks no server.
    pub(crate) fn offline() -> crate::Result<Self> {
        Self::new(&super::SymbolOptions {
            offline: true,
            ..Default::default()
        })
    }

    /// The same, but it opens no file, and has only the symbols that recordings carry.
    pub(crate) fn with_saved_only(mut self) -> Self {
        self.opens_files = false;
        self
    }

    /// The frames at those offsets of each module that have any.
    pub(crate) fn frames_to_save(
        &self,
        modules: &[(LoadedModule<'_>, Vec<u64>)],
    ) -> Vec<BTreeMap<u64, Vec<SymbolFrame>>> {
        let identities: Vec<_> = modules
            .iter()
            .map(|(module, _)| Identity::of(module))
            .collect();
        let questions = identities
            .iter()
            .zip(modules)
            .map(|(identity, (_, offsets))| super::modules::Question {
                identity,
                offsets: offsets.clone(),
            });
        let answers = self.resolve_in_files(&questions.collect::<Vec<_>>());
        let by_offset = |((_, offsets), answers): (&(_, Vec<u64>), Vec<super::frame::Resolved>)| {
            let frames = offsets
                .iter()
                .copied()
                .zip(answers.into_iter().map(|answer| answer.frames));
            frames.filter(|(_, frames)| !frames.is_empty()).collect()
        };
        modules.iter().zip(answers).map(by_offset).collect()
    }
}

/// The kernel that we run on.
pub(crate) struct RunningKernel {
    pub build_id: String,
    /// Empty without the right to see the kernel's addresses.
    list: String,
    symbols: OnceLock<Option<Kallsyms>>,
}

impl RunningKernel {
    pub fn read() -> Self {
        Self {
            build_id: super::kernel::running_build_id().unwrap_or_default(),
            list: std::fs::read_to_string("/proc/kallsyms").unwrap_or_default(),
            symbols: OnceLock::new(),
        }
    }

    pub fn address_of(&self, function: &str) -> Option<u64> {
        let end = self.list.find(&format!(" {function}\n"))? + 1 + function.len();
        Some(kallsyms::function(self.list[..end].lines().next_back()?)?.0)
    }

    /// The part of the list that names these addresses, with the end of each function.
    pub fn list_for(&self, addresses: impl Iterator<Item = u64>) -> String {
        let Some(symbols) = self.symbols.get_or_init(|| Kallsyms::parse(&self.list)) else {
            return String::new();
        };
        let mut lines: Vec<_> = symbols
            .text_addresses
            .iter()
            .map(|&address| (address, "_text"))
            .collect();
        for (name, extent) in addresses.filter_map(|address| symbols.function_with_extent(address))
        {
            lines.extend([(extent.start, name), (extent.end, kallsyms::END_MARK)]);
        }
        lines.order();
        lines.dedup();
        let line = |(address, name)| format!("{address:x} t {name}\n");
        lines.into_iter().map(line).collect()
    }
}
