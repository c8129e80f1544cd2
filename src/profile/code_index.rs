//! Adds modules, functions and locations to a [`Code`], each distinct one once.

use foldhash::HashMap;

use super::code::{
    Code, FunctionId, FunctionRow, LineRow, LocationId, LocationRow, MappingId, MappingRow,
};
use super::location::{Line, Mapping};
use crate::util::intern::StrId;

/// An index that knows only what was added through it, and is always given the same code.
#[derive(Clone, Debug, Default)]
pub(crate) struct CodeIndex {
    mappings: HashMap<MappingRow, MappingId>,
    functions: HashMap<FunctionRow, FunctionId>,
    locations: HashMap<LocationRow, LocationId>,
}

impl CodeIndex {
    pub fn mapping(&mut self, code: &mut Code, mapping: Mapping<'_>) -> MappingId {
        let row = MappingRow {
            code_shift: 0,
            inode: 0,
            is_kernel: false,
            debug_path: StrId::default(),
            path: code.strings.intern(mapping.path),
            build_id: code.strings.intern(mapping.build_id),
            start: mapping.start,
            limit: mapping.limit,
            offset: mapping.offset,
            has_functions: mapping.has_functions,
            has_filenames: mapping.has_filenames,
            has_line_numbers: mapping.has_line_numbers,
            has_inline_frames: mapping.has_inline_frames,
        };
        *self
            .mappings
            .entry(row)
            .or_insert_with_key(|row| code.add_mapping(row.clone()))
    }

    pub fn line(&mut self, code: &mut Code, line: Line<'_>) -> LineRow {
        let row = FunctionRow {
            name: code.strings.intern(line.function),
            system_name: code.strings.intern(line.system_name),
            file: code.strings.intern(line.file),
            start_line: line.start_line,
            kind: line.kind,
        };
        let function = *self
            .functions
            .entry(row)
            .or_insert_with_key(|row| code.add_function(row.clone()));
        LineRow {
            function,
            line: line.line,
            column: line.column,
        }
    }

    pub fn location_row(&mut self, code: &mut Code, row: LocationRow) -> LocationId {
        *self
            .locations
            .entry(row)
            .or_insert_with_key(|row| code.add_location(row.clone()))
    }

    pub fn location(
        &mut self,
        code: &mut Code,
        mapping: Option<Mapping<'_>>,
        address: u64,
        lines: &[Line<'_>],
    ) -> LocationId {
        let row = LocationRow {
            mapping: mapping.map(|mapping| self.mapping(code, mapping)),
            address,
            lines: lines.iter().map(|&line| self.line(code, line)).collect(),
            ..LocationRow::default()
        };
        self.location_row(code, row)
    }
}
