//! Finds a binary's unwind tables, and the rules in them that could loop for ever.
//!
//! A rule in such a table can be a small program. framehop runs it with no limit on its steps.

use std::ops::{Deref, Range};
use std::sync::Arc;

use framehop::ExplicitModuleSectionInfo;
use gimli::{
    BaseAddresses, CallFrameInstruction, CallFrameInstructionIter, CieOrFde, DebugFrame, EhFrame,
    EhFrameHdr, EhFrameOffset, EndianSlice, FrameDescriptionEntry, LittleEndian, UnwindSection,
};
use object::{Object, ObjectSection};

use crate::symbols::formats::binary::Binary;

const ADDRESS_BYTES: u8 = 8;
/// Shared rules are read again for each function. Compilers write a few dozen bytes of them.
const MAX_SHARED_ENTRY_BYTES: usize = 1024;

type TableReader<'a> = EndianSlice<'a, LittleEndian>;
pub(crate) type UnwindTables = ExplicitModuleSectionInfo<Section>;

/// A section of a mapped file, shared by all the processes that load it.
#[derive(Clone, Default)]
pub(crate) struct Section(Option<Arc<Binary>>, Range<usize>);

impl Deref for Section {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.0
            .as_ref()
            .and_then(|file| file.bytes.get(self.1.clone()))
            .unwrap_or_default()
    }
}

/// `None` if they have no index and a rule in them may loop. With an index, which large files have,
/// each function is left to [`may_loop_at`].
pub(crate) fn unwind_tables(file: &Arc<Binary>) -> Option<UnwindTables> {
    let object = file.object()?;
    let addresses = |name| {
        object
            .section_by_name(name)
            .map(|s| s.address()..s.address().saturating_add(s.size()))
    };
    let bytes = |name| {
        let stored = object.section_by_name(name)?.compressed_file_range().ok()?;
        let range =
            stored.offset as usize..stored.offset.checked_add(stored.compressed_size)? as usize;
        (stored.format == object::CompressionFormat::None)
            .then(|| Section(Some(Arc::clone(file)), range))
    };
    let tables = UnwindTables {
        text_svma: addresses(".text"),
        got_svma: addresses(".got"),
        eh_frame_svma: addresses(".eh_frame"),
        eh_frame: bytes(".eh_frame"),
        eh_frame_hdr_svma: addresses(".eh_frame_hdr"),
        eh_frame_hdr: bytes(".eh_frame_hdr"),
        debug_frame: bytes(".debug_frame"),
        ..UnwindTables::default()
    };
    let bases = base_addresses(&tables);
    // This is the unwinder's order of choice.
    let may_loop = match (&tables.eh_frame, &tables.debug_frame) {
        (Some(_), _) if tables.eh_frame_hdr.is_some() => false,
        (Some(bytes), _) => any_function_may_loop(&eh_frame(bytes), &bases),
        (None, Some(bytes)) => any_function_may_loop(&debug_frame(bytes), &bases),
        (None, None) => false,
    };
    (!may_loop).then_some(tables)
}

/// Whether the index leads from this address, as symbols count, to a rule that may loop.
pub(super) fn may_loop_at(tables: &UnwindTables, address: u64) -> bool {
    // What cannot be read here, the unwinder cannot read either.
    let entry = entry_near(tables, address).zip(tables.eh_frame.as_ref());
    entry.is_some_and(|(function, bytes)| {
        function_may_loop(&eh_frame(bytes), &base_addresses(tables), &function)
    })
}

fn base_addresses(tables: &UnwindTables) -> BaseAddresses {
    let start = |addresses: &Option<Range<u64>>| addresses.as_ref().map_or(0, |range| range.start);
    BaseAddresses::default()
        .set_eh_frame(start(&tables.eh_frame_svma))
        .set_eh_frame_hdr(start(&tables.eh_frame_hdr_svma))
        .set_text(start(&tables.text_svma))
        .set_got(start(&tables.got_svma))
}

fn eh_frame(bytes: &[u8]) -> EhFrame<TableReader<'_>> {
    let mut table = EhFrame::new(bytes, LittleEndian);
    table.set_address_size(ADDRESS_BYTES);
    table
}

fn debug_frame(bytes: &[u8]) -> DebugFrame<TableReader<'_>> {
    let mut table = DebugFrame::new(bytes, LittleEndian);
    table.set_address_size(ADDRESS_BYTES);
    table
}

fn offset_in_index(index: &[u8], bases: &BaseAddresses, address: u64) -> Option<EhFrameOffset> {
    let index = EhFrameHdr::new(index, LittleEndian)
        .parse(bases, ADDRESS_BYTES)
        .ok()?;
    let rows = index.table()?;
    rows.pointer_to_offset(rows.lookup(address, bases).ok()?)
        .ok()
}

fn any_function_may_loop<'a>(
    table: &impl UnwindSection<TableReader<'a>>,
    bases: &BaseAddresses,
) -> bool {
    let mut entries = table.entries(bases);
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(unparsed) = entry
            && let Ok(function) = unparsed.parse(UnwindSection::cie_from_offset)
            && function_may_loop(table, bases, &function)
        {
            return true;
        }
    }
    false
}

/// A function has rules that it shares with others, and its own.
fn function_may_loop<'a>(
    table: &impl UnwindSection<TableReader<'a>>,
    bases: &BaseAddresses,
    function: &FrameDescriptionEntry<TableReader<'a>>,
) -> bool {
    function.cie().entry_len() > MAX_SHARED_ENTRY_BYTES
        || rules_may_loop(table, function.cie().instructions(table, bases))
        || rules_may_loop(table, function.instructions(table, bases))
}

fn rules_may_loop<'a>(
    table: &impl UnwindSection<TableReader<'a>>,
    mut rules: CallFrameInstructionIter<'_, TableReader<'a>>,
) -> bool {
    while let Ok(Some(rule)) = rules.next() {
        if let CallFrameInstruction::DefCfaExpression { expression }
        | CallFrameInstruction::Expression { expression, .. }
        | CallFrameInstruction::ValExpression { expression, .. } = rule
            && let Ok(program) = expression.get(table)
            && may_jump_back(&program.0)
        {
            return true;
        }
    }
    false
}

/// Every byte counts as an operation's start, since a jump can land inside an operation.
fn may_jump_back(program: &[u8]) -> bool {
    let jumps = [gimli::DW_OP_skip.0, gimli::DW_OP_bra.0];
    program
        .windows(3)
        .any(|bytes| jumps.contains(&bytes[0]) && i16::from_le_bytes([bytes[1], bytes[2]]) < 0)
}

/// The addresses of the function at an address, as symbols count. Even a stripped file has them, for
/// unwinding.
pub(crate) fn function_at(tables: &UnwindTables, address: u64) -> Option<Range<u64>> {
    let function = entry_near(tables, address).filter(|function| function.contains(address))?;
    Some(function.initial_address()..function.end_address())
}

/// The entry to which the index leads from an address.
fn entry_near(
    tables: &UnwindTables,
    address: u64,
) -> Option<FrameDescriptionEntry<TableReader<'_>>> {
    let bases = base_addresses(tables);
    let offset = offset_in_index(tables.eh_frame_hdr.as_ref()?, &bases, address)?;
    eh_frame(tables.eh_frame.as_ref()?)
        .fde_from_offset(&bases, offset, EhFrame::cie_from_offset)
        .ok()
}
