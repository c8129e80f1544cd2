//! Turns locations into the Firefox Profiler's frames, categories and libraries.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use fxprof_processed_profile::debugid::DebugId;
use fxprof_processed_profile::{
    CategoryColor, CategoryHandle, Frame, FrameFlags, FrameInfo, LibraryInfo, Profile as Firefox,
    Symbol, SymbolTable,
};
use smallvec::SmallVec;

use crate::intern::StrId;
use crate::profile::{Code, FrameKind, Layer, LocationId, Profile, file_name};

/// The frames of each location that a sample uses, outermost first.
pub(super) struct Frames(Vec<SmallVec<[FrameInfo; 1]>>);

/// A binary's path and build id.
type LibraryKey = (StrId, StrId);

fn name(code: &Code, id: LocationId) -> String {
    match code.locations[id].lines.first() {
        Some(line) => code.strings[code.functions[line.function].name].to_owned(),
        None => code.address_name(id),
    }
}

/// The library and the relative address at which a symbolicator should look a location up.
fn library_address(code: &Code, id: LocationId) -> Option<(LibraryKey, u32)> {
    let (mapping, offset) = code
        .module_offset(id)
        .filter(|(mapping, _)| mapping.path != StrId::default())?;
    let address = offset.checked_sub(u64::from(code.locations[id].is_return_address))?;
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

fn library(
    code: &Code,
    (path, build_id): LibraryKey,
    symbols: &BTreeMap<u32, String>,
) -> LibraryInfo {
    let path = &code.strings[path];
    let build_id = &code.strings[build_id];
    let (debug_id, debug_name, code_id) = match build_id.split('/').collect::<Vec<_>>()[..] {
        [guid_age, pdb, image_key] => (DebugId::from_breakpad(guid_age).ok(), pdb, image_key),
        _ => (elf_debug_id(build_id), "", build_id),
    };
    let debug_name = if debug_name.is_empty() {
        file_name(path)
    } else {
        debug_name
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
        code_id: (!code_id.is_empty()).then(|| code_id.to_owned()),
        arch: None,
        symbol_table: Some(Arc::new(SymbolTable::new(symbols.collect()))),
    }
}

/// The locations that can be given as an address in a library, and each library's symbols.
///
/// An address can carry only one name, and the viewer lists a function once as an address and
/// once as a plain name. So functions that take part in inlining are plain names everywhere.
fn addressed(
    code: &Code,
    used: &[LocationId],
) -> (
    HashSet<LocationId>,
    BTreeMap<LibraryKey, BTreeMap<u32, String>>,
) {
    let names = |id: LocationId| {
        code.locations[id]
            .lines
            .iter()
            .map(|line| code.functions[line.function].name)
    };
    let with_inlines = used
        .iter()
        .filter(|&&id| code.locations[id].lines.len() > 1);
    let inlining: HashSet<StrId> = with_inlines.flat_map(|&id| names(id)).collect();
    let mut locations = HashSet::default();
    let mut libraries = BTreeMap::<_, BTreeMap<_, _>>::new();
    for &id in used
        .iter()
        .filter(|&&id| !names(id).any(|name| inlining.contains(&name)))
    {
        let Some((key, address)) = library_address(code, id) else {
            continue;
        };
        let name = name(code, id);
        if *libraries
            .entry(key)
            .or_default()
            .entry(address)
            .or_insert_with(|| name.clone())
            == name
        {
            locations.insert(id);
        }
    }
    (locations, libraries)
}

impl Frames {
    pub fn new(profile: &Profile, firefox: &mut Firefox) -> Self {
        let code = &profile.code;
        let mut is_used = vec![false; code.locations.len()];
        profile
            .samples
            .iter()
            .flat_map(|sample| sample.stack)
            .for_each(|id| is_used[id.index()] = true);
        let used: Vec<_> = (0..is_used.len())
            .filter(|&index| is_used[index])
            .map(LocationId::new)
            .collect();
        let (has_address, libraries) = addressed(code, &used);
        let libraries: HashMap<_, _> = libraries
            .iter()
            .map(|(&key, symbols)| (key, firefox.add_lib(library(code, key, symbols))))
            .collect();
        let application = firefox.add_category("Application", CategoryColor::Yellow);
        let system = firefox.add_category("System", CategoryColor::Blue);
        let kernel = firefox.add_category("Kernel", CategoryColor::Orange);

        let mut frames = vec![SmallVec::new(); code.locations.len()];
        for id in used {
            let lines = &code.locations[id].lines;
            let category = match code.layer(id) {
                _ if lines
                    .iter()
                    .any(|line| code.functions[line.function].kind != FrameKind::Code) =>
                {
                    CategoryHandle::OTHER
                }
                Layer::Application => application,
                Layer::System => system,
                Layer::Kernel => kernel,
            };
            let mut label =
                |name: &str| frame_info(Frame::Label(firefox.intern_string(name)), category);
            frames[id.index()] =
                match library_address(code, id).filter(|_| has_address.contains(&id)) {
                    Some((key, address)) => [frame_info(
                        Frame::RelativeAddressFromInstructionPointer(libraries[&key], address),
                        category,
                    )]
                    .into(),
                    None if lines.is_empty() => [label(&name(code, id))].into(),
                    None => lines
                        .iter()
                        .rev()
                        .map(|line| label(&code.strings[code.functions[line.function].name]))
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
