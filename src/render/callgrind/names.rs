//! Names routines so that no viewer takes two for one, and writes each name only once.

use std::fmt::{self, Display};

use foldhash::HashMap;

use super::costs::Routine;
use crate::graph::Side;
use crate::intern::StrId;
use crate::profile::{View, file_name};
use crate::render::terminal::Terminal;

const ROOT: &str = "[all stacks]";
/// What callgrind itself writes for a file or object that it does not know.
const UNKNOWN: &str = "???";

/// `(7) name` where a name is first used, and `(7)` from then on. With the number in front, a name
/// that itself starts like one is read whole.
pub(super) struct Compressed<'a> {
    number: usize,
    text: Option<&'a str>,
}

impl Display for Compressed<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.text.map(str::trim) {
            Some(text) => write!(f, "({}) {}", self.number, Terminal(if text.is_empty() { UNKNOWN } else { text })),
            None => write!(f, "({})", self.number),
        }
    }
}

/// The numbers of one kind of name.
pub(super) struct Numbers {
    by_key: Vec<usize>,
    count: usize,
}

impl Numbers {
    pub fn new(key_count: usize) -> Self {
        Self { by_key: vec![0; key_count], count: 0 }
    }

    pub fn compress<'a>(&mut self, key: usize, text: &'a str) -> Compressed<'a> {
        let is_new = self.by_key[key] == 0;
        if is_new {
            self.count += 1;
            self.by_key[key] = self.count;
        }
        Compressed { number: self.by_key[key], text: is_new.then_some(text) }
    }
}

/// KCachegrind tells functions apart by the last parts of their file and object, and
/// `callgrind_annotate` by their file alone. Those that would be confused get a suffix.
pub(super) fn routine_names(view: &View, routines: &[Routine]) -> Vec<String> {
    let mut groups = HashMap::<(StrId, &str, Side), Vec<usize>>::default();
    for (index, routine) in routines.iter().enumerate().skip(1) {
        groups.entry((routine.name, file_name(view.text(routine.file)), routine.side)).or_default().push(index);
    }
    let mut names = vec![ROOT.to_owned(); routines.len()];
    for ((name, _, side), members) in groups {
        let differ =
            |part: fn(&Routine) -> StrId| members.iter().any(|&at| part(&routines[at]) != part(&routines[members[0]]));
        let (files_differ, modules_differ) = (differ(|routine| routine.file), differ(|routine| routine.module));
        for (ordinal, &index) in (1..).zip(&members) {
            let routine = &routines[index];
            let mut text = Some(view.text(name)).filter(|name| !name.is_empty()).unwrap_or("<unknown>").to_owned();
            let mut mark = |suffix: &str| text += &format!(" [{suffix}]");
            if side == Side::Waker {
                mark("waker");
            }
            if files_differ {
                mark(view.text(routine.file));
            }
            if modules_differ {
                mark(Some(view.text(routine.module)).filter(|path| !path.is_empty()).unwrap_or(UNKNOWN));
            }
            if view.options.call_tree && members.len() > 1 {
                mark(&format!("{ordinal}/{}", members.len()));
            }
            names[index] = text;
        }
    }
    names
}
