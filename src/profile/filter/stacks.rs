//! The filters that look at frames. Each decides once for every location, then edits the samples.
//!
//! Those that take a pattern return whether it matched anywhere.

use std::sync::Arc;

use crate::messages::{Result, WarningKind, Warnings};
use crate::profile::pattern::Pattern;
use crate::profile::{Code, LineRow, LocationId, Profile};
use crate::util::intern::StrId;

/// Remembers a test's answer for each string.
struct Memo<F> {
    test: F,
    answers: Vec<Option<bool>>,
}

impl<F: Fn(&str) -> bool> Memo<F> {
    fn new(code: &Code, test: F) -> Self {
        Self {
            test,
            answers: vec![None; code.strings.len()],
        }
    }

    fn string(&mut self, code: &Code, id: StrId) -> bool {
        *self.answers[id.index()].get_or_insert_with(|| (self.test)(&code.strings[id]))
    }

    fn function_name(&mut self, code: &Code, line: &LineRow) -> bool {
        let name = code.functions[line.function].name;
        name != StrId::default() && self.string(code, name)
    }

    fn line(&mut self, code: &Code, line: &LineRow) -> bool {
        let function = &code.functions[line.function];
        self.string(code, function.name) || self.string(code, function.file)
    }

    /// Whether the location matches as a whole: by its module, or by the name it has for want of a
    /// symbol.
    fn whole(&mut self, code: &Code, id: LocationId) -> bool {
        let location = &code.locations[id];
        location
            .mapping
            .is_some_and(|mapping| self.string(code, code.mappings[mapping].path))
            || (location.lines.is_empty() && (self.test)(&code.address_name(id)))
    }
}

/// Decides for each location.
fn decide<T>(code: &mut Code, mut decide: impl FnMut(&mut Code, LocationId) -> T) -> Vec<T> {
    (0..code.locations.len())
        .map(|index| decide(code, LocationId::new(index)))
        .collect()
}

/// Edits each stack, innermost frame first; a joined sample has two. A sample stays if `edit`
/// returns true for either.
fn edit_stacks(profile: &mut Profile, edit: impl Fn(&mut Vec<LocationId>) -> bool) {
    profile.samples = Arc::new(profile.samples.rewritten(|stack, _, _| edit(stack)));
}

/// Keeps the samples that have a matching frame, or those that have none.
pub(super) fn select_samples(profile: &mut Profile, pattern: &Pattern, keep_matches: bool) -> bool {
    let mut memo = Memo::new(&profile.code, |text| pattern.is_match(text));
    let code = &profile.code;
    let is_match = |id| {
        memo.whole(code, id)
            || code.locations[id]
                .lines
                .iter()
                .any(|line| memo.line(code, line))
    };
    let matches: Vec<_> = (0..code.locations.len())
        .map(LocationId::new)
        .map(is_match)
        .collect();
    profile.retain_samples(|sample| {
        sample.locations().any(|location| matches[location.index()]) == keep_matches
    });
    matches.contains(&true)
}

/// Keeps the frames that match, or those that do not, and the samples that still have one.
pub(super) fn select_frames(profile: &mut Profile, pattern: &Pattern, keep_matches: bool) -> bool {
    let mut memo = Memo::new(&profile.code, |text| pattern.is_match(text));
    let mut matched = false;
    let is_dropped = decide(profile.code_mut(), |code, id| {
        if memo.whole(code, id) {
            matched = true;
            return !keep_matches;
        }
        let mut lines = code.locations[id].lines.clone();
        if lines.is_empty() {
            return keep_matches;
        }
        lines.retain(|line| {
            let matches = memo.line(code, line);
            matched |= matches;
            matches == keep_matches
        });
        if lines.is_empty() {
            return true;
        }
        code.locations[id].lines = lines;
        false
    });
    edit_stacks(profile, |stack| {
        stack.retain(|location| !is_dropped[location.index()]);
        !stack.is_empty()
    });
    matched
}

pub(super) fn show_from(profile: &mut Profile, pattern: &Pattern) -> bool {
    let mut memo = Memo::new(&profile.code, |text| pattern.is_match(text));
    let matches = decide(profile.code_mut(), |code, id| {
        if memo.whole(code, id) {
            return true;
        }
        let outermost = code.locations[id]
            .lines
            .iter()
            .rposition(|line| memo.line(code, line));
        outermost
            .map(|at| code.locations[id].lines.truncate(at + 1))
            .is_some()
    });
    edit_stacks(profile, |stack| {
        stack
            .iter()
            .rposition(|location| matches[location.index()])
            .map(|at| stack.truncate(at + 1))
            .is_some()
    });
    matches.contains(&true)
}

pub(super) fn prune_from(profile: &mut Profile, pattern: &Pattern) -> bool {
    let mut memo = Memo::new(&profile.code, |name| {
        pattern.is_match(without_arguments(name))
    });
    let matches = decide(profile.code_mut(), |code, id| {
        if code.locations[id].lines.is_empty() {
            return pattern.is_match(&code.address_name(id));
        }
        let innermost = code.locations[id]
            .lines
            .iter()
            .position(|line| memo.function_name(code, line));
        innermost
            .map(|at| drop(code.locations[id].lines.drain(..at)))
            .is_some()
    });
    edit_stacks(profile, |stack| {
        stack.drain(
            ..stack
                .iter()
                .position(|location| matches[location.index()])
                .unwrap_or(0),
        );
        true
    });
    matches.contains(&true)
}

/// Obeys the profile's own `drop_frames` and `keep_frames`.
pub(super) fn drop_marked_frames(profile: &mut Profile, warnings: &mut Warnings) {
    let whole_name = |what: &str, id| -> Result<Option<Pattern>> {
        let text = &profile.code.strings[id];
        let pattern = (!text.is_empty()).then(|| Pattern::new(&format!("^({text})$")));
        pattern.transpose().map_err(|error| error.about(what))
    };
    match (
        whole_name("drop_frames", profile.header.drop_frames),
        whole_name("keep_frames", profile.header.keep_frames),
    ) {
        (Ok(None), _) => {}
        (Ok(Some(drop)), Ok(keep)) => drop_frames(profile, |name| {
            let name = without_arguments(name);
            drop.is_match(name) && !keep.as_ref().is_some_and(|keep| keep.is_match(name))
        }),
        (Err(error), _) | (_, Err(error)) => warnings.add(
            WarningKind::Damaged,
            format!("No frames were dropped: the profile's {error}."),
        ),
    }
}

fn drop_frames(profile: &mut Profile, is_dropped: impl Fn(&str) -> bool) {
    let mut memo = Memo::new(&profile.code, is_dropped);
    // For a location with a dropped function: whether that is its outermost, so that nothing is
    // left.
    let cuts = decide(profile.code_mut(), |code, id| {
        let at = code.locations[id]
            .lines
            .iter()
            .rposition(|line| memo.function_name(code, line))?;
        let lines = &mut code.locations[id].lines;
        let is_whole = at + 1 == lines.len();
        if !is_whole {
            lines.drain(..=at);
        }
        Some(is_whole)
    });
    edit_stacks(profile, |stack| {
        // Dropped functions at the root stay, or the whole stack would go.
        let below_root = stack
            .iter()
            .rposition(|location| cuts[location.index()].is_none())
            .unwrap_or(0);
        let cut = (0..below_root)
            .rev()
            .find_map(|at| Some(at + usize::from(cuts[stack[at].index()]?)));
        stack.drain(..cut.unwrap_or(0));
        true
    });
}

/// A name up to its first parenthesis, which is how pprof matches functions to prune.
fn without_arguments(name: &str) -> &str {
    let name = name.strip_prefix('.').unwrap_or(name);
    let is_part_of_name = |at: usize| {
        name[at..].starts_with("(anonymous namespace)")
            || (name[at..].starts_with("()") && name[..at].ends_with("operator"))
    };
    name.match_indices('(')
        .find(|&(at, _)| !is_part_of_name(at))
        .map_or(name, |(at, _)| &name[..at])
}
