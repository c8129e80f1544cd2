//! Names routines so that no viewer takes two for one.

use foldhash::HashMap;

use super::costs::{Routine, RoutineId};
use super::syntax::UNKNOWN;
use crate::profile::Role;
use crate::util::text::file_name;

const ROOT: &str = "[all stacks]";

/// KCachegrind tells functions apart by the last parts of their file and object, and
/// `callgrind_annotate` by their file alone. Those that would be confused get a suffix.
pub(super) fn routine_names(
    routines: &[Routine<'_>],
    used: impl Iterator<Item = RoutineId>,
) -> Vec<String> {
    let mut groups = HashMap::<(&str, &str, Role), Vec<usize>>::default();
    for index in used
        .filter(|&id| id != RoutineId::default())
        .map(RoutineId::index)
    {
        let routine = &routines[index];
        groups
            .entry((routine.name, file_name(routine.file), routine.role))
            .or_default()
            .push(index);
    }
    let mut names = vec![String::new(); routines.len()];
    names[0] = ROOT.to_owned();
    for ((name, _, role), members) in groups {
        let differ = |part: for<'a> fn(&Routine<'a>) -> &'a str| {
            members
                .iter()
                .any(|&at| part(&routines[at]) != part(&routines[members[0]]))
        };
        let files_differ = differ(|routine| routine.file);
        let modules_differ = differ(|routine| routine.module);
        for &index in &members {
            let routine = &routines[index];
            let mut text = Some(name)
                .filter(|name| !name.is_empty())
                .unwrap_or("<unknown>")
                .to_owned();
            let mut mark = |suffix: &str| text += &format!(" [{suffix}]");
            if role == Role::Waker {
                mark("waker");
            }
            if files_differ {
                mark(routine.file);
            }
            if modules_differ {
                mark(
                    Some(routine.module)
                        .filter(|path| !path.is_empty())
                        .unwrap_or(UNKNOWN),
                );
            }
            names[index] = text;
        }
    }
    names
}
