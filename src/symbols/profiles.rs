//! Readies a profile for its lookups, and chooses the addresses that need one.

use crate::profile::MappingId;
use crate::util::intern::StrId;
use std::path::Path;

use crate::profile::{Code, FrameKind, LocationId, LocationRow, MappingRow, Profile};

/// How a comment in our own exports starts.
const EXPORT_COMMENT: &str = "Exported by wakegraph";
/// How the warning starts that an export took from the run that made it.
const OLD_HINT: &str = "Warning: no symbols for ";

/// Makes this file the profile's program. A profile without mappings is taken to be all in it.
pub(super) fn set_program(code: &mut Code, binary: &Path) {
    if code.mappings.is_empty() {
        let mapping = code.add_mapping(MappingRow::default());
        code.locations
            .iter_mut()
            .for_each(|location| location.mapping = Some(mapping));
    }
    let path = code.strings.intern(&binary.to_string_lossy());
    let program = &mut code.mappings[MappingId::default()];
    // A legacy profile without a list of modules has one nameless mapping of all addresses.
    if (program.path, program.start, program.limit) == (StrId::default(), 0, u64::MAX) {
        program.limit = 0;
    }
    program.path = path;
}

pub(super) fn set_build_id(code: &mut Code, id: &str) {
    let id = code.strings.intern(id);
    code.mappings
        .iter_mut()
        .take(1)
        .for_each(|program| program.build_id = id);
}

/// The hint is given again if symbols are still missing.
pub(super) fn drop_old_hint(profile: &mut Profile) {
    let Profile { header, code, .. } = profile;
    for list in [&mut header.comments, &mut header.caveats] {
        list.retain(|&comment| !code.strings[comment].starts_with(OLD_HINT));
    }
}

/// Each with its weight. With `force`, those that have names too.
pub(super) fn wanted_locations(profile: &Profile, force: bool) -> Vec<(LocationId, u64)> {
    let code = &profile.code;
    // In an export of a trace, a module with some names may still lack others.
    let is_export = profile
        .comments()
        .any(|comment| comment.starts_with(EXPORT_COMMENT))
        || code
            .functions
            .iter()
            .any(|function| function.kind == FrameKind::Thread);
    let is_wanted = |location: &LocationRow| {
        location.mapping.is_some_and(|id| {
            force || location.lines.is_empty() && (is_export || !code.mappings[id].has_functions)
        })
    };
    if !code.locations.iter().any(is_wanted) {
        return Vec::new();
    }
    let mut weights: Vec<_> = code
        .locations
        .iter()
        .map(|location| is_wanted(location).then_some(0u64))
        .collect();
    for sample in profile.samples.iter() {
        let weight = sample
            .values
            .iter()
            .map(|value| value.unsigned_abs())
            .max()
            .unwrap_or(0);
        for location in sample.locations() {
            if let Some(sum) = &mut weights[location.index()] {
                *sum = sum.saturating_add(weight);
            }
        }
    }
    weights
        .iter()
        .enumerate()
        .filter_map(|(index, &sum)| Some((LocationId::new(index), sum?)))
        .collect()
}

/// A reader of an export looks up no address in a module that claims to have its names.
pub(super) fn mark_incomplete(code: &mut Code, wanted: &[(LocationId, u64)]) {
    let bare = wanted
        .iter()
        .map(|&(id, _)| &code.locations[id])
        .filter(|location| location.lines.is_empty());
    for mapping in bare.filter_map(|location| location.mapping) {
        let mapping = &mut code.mappings[mapping];
        mapping.has_functions = false;
        mapping.has_filenames = false;
        mapping.has_line_numbers = false;
        mapping.has_inline_frames = false;
    }
}
