//! An ELF or PE file: its ids, its layout and its own symbols.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use memmap2::Mmap;
use object::read::pe::{ImageNtHeaders, ImageOptionalHeader, PeFile};
use object::{
    Architecture, LittleEndian, Object, ObjectSection, ObjectSegment, ObjectSymbol, SectionKind,
    SymbolKind,
};

use super::partial_copy::{CopyDetail, copy_of};
use super::symbol_table::SymbolTableBuilder;
use crate::symbols::locate::build_ids::{WindowsKeys, hex};
use crate::symbols::locate::open::map_regular;
use crate::util::text::safe_name;

const PAGE_SIZES: [u64; 3] = [4 << 10, 16 << 10, 64 << 10];
/// The most that MiniDebugInfo may expand. Real tables expand about ten times.
const MINI_DEBUG_EXPANSION: usize = 100;
/// How far a symbol that states no size is believed to reach.
const UNSIZED_SYMBOL_BYTES: u64 = 16 << 10;

/// An entry of a PE file's exception table, which starts with a function's RVA.
const X86_EXCEPTION_ENTRY_BYTES: usize = 12;
const ARM_EXCEPTION_ENTRY_BYTES: usize = 8;

/// The part of a file that one mapping covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Extent {
    pub offset: u64,
    pub size: u64,
}

/// The instruction sets that can be decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arch {
    X86 { bits: u32 },
    Aarch64,
}

/// A run of code.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Segment {
    /// As stacks count: a file offset for ELF, an RVA for PE.
    pub offset: u64,
    pub size: u64,
    /// As symbols count.
    pub address: u64,
    /// The lowest address of its module.
    pub base: u64,
    file_offset: u64,
}

impl Segment {
    pub fn address_of(&self, offset: u64) -> Option<u64> {
        self.address.checked_add(
            offset
                .checked_sub(self.offset)
                .filter(|&inside| inside < self.size)?,
        )
    }

    /// How far its code, counted from its module's base, lies above its offset. lld makes that a page.
    pub fn shift(&self) -> u64 {
        self.address
            .wrapping_sub(self.base)
            .wrapping_sub(self.offset)
    }

    /// The bytes that whole pages take to cover it.
    fn mapped_size(&self, page: u64) -> Option<u64> {
        (self.address % page)
            .checked_add(self.size)?
            .checked_next_multiple_of(page)
    }
}

/// A clone shares its bytes.
#[derive(Clone, Debug)]
pub(crate) struct Binary {
    pub(crate) path: PathBuf,
    pub(crate) bytes: Arc<Mmap>,
    /// The memory that it takes, if it is a copy; otherwise 0.
    #[cfg_attr(not(all(feature = "cli", target_os = "linux")), expect(dead_code))]
    pub copied_bytes: u64,
    pub(crate) arch: Option<Arch>,
    /// In hex; empty if there is none.
    pub elf_id: String,
    pub windows_keys: WindowsKeys,
    /// Where the linker wrote its PDB; empty if it has none.
    pub pdb_path: String,
    /// False for a separate debug file.
    pub has_code: bool,
    pub has_dwarf: bool,
    pub(crate) segments: Vec<Segment>,
    /// From the lowest address to the highest when loaded.
    span_bytes: u64,
}

impl Binary {
    /// Maps the file.
    pub(crate) fn open(path: &Path) -> Option<Self> {
        Self::parse(path, map_regular(path)?)
    }

    /// Copies what is needed of an ELF file, whose debug files may lie beside `path`. The copy has no
    /// machine code.
    pub fn copy(path: &Path, file: &File, detail: CopyDetail) -> Option<Self> {
        let copy = copy_of(file, detail)?;
        let binary = Self::parse(path, copy.bytes)?;
        Some(Self {
            copied_bytes: copy.copied_bytes,
            has_dwarf: binary.has_dwarf && copy.detail == CopyDetail::Lines,
            ..binary
        })
    }

    fn parse(path: &Path, bytes: Mmap) -> Option<Self> {
        let object = object::File::parse(&*bytes).ok()?;
        let (windows_keys, span_bytes) = match &object {
            object::File::Pe32(image) => describe_image(image),
            object::File::Pe64(image) => describe_image(image),
            object::File::Elf32(_) | object::File::Elf64(_) => {
                (WindowsKeys::default(), span_of_segments(&object))
            }
            _ => return None,
        };
        let is_pe = object.format() == object::BinaryFormat::Pe;
        let lowest = object.segments().map(|segment| segment.address()).min();
        let base = if is_pe {
            object.relative_address_base()
        } else {
            lowest.unwrap_or(0)
        };
        let segments = object
            .segments()
            .filter(|segment| segment.permissions().executable())
            .map(|segment| {
                let address = segment.address();
                let file_offset = segment.file_range().0;
                let offset = if is_pe {
                    address.wrapping_sub(base)
                } else {
                    file_offset
                };
                Segment {
                    offset,
                    size: segment.size(),
                    address,
                    base,
                    file_offset,
                }
            });
        let pdb = object.pdb_info().ok().flatten();
        Some(Self {
            path: path.to_owned(),
            pdb_path: pdb
                .map(|pdb| String::from_utf8_lossy(pdb.path()).into_owned())
                .unwrap_or_default(),
            arch: match object.architecture() {
                Architecture::X86_64 => Some(Arch::X86 { bits: 64 }),
                Architecture::I386 => Some(Arch::X86 { bits: 32 }),
                Architecture::Aarch64 => Some(Arch::Aarch64),
                _ => None,
            },
            elf_id: hex(object.build_id().ok().flatten().unwrap_or_default()),
            windows_keys,
            has_code: object
                .section_by_name(".text")
                .is_none_or(|text| text.kind() != SectionKind::UninitializedData),
            has_dwarf: object.has_debug_symbols(),
            segments: segments.collect(),
            span_bytes,
            copied_bytes: 0,
            bytes: Arc::new(bytes),
        })
    }

    pub fn object(&self) -> Option<object::File<'_>> {
        object::File::parse(&self.bytes[..]).ok()
    }

    /// This file, for stacks that count as its symbols do.
    pub fn addressed_absolutely(mut self) -> Self {
        self.segments
            .iter_mut()
            .for_each(|segment| segment.offset = segment.address);
        self
    }

    pub fn code(&self, offsets: Range<u64>) -> Option<&[u8]> {
        let segment = self
            .segments
            .iter()
            .find(|segment| segment.address_of(offsets.start).is_some())?;
        let start = usize::try_from(
            segment
                .file_offset
                .checked_add(offsets.start - segment.offset)?,
        )
        .ok()?;
        self.bytes
            .get(start..)?
            .get(..usize::try_from(offsets.end.checked_sub(offsets.start)?).ok()?)
    }

    /// Whether a loader would map this much of the file as code. It first maps a library whole,
    /// with the rights of its first segment.
    pub(crate) fn is_mapped_as(&self, extent: Extent) -> bool {
        PAGE_SIZES.iter().any(|&page| {
            extent.offset == 0
                && self.span_bytes.checked_next_multiple_of(page) == Some(extent.size)
                || self.segments.iter().any(|segment| {
                    segment.offset / page * page == extent.offset
                        && segment.mapped_size(page) == Some(extent.size)
                })
        })
    }

    /// A debug file keeps its segments' addresses but not their offsets. The mapping of the same
    /// size tells where one was in the real file.
    pub(crate) fn segment_mapped_as(&self, extent: Extent) -> Option<Segment> {
        self.segments.iter().find_map(|segment| {
            let page = PAGE_SIZES
                .into_iter()
                .find(|&page| segment.mapped_size(page) == Some(extent.size))?;
            Some(Segment {
                offset: extent.offset.checked_add(segment.address % page)?,
                ..*segment
            })
        })
    }

    pub(crate) fn add_symbols_to(&self, table: &mut SymbolTableBuilder) {
        let Some(object) = self.object() else { return };
        add_symbols(&object, table);
        if let Some(bytes) = mini_debug_info(&object)
            && let Ok(inner) = object::File::parse(&*bytes)
        {
            add_symbols(&inner, table);
        }
        match &object {
            object::File::Pe32(image) => add_exports(image, table),
            object::File::Pe64(image) => add_exports(image, table),
            _ => {}
        }
    }
}

fn add_symbols(object: &object::File<'_>, table: &mut SymbolTableBuilder) {
    for symbol in object.symbols().chain(object.dynamic_symbols()) {
        let (Ok(name), SymbolKind::Text, false) =
            (symbol.name(), symbol.kind(), symbol.is_undefined())
        else {
            continue;
        };
        let rank = rank(&symbol, name);
        let size = if symbol.size() > 0 {
            symbol.size()
        } else {
            size_within_section(object, &symbol)
        };
        table.push(
            symbol.address(),
            size,
            rank,
            name.split("@GLIBC")
                .next()
                .unwrap_or(name)
                .trim_end_matches('@'),
        );
    }
}

/// The ELF file of function symbols that Fedora and Android leave in a stripped binary.
fn mini_debug_info(object: &object::File<'_>) -> Option<Vec<u8>> {
    let mut packed = object.section_by_name(".gnu_debugdata")?.data().ok()?;
    let mut bytes = vec![0; packed.len().checked_mul(MINI_DEBUG_EXPANSION)?];
    lzma_rs::xz_decompress(&mut packed, &mut &mut bytes[..]).ok()?;
    Some(bytes)
}

/// Which of the symbols at one address names it: one with a size, then a global one, then the
/// plainest. Of `read`, `__read` and `__GI___libc_read`, people know the first.
fn rank(symbol: &object::Symbol<'_, '_>, name: &str) -> u8 {
    const HAS_SIZE: u8 = 8;
    const IS_GLOBAL: u8 = 4;
    const PLAINEST: u8 = 3;
    let underscores = name
        .bytes()
        .take(2)
        .take_while(|&byte| byte == b'_')
        .count() as u8;
    u8::from(symbol.size() > 0) * HAS_SIZE + u8::from(symbol.is_global()) * IS_GLOBAL + PLAINEST
        - underscores
}

fn size_within_section(object: &object::File<'_>, symbol: &object::Symbol<'_, '_>) -> u64 {
    let section = symbol
        .section_index()
        .and_then(|index| object.section_by_index(index).ok());
    let end = section.map_or(0, |section| {
        section.address().saturating_add(section.size())
    });
    end.saturating_sub(symbol.address())
        .min(UNSIZED_SYMBOL_BYTES)
}

fn span_of_segments(object: &object::File<'_>) -> u64 {
    let start = object
        .segments()
        .map(|segment| segment.address())
        .min()
        .unwrap_or(0);
    object
        .segments()
        .map(|segment| segment.address().saturating_add(segment.size()) - start)
        .max()
        .unwrap_or(0)
}

/// The image's store keys and its size when loaded.
fn describe_image<Headers: ImageNtHeaders>(image: &PeFile<'_, Headers>) -> (WindowsKeys, u64) {
    let size = image.nt_headers().optional_header().size_of_image();
    let time_stamp = image
        .nt_headers()
        .file_header()
        .time_date_stamp
        .get(LittleEndian);
    let mut keys = WindowsKeys {
        image: format!("{time_stamp:08X}{size:x}"),
        ..WindowsKeys::default()
    };
    if let Ok(Some(record)) = image.pdb_info() {
        let mut guid = record.guid();
        // A GUID's first three fields are stored little-endian.
        [0..4, 4..6, 6..8]
            .into_iter()
            .for_each(|field| guid[field].reverse());
        keys.pdb = format!("{}{:X}", hex(&guid).to_ascii_uppercase(), record.age());
        keys.pdb_name = safe_name(&String::from_utf8_lossy(record.path()))
            .unwrap_or_default()
            .to_owned();
    }
    (keys, size.into())
}

/// Exports have no sizes. Where the exception table lists the start of every function, it keeps
/// the private ones from taking the name of the export before them.
fn add_exports<Headers: ImageNtHeaders>(
    image: &PeFile<'_, Headers>,
    table: &mut SymbolTableBuilder,
) {
    let address = |rva: u32| image.relative_address_base().wrapping_add(rva.into());
    let entry_bytes = if image.architecture() == Architecture::Aarch64 {
        ARM_EXCEPTION_ENTRY_BYTES
    } else {
        X86_EXCEPTION_ENTRY_BYTES
    };
    let functions = image
        .section_by_name(".pdata")
        .and_then(|section| section.data().ok())
        .unwrap_or_default();
    for start in functions
        .chunks_exact(entry_bytes)
        .filter_map(<[u8]>::first_chunk)
    {
        table.push(address(u32::from_le_bytes(*start)), 0, 0, "");
    }
    let exports = image
        .export_table()
        .ok()
        .flatten()
        .and_then(|exports| exports.exports().ok());
    for export in exports.iter().flatten() {
        if let (Some(name), object::read::pe::ExportTarget::Address(rva)) =
            (export.name, export.target)
        {
            let name = String::from_utf8_lossy(name);
            // Each system call is exported as `NtClose` and as `ZwClose`.
            table.push(
                address(rva),
                UNSIZED_SYMBOL_BYTES,
                2 - u8::from(name.starts_with("Zw")),
                &name,
            );
        }
    }
}
