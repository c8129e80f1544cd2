//! The frames that a report shows for each location, at its granularity.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::{Code, FrameKind, Granularity, Line, LocationId, ProfileOptions, file_name};
use crate::intern::{StrId, id};

id!(FrameId => Frame);

/// One row or node of a report. What the granularity leaves out is empty or 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Frame {
    pub function: StrId,
    pub file: StrId,
    pub line: i64,
    pub column: i64,
    pub address: u64,
    /// The path of its module; of the first one, if it is in several.
    pub module: StrId,
    pub kind: FrameKind,
    /// All of it as text, such as `main.work /src/main.go:12`.
    pub name: StrId,
    /// The first location that has it.
    pub location: LocationId,
}

/// A frame's place in a stack.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub frame: FrameId,
    /// It was inlined into the step before.
    pub is_inline: bool,
}

/// What tells one frame from another.
#[derive(Clone, Copy, Debug)]
pub(super) struct Detail {
    pub granularity: Granularity,
    pub columns: bool,
    pub modules: bool,
    /// Whether the report shows whole names. If not, a frame is named after its function alone.
    pub names: bool,
}

impl Detail {
    /// A frame without the parts that do not tell it from others.
    fn key(self, frame: &Frame) -> Frame {
        let is_nameless = frame.function == StrId::default() && frame.file == StrId::default();
        let module = if self.modules || is_nameless {
            frame.module
        } else {
            StrId::default()
        };
        Frame {
            module,
            name: StrId::default(),
            location: LocationId::default(),
            ..*frame
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Frames {
    frames: Vec<Frame>,
    steps: Vec<Step>,
    /// Location `n` is `steps[bounds[n]..bounds[n + 1]]`.
    bounds: Vec<u32>,
}

impl Frames {
    pub(super) fn new(code: &mut Code, detail: Detail, options: &ProfileOptions) -> Self {
        let mut frames = Self {
            bounds: vec![0],
            ..Self::default()
        };
        let likely = if detail.granularity == Granularity::Addresses {
            code.locations.len()
        } else {
            code.functions.len()
        };
        frames.frames.reserve(likely);
        let mut ids = HashTable::<FrameId>::with_capacity(likely);
        let hasher = RandomState::default();
        let files = if detail.granularity == Granularity::Functions {
            Vec::new()
        } else {
            clean_files(code, options)
        };
        for location in (0..code.locations.len()).map(LocationId::new) {
            let line_count = code.locations[location].lines.len();
            for (depth, index) in (0..line_count.max(1)).rev().enumerate() {
                let line = code.locations[location].lines.get(index).copied();
                let frame = describe(code, location, line, &files, detail);
                let key = detail.key(&frame);
                let known = |&id: &FrameId| detail.key(&frames.frames[id]);
                let entry = ids.entry(
                    hasher.hash_one(key),
                    |id| known(id) == key,
                    |id| hasher.hash_one(known(id)),
                );
                let id = *entry.or_insert(FrameId::new(frames.frames.len())).get();
                if id.index() == frames.frames.len() {
                    let name = if detail.names {
                        full_name(code, &frame)
                    } else {
                        frame.function
                    };
                    frames.frames.push(Frame {
                        name,
                        location,
                        ..frame
                    });
                }
                frames.steps.push(Step {
                    frame: id,
                    is_inline: depth > 0,
                });
            }
            frames.bounds.push(frames.steps.len() as u32);
        }
        frames
    }

    pub fn len(&self) -> usize {
        self.frames.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Frame> {
        self.frames.iter()
    }

    /// Outermost first, and never empty.
    #[inline]
    pub fn at(&self, location: LocationId) -> &[Step] {
        &self.steps
            [self.bounds[location.index()] as usize..self.bounds[location.index() + 1] as usize]
    }

    /// The frames of a sample's stack, from the root to the leaf.
    #[inline]
    pub fn of<'a>(&'a self, stack: &'a [LocationId]) -> impl DoubleEndedIterator<Item = Step> + 'a {
        stack
            .iter()
            .rev()
            .flat_map(|&location| self.at(location).iter().copied())
    }
}

impl std::ops::Index<FrameId> for Frames {
    type Output = Frame;

    fn index(&self, id: FrameId) -> &Frame {
        &self.frames[id]
    }
}

fn describe(
    code: &mut Code,
    id: LocationId,
    line: Option<Line>,
    files: &[StrId],
    detail: Detail,
) -> Frame {
    use Granularity::{Addresses, Files, Lines};
    let location = &code.locations[id];
    let mut frame = Frame {
        address: if detail.granularity == Addresses {
            location.address
        } else {
            0
        },
        module: location
            .mapping
            .map(|mapping| code.mappings[mapping].path)
            .unwrap_or_default(),
        ..Frame::default()
    };
    let Some(line) = line else {
        if detail.granularity != Files {
            frame.function = code.strings.intern(&code.address_name(id));
        }
        return frame;
    };
    let function = &code.functions[line.function];
    frame.kind = function.kind;
    frame.file = files
        .get(line.function.index())
        .copied()
        .unwrap_or_default();
    // A frame with no file and no module, as in folded stacks, has only its name to go by.
    if detail.granularity != Files || (frame.file, frame.module) == Default::default() {
        frame.function = if function.name == StrId::default() {
            function.system_name
        } else {
            function.name
        };
    }
    if matches!(detail.granularity, Lines | Addresses) {
        frame.line = line.line;
        frame.column = if detail.columns { line.column } else { 0 };
    }
    frame
}

fn full_name(code: &mut Code, frame: &Frame) -> StrId {
    let function = &code.strings[frame.function];
    let file = &code.strings[frame.file];
    let place = match (frame.line, frame.column) {
        (0, _) if !file.is_empty() => file.to_owned(),
        (0, _) if !function.is_empty() && frame.address == 0 => return frame.function,
        (0, _) if !function.is_empty() => String::new(),
        (0, _) if frame.module != StrId::default() => {
            format!("[{}]", file_name(&code.strings[frame.module]))
        }
        (0, _) => "<unknown>".to_owned(),
        (line, 0) => format!("{file}:{line}"),
        (line, column) => format!("{file}:{line}:{column}"),
    };
    let address = if frame.address == 0 {
        String::new()
    } else {
        format!("{:016x}", frame.address)
    };
    let parts: Vec<&str> = [&address, function, &place]
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect();
    code.strings.intern(&parts.join(" "))
}

/// The source file of each function, spelled so that one file has one name.
fn clean_files(code: &mut Code, options: &ProfileOptions) -> Vec<StrId> {
    let Code {
        functions, strings, ..
    } = code;
    let mut cleaned = HashMap::<StrId, StrId>::default();
    let mut clean = |file| strings.intern(&clean_path(trim_path(&strings[file], options)));
    functions
        .iter()
        .map(|function| {
            *cleaned
                .entry(function.file)
                .or_insert_with(|| clean(function.file))
        })
        .collect()
}

/// Takes off a `--trim-path`; without one, all up to a folder named as a `--source-path` is. The
/// prefix that hermetic builds give their files always goes.
fn trim_path<'a>(path: &'a str, options: &ProfileOptions) -> &'a str {
    let mut folders = options
        .source_paths
        .iter()
        .filter_map(|folder| folder.file_name()?.to_str());
    let mut prefixes = options
        .trim_paths
        .iter()
        .map(String::as_str)
        .chain(["/proc/self/cwd"]);
    let below_folder = folders.find_map(|folder| Some(path.split_once(&format!("/{folder}/"))?.1));
    let below = |prefix: &str| {
        path.strip_prefix(prefix.trim_end_matches(['/', '\\']))?
            .strip_prefix(['/', '\\'])
    };
    below_folder
        .filter(|_| options.trim_paths.is_empty())
        .or_else(|| prefixes.find_map(below))
        .unwrap_or(path)
}

/// Resolves `.`, `..` and doubled slashes.
fn clean_path(path: &str) -> String {
    let root = if path.starts_with('/') { "/" } else { "" };
    let mut parts = Vec::new();
    for part in path.split('/') {
        match (part, parts.last()) {
            ("" | ".", _) => {}
            ("..", None) if root == "/" => {}
            ("..", Some(&last)) if last != ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    if parts.is_empty() {
        path.to_owned()
    } else {
        root.to_owned() + &parts.join("/")
    }
}
