//! What the recorder reads from the binaries and the kernel that it finds running.

use foldhash::HashMap;

use std::fs::File;

use object::{Object, ObjectSegment, ObjectSymbol};

pub(crate) use super::formats::binary::Binary;
use super::formats::kallsyms;
use super::formats::kallsyms::Kallsyms;
pub(crate) use super::formats::partial_copy::CopyDetail;
use super::frame::Resolved;
use super::locate::identity::{Identity, LoadedModule};
pub(crate) use super::locate::identity::{LiveFile, ReachableFile};
pub(crate) use super::locate::open::open_regular;
use super::saved::SavedModule;
use super::symbolizer::Symbolizer;

/// In hex, and empty if the file has none. `None` if it is no binary.
pub(crate) fn build_id(file: &File) -> Option<String> {
    let headers = object::ReadCache::new(file);
    let id = object::File::parse(&headers).ok()?.build_id().ok()?;
    Some(super::hex(id.unwrap_or_default()))
}

/// Where a module's variables whose names start in one of these ways are in its process.
pub(crate) fn variables(
    module: &LoadedModule<'_>,
    prefixes: &[&str],
) -> Option<HashMap<String, u64>> {
    let file = module.file.as_ref()?.binary()?;
    let object = file.object()?;
    let holds_mapping = |segment: &object::Segment<'_, '_>| {
        let (start, size) = segment.file_range();
        segment.permissions().executable() && module.offset < start.saturating_add(size)
    };
    let segment = object.segments().find(holds_mapping)?;
    let file_start = module.start.wrapping_sub(module.offset);
    let bias = file_start.wrapping_sub(segment.address().wrapping_sub(segment.file_range().0));
    let variable = |symbol: object::Symbol<'_, '_>| {
        let name = symbol.name().ok().filter(|_| !symbol.is_undefined())?;
        let is_wanted = prefixes.iter().any(|prefix| name.starts_with(prefix));
        is_wanted.then(|| (name.to_owned(), symbol.address().wrapping_add(bias)))
    };
    let symbols = object.symbols().chain(object.dynamic_symbols());
    Some(symbols.filter_map(variable).collect())
}

impl Symbolizer {
    /// One that asks no server, and copies files in place of mapping them.
    pub(crate) fn for_recorder(detail: CopyDetail) -> crate::Result<Self> {
        Self::new(&super::SymbolOptions {
            offline: true,
            copies: Some(detail),
            ..Default::default()
        })
    }

    /// A symbolizer that opens no file, and has only the symbols that recordings carry.
    pub(crate) fn with_saved_only(mut self) -> Self {
        self.opens_files = false;
        self
    }

    /// What is known of these offsets of each module.
    pub(crate) fn frames_to_save(
        &self,
        modules: &[(LoadedModule<'_>, Vec<u64>)],
    ) -> Vec<SavedModule> {
        let identities: Vec<_> = modules
            .iter()
            .map(|(module, _)| Identity::of(module))
            .collect();
        let requests = identities
            .iter()
            .zip(modules)
            .map(
                |(identity, (_, offsets))| crate::symbols::module_cache::LookupRequest {
                    identity,
                    offsets: offsets.clone(),
                },
            );
        let answers = self.resolve_in_files(&requests.collect::<Vec<_>>());
        let save =
            |((module, offsets), answers): (&(LoadedModule<'_>, Vec<u64>), Vec<Resolved>)| {
                let mut saved = SavedModule {
                    path: module.path.to_owned(),
                    build_id: module.build_id.to_owned(),
                    ..SavedModule::default()
                };
                for (
                    &offset,
                    Resolved {
                        frames,
                        function,
                        code_shift,
                    },
                ) in offsets.iter().zip(answers)
                {
                    if code_shift != 0 {
                        saved.code_shift = code_shift;
                    }
                    if !frames.is_empty() {
                        saved.frames.insert(offset, frames);
                    } else if let Some(function) = function {
                        saved
                            .nameless_functions
                            .insert(function.start, function.end);
                    }
                }
                saved
            };
        modules.iter().zip(answers).map(save).collect()
    }
}

/// The kernel that we run on.
pub(crate) struct RunningKernel {
    pub build_id: String,
    /// `None` without the right to see the kernel's addresses.
    symbols: Option<Kallsyms>,
    /// The address of the function for the timers that end waits.
    pub sleep_timer: Option<u64>,
    /// The address of `_text`.
    pub start: Option<u64>,
}

impl RunningKernel {
    pub fn read(sleep_timer_function: &str) -> Self {
        let list = std::fs::read_to_string("/proc/kallsyms").unwrap_or_default();
        let address_of = |function: &str| {
            let end = list.find(&format!(" {function}\n"))? + 1 + function.len();
            Some(kallsyms::function(list[..end].lines().next_back()?)?.0)
        };
        Self {
            build_id: crate::symbols::locate::kernel::running_build_id().unwrap_or_default(),
            symbols: Kallsyms::parse(&list),
            sleep_timer: address_of(sleep_timer_function),
            start: address_of("_text"),
        }
    }

    /// The part of the list that names these addresses, with the end of each function.
    pub fn list_for(&self, addresses: impl Iterator<Item = u64>) -> String {
        let Some(symbols) = &self.symbols else {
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
        lines.sort();
        lines.dedup();
        let line = |(address, name)| format!("{address:x} t {name}\n");
        lines.into_iter().map(line).collect()
    }
}
