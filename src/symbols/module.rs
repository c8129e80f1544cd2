//! One module's symbols, from the best files that could be found.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::formats::binary::{Binary, Segment};
use super::formats::dwarf::Dwarf;
use super::formats::go_table::GoTable;
use super::formats::pdb;
use super::formats::perf_map::parse_jit_map;
use super::formats::symbol_table::{SymbolTable, SymbolTableBuilder};
use super::frame::{Resolved, SymbolFrame};
use super::locate::finder::{Finder, Need};
use super::locate::identity::Identity;
use super::locate::open::map_regular;
use super::unwind::tables::{self, UnwindTables};
use crate::symbols::is_jit_map;

#[derive(Default)]
pub(super) struct Module {
    /// `None` where offsets are addresses already.
    segments: Option<Vec<Segment>>,
    table: SymbolTable,
    dwarf: Option<Dwarf>,
    /// A Go program without DWARF, and where its own table of functions is.
    go: Option<(Binary, GoTable)>,
    pdb: Option<PathBuf>,
    /// They have the bounds of the functions that have no symbol.
    unwind_tables: UnwindTables,
}

impl Module {
    pub fn open(identity: &Identity, finder: &Finder) -> Self {
        if is_jit_map(&identity.path) {
            Self::open_jit_map(identity, finder)
        } else if identity.is_windows() {
            Self::open_pe(identity, finder)
        } else {
            Self::open_elf(identity, finder)
        }
    }

    fn open_jit_map(identity: &Identity, finder: &Finder) -> Self {
        let copies = finder
            .search
            .folders
            .iter()
            .flat_map(|folder| folder.named(identity.name().unwrap_or_default()));
        let map = copies
            .map(PathBuf::as_path)
            .chain([Path::new(&identity.path)])
            .find_map(|path| Some(parse_jit_map(&map_regular(path)?)));
        Self {
            table: map.unwrap_or_default(),
            ..Self::default()
        }
    }

    fn open_pe(identity: &Identity, finder: &Finder) -> Self {
        let mut keys = identity.windows_keys();
        let mut image = finder.binary(
            identity,
            if keys.pdb.is_empty() {
                Need::Code
            } else {
                Need::IfLocal
            },
        );
        if let Some(image) = &image {
            keys = image.windows_keys.clone();
        }
        let pdb = finder.pdb(identity, &keys, image.as_ref());
        if let Some((table, size)) = pdb.as_deref().and_then(pdb::ngen_methods) {
            let fits = identity.extents.iter().all(|extent| extent.size == size);
            return Self {
                table: if fits { table } else { SymbolTable::default() },
                ..Self::default()
            };
        }
        if pdb.is_none() && image.is_none() && !keys.pdb.is_empty() {
            image = finder.binary(identity, Need::Code);
        }
        Self {
            pdb,
            ..Self::from_files(
                image.as_ref().map(|image| image.segments.clone()),
                [image, None],
                finder,
            )
        }
    }

    fn open_elf(identity: &Identity, finder: &Finder) -> Self {
        let mut binary = finder.binary(identity, Need::IfLocal);
        let id = binary
            .as_ref()
            .map(|binary| binary.elf_id.clone())
            .or_else(|| identity.elf_id())
            .unwrap_or_default();
        let is_enough = id.is_empty() || binary.as_ref().is_some_and(|binary| binary.has_dwarf);
        let debug = if is_enough {
            None
        } else {
            finder.debug_file(identity, &id, binary.as_ref())
        };
        let inferred: Vec<_> = identity
            .extents
            .iter()
            .filter_map(|&e| debug.as_ref()?.segment_mapped_as(e))
            .collect();
        if binary.is_none() && inferred.is_empty() && !id.is_empty() {
            binary = finder.binary(identity, Need::Code);
        }
        let segments = binary
            .as_ref()
            .map_or(inferred, |binary| binary.segments.clone());
        Self::from_files(Some(segments), [binary, debug], finder)
    }

    fn from_files(
        segments: Option<Vec<Segment>>,
        files: [Option<Binary>; 2],
        finder: &Finder,
    ) -> Self {
        let mut table = SymbolTableBuilder::default();
        files
            .iter()
            .flatten()
            .for_each(|file| file.add_symbols_to(&mut table));
        let dwarf = files
            .iter()
            .flatten()
            .find(|file| file.has_dwarf)
            .and_then(|file| Dwarf::open(file, finder));
        let with_code = files.iter().flatten().find(|file| file.has_code);
        let unwind_tables =
            with_code.and_then(|file| tables::unwind_tables(&Arc::new(file.clone())));
        let with_go_table = |file: Binary| GoTable::find(&file).map(|table| (file, table));
        let go = files
            .into_iter()
            .flatten()
            .filter(|_| dwarf.is_none())
            .find_map(with_go_table);
        Self {
            segments,
            table: table.finish(),
            dwarf,
            go,
            pdb: None,
            unwind_tables: unwind_tables.unwrap_or_default(),
        }
    }

    /// One answer for each offset.
    pub fn resolve(&self, offsets: &[u64], finder: &Finder) -> Vec<Resolved> {
        let from_pdb = self
            .pdb
            .as_ref()
            .and_then(|pdb| pdb::resolve_in_pdb(pdb, offsets));
        from_pdb.unwrap_or_else(|| {
            offsets
                .iter()
                .map(|&offset| self.resolve_one(offset, finder).unwrap_or_default())
                .collect()
        })
    }

    fn resolve_one(&self, offset: u64, finder: &Finder) -> Option<Resolved> {
        let (address, code_shift) = match &self.segments {
            Some(segments) => segments
                .iter()
                .find_map(|segment| Some((segment.address_of(offset)?, segment.shift())))?,
            None => (offset, 0),
        };
        let mut frames = self
            .dwarf
            .as_ref()
            .map(|dwarf| dwarf.frames(address, finder))
            .unwrap_or_default();
        let mut symbol = self.table.find(address);
        if let Some((file, table)) = &self.go
            && let Some((found, extent)) = table.frames(&file.bytes, address)
        {
            frames = found;
            symbol = Some(("", extent));
        }
        match (frames.last_mut(), &symbol) {
            (Some(outermost), Some((name, _))) if is_better_name(name, &outermost.symbol) => {
                outermost.symbol = (*name).to_owned();
            }
            (None, Some((name, _))) => frames.push(SymbolFrame::named(name)),
            _ => {}
        }
        frames.retain(|frame| !frame.symbol.is_empty());
        let to_offset = |other: u64| other.wrapping_sub(address).wrapping_add(offset);
        let function = symbol
            .map(|(_, range)| range)
            .or_else(|| tables::function_at(&self.unwind_tables, address));
        Some(Resolved {
            frames,
            code_shift,
            function: function.map(|range| to_offset(range.start)..to_offset(range.end)),
        })
    }
}

/// DWARF's name is better where the compiler has cloned a function (`f.part.0`). The symbol
/// table's is better for a library's inner alias, and for C++ where DWARF omits the scope.
fn is_better_name(in_table: &str, in_dwarf: &str) -> bool {
    in_dwarf.is_empty()
        || in_dwarf.starts_with("__") && !in_table.contains('.')
        || in_table.starts_with("_Z") && !in_dwarf.starts_with("_Z")
}
