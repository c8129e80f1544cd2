//! Reads the table of functions and lines that every Go program has for its own tracebacks.
//!
//! The layouts are those of Go 1.16 and later, for 64-bit little-endian machines.

use std::ops::Range;

use object::{Object, ObjectSection};

use super::binary::Binary;
use crate::symbols::frame::SymbolFrame;

const WORD_BYTES: usize = 8;
const SECTIONS: [&str; 2] = [".gopclntab", ".data.rel.ro.gopclntab"];
const DATA_SECTIONS: [&str; 3] = [".go.module", ".noptrdata", ".data"];
const MAX_INLINED: usize = 256;

/// Where the first fields of the table's header are.
mod header {
    pub const INSTRUCTION_BYTES: usize = 6;
    pub const FUNCTION_COUNT: usize = 8;
}

/// The parts of the table, in the order in which its header has their offsets.
#[derive(Clone, Copy)]
enum Part {
    Names,
    Units,
    Files,
    Values,
    Functions,
}

/// Where the fields of a function's entry are, from the end of its address. Its tables by address
/// follow it, and then the places of its data.
mod function {
    pub const NAME: usize = 0;
    pub const FILE_TABLE: usize = 16;
    pub const LINE_TABLE: usize = 20;
    pub const TABLE_COUNT: usize = 24;
    pub const UNIT: usize = 28;
    /// Which of those tables gives the inlined call at an address, and which data has the calls.
    pub const INLINE_TABLE: usize = 2;
    pub const INLINE_DATA: usize = 3;
}

/// Which words of the runtime's description of a module hold these addresses.
mod module {
    pub const NAMES: usize = 1;
    pub const TEXT: usize = 22;
}

/// What differs between versions of Go.
#[derive(Debug)]
struct Layout {
    magic: [u8; 6],
    /// Where the header has the offset of the first [`Part`].
    parts: usize,
    /// Code and data are given by addresses if this is 8, and else by offsets.
    address_bytes: usize,
    /// The size of a function's entry without its address. Its last byte counts its data.
    function_bytes: usize,
    /// The word of the module's description with the address that offsets of data count from.
    data_base: Option<usize>,
    /// An inlined call's size, and where it has its name. Its caller's offset follows that.
    call_bytes: usize,
    call_name: usize,
}

const GO_1_16: Layout = Layout {
    magic: [0xfa, 0xff, 0xff, 0xff, 0, 0],
    parts: 24,
    address_bytes: 8,
    function_bytes: 36,
    data_base: None,
    call_bytes: 20,
    call_name: 12,
};
const GO_1_18: Layout = Layout {
    magic: [0xf0, 0xff, 0xff, 0xff, 0, 0],
    parts: 32,
    address_bytes: 4,
    data_base: Some(38),
    ..GO_1_16
};
const GO_1_20: Layout = Layout {
    magic: [0xf1, 0xff, 0xff, 0xff, 0, 0],
    function_bytes: 40,
    data_base: Some(40),
    call_bytes: 16,
    call_name: 4,
    ..GO_1_18
};

impl Layout {
    fn address_at(&self, bytes: &[u8], offset: usize) -> Option<u64> {
        match self.address_bytes {
            WORD_BYTES => u64_at(bytes, offset),
            _ => Some(u32_at(bytes, offset)? as u64),
        }
    }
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
pub(crate) struct GoTable {
    layout: &'static Layout,
    start: usize,
    /// What the places of code count from.
    code_base: u64,
    /// What the places of data count from. Without it, inlined code is named as the function that it
    /// is in, with no line.
    data_base: Option<u64>,
    /// Each section's addresses, and where it is in the file.
    sections: Vec<(Range<u64>, u64)>,
}

impl GoTable {
    pub fn find(file: &Binary) -> Option<Self> {
        let object = file.object()?;
        let section = SECTIONS
            .iter()
            .find_map(|name| object.section_by_name(name))?;
        let table = section.data().ok()?;
        let layout = [&GO_1_16, &GO_1_18, &GO_1_20]
            .into_iter()
            .find(|layout| table.starts_with(&layout.magic))?;
        let names_address = section
            .address()
            .checked_add(u64_at(table, layout.parts)?)?;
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
        let (code_base, data_base) = match layout.data_base {
            Some(data_base) => (
                word(module::TEXT).or_else(|| Some(object.section_by_name(".text")?.address()))?,
                word(data_base),
            ),
            None => (0, Some(0)),
        };
        let extent = |section: object::Section<'_, '_>| {
            let (start, size) = section.file_range()?;
            Some((
                section.address()..section.address().checked_add(size)?,
                start,
            ))
        };
        Some(Self {
            layout,
            start: section.file_range()?.0.try_into().ok()?,
            code_base,
            data_base,
            sections: object
                .sections()
                .filter(|section| section.address() != 0)
                .filter_map(extent)
                .collect(),
        })
    }

    fn part<'a>(&self, table: &'a [u8], part: Part) -> Option<&'a [u8]> {
        let offset = u64_at(table, self.layout.parts + part as usize * WORD_BYTES)?;
        table.get(offset.try_into().ok()?..)
    }

    /// The entry of the function at an address, from the end of its own address on, and its extent.
    fn function_at<'a>(&self, table: &'a [u8], address: u64) -> Option<(&'a [u8], Range<u64>)> {
        // Each row has a function's start and where it is described. A last one has the end.
        let functions = self.part(table, Part::Functions)?;
        let width = self.layout.address_bytes;
        let cell = |row: usize, column| {
            self.layout
                .address_at(functions, row.checked_mul(2 * width)? + column * width)
        };
        let start = |row| self.code_base.checked_add(cell(row, 0)?);
        let mut rows = 0..usize::try_from(u64_at(table, header::FUNCTION_COUNT)?).ok()?;
        while rows.len() > 1 {
            let middle = rows.start.midpoint(rows.end);
            if start(middle)? <= address {
                rows.start = middle;
            } else {
                rows.end = middle;
            }
        }
        let extent = Some(start(rows.start)?..start(rows.end)?)
            .filter(|extent| extent.contains(&address))?;
        let entry = functions.get(cell(rows.start, 1)?.try_into().ok()?..)?;
        Some((entry.get(width..)?, extent))
    }

    /// The calls that were inlined into a function.
    fn inlined_calls<'a>(&self, file: &'a [u8], function: &[u8]) -> Option<&'a [u8]> {
        let layout = self.layout;
        if usize::from(*function.get(layout.function_bytes - 1)?) <= function::INLINE_DATA {
            return None;
        }
        let places = (layout.function_bytes + 4 * u32_at(function, function::TABLE_COUNT)?)
            .next_multiple_of(layout.address_bytes);
        let place = layout.address_at(
            function,
            places + function::INLINE_DATA * layout.address_bytes,
        )?;
        let address = self.data_base?.checked_add(place)?;
        let (addresses, start) = self
            .sections
            .iter()
            .find(|(addresses, _)| addresses.contains(&address))?;
        file.get(
            start
                .checked_add(address - addresses.start)?
                .try_into()
                .ok()?..,
        )
    }

    /// The functions at an address, innermost first, and the addresses of the outermost.
    pub fn frames(&self, file: &[u8], address: u64) -> Option<(Vec<SymbolFrame>, Range<u64>)> {
        let table = file.get(self.start..)?;
        let part = |part| self.part(table, part);
        let (function, extent) = self.function_at(table, address)?;
        let step = usize::from(*table.get(header::INSTRUCTION_BYTES)?);
        let value = |field, offset| {
            let table_offset = u32_at(function, field).filter(|&table_offset| table_offset != 0)?;
            value_at(part(Part::Values)?.get(table_offset..)?, step, offset)
        };
        let frame = |name: usize, offset| {
            let file = || {
                let index =
                    u32_at(function, function::UNIT)? + value(function::FILE_TABLE, offset)?;
                text_at(part(Part::Files)?, u32_at(part(Part::Units)?, 4 * index)?)
            };
            Some(SymbolFrame {
                symbol: text_at(part(Part::Names)?, name)?,
                file: file().unwrap_or_default(),
                line: value(function::LINE_TABLE, offset).unwrap_or(0) as u32,
            })
        };

        let layout = self.layout;
        let name = u32_at(function, function::NAME)?;
        let mut offset = usize::try_from(address - extent.start).ok()?;
        let mut frames = Vec::new();
        while u32_at(function, function::TABLE_COUNT)? > function::INLINE_TABLE
            && frames.len() < MAX_INLINED
            && let Some(index) = value(layout.function_bytes + 4 * function::INLINE_TABLE, offset)
        {
            let calls = self.inlined_calls(file, function);
            let Some(call) = calls.and_then(|calls| calls.get(index * layout.call_bytes..)) else {
                return Some((
                    vec![SymbolFrame::named(&text_at(part(Part::Names)?, name)?)],
                    extent,
                ));
            };
            frames.push(frame(u32_at(call, layout.call_name)?, offset)?);
            offset = u32_at(call, layout.call_name + 4)?;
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
