//! The code that stacks point into: modules, addresses, functions and lines.

use smallvec::SmallVec;

use crate::intern::{StrId, Strings, id};

id!(MappingId => Mapping);
id!(FunctionId => Function);
id!(LocationId => Location);

/// A binary, or part of one, at a range of addresses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Mapping {
    pub start: u64,
    pub limit: u64,
    /// Where `start` is in the file. 0 for a PE image, whose offsets are then RVAs.
    pub offset: u64,
    /// Code that a JIT wrote has the path of its perf map, `/tmp/perf-PID.map`, and starts at 0.
    pub path: StrId,
    /// ELF: the build id in lower-case hex. PE: `GUIDAGE` as in a symbol store, then `/` and
    /// the PDB's file name, then `/` and the image's own store key, each empty if unknown.
    pub build_id: StrId,
    pub has_functions: bool,
    pub has_filenames: bool,
    pub has_line_numbers: bool,
    pub has_inline_frames: bool,
}

/// What a frame stands for. All but `Code` are pseudo-frames, which only traces have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum FrameKind {
    #[default]
    Code,
    Thread,
    Process,
    Interrupt,
    /// The `--` between a woken stack and its waker's. See [`super::Profile`].
    Wakes,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Function {
    pub name: StrId,
    /// The name before demangling.
    pub system_name: StrId,
    pub file: StrId,
    pub start_line: i64,
    pub kind: FrameKind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Line {
    pub function: FunctionId,
    pub line: i64,
    pub column: i64,
}

/// One entry of a stack.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Location {
    pub mapping: Option<MappingId>,
    pub address: u64,
    /// Innermost first: all but the last were inlined into the next. Empty without a symbol.
    pub lines: SmallVec<[Line; 1]>,
    pub is_folded: bool,
    /// The address follows a call, so its function and line are those of the byte before.
    pub is_return_address: bool,
}

/// Everything that a [`LocationId`] leads to. Traces and profiles share it, so one symbolizer
/// serves both.
#[derive(Clone, Debug, Default)]
pub(crate) struct Code {
    pub strings: Strings,
    pub mappings: Vec<Mapping>,
    pub functions: Vec<Function>,
    pub locations: Vec<Location>,
}

impl Code {
    pub fn add_mapping(&mut self, mapping: Mapping) -> MappingId {
        self.mappings.push(mapping);
        MappingId::new(self.mappings.len() - 1)
    }

    pub fn add_function(&mut self, function: Function) -> FunctionId {
        self.functions.push(function);
        FunctionId::new(self.functions.len() - 1)
    }

    pub fn add_location(&mut self, location: Location) -> LocationId {
        self.locations.push(location);
        LocationId::new(self.locations.len() - 1)
    }

    /// Adds a frame that has a name and nothing else.
    pub fn add_named(&mut self, name: &str, kind: FrameKind) -> LocationId {
        let name = self.strings.intern(name);
        let function = self.add_function(Function {
            name,
            kind,
            ..Function::default()
        });
        let lines = SmallVec::from_buf([Line {
            function,
            ..Line::default()
        }]);
        self.add_location(Location {
            lines,
            ..Location::default()
        })
    }

    pub fn kind(&self, location: LocationId) -> FrameKind {
        self.locations[location]
            .lines
            .first()
            .map_or(FrameKind::Code, |line| self.functions[line.function].kind)
    }

    /// For each location, whether it is the `--` of a joined stack.
    pub fn wakes_locations(&self) -> Vec<bool> {
        (0..self.locations.len())
            .map(|row| self.kind(LocationId::new(row)) == FrameKind::Wakes)
            .collect()
    }

    /// The location's module and its offset there: a file offset for ELF, an RVA for PE.
    pub fn module_offset(&self, location: LocationId) -> Option<(&Mapping, u64)> {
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

    /// What a frame without a symbol is called: `module+0xoffset`, or `0xaddress`.
    pub fn address_name(&self, location: LocationId) -> String {
        match self.module_offset(location) {
            Some((mapping, offset))
                if mapping.path != StrId::default()
                    && !self.strings[mapping.path].ends_with(".map") =>
            {
                format!("{}+{offset:#x}", file_name(&self.strings[mapping.path]))
            }
            _ => format!("{:#x}", self.locations[location].address),
        }
    }
}

/// The last part of a path from any OS.
pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
