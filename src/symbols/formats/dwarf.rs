//! Lines and inlined calls from DWARF, whether it is whole, shared by dwz, or split.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use addr2line::gimli::{self, EndianSlice, RunTimeEndian};
use addr2line::{Context, LookupContinuation, LookupResult, SplitDwarfLoad};
use object::{Object, ObjectSection};
use typed_arena::Arena;

use super::binary::Binary;
use crate::symbols::frame::SymbolFrame;
use crate::symbols::locate::finder::Finder;
use crate::util::text::is_network_path;

type Reader<'a> = EndianSlice<'a, RunTimeEndian>;

/// The bytes that the parsed DWARF points into.
#[derive(Default)]
struct Storage {
    files: Arena<Binary>,
    /// Those of the sections that were compressed.
    unpacked: Arena<Vec<u8>>,
}

struct Parsed<'a> {
    context: Context<Reader<'a>>,
    /// The `.dwp` file, which holds the split units of the whole program.
    package: Option<gimli::DwarfPackage<Reader<'a>>>,
}

self_cell::self_cell! {
    pub(crate) struct Dwarf {
        owner: Storage,
        #[not_covariant]
        dependent: Parsed,
    }
}

impl Storage {
    /// Keeps a file, and returns a function that gives each of its sections, empty if it is missing.
    fn sections<'a>(&'a self, file: Binary) -> impl Fn(Option<&str>) -> gimli::Result<Reader<'a>> {
        let object = self.files.alloc(file).object();
        let endian = match object.as_ref().is_none_or(Object::is_little_endian) {
            true => RunTimeEndian::Little,
            false => RunTimeEndian::Big,
        };
        move |name| {
            let section = || {
                object
                    .as_ref()?
                    .section_by_name(name?)?
                    .uncompressed_data()
                    .ok()
            };
            let bytes = match section().unwrap_or_default() {
                Cow::Borrowed(bytes) => bytes,
                Cow::Owned(bytes) => self.unpacked.alloc(bytes),
            };
            Ok(EndianSlice::new(bytes, endian))
        }
    }
}

impl<'a> Parsed<'a> {
    fn new(storage: &'a Storage, file: &Binary, finder: &Finder) -> gimli::Result<Self> {
        let section = storage.sections(file.clone());
        let mut dwarf = gimli::Dwarf::load(|id| section(Some(id.name())))?;
        if let Some(shared) = finder.shared_debug_file(file) {
            let section = storage.sections(shared);
            dwarf.load_sup(|id| section(Some(id.name())))?;
        }
        dwarf.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);
        let package = finder
            .open(&file.path.with_added_extension("dwp"))
            .and_then(|package| {
                let section = storage.sections(package);
                gimli::DwarfPackage::load(|id| section(id.dwo_name()), section(None).ok()?).ok()
            });
        Ok(Self {
            context: Context::from_dwarf(dwarf)?,
            package,
        })
    }

    /// A split unit, from the package or else from its own `.dwo` file.
    fn split_unit(
        &self,
        storage: &'a Storage,
        wanted: &SplitDwarfLoad<Reader<'a>>,
        finder: &Finder,
    ) -> Option<gimli::Dwarf<Reader<'a>>> {
        let in_package = || {
            self.package
                .as_ref()?
                .find_cu(wanted.dwo_id, &wanted.parent)
                .ok()?
        };
        in_package().or_else(|| {
            let parts = [wanted.comp_dir, wanted.path].into_iter().flatten();
            let path: PathBuf = parts
                .map(|part| Path::new(&*part.to_string_lossy()).to_owned())
                .collect();
            let path = Some(path).filter(|path| !is_network_path(&path.to_string_lossy()))?;
            let section = storage.sections(finder.open(&path)?);
            let mut dwarf = gimli::Dwarf::load(|id| section(id.dwo_name())).ok()?;
            let unit = dwarf.unit(dwarf.units().next().ok()??).ok()?;
            dwarf.make_dwo(&wanted.parent);
            (unit.dwo_id == Some(wanted.dwo_id)).then_some(dwarf)
        })
    }
}

impl Dwarf {
    pub fn open(file: &Binary, finder: &Finder) -> Option<Self> {
        Self::try_new(Storage::default(), |storage| {
            Parsed::new(storage, file, finder)
        })
        .ok()
    }

    /// Innermost first. A frame's symbol is empty if the file has only a line table there.
    pub fn frames(&self, address: u64, finder: &Finder) -> Vec<SymbolFrame> {
        self.with_dependent(|storage, parsed| {
            let mut lookup = parsed.context.find_frames(address);
            let found = loop {
                match lookup {
                    LookupResult::Output(found) => break found,
                    LookupResult::Load { load, continuation } => {
                        let unit = parsed.split_unit(storage, &load, finder);
                        lookup = continuation.resume(unit.map(Arc::new));
                    }
                }
            };
            let mut found = found.ok();
            let frames = std::iter::from_fn(|| found.as_mut()?.next().ok()?);
            frames.map(symbol_frame).collect()
        })
    }
}

fn symbol_frame(frame: addr2line::Frame<'_, Reader<'_>>) -> SymbolFrame {
    let name = frame
        .function
        .as_ref()
        .and_then(|function| function.raw_name().ok());
    let (file, line) = frame
        .location
        .map_or((None, None), |location| (location.file, location.line));
    SymbolFrame {
        symbol: name.unwrap_or_default().into_owned(),
        file: file.unwrap_or_default().to_owned(),
        line: line.unwrap_or(0),
    }
}
