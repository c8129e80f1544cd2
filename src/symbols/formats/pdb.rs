//! Lines and inlined calls from PDB files.

use std::path::Path;

use pdb_addr2line::pdb::{FallibleIterator, PDB, SymbolData};
use pdb_addr2line::{ContextPdbData, TypeFormatterFlags};

use super::symbol_table::{SymbolTable, SymbolTableBuilder};
use crate::symbols::frame::{Resolved, SymbolFrame};
use crate::symbols::locate::open::open_regular;
use crate::util::panics;

/// The PDB's GUID and age, as a symbol store writes them.
pub(crate) fn pdb_key(path: &Path) -> Option<String> {
    panics::catch(|| {
        let mut pdb = PDB::open(open_regular(path)?).ok()?;
        let header = pdb.pdb_information().ok()?;
        // Tools that edit a PDB raise the header's age; the image knows the linker's.
        let age = pdb
            .debug_information()
            .ok()
            .and_then(|linked| linked.age())
            .unwrap_or(header.age);
        Some(format!("{:X}{age:X}", header.guid.simple()))
    })?
}

/// Takes all addresses at once, because the PDB's index cannot outlive the call.
pub(crate) fn resolve_in_pdb(path: &Path, rvas: &[u64]) -> Option<Vec<Resolved>> {
    let data = ContextPdbData::try_from_pdb(PDB::open(open_regular(path)?).ok()?).ok()?;
    let flags = TypeFormatterFlags::default() | TypeFormatterFlags::NO_ARGUMENTS;
    let context = data.make_context_with_formatter_flags(flags).ok()?;
    let function_at = |&rva: &u64| {
        let found = context.find_frames(rva.try_into().ok()?).ok()??;
        let frames = found.frames.into_iter().filter_map(|frame| {
            let file = frame.file.unwrap_or_default().into_owned();
            Some(SymbolFrame {
                symbol: frame.function?,
                file,
                line: frame.line.unwrap_or(0),
            })
        });
        let function = found.end_rva.map(|end| found.start_rva.into()..end.into());
        Some(Resolved {
            code_shift: 0,
            frames: frames.collect(),
            function,
        })
    };
    Some(
        rvas.iter()
            .map(|rva| function_at(rva).unwrap_or_default())
            .collect(),
    )
}

/// The methods of a PDB that .NET's NGen wrote, as PerfView packs them, and the image's size.
///
/// Such a PDB has only public symbols, and gives only the sizes of the sections. They follow the
/// image's header page by page, which the caller can check against the size.
pub(crate) fn ngen_methods(path: &Path) -> Option<(SymbolTable, u64)> {
    const PAGE_BYTES: u64 = 4096;
    let mut pdb = PDB::open(open_regular(path)?).ok()?;
    let headers = pdb
        .sections()
        .ok()?
        .filter(|headers| headers.iter().all(|header| header.name().is_empty()))?;
    let mut sections = Vec::new();
    let mut image_size = PAGE_BYTES;
    for size in headers.iter().map(|header| u64::from(header.virtual_size)) {
        sections.push(image_size..image_size + size);
        image_size += size.next_multiple_of(PAGE_BYTES);
    }
    let symbols = pdb.global_symbols().ok()?;
    let mut table = SymbolTableBuilder::default();
    let mut symbols = symbols.iter();
    while let Some(symbol) = symbols.next().ok()? {
        let Ok(SymbolData::Public(method)) = symbol.parse() else {
            continue;
        };
        let Some(section) = sections.get(usize::from(method.offset.section).wrapping_sub(1)) else {
            continue;
        };
        // Such as `[COLD] System.Xml.XmlReader.Create(System.String)`.
        let start = section.start + u64::from(method.offset.offset);
        let name = method.name.to_string();
        let name = name
            .trim_start_matches("[COLD] ")
            .split('(')
            .next()
            .unwrap_or_default();
        table.push(start, section.end.saturating_sub(start), 0, name);
    }
    Some((table.finish(), image_size))
}
