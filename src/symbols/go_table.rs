//! Reads the table of functions and lines that every Go program has for its own tracebacks.
//!
//! The layout is that of Go 1.20 and later, for 64-bit little-endian machines.

use std::ops::Range;

use object::{Object, ObjectSection};

use super::binary::Binary;
use super::frame::SymbolFrame;

const MAGIC: [u8; 6] = [0xf1, 0xff, 0xff, 0xff, 0, 0];
const WORD_BYTES: usize = 8;
const SECTIONS: [&str; 2] = [".gopclntab", ".data.rel.ro.gopclntab"];
const DATA_SECTIONS: [&str; 3] = [".go.module", ".noptrdata", ".data"];
const MOST_INLINED: usize = 256;

/// Where the fields of the table's header are. The last five are offsets from its start.
mod header {
    pub const INSTRUCTION_BYTES: usize = 6;
    pub const FUNCTION_COUNT: usize = 8;
    pub const NAMES: usize = 32;
    pub const UNITS: usize = 40;
    pub const FILES: usize = 48;
    pub const VALUES: usize = 56;
    pub const FUNCTIONS: usize = 64;
}

/// The same for a function. Its tables by address follow it, and then the offsets of its data.
mod function {
    pub const NAME: usize = 4;
    pub const FILE_TABLE: usize = 20;
    pub const LINE_TABLE: usize = 24;
    pub const TABLE_COUNT: usize = 28;
    pub const UNIT: usize = 32;
    pub const DATA_COUNT: usize = 43;
    pub const BYTES: usize = 44;
    /// Which of those tables gives the inlined call at an address, and which data has the calls.
    pub const INLINE_TABLE: usize = 2;
    pub const INLINE_DATA: usize = 3;
}

mod inlined_call {
    pub const NAME: usize = 4;
    pub const CALLER_OFFSET: usize = 8;
    pub const BYTES: usize = 16;
}

/// Which words of the runtime's description of a module hold these addresses.
mod module {
    pub const NAMES: usize = 1;
    pub const TEXT: usize = 22;
    pub const FUNCTION_DATA: usize = 40;
}

fn u32_at(bytes: &[u8], offset: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?) as usize)
}

fn u64_at(bytes: &[u8], offset: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

fn text_at(bytes: &[u8], offset: usize) -> Option<String> {
    let text = std::ffi::CStr::from_bytes_until_nul(bytes.get(offset..)?).ok()?;
    Some(text.to_string_lossy().into_owned())
}

/// Where things are in the program's file.
#[derive(Debug)]
pub(super) struct GoTable {
    start: usize,
    text_address: u64,
    /// Without it, inlined code is named as the function that it is in, with no line.
    function_data: Option<usize>,
}

impl GoTable {
    pub fn find(file: &Binary) -> Option<Self> {
        let object = file.object()?;
        let section = SECTIONS
            .iter()
            .find_map(|name| object.section_by_name(name))?;
        let table = section
            .data()
            .ok()
            .filter(|table| table.starts_with(&MAGIC))?;
        let names_address = section
            .address()
            .checked_add(u64_at(table, header::NAMES)?)?;
        let is_module = |words: &&[u8]| {
            u64_at(words, 0) == Some(section.address())
                && u64_at(words, module::NAMES * WORD_BYTES) == Some(names_address)
        };
        let data = DATA_SECTIONS
            .iter()
            .filter_map(|name| object.section_by_name(name)?.data().ok());
        let module = data
            .flat_map(|data| {
                (0..data.len())
                    .step_by(WORD_BYTES)
                    .map(|start| &data[start..])
            })
            .find(is_module);
        let word = |index| u64_at(module?, index * WORD_BYTES);
        let in_file = |address: u64| {
            object.sections().find_map(|section| {
                let inside = address
                    .checked_sub(section.address())
                    .filter(|&inside| inside < section.size())?;
                usize::try_from(section.file_range()?.0.checked_add(inside)?).ok()
            })
        };
        Some(Self {
            start: section.file_range()?.0.try_into().ok()?,
            text_address: word(module::TEXT)
                .or_else(|| Some(object.section_by_name(".text")?.address()))?,
            function_data: word(module::FUNCTION_DATA).and_then(in_file),
        })
    }

    /// The functions at an address, innermost first, and the addresses of the outermost.
    pub fn frames(&self, file: &[u8], address: u64) -> Option<(Vec<SymbolFrame>, Range<u64>)> {
        let table = file.get(self.start..)?;
        let part = |field| table.get(u64_at(table, field)?.try_into().ok()?..);
        let mut offset = usize::try_from(address.checked_sub(self.text_address)?).ok()?;

        // Each entry has a function's start and where it is described. A last one has the end.
        let functions = part(header::FUNCTIONS)?;
        let count = usize::try_from(u64_at(table, header::FUNCTION_COUNT)?).ok()?;
        let entries = functions.as_chunks::<8>().0.get(..=count)?;
        let after = entries.partition_point(|entry| u32_at(entry, 0) <= Some(offset));
        let entry = entries[after.checked_sub(1)?];
        let start = u32_at(&entry, 0)?;
        let end = u32_at(entries.get(after)?, 0)?;
        let function = functions.get(u32_at(&entry, 4)?..)?;

        let step = usize::from(*table.get(header::INSTRUCTION_BYTES)?);
        let value = |field, offset: usize| {
            let place = u32_at(function, field).filter(|&place| place != 0)?;
            value_at(
                part(header::VALUES)?.get(place..)?,
                step,
                offset.checked_sub(start)?,
            )
        };
        let frame = |name: usize, offset| {
            let file = || {
                let index =
                    u32_at(function, function::UNIT)? + value(function::FILE_TABLE, offset)?;
                text_at(
                    part(header::FILES)?,
                    u32_at(part(header::UNITS)?, 4 * index)?,
                )
            };
            Some(SymbolFrame {
                symbol: text_at(part(header::NAMES)?, name)?,
                file: file().unwrap_or_default(),
                line: value(function::LINE_TABLE, offset).unwrap_or(0) as u32,
            })
        };

        let tables = u32_at(function, function::TABLE_COUNT)?;
        let inlined_call = |index: usize| {
            let has_calls =
                usize::from(*function.get(function::DATA_COUNT)?) > function::INLINE_DATA;
            let calls = u32_at(
                function,
                function::BYTES + 4 * (tables + function::INLINE_DATA),
            )
            .filter(|_| has_calls)?;
            file.get(self.function_data? + calls + index * inlined_call::BYTES..)
        };
        let name = u32_at(function, function::NAME)?;
        let extent = self.text_address.checked_add(start as u64)?
            ..self.text_address.checked_add(end as u64)?;
        let mut frames = Vec::new();
        while tables > function::INLINE_TABLE
            && frames.len() < MOST_INLINED
            && let Some(index) = value(function::BYTES + 4 * function::INLINE_TABLE, offset)
        {
            let Some(call) = inlined_call(index) else {
                return Some((
                    vec![SymbolFrame::named(&text_at(part(header::NAMES)?, name)?)],
                    extent,
                ));
            };
            frames.push(frame(u32_at(call, inlined_call::NAME)?, offset)?);
            offset = start + u32_at(call, inlined_call::CALLER_OFFSET)?;
        }
        frames.push(frame(name, offset)?);
        Some((frames, extent))
    }
}

/// The value at an offset into a function, or `None` if it is negative. The table has pairs of
/// varints: a change of the value, and how many instructions it then holds for.
fn value_at(mut table: &[u8], instruction_bytes: usize, offset: usize) -> Option<usize> {
    let mut next = || u32::try_from(prost::encoding::decode_varint(&mut table).ok()?).ok();
    let mut value = -1_i64;
    let mut end = 0;
    while end <= offset {
        let change = next().filter(|&change| change != 0 || end == 0)?;
        value += i64::from(change >> 1) ^ -i64::from(change & 1);
        end += next()? as usize * instruction_bytes;
    }
    value.try_into().ok()
}
