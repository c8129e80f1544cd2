//! Decides which threads share a box, and what that box is called.

use foldhash::{HashMap, HashSet};

use super::builder::BoxKey;
use super::model::BoxKind;
use crate::trace::{StackId, ThreadId};
use crate::util::text::short_name_in_line;
use crate::wakeups::names::stem;
use crate::wakeups::own_code::known_code::CodeOwner;
use crate::wakeups::own_code::{self, Call, GO_MONITOR, Ownership};
use crate::wakeups::scope::Scope;

pub(super) struct Pools<'a> {
    scope: &'a Scope,
    /// For each thread that has stacks, the one that it is most often seen in.
    usual_stacks: HashMap<ThreadId, StackId>,
    /// The names of each program's threads, by their stem.
    names: HashMap<(&'a str, &'a str), HashSet<&'a str>>,
    /// Ids differ from run to run, so a comparison has none.
    pub shows_pids: bool,
    /// Each thread has a box of its own.
    pub shows_tids: bool,
}

impl<'a> Pools<'a> {
    pub fn new(scope: &'a Scope) -> Self {
        let mut counts = Vec::new();
        for (step, sums) in &scope.sums.steps.steps {
            let pair = step.pair;
            counts.push(((true, sums.weights.count), pair.thread, pair.stack));
            let waker = pair.waker.thread();
            counts
                .extend(waker.map(|waker| ((false, sums.weights.count), waker, pair.waker_stack)));
        }
        counts.retain(|&(_, _, stack)| !scope.stacks.all(stack).is_empty());
        counts.sort_by_key(|&(rank, ..)| rank);
        let mut names = HashMap::<_, HashSet<_>>::default();
        for thread in scope.trace.thread_ids() {
            if let Some(name) = scope.names.thread(thread) {
                names
                    .entry((scope.names.owner(thread), stem(name)))
                    .or_default()
                    .insert(name);
            }
        }
        Self {
            scope,
            // A thread's later rows replace its earlier ones.
            usual_stacks: counts
                .into_iter()
                .map(|(_, thread, stack)| (thread, stack))
                .collect(),
            names,
            shows_pids: true,
            shows_tids: false,
        }
    }

    pub fn key(&self, thread: ThreadId, ownership: &Ownership<'_>) -> BoxKey {
        let names = &self.scope.names;
        if names.is_housekeeper(thread) && !self.scope.selection.is_filtered {
            return BoxKey::outside_processes(BoxKind::Kernel, "kernel threads");
        }
        let tid = names.tid(thread);
        let owner = names.owner(thread);
        let is_main = names.pid(thread) == Some(tid);
        let name = match names.thread(thread) {
            Some(name) if self.shows_tids => format!("{name} ({tid})"),
            _ if let Some(title) = names.title(thread) => title.to_owned(),
            // A thread that was given no name has its program's, and its code tells more.
            Some(name) if owner.starts_with(name) && !is_main => self
                .first_function(thread, ownership)
                .unwrap_or_else(|| name.to_owned()),
            Some(name) if self.names[&(owner, stem(name))].len() > 1 => stem(name).to_owned(),
            Some(name) => name.to_owned(),
            None if self.shows_tids => format!("thread {tid}"),
            None => {
                self.first_function(thread, ownership)
                    .unwrap_or_else(|| match self.shows_pids {
                        true => format!("thread {tid}"),
                        false => "threads without a name".to_owned(),
                    })
            }
        };
        let has_pid =
            self.shows_pids && !names.lacks_process_name(thread) && !names.is_in_crowd(thread);
        BoxKey {
            kind: BoxKind::Threads,
            name,
            process: Some(names.process_label(thread)),
            pid: names.pid(thread).filter(|_| has_pid),
        }
    }

    /// The outermost of the user's functions that has a name.
    fn first_function(&self, thread: ThreadId, ownership: &Ownership<'_>) -> Option<String> {
        let calls = ownership.calls(*self.usual_stacks.get(&thread)?);
        if calls.iter().any(|call| call.is_named(GO_MONITOR)) {
            return Some("sysmon".to_owned());
        }
        // Such a thread runs any task.
        let is_shared = |call: &Call<'_>| {
            call.code_owner == CodeOwner::SharedLoop || call.is_named("runtime.goexit")
        };
        let line = own_code::users(&calls)
            .next_back()?
            .line
            .filter(|_| !calls.iter().any(is_shared))?;
        Some(short_name_in_line(line.function))
    }
}
