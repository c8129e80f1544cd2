//! The frames that a report shows for each location, at its granularity.

use std::hash::BuildHasher;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::code::{Code, FrameKind, LineRow, LocationId};
use super::location::Location;
use super::options::{Granularity, ProfileOptions};
use crate::util::intern::{StrId, Strings, id};
use crate::util::text::{clean_path, file_name, without_prefix};

id! {
    /// A [`Frame`] of one view.
    pub FrameId => FrameRow
}

/// What the granularity leaves out is empty or 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct FrameRow {
    function: StrId,
    file: StrId,
    line: i64,
    column: i64,
    address: u64,
    module: StrId,
    kind: FrameKind,
    location: LocationId,
}

/// One row or node of a report. What the granularity leaves out is empty or 0.
#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    table: &'a FrameTable,
    id: FrameId,
}

impl<'a> Frame<'a> {
    /// How graphs and trees refer to it.
    pub fn id(self) -> FrameId {
        self.id
    }

    /// All of it as text, such as `main.work /src/main.go:12`.
    pub fn name(self) -> &'a str {
        let names = self.table.names.get_or_init(|| Names::new(self.table));
        &names.strings[names.by_frame[self.id.index()]]
    }

    /// The function's name, or without a symbol its module and offset.
    pub fn function(self) -> &'a str {
        &self.table.strings[self.row().function]
    }

    /// The source file.
    pub fn file(self) -> &'a str {
        &self.table.strings[self.row().file]
    }

    /// The source line.
    pub fn line(self) -> i64 {
        self.row().line
    }

    /// The instruction's address.
    pub fn address(self) -> u64 {
        self.row().address
    }

    /// The path of its module; of the first one, if it is in several.
    pub fn module(self) -> &'a str {
        &self.table.strings[self.row().module]
    }

    /// Whether it is code, or stands for something such as a thread.
    pub fn kind(self) -> FrameKind {
        self.row().kind
    }

    /// The first location that has it.
    pub fn location(self) -> Location<'a> {
        self.table.code.location(self.row().location)
    }

    fn row(self) -> &'a FrameRow {
        &self.table.rows[self.id]
    }

    fn full_name(self) -> String {
        let FrameRow {
            line,
            column,
            address,
            ..
        } = *self.row();
        let file = self.file();
        let position = match (line, column) {
            (0, _) if !file.is_empty() || !self.function().is_empty() => file.to_owned(),
            (0, _) if !self.module().is_empty() => format!("[{}]", file_name(self.module())),
            (0, _) => "<unknown>".to_owned(),
            (line, 0) => format!("{file}:{line}"),
            (line, column) => format!("{file}:{line}:{column}"),
        };
        let address = if address == 0 {
            String::new()
        } else {
            format!("{address:016x}")
        };
        let parts: Vec<&str> = [&address, self.function(), &position]
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect();
        parts.join(" ")
    }
}

/// A frame's place in a stack.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Step {
    /// The frame.
    pub frame: FrameId,
    /// The frame was inlined into the step before.
    pub is_inline: bool,
}

/// What tells one frame from another.
#[derive(Clone, Copy, Debug)]
pub(super) struct Detail {
    pub granularity: Granularity,
    pub modules: bool,
}

impl Detail {
    /// A frame without the parts that do not tell it from others.
    fn key(self, frame: &FrameRow) -> FrameRow {
        let is_nameless = frame.function == StrId::default() && frame.file == StrId::default();
        let module = if self.modules || is_nameless {
            frame.module
        } else {
            StrId::default()
        };
        FrameRow {
            module,
            location: LocationId::default(),
            ..*frame
        }
    }
}

#[derive(Debug)]
struct Names {
    strings: Strings,
    by_frame: Vec<StrId>,
}

impl Names {
    fn new(table: &FrameTable) -> Self {
        let mut strings = Strings::default();
        let by_frame = table
            .iter()
            .map(|frame| strings.intern(&frame.full_name()))
            .collect();
        Self { strings, by_frame }
    }
}

/// The frames of a view, and those that each location has.
#[derive(Debug)]
pub struct FrameTable {
    code: Arc<Code>,
    /// The code's own, and more.
    strings: Strings,
    rows: Vec<FrameRow>,
    steps: Vec<Step>,
    /// Location `n` is `steps[bounds[n]..bounds[n + 1]]`.
    bounds: Vec<u32>,
    names: OnceLock<Names>,
}

impl FrameTable {
    pub(super) fn new(code: &Arc<Code>, detail: Detail, options: &ProfileOptions) -> Self {
        let by_address = detail.granularity == Granularity::Addresses;
        let likely = if by_address {
            code.locations.len()
        } else {
            code.functions.len()
        };
        let mut describer = Describer::new(code, detail.granularity, options);
        let mut rows = Vec::with_capacity(likely);
        let mut steps = Vec::new();
        let mut bounds = vec![0];
        let mut ids = HashTable::<FrameId>::with_capacity(likely);
        let hasher = RandomState::default();
        for (index, location) in code.locations.iter().enumerate() {
            for (depth, line) in (0..location.lines.len().max(1)).rev().enumerate() {
                let row = describer.describe(LocationId::new(index), location.lines.get(line));
                let key = detail.key(&row);
                let known = |&id: &FrameId| detail.key(&rows[id]);
                let entry = ids.entry(
                    hasher.hash_one(key),
                    |id| known(id) == key,
                    |id| hasher.hash_one(known(id)),
                );
                let frame = *entry.or_insert(FrameId::new(rows.len())).get();
                if frame.index() == rows.len() {
                    rows.push(row);
                }
                steps.push(Step {
                    frame,
                    is_inline: depth > 0,
                });
            }
            bounds.push(steps.len() as u32);
        }
        Self {
            code: Arc::clone(code),
            strings: describer.strings,
            rows,
            steps,
            bounds,
            names: OnceLock::new(),
        }
    }

    /// The frame with this id.
    pub fn get(&self, id: FrameId) -> Frame<'_> {
        Frame { table: self, id }
    }

    /// Every frame, in the order of their ids. Some may be in no sample.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Frame<'_>> {
        (0..self.rows.len()).map(|index| self.get(FrameId::new(index)))
    }

    /// The frames of a location, outermost first. There is at least one.
    pub fn at(&self, location: LocationId) -> &[Step] {
        &self.steps
            [self.bounds[location.index()] as usize..self.bounds[location.index() + 1] as usize]
    }

    /// The frames of a sample's stack, from the root to the leaf.
    pub fn of<'a>(&'a self, stack: &'a [LocationId]) -> impl DoubleEndedIterator<Item = Step> + 'a {
        stack
            .iter()
            .rev()
            .flat_map(|&location| self.at(location).iter().copied())
    }
}

/// Makes the frame of a location's line.
struct Describer<'a> {
    code: &'a Code,
    strings: Strings,
    granularity: Granularity,
    has_columns: bool,
    /// By function, spelled so that one file has one name. Empty if files are not shown.
    files: Vec<StrId>,
}

impl<'a> Describer<'a> {
    fn new(code: &'a Code, granularity: Granularity, options: &ProfileOptions) -> Self {
        let mut strings = code.strings.clone();
        let mut files = Vec::new();
        if granularity != Granularity::Functions {
            let mut cleaned = HashMap::default();
            for function in &code.functions {
                let clean = || {
                    strings.intern(&clean_path(trim_path(
                        &code.strings[function.file],
                        options,
                    )))
                };
                files.push(*cleaned.entry(function.file).or_insert_with(clean));
            }
        }
        let has_columns =
            options.show_columns || (granularity == Granularity::Addresses && !options.no_inlines);
        Self {
            code,
            strings,
            granularity,
            has_columns,
            files,
        }
    }

    fn describe(&mut self, id: LocationId, line: Option<&LineRow>) -> FrameRow {
        use Granularity::{Addresses, Files, Lines};
        let location = &self.code.locations[id];
        let mut frame = FrameRow {
            address: if self.granularity == Addresses {
                location.address
            } else {
                0
            },
            module: location
                .mapping
                .map(|mapping| self.code.mappings[mapping].path)
                .unwrap_or_default(),
            location: id,
            ..FrameRow::default()
        };
        let Some(line) = line else {
            if self.granularity != Files {
                frame.function = self.strings.intern(&self.code.address_name(id));
            }
            return frame;
        };
        let function = &self.code.functions[line.function];
        frame.kind = function.kind;
        frame.file = self
            .files
            .get(line.function.index())
            .copied()
            .unwrap_or_default();
        // A frame with no file and no module, as in folded stacks, has only its name to go by.
        if self.granularity != Files || (frame.file, frame.module) == Default::default() {
            frame.function = if function.name == StrId::default() {
                function.system_name
            } else {
                function.name
            };
        }
        if matches!(self.granularity, Lines | Addresses) {
            frame.line = line.line;
            frame.column = if self.has_columns { line.column } else { 0 };
        }
        frame
    }
}

/// Takes off a prefix to trim; without any, all up to a folder that is named as a source folder is.
fn trim_path<'a>(path: &'a str, options: &ProfileOptions) -> &'a str {
    let mut folders = options
        .source_paths
        .iter()
        .filter_map(|folder| folder.file_name()?.to_str());
    match folders.find_map(|folder| path.split_once(&format!("/{folder}/"))) {
        Some((_, below)) if options.trim_paths.is_empty() => below,
        _ => without_prefix(path, &options.trim_paths),
    }
}
