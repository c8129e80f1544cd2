//! Tells the helpers that a program waits or wakes through from the code that has a reason to.

use foldhash::{HashMap, HashSet};

use super::known_code::fits_any;

/// A function with such a name may only be a way to wait.
const WAIT_NAMES: &str = "*sleep* *Sleep* *wait* *Wait* *delay* *Delay* *pause* *nap*";
/// A named function stands for at most so many nameless ones inside it.
const MAX_NAMELESS: usize = 3;

pub(crate) fn is_named_for_waiting(function: &str) -> bool {
    fits_any(function, WAIT_NAMES)
}

pub(crate) fn is_nameless(function: &str) -> bool {
    function.contains("+0x")
}

#[derive(Debug, Default)]
struct Uses {
    callers: HashSet<String>,
    users: HashSet<usize>,
}

/// How one program's functions are used in its stacks, which all have the innermost first.
#[derive(Debug, Default)]
pub(crate) struct Helpers(HashMap<String, Uses>);

impl Helpers {
    /// `user` tells who has the stack, such as its thread.
    pub fn add(&mut self, user: usize, functions: &[impl AsRef<str>]) {
        for [callee, caller] in functions.array_windows() {
            if callee.as_ref() != caller.as_ref() {
                let uses = self.0.entry(callee.as_ref().to_owned()).or_default();
                uses.callers.insert(caller.as_ref().to_owned());
                uses.users.insert(user);
            }
        }
    }

    fn is_shared(&self, function: &str) -> bool {
        self.0.get(function).is_some_and(|uses| {
            uses.callers.len() > 1 && (uses.users.len() > 1 || is_named_for_waiting(function))
        })
    }

    /// How many of a stack's functions are helpers. The next one tells this stack from the program's
    /// others, and has a name if one is near.
    pub fn count(&self, functions: &[impl AsRef<str>]) -> usize {
        let functions: Vec<_> = functions.iter().map(AsRef::as_ref).collect();
        let mut count = 0;
        for (index, &[function, caller]) in functions.array_windows().enumerate() {
            let says_little = is_named_for_waiting(function) || is_nameless(function);
            if self.is_shared(function) && (says_little || caller != "main") {
                count = index + 1;
            } else if !says_little {
                break;
            }
        }
        let further = functions
            .iter()
            .enumerate()
            .skip(count)
            .take(MAX_NAMELESS + 1);
        let named = further
            .into_iter()
            .find(|(_, function)| !is_nameless(function));
        named
            .filter(|(_, function)| **function != "main")
            .map_or(count, |(index, _)| index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each stack has its user, and functions parted by spaces.
    fn place_of_first(stacks: &[(usize, &'static str)]) -> &'static str {
        let split = |stack: &'static str| stack.split(' ').collect::<Vec<_>>();
        let mut helpers = Helpers::default();
        stacks
            .iter()
            .for_each(|&(user, stack)| helpers.add(user, &split(stack)));
        let first = split(stacks[0].1);
        first[helpers.count(&first)]
    }

    #[test]
    fn the_place_tells_a_wait_from_the_others_of_its_program() {
        let writer = (1, "WaitEventSetWait WaitLatch WriterMain Start main");
        assert_eq!(
            place_of_first(&[writer, (2, "WaitEventSetWait WaitLatch WalMain Start main")]),
            "WriterMain"
        );
        assert_eq!(
            place_of_first(&[(1, "pop decode"), (2, "pop encode")]),
            "decode"
        );
        assert_eq!(
            place_of_first(&[(1, "snooze_wait retry"), (1, "snooze_wait flush")]),
            "retry"
        );
        assert_eq!(
            place_of_first(&[(1, "poll_jobs retry"), (1, "poll_jobs flush")]),
            "poll_jobs"
        );
        assert_eq!(
            place_of_first(&[(1, "poll_jobs main"), (2, "poll_jobs worker")]),
            "poll_jobs"
        );
        assert_eq!(
            place_of_first(&[(1, "wait_for_job worker"), (2, "wait_for_job worker")]),
            "wait_for_job"
        );
    }

    #[test]
    fn a_nameless_function_goes_by_a_near_caller_that_says_something() {
        assert_eq!(
            place_of_first(&[(1, "app+0x10 process_events app+0x20 main")]),
            "process_events"
        );
        assert_eq!(place_of_first(&[(1, "app+0x10 main")]), "app+0x10");
        assert_eq!(
            place_of_first(&[(1, "a+0x1 a+0x2 a+0x3 a+0x4 start")]),
            "a+0x1"
        );
    }
}
