//! Turns locations into the Firefox Profiler's frames, categories and libraries.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use fxprof_processed_profile::debugid::DebugId;
use fxprof_processed_profile::{
    CategoryColor, CategoryHandle, Frame, FrameFlags, FrameInfo, LibraryInfo, Profile as Export,
    Symbol, SymbolTable,
};
use indexmap::IndexMap;
use smallvec::SmallVec;

use crate::profile::{FrameKind, Layer, Location, LocationId, Profile};
use crate::symbols::WindowsKeys;
use crate::text::file_name;

/// The frames of each location that a sample uses, outermost first.
pub(super) struct ExportedFrames(Vec<SmallVec<[FrameInfo; 1]>>);

/// A binary's path and build id.
type LibraryKey<'a> = (&'a str, &'a str);
/// Names by their address in a library.
type LibrarySymbols = BTreeMap<u32, String>;

fn name(location: Location<'_>) -> String {
    location
        .lines()
        .next()
        .map_or_else(|| location.address_name(), |line| line.function.to_owned())
}

/// The library and the relative address at which a symbolicator should look a location up.
fn library_address(location: Location<'_>) -> Option<(LibraryKey<'_>, u32)> {
    let mapping = location
        .mapping()
        .filter(|mapping| !mapping.path.is_empty())?;
    let address = location
        .module_offset()?
        .checked_sub(location.is_return_address().into())?;
    Some((
        (mapping.path, mapping.build_id),
        u32::try_from(address).ok()?,
    ))
}

/// Breakpad takes the first 16 bytes of an ELF build id for a little-endian GUID.
fn elf_debug_id(build_id: &str) -> Option<DebugId> {
    let bytes = u128::from_str_radix(format!("{build_id:0<32}").get(..32)?, 16)
        .ok()?
        .to_be_bytes();
    DebugId::from_guid_age(&bytes, 0).ok()
}

fn library((path, build_id): LibraryKey<'_>, symbols: &LibrarySymbols) -> LibraryInfo {
    let (debug_id, debug_name, code_id) = match WindowsKeys::from_build_id(build_id) {
        Some(keys) => (
            DebugId::from_breakpad(&keys.pdb).ok(),
            keys.pdb_name,
            keys.image,
        ),
        None => (elf_debug_id(build_id), String::new(), build_id.to_owned()),
    };
    let debug_name = if debug_name.is_empty() {
        file_name(path)
    } else {
        &debug_name
    };
    let symbols = symbols.iter().map(|(&address, name)| Symbol {
        address,
        size: Some(1),
        name: name.clone(),
    });
    LibraryInfo {
        name: file_name(path).to_owned(),
        path: path.to_owned(),
        debug_name: debug_name.to_owned(),
        debug_path: if debug_name == file_name(path) {
            path
        } else {
            debug_name
        }
        .to_owned(),
        debug_id: debug_id.unwrap_or_default(),
        code_id: (!code_id.is_empty()).then_some(code_id),
        arch: None,
        symbol_table: Some(Arc::new(SymbolTable::new(symbols.collect()))),
    }
}

/// The locations that can be given as an address in a library, and each library's symbols.
///
/// An address can carry only one name, and the viewer lists a function once as an address and
/// once as a plain name. So functions that take part in inlining are plain names everywhere.
fn addressed<'a>(
    used: &[Location<'a>],
) -> (
    HashSet<LocationId>,
    IndexMap<LibraryKey<'a>, LibrarySymbols>,
) {
    let names = |location: &Location<'a>| location.lines().map(|line| line.function);
    let with_inlines = used.iter().filter(|location| location.lines().len() > 1);
    let inlining: HashSet<_> = with_inlines.flat_map(names).collect();
    let mut locations = HashSet::default();
    let mut libraries = IndexMap::<_, LibrarySymbols>::new();
    for &location in used
        .iter()
        .filter(|location| !names(location).any(|name| inlining.contains(name)))
    {
        let Some((key, address)) = library_address(location) else {
            continue;
        };
        let name = name(location);
        if *libraries
            .entry(key)
            .or_default()
            .entry(address)
            .or_insert_with(|| name.clone())
            == name
        {
            locations.insert(location.id());
        }
    }
    (locations, libraries)
}

impl ExportedFrames {
    pub fn new(profile: &Profile, firefox: &mut Export) -> Self {
        let mut is_used = vec![false; profile.locations().len()];
        profile
            .samples()
            .flat_map(|sample| sample.stack)
            .for_each(|id| is_used[id.index()] = true);
        let used: Vec<_> = profile
            .locations()
            .filter(|location| is_used[location.id().index()])
            .collect();
        let (has_address, libraries) = addressed(&used);
        let libraries: HashMap<_, _> = libraries
            .iter()
            .map(|(&key, symbols)| (key, firefox.add_lib(library(key, symbols))))
            .collect();
        let application = firefox.add_category("Application", CategoryColor::Yellow);
        let system = firefox.add_category("System", CategoryColor::Blue);
        let kernel = firefox.add_category("Kernel", CategoryColor::Orange);

        let mut frames = vec![SmallVec::new(); is_used.len()];
        for location in used {
            let category = match location.layer() {
                _ if location.lines().any(|line| line.kind != FrameKind::Code) => {
                    CategoryHandle::OTHER
                }
                Layer::System => system,
                Layer::Kernel => kernel,
                _ => application,
            };
            let mut label =
                |name: &str| frame_info(Frame::Label(firefox.intern_string(name)), category);
            let address =
                library_address(location).filter(|_| has_address.contains(&location.id()));
            frames[location.id().index()] = match address {
                Some((key, address)) => {
                    let frame =
                        Frame::RelativeAddressFromInstructionPointer(libraries[&key], address);
                    [frame_info(frame, category)].into()
                }
                None if location.lines().len() == 0 => [label(&name(location))].into(),
                None => location
                    .lines()
                    .rev()
                    .map(|line| label(line.function))
                    .collect(),
            };
        }
        Self(frames)
    }

    /// A stack's frames, outermost first.
    pub fn of<'a>(&'a self, stack: &'a [LocationId]) -> impl Iterator<Item = FrameInfo> + 'a {
        stack
            .iter()
            .rev()
            .flat_map(|id| self.0[id.index()].iter().cloned())
    }
}

pub(super) fn frame_info(frame: Frame, category: CategoryHandle) -> FrameInfo {
    FrameInfo {
        frame,
        category_pair: category.into(),
        flags: FrameFlags::empty(),
    }
}
