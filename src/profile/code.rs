//! The code that stacks point into: modules, addresses, functions and lines.

use smallvec::SmallVec;

use super::layer::FIRST_KERNEL_ADDRESS;
use crate::util::intern::{StrId, Strings, id};
use crate::util::text::file_name;

id! {
    /// A module of one profile or trace.
    pub MappingId => MappingRow
}
id!(pub(crate) FunctionId => FunctionRow);
id! {
    /// An entry of a stack, in one profile or trace.
    pub LocationId => LocationRow
}

/// A [`super::Mapping`] as it is stored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct MappingRow {
    pub start: u64,
    pub limit: u64,
    pub offset: u64,
    /// Code that a JIT wrote has the path of its perf map, `/tmp/perf-PID.map`, and starts at 0.
    pub path: StrId,
    pub build_id: StrId,
    /// Tells apart files that have one path and no build id; otherwise 0.
    pub inode: u64,
    /// Where the linker wrote its PDB; empty if unknown.
    pub debug_path: StrId,
    /// What to add to an offset for the address from the module's base; 0 unless its file was read.
    pub code_shift: u64,
    /// The module is the kernel's, though its addresses no longer show that.
    pub is_kernel: bool,
    pub has_functions: bool,
    pub has_filenames: bool,
    pub has_line_numbers: bool,
    pub has_inline_frames: bool,
}

impl MappingRow {
    /// Whether it does not say where the module was, so that its addresses are not offsets.
    pub fn is_absolute(&self) -> bool {
        self.start == 0 && self.limit == 0 && self.offset == 0
    }
}

/// What a frame stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FrameKind {
    /// A function.
    #[default]
    Code,
    /// The thread that a stack is of.
    Thread,
    /// That thread's process.
    Process,
    /// The interrupt that a stack is of.
    Interrupt,
    /// What stands between the two sides of a [flattened](super::Profile::flattened) sample.
    Joint,
}

impl FrameKind {
    /// What a frame of this kind is called, so that it is not taken for a function: `thread
    /// poller`.
    pub(crate) fn frame_name(self, name: &str) -> String {
        [self.prefix(), name].concat()
    }

    /// Undoes [`Self::frame_name`], for where there is little room.
    pub(crate) fn bare_name(self, frame_name: &str) -> &str {
        frame_name.strip_prefix(self.prefix()).unwrap_or(frame_name)
    }

    fn prefix(self) -> &'static str {
        match self {
            Self::Thread => "thread ",
            Self::Process => "process ",
            Self::Code | Self::Interrupt | Self::Joint => "",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct FunctionRow {
    pub name: StrId,
    /// The name before demangling.
    pub system_name: StrId,
    pub file: StrId,
    pub start_line: i64,
    pub kind: FrameKind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct LineRow {
    pub function: FunctionId,
    pub line: i64,
    pub column: i64,
}

/// One entry of a stack.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct LocationRow {
    pub mapping: Option<MappingId>,
    pub address: u64,
    /// Innermost first: all but the last were inlined into the next. Empty without a symbol.
    pub lines: SmallVec<[LineRow; 1]>,
    pub is_folded: bool,
    /// The address follows a call, so its function and line are those of the byte before.
    pub is_return_address: bool,
    /// Without a symbol, how far the address is into its function. 0 if that is unknown.
    pub bytes_into_function: u32,
}

/// Everything that a [`LocationId`] leads to.
#[derive(Clone, Debug, Default)]
pub(crate) struct Code {
    pub strings: Strings,
    pub mappings: Vec<MappingRow>,
    pub functions: Vec<FunctionRow>,
    pub locations: Vec<LocationRow>,
}

impl Code {
    pub fn add_mapping(&mut self, mapping: MappingRow) -> MappingId {
        self.mappings.push(mapping);
        MappingId::new(self.mappings.len() - 1)
    }

    pub fn add_function(&mut self, function: FunctionRow) -> FunctionId {
        self.functions.push(function);
        FunctionId::new(self.functions.len() - 1)
    }

    pub fn add_location(&mut self, location: LocationRow) -> LocationId {
        self.locations.push(location);
        LocationId::new(self.locations.len() - 1)
    }

    /// Adds a frame that has a name and nothing else.
    pub fn add_named(&mut self, name: &str, kind: FrameKind) -> LocationId {
        let name = self.strings.intern(name);
        let function = self.add_function(FunctionRow {
            name,
            kind,
            ..FunctionRow::default()
        });
        let lines = SmallVec::from_buf([LineRow {
            function,
            ..LineRow::default()
        }]);
        self.add_location(LocationRow {
            lines,
            ..LocationRow::default()
        })
    }

    pub fn kind(&self, location: LocationId) -> FrameKind {
        self.locations[location]
            .lines
            .first()
            .map_or(FrameKind::Code, |line| self.functions[line.function].kind)
    }

    /// The location's module and its offset there: a file offset for ELF, an RVA for PE.
    pub fn module_offset(&self, location: LocationId) -> Option<(&MappingRow, u64)> {
        let location = &self.locations[location];
        let mapping = &self.mappings[location.mapping?];
        Some((
            mapping,
            location
                .address
                .wrapping_sub(mapping.start)
                .wrapping_add(mapping.offset),
        ))
    }

    /// What a frame without a symbol is called: `module+0xoffset`, or `0xaddress`. The offset is that
    /// of its function's start, if that is known.
    pub fn address_name(&self, location: LocationId) -> String {
        if self.locations[location].address >= FIRST_KERNEL_ADDRESS {
            return self.kernel_address_name(location);
        }
        match self.module_offset(location) {
            Some((mapping, offset))
                if offset <= u32::MAX.into()
                    && mapping.path != StrId::default()
                    && !self.strings[mapping.path].ends_with(".map") =>
            {
                let start =
                    offset.saturating_sub(self.locations[location].bytes_into_function.into());
                format!("{}+{start:#x}", file_name(&self.strings[mapping.path]))
            }
            _ => format!("{:#x}", self.locations[location].address),
        }
    }
}
