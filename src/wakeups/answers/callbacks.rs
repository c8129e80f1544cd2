//! Finds the callback that an event loop wakes for.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::beat;
use super::place::{Place, UsualWait};
use crate::text::grouped;
use crate::trace::{SeenBy, StackId, ThreadId};
use crate::wakeups::analyses::Sighting;
use crate::wakeups::own_code::{self, Call, Ownership};
use crate::wakeups::plumbing::fits_any;
use crate::wakeups::scope::Scope;

/// Functions whose names say nothing. They are named only if they call no other of the user's.
const WRAPPERS: &str = "main main.main *.func1 *.func2 *.func3 *.func4 *.gowrap* *{{closure}} \
                        *{closure#* (anonymous) <lambda> *.<lambda> <module> operator() \
                        *::operator()";
/// A wrapper must run this many times as often as what it calls to be named in its place.
const WRAPPER_HANDICAP: f64 = 4.0;
/// A callback that cannot be missed is no reason for the wakeups if so many times as many runs
/// show no callback at all. Threads that share a loop wake several times for each task.
const MOST_UNEXPLAINED: usize = 2;
const MOST_UNEXPLAINED_IF_SHARED: usize = 10;
/// Nor is one whose period is this many times the thread's.
const MOST_PERIODS_APART: f64 = 2.5;
/// With fewer runs than this, a share is given as a count.
const FEWEST_FOR_PERCENT: usize = 10;

/// What was seen of one function that the loop calls.
#[derive(Default)]
struct Candidate<'a> {
    /// The runs that it was seen in, by when they were woken.
    runs: BTreeSet<u64>,
    sightings: usize,
    is_seen_for_sure: bool,
    places: BTreeMap<Place, u64>,
    /// The innermost of the user's functions in each sighting.
    inner_places: BTreeMap<Place, u64>,
    /// Every function in its stacks.
    functions: HashSet<&'a str>,
}

#[derive(Debug)]
pub(super) struct Callback<'a> {
    pub place: Place,
    /// The function of the user's that it was mostly in, if that is another.
    inner: Option<Place>,
    pub period_ms: Option<f64>,
    /// Every function in its stacks.
    pub functions: HashSet<&'a str>,
    runs: usize,
    /// Those in which any callback was seen.
    all_runs: usize,
}

impl<'a> Callback<'a> {
    /// The one that these threads run most often. They wait as `wait` does, the first of them at
    /// `thread_period_ms`.
    pub fn of(
        scope: &Scope,
        ownership: &Ownership<'a>,
        threads: &[ThreadId],
        wait: &UsualWait<'_>,
        thread_period_ms: Option<f64>,
    ) -> Option<Self> {
        let sightings = sightings(scope, threads);
        let mut unexplained = BTreeSet::new();
        unexplained.extend(sightings.iter().map(|sighting| sighting.woken_ns));
        let (candidates, callers) = candidates(ownership, &sightings, wait);
        let all_runs: HashSet<_> = candidates
            .values()
            .flat_map(|candidate| &candidate.runs)
            .collect();
        unexplained.retain(|run| !all_runs.contains(run));
        let most_unexplained = if wait.is_in_shared_loop() {
            MOST_UNEXPLAINED_IF_SHARED
        } else {
            MOST_UNEXPLAINED
        };
        let all_runs = all_runs.len();

        let rhythms = threads
            .iter()
            .filter_map(|&thread| scope.sums.periods.threads.get(thread));
        let wakeups: u64 = rhythms.map(|rhythm| rhythm.all.count() + 1).sum();
        let rate = |(identity, candidate): (Place, Candidate<'a>)| {
            let times: Vec<_> = candidate.runs.iter().copied().collect();
            let span_ns = (times.last()? - times.first()?) as f64;
            // It cannot have run more often than its threads woke.
            let period_ns = beat::period_ns(&times, 0.9 * span_ns / wakeups as f64);
            let period_ms = period_ns.map(|ns| ns / 1e6);
            let is_hard_to_miss =
                candidate.is_seen_for_sure || candidate.sightings >= 2 * times.len();
            let shortest_gap_ms =
                times.windows(2).map(|pair| pair[1] - pair[0]).min()? as f64 / 1e6;
            let is_slow = |ms: f64| {
                thread_period_ms.is_some_and(|of_thread| ms > MOST_PERIODS_APART * of_thread)
            };
            let unexplained = unexplained.range(times.first()?..=times.last()?).count();
            let is_seldom_seen =
                is_slow(shortest_gap_ms) || unexplained >= most_unexplained * (times.len() - 1);
            let is_rare = period_ms.is_some_and(is_slow) || is_hard_to_miss && is_seldom_seen;
            let runs = period_ns.map_or(times.len() as f64, |period_ns| span_ns / period_ns + 1.0);
            let handicap = if callers.contains(&identity) {
                WRAPPER_HANDICAP
            } else {
                1.0
            };
            // Between equals, the one that was seen more often wins.
            let score = runs / handicap + (candidate.sightings as f64).sqrt();
            (!is_rare).then_some((score, period_ms, candidate))
        };
        let rated = candidates.into_iter().filter_map(rate);
        let (_, period_ms, best) = rated.max_by(|a, b| a.0.total_cmp(&b.0))?;

        let (place, _) = Place::commonest(&best.places)?;
        let inner = Place::commonest(&best.inner_places).filter(|&(inner, count)| {
            inner.function != place.function && count * 2 > best.sightings as u64
        });
        Some(Self {
            place: place.clone(),
            inner: inner.map(|(inner, _)| inner.clone()),
            period_ms,
            runs: best.runs.len(),
            functions: best.functions,
            all_runs,
        })
    }

    /// `, to run on_tick (app.c:12) in 98% of the 150 runs that show a callback`
    pub fn phrase(&self) -> String {
        let share = match self.all_runs {
            all @ ..FEWEST_FOR_PERCENT => format!("{} of the only {all}", self.runs),
            all => format!(
                "{:.0}% of the {}",
                100.0 * self.runs as f64 / all as f64,
                grouped(all as u64)
            ),
        };
        let inner = self
            .inner
            .as_ref()
            .map(|inner| format!(", mostly inside {}", inner.label()));
        format!(
            ", to run {} in {share} runs that show a callback{}",
            self.place.label(),
            inner.unwrap_or_default()
        )
    }
}

/// If a loop announces its callbacks, those say more than any sample.
fn sightings(scope: &Scope, threads: &[ThreadId]) -> Vec<Sighting> {
    let of_threads = threads
        .iter()
        .filter_map(|&thread| scope.sums.sightings.threads.get(thread));
    let mut sightings: Vec<_> = of_threads.flatten().copied().collect();
    let is_announced = |sighting: &Sighting| sighting.seen_by == SeenBy::Announcement;
    if sightings.iter().any(is_announced) {
        sightings.retain(is_announced);
    }
    sightings
}

/// The callbacks by function, and the wrappers that call any of them.
fn candidates<'a>(
    ownership: &Ownership<'a>,
    sightings: &[Sighting],
    wait: &UsualWait<'_>,
) -> (BTreeMap<Place, Candidate<'a>>, HashSet<Place>) {
    let mut by_stack = HashMap::<StackId, Vec<&Sighting>>::default();
    for sighting in sightings {
        by_stack.entry(sighting.stack).or_default().push(sighting);
    }
    // A program also runs code before its loop starts.
    let passes_loop = |stack: &StackId| ownership.calls(*stack).iter().any(Call::is_loop);
    if wait.is_in_loop() && !wait.is_in_shared_loop() && by_stack.keys().any(passes_loop) {
        by_stack.retain(|stack, _| passes_loop(stack));
    }
    let around_loop: HashSet<_> = own_code::users(&wait.calls).map(Call::function).collect();
    let mut candidates = BTreeMap::<_, Candidate<'a>>::new();
    let mut callers = HashSet::default();
    for (stack, sightings) in by_stack {
        let mut calls = ownership.calls(stack);
        calls.retain(|call| !around_loop.contains(&call.function()));
        let own: Vec<_> = own_code::users(&calls).collect();
        let Some(innermost) = own.first() else {
            continue;
        };
        let depth = own
            .iter()
            .rposition(|call| !fits_any(&call.function(), WRAPPERS))
            .unwrap_or(0);
        callers.extend(own[depth + 1..].iter().map(|call| Place::of_function(call)));

        let candidate = candidates
            .entry(Place::of_function(own[depth]))
            .or_default();
        let count = sightings.len() as u64;
        *candidate
            .places
            .entry(Place::of_call(own[depth]))
            .or_default() += count;
        *candidate
            .inner_places
            .entry(Place::of_call(innermost))
            .or_default() += count;
        candidate
            .runs
            .extend(sightings.iter().map(|sighting| sighting.woken_ns));
        candidate.sightings += sightings.len();
        candidate.is_seen_for_sure |= sightings
            .iter()
            .any(|sighting| sighting.seen_by != SeenBy::Clock);
        candidate
            .functions
            .extend(calls.iter().filter_map(|call| Some(call.line?.function)));
    }
    (candidates, callers)
}
