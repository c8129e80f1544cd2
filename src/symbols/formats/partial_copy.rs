//! Copies into memory the parts of an ELF file that name and unwind its code.
//!
//! The recorder neither maps a file nor keeps it open. Its owner could change it or cut it short,
//! and an open file keeps its file system from being unmounted.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use memmap2::{Mmap, MmapOptions};
use object::read::elf::{ElfFile, FileHeader, SectionHeader};
use object::{Endianness, Object, ObjectSection, ReadCache, elf};

/// A file whose needed parts are larger is copied without its DWARF, or else not at all.
const MAX_COPIED_BYTES: u64 = 2 << 30;
/// The loaded sections that symbols and unwinding need.
const NEEDED_SECTIONS: [&str; 4] = [".eh_frame", ".eh_frame_hdr", ".dynsym", ".dynstr"];
/// A Go program has one of these. Its table of functions refers to the rest of its data.
const GO_SECTIONS: [&str; 2] = [".gopclntab", ".go.buildinfo"];

/// How much of a file is copied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CopyDetail {
    /// Enough to unwind, and to name functions.
    Functions,
    /// Also its DWARF, for lines and inlined functions.
    Lines,
}

/// A copy as long as the file, in which all that is not needed is zeros that take no memory.
pub(crate) struct PartialCopy {
    pub bytes: Mmap,
    pub copied_bytes: u64,
    pub detail: CopyDetail,
}

pub(super) fn copy_of(mut file: &File, detail: CopyDetail) -> Option<PartialCopy> {
    let headers = ReadCache::new(file);
    let parts = match object::File::parse(&headers).ok()? {
        object::File::Elf32(elf) => needed_parts(&elf, detail),
        object::File::Elf64(elf) => needed_parts(&elf, detail),
        _ => return None,
    };
    let length = |part: &Range<u64>| part.end - part.start;
    let copied_bytes = parts.iter().map(length).fold(0, u64::saturating_add);
    if copied_bytes > MAX_COPIED_BYTES {
        return (detail == CopyDetail::Lines).then(|| copy_of(file, CopyDetail::Functions))?;
    }
    let mut options = MmapOptions::new();
    options.len(file.metadata().ok()?.len().try_into().ok()?);
    let mut bytes = options.no_reserve_swap().map_anon().ok()?;
    for part in parts {
        file.seek(SeekFrom::Start(part.start)).ok()?;
        let part = usize::try_from(part.start).ok()?..usize::try_from(part.end).ok()?;
        file.read_exact(bytes.get_mut(part)?).ok()?;
    }
    Some(PartialCopy {
        bytes: bytes.make_read_only().ok()?,
        copied_bytes,
        detail,
    })
}

fn needed_parts<'a, Header: FileHeader<Endian = Endianness>>(
    file: &ElfFile<'a, Header, &'a ReadCache<&File>>,
    detail: CopyDetail,
) -> Vec<Range<u64>> {
    let (header, endian) = (file.elf_header(), file.endian());
    let part = |(start, size): (u64, u64)| start..start.saturating_add(size);
    let mut parts = vec![
        0..size_of::<Header>() as u64,
        part((
            header.e_phoff(endian).into(),
            size_of_val(file.elf_program_headers()) as u64,
        )),
        part((
            header.e_shoff(endian).into(),
            (file.elf_section_table().len() * size_of::<Header::SectionHeader>()) as u64,
        )),
    ];
    let is_go = GO_SECTIONS
        .iter()
        .any(|name| file.section_by_name(name).is_some());
    for section in file.sections() {
        let name = section.name().unwrap_or_default();
        let flags = section.elf_section_header().sh_flags(endian);
        let is_dwarf = name.starts_with(".debug_") || name.starts_with(".zdebug_");
        let is_needed = if is_dwarf {
            detail == CopyDetail::Lines || name == ".debug_frame"
        } else if flags.contains(elf::SHF_ALLOC) {
            NEEDED_SECTIONS.contains(&name)
                || name.starts_with(".note")
                || is_go && !flags.contains(elf::SHF_EXECINSTR)
        } else {
            true
        };
        parts.extend(section.file_range().filter(|_| is_needed).map(part));
    }
    parts
}
