//! Sorts the samples of an event loop's threads by the callback that each shows.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::goroutines::{self, SortedSamples};
use super::place::Place;
use super::recent_samples::RecentSample;
use super::usual_wait::UsualWait;
use crate::trace::{SeenBy, StackId, ThreadId};
use crate::wakeups::own_code::known_code::{CodeOwner, fits_any};
use crate::wakeups::own_code::{self, Call, Ownership};
use crate::wakeups::scope::Scope;

/// Functions that often only call the one that matters.
const WRAPPERS: &str = "main main.main *.func1 *.func2 *.func3 *.func4 *.gowrap* *{{closure}} \
                        *{closure#* (anonymous) <lambda> *.<lambda> <module> operator() \
                        *::operator() *.lambda$*";
/// What calls a callback from such a function is a timer.
const TIMER_NAMES: &str = "*imer* *imeout* *TimeEvent*";
/// The loops that call a library's own callbacks, where the user's have no part.
const NATIVE_DISPATCHERS: &str =
    "uv__run_timers g_main_context_dispatch* QTimerInfoList::activateTimers";
/// A library's callbacks that users know by another name, with a function that each calls.
const KNOWN_AS: &[(&str, &str, &str)] = &[(
    "timer_cb",
    "uv_fs_stat",
    "libuv's file polling (fs.watchFile in Node)",
)];

/// What was seen of one function that a loop calls.
#[derive(Default)]
pub(super) struct Sighted<'a> {
    /// The runs that it was seen in, by when they were woken.
    pub runs: BTreeSet<u64>,
    /// Further runs in which it has probably been.
    pub likely_runs: BTreeSet<u64>,
    pub samples: usize,
    /// It makes a system call or is announced, so a run in which it was not seen did not have it.
    pub is_seen_for_sure: bool,
    pub is_of_timer: bool,
    /// It is a script's function, or a JIT's.
    pub is_script: bool,
    pub known_as: Option<&'static str>,
    /// The wrappers that call it.
    pub callers: BTreeSet<Place>,
    pub places: BTreeMap<Place, u64>,
    /// The innermost of the user's functions in each sample.
    pub inner_places: BTreeMap<Place, u64>,
    /// Every function in its stacks.
    pub functions: HashSet<&'a str>,
}

/// What was seen of some threads that wait in one way.
#[derive(Default)]
pub(super) struct Sightings<'a> {
    pub callbacks: BTreeMap<Place, Sighted<'a>>,
    /// Their runs by when they were woken, with whether an interrupt did that.
    pub runs: BTreeMap<u64, bool>,
    /// Those that a sampler saw any of.
    pub sampled_runs: BTreeSet<u64>,
}

impl<'a> Sightings<'a> {
    pub fn of(
        scope: &Scope,
        ownership: &Ownership<'a>,
        threads: &[ThreadId],
        wait: &UsualWait<'_>,
    ) -> Self {
        let of_threads = threads
            .iter()
            .filter_map(|&thread| scope.sums.recent_samples.threads.get(thread));
        let all = of_threads.clone().flatten();
        let is_sampled = |sample: &&RecentSample| sample.seen_by != SeenBy::Wait;
        let mut sightings = Self {
            runs: all
                .clone()
                .map(|sample| (sample.woken_ns, sample.is_by_interrupt))
                .collect(),
            sampled_runs: all
                .filter(is_sampled)
                .map(|sample| sample.woken_ns)
                .collect(),
            ..Self::default()
        };
        let SortedSamples {
            sure: mut samples,
            likely,
        } = goroutines::sort_out(ownership, of_threads);
        // If a loop announces its callbacks, those say more than any sample.
        let is_announced = |sample: &RecentSample| sample.seen_by == SeenBy::Announcement;
        if samples.iter().any(is_announced) {
            samples.retain(is_announced);
        }

        let mut by_stack = HashMap::<StackId, Vec<&RecentSample>>::default();
        for sample in &samples {
            by_stack.entry(sample.stack).or_default().push(sample);
        }

        // A stack that was cut short of the loop does not show what the loop called.
        let passes_loop = |stack: &StackId| ownership.calls(*stack).iter().any(Call::is_loop);
        if wait.is_in_loop() && !wait.is_in_shared_loop() && by_stack.keys().any(passes_loop) {
            by_stack.retain(|stack, _| passes_loop(stack));
        }
        // A parked goroutine is no caller of the loop.
        let is_parked = own_code::is_parked(&wait.calls);
        let around_loop = own_code::users(&wait.calls)
            .filter(|_| !is_parked)
            .map(Call::function)
            .collect();
        for (stack, samples) in by_stack {
            sightings.add(&ownership.calls(stack), &around_loop, &samples);
        }
        for sample in likely {
            let own = own_calls(&ownership.calls(sample.stack));
            let identity = own.get(depth_of_callback(&own)).map(Place::of_function);
            if let Some(sighted) =
                identity.and_then(|identity| sightings.callbacks.get_mut(&identity))
            {
                sighted.likely_runs.insert(sample.woken_ns);
            }
        }
        sightings
    }

    fn add(
        &mut self,
        calls: &[Call<'a>],
        around_loop: &HashSet<String>,
        samples: &[&RecentSample],
    ) -> Option<()> {
        let mut calls = calls.to_vec();
        calls.retain(|call| !around_loop.contains(&call.function()));
        let own = own_calls(&calls);
        let depth = depth_of_callback(&own);
        let callback = own.get(depth)?;
        let functions = || calls.iter().filter_map(|call| Some(call.line?.function));
        let outside = calls
            .iter()
            .rev()
            .take_while(|call| call.frame != callback.frame);

        let sighted = self
            .callbacks
            .entry(Place::of_function(callback))
            .or_default();
        let count = samples.len() as u64;
        *sighted.places.entry(Place::of_call(callback)).or_default() += count;
        *sighted
            .inner_places
            .entry(Place::of_call(&own[0]))
            .or_default() += count;
        sighted
            .callers
            .extend(own[depth + 1..].iter().map(Place::of_function));
        sighted
            .runs
            .extend(samples.iter().map(|sample| sample.woken_ns));
        sighted.samples += samples.len();
        sighted.is_seen_for_sure |= samples.iter().any(|sample| sample.seen_by != SeenBy::Clock);
        sighted.is_of_timer |= outside
            .filter_map(|call| call.line)
            .any(|line| fits_any(line.function, TIMER_NAMES));
        sighted.is_script = callback.is_script();
        sighted.functions.extend(functions());
        let is_known = |(function, callee, _): &&(&str, &str, &str)| {
            callback.function() == *function && functions().any(|other| other == *callee)
        };
        sighted.known_as = sighted
            .known_as
            .or(KNOWN_AS.iter().find(is_known).map(|known| known.2));
        Some(())
    }
}

/// The calls that may be the callback, innermost first.
fn own_calls<'a>(calls: &[Call<'a>]) -> Vec<Call<'a>> {
    let mut own: Vec<_> = own_code::users(calls).copied().collect();
    if own.iter().any(|call| call.line.is_some()) {
        own.retain(|call| call.line.is_some());
    } else if own.is_empty() {
        own.extend(native_callback(calls));
    }
    own
}

fn depth_of_callback(own: &[Call<'_>]) -> usize {
    own.iter()
        .rposition(|call| !is_wrapper(&call.function()))
        .unwrap_or(0)
}

fn is_wrapper(function: &str) -> bool {
    // Java numbers the classes that have no name.
    let is_of_nameless_class = function.strip_suffix(".run").is_some_and(|class| {
        class
            .rsplit_once('$')
            .is_some_and(|(_, number)| number.parse::<u32>().is_ok())
    });
    is_of_nameless_class || fits_any(function, WRAPPERS)
}

/// The function of a library's that a loop has called, in a stack without the user's code.
fn native_callback<'a>(calls: &[Call<'a>]) -> Option<Call<'a>> {
    let inside = &calls[..calls
        .iter()
        .position(|call| call.is_named(NATIVE_DISPATCHERS))?];
    let is_known = |call: &Call<'_>| {
        KNOWN_AS
            .iter()
            .any(|&(function, ..)| call.is_named(function))
    };
    let callback = inside
        .iter()
        .rfind(|call| !call.is_loop() || is_known(call))?;
    // A runtime's callback runs the user's, which this stack lacks. The C library is only the loop's helper.
    let is_of_library = callback.code_owner == CodeOwner::System && !callback.is_in_c_library();
    (is_of_library || is_known(callback)).then_some(*callback)
}
