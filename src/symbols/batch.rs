//! Groups the locations that want symbols by module, and writes the answers back.

use foldhash::{HashMap, HashMapExt};

use super::formats::binary::Extent;
use super::formats::perf_map::is_jit_map;
use super::frame::{Resolved, SymbolFrame, demangle};
use super::locate::identity::Identity;
use crate::profile::{Code, FunctionId, FunctionRow, LineRow, LocationId, MappingId, MappingRow};
use crate::util::intern::StrId;

const LARGEST_REAL_MAPPING: u64 = 1 << 40;

pub(super) struct Lookup {
    pub location: LocationId,
    pub weight: u64,
    /// Inside the instruction that was running, which for a return address is the call.
    pub offset: u64,
}

pub(super) struct Batch {
    pub identity: Identity,
    pub lookups: Vec<Lookup>,
}

/// The offset at which a location's function and line are looked up.
pub(super) fn lookup_offset(code: &Code, location: LocationId) -> Option<u64> {
    Some(
        code.module_offset(location)?
            .1
            .wrapping_sub(code.locations[location].is_return_address.into()),
    )
}

/// Equal for the mappings of one module. Without an id, one path may be several builds, as a
/// container's C library and the host's are, so each layout has to prove itself alone.
pub(super) fn module_key(
    code: &Code,
    mapping: &MappingRow,
) -> (StrId, StrId, Option<(Extent, u64)>) {
    let extent = Extent {
        offset: mapping.offset,
        size: mapping.limit.saturating_sub(mapping.start),
    };
    let is_in_doubt =
        mapping.build_id == StrId::default() && !is_jit_map(&code.strings[mapping.path]);
    (
        mapping.path,
        mapping.build_id,
        is_in_doubt.then_some((extent, mapping.inode)),
    )
}

/// One batch for each module of the locations, in their order.
pub(super) fn by_module(
    code: &Code,
    wanted: impl Iterator<Item = (LocationId, u64)>,
) -> Vec<Batch> {
    let mut batches = Vec::new();
    let mut numbers = HashMap::new();
    for (location, weight) in wanted {
        let (Some((mapping, _)), Some(offset)) =
            (code.module_offset(location), lookup_offset(code, location))
        else {
            continue;
        };
        let number = *numbers.entry(module_key(code, mapping)).or_insert_with(|| {
            let identity = Identity {
                debug_path: code.strings[mapping.debug_path].to_owned(),
                is_absolute: mapping.is_absolute(),
                inode: mapping.inode,
                ..Identity::new(&code.strings[mapping.path], &code.strings[mapping.build_id])
            };
            batches.push(Batch {
                identity,
                lookups: Vec::new(),
            });
            batches.len() - 1
        });
        batches[number].lookups.push(Lookup {
            location,
            weight,
            offset,
        });
    }
    let numbers: Vec<_> = code
        .mappings
        .iter()
        .map(|mapping| numbers.get(&module_key(code, mapping)).copied())
        .collect();
    gather_evidence(code, &numbers, &mut batches);
    batches
}

/// Notes what the whole input shows of each module, wanted or not, so that every report of one
/// input accepts the same files. `numbers` has each mapping's batch.
fn gather_evidence(code: &Code, numbers: &[Option<usize>], batches: &mut [Batch]) {
    for (mapping, number) in code.mappings.iter().zip(numbers) {
        // Text gives no extents, and its mappings are made up to cover everything.
        if let (Some(number), 1..LARGEST_REAL_MAPPING) =
            (number, mapping.limit.saturating_sub(mapping.start))
        {
            let extent = Extent {
                offset: mapping.offset,
                size: mapping.limit - mapping.start,
            };
            batches[*number].identity.extents.insert(extent);
        }
    }
    let lacks_id: Vec<_> = batches
        .iter()
        .map(|batch| !batch.identity.has_id())
        .collect();
    if !lacks_id.contains(&true) {
        return;
    }
    for (index, location) in code.locations.iter().enumerate() {
        let number = location
            .mapping
            .and_then(|mapping| numbers[mapping.index()])
            .filter(|&number| lacks_id[number]);
        if let (Some(number), Some((_, offset))) =
            (number, code.module_offset(LocationId::new(index)))
        {
            batches[number]
                .identity
                .see(offset, location.is_return_address);
        }
    }
}

/// Adds frames to a [`Code`], with one function for each name and file.
pub(crate) struct FrameWriter<'a> {
    pub code: &'a mut Code,
    functions: HashMap<(StrId, StrId), FunctionId>,
}

impl<'a> FrameWriter<'a> {
    pub fn new(code: &'a mut Code) -> Self {
        let known = code
            .functions
            .iter()
            .enumerate()
            .filter(|(_, function)| function.system_name != StrId::default());
        let functions = known
            .map(|(index, f)| ((f.system_name, f.file), FunctionId::new(index)))
            .collect();
        Self { code, functions }
    }

    /// Gives a location its frames, or for want of any its place in its function.
    pub(super) fn write(&mut self, lookup: &Lookup, answer: &Resolved) {
        if let Some(mapping) = self.code.locations[lookup.location].mapping
            && answer.code_shift != 0
        {
            self.code.mappings[mapping].code_shift = answer.code_shift;
        }
        if !answer.frames.is_empty() {
            self.set_frames(lookup.location, &answer.frames);
        } else if let Some(function) = &answer.function {
            let location = &mut self.code.locations[lookup.location];
            let offset = lookup
                .offset
                .wrapping_add(location.is_return_address.into());
            location.bytes_into_function =
                offset.wrapping_sub(function.start).try_into().unwrap_or(0);
        }
    }

    pub fn set_frames(&mut self, location: LocationId, frames: &[SymbolFrame]) {
        self.code.locations[location].lines = frames.iter().map(|frame| self.line(frame)).collect();
        if let (Some(mapping), Some(innermost)) =
            (self.code.locations[location].mapping, frames.first())
        {
            self.mark(mapping, innermost.line != 0);
        }
    }

    fn mark(&mut self, mapping: MappingId, has_lines: bool) {
        let mapping = &mut self.code.mappings[mapping];
        mapping.has_functions = true;
        mapping.has_filenames |= has_lines;
        mapping.has_line_numbers |= has_lines;
        mapping.has_inline_frames |= has_lines;
    }

    fn line(&mut self, frame: &SymbolFrame) -> LineRow {
        let code = &mut *self.code;
        let system_name = code.strings.intern(&frame.symbol);
        let file = code.strings.intern(&frame.file);
        let function = *self
            .functions
            .entry((system_name, file))
            .or_insert_with(|| {
                let name = code.strings.intern(&demangle(&frame.symbol));
                code.add_function(FunctionRow {
                    name,
                    system_name,
                    file,
                    ..FunctionRow::default()
                })
            });
        LineRow {
            function,
            line: frame.line.into(),
            column: 0,
        }
    }
}
