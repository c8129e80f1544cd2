//! An entry of a stack as a user of the library reads or gives it.

use super::code::{Code, FrameKind, LineRow, LocationId, LocationRow, MappingId};
use super::layer::Layer;

/// A place in a function. An address in inlined code has several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Line<'a> {
    /// The function's name, as it is shown.
    pub function: &'a str,
    /// The function's name before demangling.
    pub system_name: &'a str,
    /// The function's source file; empty if unknown.
    pub file: &'a str,
    /// The line at which it starts; 0 if unknown.
    pub start_line: i64,
    /// From 1; 0 if unknown.
    pub line: i64,
    /// From 1; 0 if unknown.
    pub column: i64,
    /// Whether it is code, or stands for something such as a thread.
    pub kind: FrameKind,
}

impl<'a> Line<'a> {
    /// Somewhere in this function.
    pub fn new(function: &'a str) -> Self {
        Self {
            function,
            ..Self::default()
        }
    }

    /// Sets the source file and the line.
    #[must_use]
    pub fn at(self, file: &'a str, line: i64) -> Self {
        Self { file, line, ..self }
    }

    /// Marks the frame as something other than code.
    #[must_use]
    pub fn of_kind(self, kind: FrameKind) -> Self {
        Self { kind, ..self }
    }
}

/// A module: a binary, or part of one, at a range of addresses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mapping<'a> {
    /// Where the binary was on the profiled machine.
    pub path: &'a str,
    /// ELF: the build id in lower-case hex. PE: `GUIDAGE` as in a symbol store, then `/` and
    /// the PDB's file name, then `/` and the image's own store key, each empty if unknown.
    pub build_id: &'a str,
    /// The first address.
    pub start: u64,
    /// The address after the last.
    pub limit: u64,
    /// Where `start` is in the file. 0 for a PE image, whose offsets are then RVAs.
    pub offset: u64,
    /// The module's addresses have been given their functions, so none is looked up again.
    pub has_functions: bool,
    /// They have been given their source files.
    pub has_filenames: bool,
    /// They have been given their lines.
    pub has_line_numbers: bool,
    /// They have been given the functions that were inlined there.
    pub has_inline_frames: bool,
}

impl<'a> Mapping<'a> {
    /// The binary at this path, with nothing else known of it.
    pub fn new(path: &'a str) -> Self {
        Self {
            path,
            ..Self::default()
        }
    }
}

/// One entry of a stack: an address, and the functions there.
#[derive(Clone, Copy, Debug)]
pub struct Location<'a> {
    code: &'a Code,
    id: LocationId,
}

impl<'a> Location<'a> {
    /// How stacks refer to it.
    pub fn id(self) -> LocationId {
        self.id
    }

    /// 0 if unknown.
    pub fn address(self) -> u64 {
        self.row().address
    }

    /// Innermost first: all but the last were inlined into the next. None without a symbol.
    pub fn lines(self) -> impl DoubleEndedIterator<Item = Line<'a>> + ExactSizeIterator + Clone {
        self.row().lines.iter().map(|line| self.code.line(line))
    }

    /// The location's module.
    pub fn mapping(self) -> Option<Mapping<'a>> {
        self.mapping_id().map(|id| self.code.mapping(id))
    }

    /// The index of the location's module among the profile's.
    pub fn mapping_id(self) -> Option<MappingId> {
        self.row().mapping
    }

    /// Its address from its module's base, as symbol servers count.
    pub(crate) fn relative_address(self) -> Option<u64> {
        let (mapping, offset) = self.code.module_offset(self.id)?;
        Some(offset.wrapping_add(mapping.code_shift))
    }

    /// What it is called for want of a symbol: `module+0xoffset`, or `0xaddress`.
    pub(crate) fn address_name(self) -> String {
        self.code.address_name(self.id)
    }

    /// Whether it is the kernel's, the system's or an application's.
    pub(crate) fn layer(self) -> Layer {
        self.code.layer(self.id)
    }

    /// The address follows a call, so its function and line are those of the byte before.
    pub(crate) fn is_return_address(self) -> bool {
        self.row().is_return_address
    }

    /// The linker gave several functions this one address.
    pub fn is_folded(self) -> bool {
        self.row().is_folded
    }

    fn row(self) -> &'a LocationRow {
        &self.code.locations[self.id]
    }
}

impl Code {
    pub fn location(&self, id: LocationId) -> Location<'_> {
        Location { code: self, id }
    }

    pub fn mapping(&self, id: MappingId) -> Mapping<'_> {
        let row = &self.mappings[id];
        Mapping {
            path: &self.strings[row.path],
            build_id: &self.strings[row.build_id],
            start: row.start,
            limit: row.limit,
            offset: row.offset,
            has_functions: row.has_functions,
            has_filenames: row.has_filenames,
            has_line_numbers: row.has_line_numbers,
            has_inline_frames: row.has_inline_frames,
        }
    }

    pub(super) fn line(&self, row: &LineRow) -> Line<'_> {
        let function = &self.functions[row.function];
        Line {
            function: &self.strings[function.name],
            system_name: &self.strings[function.system_name],
            file: &self.strings[function.file],
            start_line: function.start_line,
            line: row.line,
            column: row.column,
            kind: function.kind,
        }
    }
}
