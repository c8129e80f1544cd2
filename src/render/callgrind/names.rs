//! Names routines so that no viewer takes two for one.

use foldhash::HashMap;

use super::costs::{Routine, RoutineId};
use super::syntax::UNKNOWN;
use crate::graph::Side;
use crate::intern::StrId;
use crate::profile::{View, file_name};

const ROOT: &str = "[all stacks]";

/// KCachegrind tells functions apart by the last parts of their file and object, and
/// `callgrind_annotate` by their file alone. Those that would be confused get a suffix.
pub(super) fn routine_names(
    view: &View,
    routines: &[Routine],
    used: impl Iterator<Item = RoutineId>,
) -> Vec<String> {
    let mut groups = HashMap::<(StrId, &str, Side), Vec<usize>>::default();
    for index in used
        .filter(|&id| id != RoutineId::default())
        .map(RoutineId::index)
    {
        let routine = &routines[index];
        groups
            .entry((
                routine.name,
                file_name(view.text(routine.file)),
                routine.side,
            ))
            .or_default()
            .push(index);
    }
    let mut names = vec![String::new(); routines.len()];
    names[0] = ROOT.to_owned();
    for ((name, _, side), members) in groups {
        let differ = |part: fn(&Routine) -> StrId| {
            members
                .iter()
                .any(|&at| part(&routines[at]) != part(&routines[members[0]]))
        };
        let files_differ = differ(|routine| routine.file);
        let modules_differ = differ(|routine| routine.module);
        for (ordinal, &index) in (1..).zip(&members) {
            let routine = &routines[index];
            let mut text = Some(view.text(name))
                .filter(|name| !name.is_empty())
                .unwrap_or("<unknown>")
                .to_owned();
            let mut mark = |suffix: &str| text += &format!(" [{suffix}]");
            if side == Side::Waker {
                mark("waker");
            }
            if files_differ {
                mark(view.text(routine.file));
            }
            if modules_differ {
                mark(
                    Some(view.text(routine.module))
                        .filter(|path| !path.is_empty())
                        .unwrap_or(UNKNOWN),
                );
            }
            if view.options.call_tree && members.len() > 1 {
                mark(&format!("{ordinal}/{}", members.len()));
            }
            names[index] = text;
        }
    }
    names
}
