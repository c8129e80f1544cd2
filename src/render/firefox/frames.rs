//! Turns locations into the Firefox Profiler's frames, categories and libraries.

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;
use serde_json::{Value, json};
use smallvec::SmallVec;

use crate::profile::{FrameKind, Layer, Location, LocationId, Profile};
use crate::symbols::WindowsKeys;
use crate::util::text::file_name;

/// The name and the colour of each [`Category`].
pub(super) const CATEGORIES: [(&str, &str); 4] = [
    ("Other", "grey"),
    ("Application", "yellow"),
    ("System", "blue"),
    ("Kernel", "orange"),
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Category {
    Other,
    Application,
    System,
    Kernel,
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct ExportedFrame {
    pub name: String,
    pub category: Category,
    /// A library's index, and the address in it.
    pub address: Option<(usize, u32)>,
}

pub(super) struct ExportedFrames {
    /// The first stands for no stack.
    frames: IndexSet<ExportedFrame, RandomState>,
    /// Outermost first.
    by_location: Vec<SmallVec<[u32; 2]>>,
    pub libraries: Vec<Value>,
}

/// A binary's path and build id.
type LibraryKey<'a> = (&'a str, &'a str);

/// The library and the relative address at which a symbolicator should look a location up.
fn library_address(location: Location<'_>) -> Option<(LibraryKey<'_>, u32)> {
    let mapping = location
        .mapping()
        .filter(|mapping| !mapping.path.is_empty())?;
    let address = location
        .relative_address()?
        .checked_sub(location.is_return_address().into())?;
    Some((
        (mapping.path, mapping.build_id),
        u32::try_from(address).ok()?,
    ))
}

/// Breakpad takes the first 16 bytes of an ELF build id for a little-endian GUID, of age 0.
fn elf_breakpad_id(build_id: &str) -> Option<String> {
    let mut bytes = u128::from_str_radix(format!("{build_id:0<32}").get(..32)?, 16)
        .ok()?
        .to_be_bytes();
    for field in [0..4, 4..6, 6..8] {
        bytes[field].reverse();
    }
    Some(format!("{:032X}0", u128::from_be_bytes(bytes)))
}

fn library((path, build_id): LibraryKey<'_>) -> Value {
    let (breakpad_id, debug_name, code_id) = match WindowsKeys::from_build_id(build_id) {
        Some(keys) => (
            Some(keys.pdb).filter(|id| !id.is_empty()),
            keys.pdb_name,
            keys.image,
        ),
        None => (
            elf_breakpad_id(build_id),
            String::new(),
            build_id.to_owned(),
        ),
    };
    let debug_name = if debug_name.is_empty() {
        file_name(path)
    } else {
        &debug_name
    };
    json!({
        "name": file_name(path),
        "path": path,
        "debugName": debug_name,
        "debugPath": if debug_name == file_name(path) { path } else { debug_name },
        "breakpadId": breakpad_id.unwrap_or_else(|| "0".repeat(33)),
        "codeId": (!code_id.is_empty()).then_some(code_id),
        "arch": null,
    })
}

fn category(location: Location<'_>) -> Category {
    match location.layer() {
        _ if location.lines().any(|line| line.kind != FrameKind::Code) => Category::Other,
        Layer::System => Category::System,
        Layer::Kernel => Category::Kernel,
        _ => Category::Application,
    }
}

impl ExportedFrames {
    /// An address can carry only one name, and the viewer lists a function once as an address and
    /// once as a plain name. So functions that take part in inlining are plain names everywhere.
    pub fn new(profile: &Profile) -> Self {
        let mut is_used = vec![false; profile.locations().len()];
        profile
            .samples()
            .flat_map(|sample| sample.stack)
            .for_each(|id| is_used[id.index()] = true);
        let used = || {
            profile
                .locations()
                .filter(|location| is_used[location.id().index()])
        };
        let with_inlines = used().filter(|location| location.lines().len() > 1);
        let inlining: HashSet<_> = with_inlines
            .flat_map(Location::lines)
            .map(|line| line.function)
            .collect();

        let mut frames = IndexSet::default();
        frames.insert(ExportedFrame {
            name: "(no stack)".to_owned(),
            category: Category::Other,
            address: None,
        });
        let mut by_location = vec![SmallVec::new(); is_used.len()];
        let mut libraries = IndexSet::new();
        let mut first_names = HashMap::default();
        for location in used() {
            let mut names: Vec<_> = location
                .lines()
                .rev()
                .map(|line| line.function.to_owned())
                .collect();
            if names.is_empty() {
                names.push(location.address_name());
            }
            let address = library_address(location)
                .filter(|_| !inlining.contains(names[0].as_str()))
                .filter(|&address| {
                    *first_names
                        .entry(address)
                        .or_insert_with(|| names[0].clone())
                        == names[0]
                })
                .map(|(key, address)| (libraries.insert_full(key).0, address));
            let category = category(location);
            let number = |name| {
                frames
                    .insert_full(ExportedFrame {
                        name,
                        category,
                        address,
                    })
                    .0 as u32
            };
            by_location[location.id().index()] = names.into_iter().map(number).collect();
        }
        Self {
            frames,
            by_location,
            libraries: libraries.into_iter().map(library).collect(),
        }
    }

    pub fn get(&self, frame: u32) -> &ExportedFrame {
        &self.frames[frame as usize]
    }

    /// A stack's frames, outermost first. An empty one gets a frame, or the viewer would drop its
    /// sample from the totals.
    pub fn of<'a>(&'a self, stack: &'a [LocationId]) -> impl Iterator<Item = u32> + 'a {
        let frames = stack
            .iter()
            .rev()
            .flat_map(|id| &self.by_location[id.index()]);
        frames.copied().chain(stack.is_empty().then_some(0))
    }
}
