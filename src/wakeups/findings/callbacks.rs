//! Finds the callbacks that an event loop wakes for. One is named only if it keeps coming back, and
//! if those that do account for the loop's wakeups.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::HashSet;

use super::period::{self, Recurrence};
use super::place::Place;
use super::sightings::{Sighted, Sightings};
use super::story::CallbackRuns;
use super::usual_wait::UsualWait;
use crate::trace::ThreadId;
use crate::wakeups::own_code::Ownership;
use crate::wakeups::own_code::known_code::CodeOwner;
use crate::wakeups::scope::Scope;
use crate::wakeups::summary::LoopCallback;

/// A function of the user's that waits in one of these is an event loop of its own making.
const WAITS_FOR_EVENTS: &str = "*epoll_wait *epoll_pwait *epoll_pwait2";
/// Fewer sightings name nothing, and without a period it takes more.
const MIN_RUNS: usize = 3;
const MIN_IRREGULAR_RUNS: usize = 8;
/// With fewer runs of the loop, a callback that is always seen may not have come back often enough.
const FEW_RUNS: usize = 40;
/// A loop may wake so many times for each callback. Threads that share one wake each other too.
const MAX_WAKEUPS_EACH: f64 = 2.5;
const MAX_WAKEUPS_EACH_IF_SHARED: f64 = 10.0;
/// A wrapper is named in place of what it calls if it runs this many times as often.
const WRAPPER_HANDICAP: f64 = 4.0;
/// A callback can wait briefly, as for a display server, so one tick may be several runs this close.
const SAME_TICK_NS: u64 = 3_000_000;
const MAX_CALLBACKS: usize = 8;

#[derive(Debug)]
pub(crate) struct Callback<'a> {
    pub place: Place,
    /// The function of the user's that it was mostly in, if that is another.
    inner: Option<Place>,
    known_as: Option<&'static str>,
    pub period_ms: Option<f64>,
    /// Runs a second, those that no sample caught included.
    pub rate: f64,
    /// Every function in its stacks.
    pub functions: HashSet<&'a str>,
    runs: usize,
    /// Those in which any callback was seen.
    all_runs: usize,
}

#[derive(Debug, Default)]
pub(crate) struct Callbacks<'a> {
    /// The most frequent first.
    pub named: Vec<Callback<'a>>,
    /// None is named, but one was seen too few times to tell.
    pub has_glimpse: bool,
}

/// A function that keeps coming back.
struct Recurring<'a> {
    identity: Place,
    sighted: Sighted<'a>,
    recurrence: Recurrence,
}

impl<'a> Callbacks<'a> {
    /// Those of threads that wait as `wait` does.
    pub fn of(
        scope: &Scope,
        ownership: &Ownership<'a>,
        threads: &[ThreadId],
        wait: &UsualWait<'_>,
    ) -> Self {
        Self::among(Sightings::of(scope, ownership, threads, wait), wait, false)
    }

    /// What these threads run when another gives them work.
    pub fn of_workers(
        scope: &Scope,
        ownership: &Ownership<'a>,
        threads: &[ThreadId],
        wait: &UsualWait<'_>,
    ) -> Self {
        Self::among(Sightings::of(scope, ownership, threads, wait), wait, true)
    }

    fn among(mut sightings: Sightings<'a>, wait: &UsualWait<'_>, are_workers: bool) -> Self {
        let sighted = std::mem::take(&mut sightings.callbacks);
        let is_glimpse = |sighted: &Sighted<'_>| {
            (!sighted.is_seen_for_sure || sightings.runs.len() < FEW_RUNS)
                && sighted.runs.len() < MIN_IRREGULAR_RUNS
        };
        let has_glimpse = wait.is_in_loop()
            && sighted
                .iter()
                .any(|(place, sighted)| place.is_own && place.has_name() && is_glimpse(sighted));
        let all_runs: HashSet<_> = sighted
            .values()
            .flat_map(|sighted| sighted.runs.iter().copied())
            .collect();
        let wakeups = Wakeups::of(&sightings);
        let may_be_called = |(identity, sighted): &(Place, Sighted<'_>)| {
            let is_usual = sighted.runs.len() * 2 >= wakeups.count;
            let is_handler = identity.has_name() && (sighted.is_of_timer || is_usual);
            wait.is_in_loop()
                || sighted.is_script && !wait.is_in_script()
                || (are_workers || waits_for_events(wait)) && is_handler
        };
        let recurs = |(identity, sighted): (Place, Sighted<'a>)| {
            let recurrence = wakeups.recurrence_of(&sighted, wait.is_in_shared_loop())?;
            (identity.has_name() || recurrence.period_ns.is_some()).then_some(Recurring {
                identity,
                sighted,
                recurrence,
            })
        };
        let mut found: Vec<_> = sighted
            .into_iter()
            .filter(may_be_called)
            .filter_map(recurs)
            .collect();
        drop_wrappers(&mut found);
        if !wait.is_in_shared_loop() {
            drop_followers(&mut found);
        }
        let most_each = if wait.is_in_shared_loop() {
            MAX_WAKEUPS_EACH_IF_SHARED
        } else {
            MAX_WAKEUPS_EACH
        };
        let rate: f64 = found.iter().map(|one| one.recurrence.rate).sum();
        if rate * most_each < wakeups.rate() {
            found.clear();
        }
        // Like rates go by name, so that the order is the same in every recording.
        found.sort_by_key(|one| -(one.recurrence.rate.log2() * 3.0).round() as i64);
        found.truncate(MAX_CALLBACKS);
        Self {
            has_glimpse: has_glimpse && found.is_empty(),
            named: found
                .into_iter()
                .filter_map(|one| Callback::new(one, all_runs.len()))
                .collect(),
        }
    }
}

fn waits_for_events(wait: &UsualWait<'_>) -> bool {
    wait.calls
        .iter()
        .any(|call| call.is_named(WAITS_FOR_EVENTS))
}

/// The runs that the callbacks are to explain.
struct Wakeups {
    count: usize,
    span_ns: f64,
    /// The share of the runs that a sampler saw any of.
    sampled_share: f64,
}

impl Wakeups {
    /// Those that an interrupt started, if there are any to speak of.
    fn of(sightings: &Sightings<'_>) -> Self {
        let runs = &sightings.runs;
        let by_interrupt = runs
            .values()
            .filter(|&&is_by_interrupt| is_by_interrupt)
            .count();
        let ends = runs.keys().next().zip(runs.keys().next_back());
        Self {
            count: if by_interrupt >= MIN_RUNS {
                by_interrupt
            } else {
                runs.len()
            },
            span_ns: ends.map_or(0.0, |(first, last)| (last - first) as f64),
            sampled_share: sightings.sampled_runs.len() as f64 / runs.len() as f64,
        }
    }

    fn rate(&self) -> f64 {
        self.count.saturating_sub(1) as f64 * 1e9 / self.span_ns
    }

    /// `None` unless the function comes back through at least half of the time.
    fn recurrence_of(&self, sighted: &Sighted<'_>, is_shared: bool) -> Option<Recurrence> {
        let times: Vec<_> = sighted.runs.iter().copied().collect();
        let span_ns = (times.last()? - times.first()?) as f64;
        if times.len() < MIN_RUNS || span_ns * 2.0 < self.span_ns {
            return None;
        }
        let seen_rate = (times.len() - 1) as f64 * 1e9 / span_ns;
        let is_hard_to_miss = sighted.is_seen_for_sure || sighted.samples >= 2 * times.len();
        let is_possible = |recurrence: &Recurrence| {
            let is_missed_often = seen_rate * 4.0 < recurrence.rate * self.sampled_share;
            !is_hard_to_miss || is_shared || !is_missed_often
        };
        // It cannot have run more often than its threads woke.
        let shortest_ns = 0.9e9 / self.rate();
        let with_likely: Vec<_> = sighted.runs.union(&sighted.likely_runs).copied().collect();
        let is_mostly_seen = |recurrence: &Recurrence| {
            with_likely.len() as f64 * 2e9 >= recurrence.rate * self.span_ns
        };
        let periodic = period::recurrence(&with_likely, shortest_ns).filter(is_mostly_seen);
        let periodic =
            periodic.or_else(|| period::recurrence(&times, shortest_ns).filter(is_possible));

        let is_frequent =
            times.len() * 2 >= self.count || is_hard_to_miss && times.len() >= MIN_IRREGULAR_RUNS;
        periodic.or(is_frequent.then_some(Recurrence {
            period_ns: None,
            rate: seen_rate,
        }))
    }
}

/// Of a wrapper and what it calls, keeps the one that shows the rhythm.
fn drop_wrappers(found: &mut Vec<Recurring<'_>>) {
    let mut dropped = BTreeSet::new();
    for wrapper in found.iter() {
        let callees = found
            .iter()
            .filter(|callee| callee.sighted.callers.contains(&wrapper.identity));
        let sum = |of: fn(&Recurring<'_>) -> f64| callees.clone().map(of).sum::<f64>();
        // A closure that is called after its function tells enough, unless a callee is seen as often.
        let is_outdone = match wrapper.identity.says_nothing() {
            true => {
                sum(|callee| callee.recurrence.rate) * WRAPPER_HANDICAP >= wrapper.recurrence.rate
            }
            false => {
                sum(|callee| callee.sighted.runs.len() as f64) >= wrapper.sighted.runs.len() as f64
            }
        };
        if is_outdone {
            dropped.insert(wrapper.identity.clone());
        } else {
            let in_step = callees.filter(|callee| {
                callee.recurrence.rate * WRAPPER_HANDICAP >= wrapper.recurrence.rate
            });
            dropped.extend(in_step.map(|callee| callee.identity.clone()));
        }
    }
    found.retain(|one| !dropped.contains(&one.identity));
}

/// Leaves out what only runs because a timer's callback has: a loop's hooks, and a framework's
/// wrappers.
fn drop_followers(found: &mut Vec<Recurring<'_>>) {
    if found
        .iter()
        .any(|one| one.sighted.is_of_timer && one.identity.has_name())
    {
        found.retain(|one| one.sighted.is_of_timer);
    }
    for better in [&[CodeOwner::Own][..], &[CodeOwner::Own, CodeOwner::Package]] {
        let is_better = |one: &Recurring<'_>| better.contains(&one.identity.owner);
        let covered: BTreeSet<_> = found
            .iter()
            .filter(|one| is_better(one))
            .flat_map(|one| one.sighted.runs.clone())
            .collect();
        found.retain(|one| is_better(one) || !runs_with(one, &covered));
    }
    // Code without a name that runs in the same ticks as other code is no timer of its own.
    found.sort_by_key(|one| (!one.identity.has_name(), Reverse(one.sighted.runs.len())));
    let mut covered = BTreeSet::new();
    found.retain(|one| {
        let is_kept = one.identity.has_name() || !runs_with(one, &covered);
        covered.extend(&one.sighted.runs);
        is_kept
    });
    found.sort_by(|a, b| a.identity.cmp(&b.identity));
}

/// Whether most of its runs are in the same ticks as these.
fn runs_with(one: &Recurring<'_>, others: &BTreeSet<u64>) -> bool {
    let is_near = |&&run: &&u64| {
        others
            .range(run.saturating_sub(SAME_TICK_NS)..=run.saturating_add(SAME_TICK_NS))
            .next()
            .is_some()
    };
    let runs = &one.sighted.runs;
    runs.iter().filter(is_near).count() * 3 >= runs.len() * 2
}

impl<'a> Callback<'a> {
    fn new(
        Recurring {
            sighted,
            recurrence,
            ..
        }: Recurring<'a>,
        all_runs: usize,
    ) -> Option<Self> {
        let (place, _) = Place::commonest(&sighted.places)?;
        let inner = Place::commonest(&sighted.inner_places).filter(|&(inner, count)| {
            inner.function != place.function && count * 2 > sighted.samples as u64
        });
        Some(Self {
            place: place.clone(),
            inner: inner.map(|(inner, _)| inner.clone()),
            known_as: sighted.known_as,
            period_ms: recurrence.period_ns.map(|ns| ns / 1e6),
            rate: recurrence.rate,
            runs: sighted.runs.len(),
            functions: sighted.functions,
            all_runs,
        })
    }

    pub fn facts(&self) -> CallbackRuns {
        CallbackRuns {
            place: self.known_as.map_or_else(
                || self.place.label(),
                |name| format!("{} of {name}", self.place.function),
            ),
            inner: self.inner.as_ref().map(Place::label),
            period_ms: self.period_ms,
            rate: self.rate,
            runs: self.runs,
            all_runs: self.all_runs,
        }
    }

    pub fn data(&self) -> LoopCallback {
        let (file, line) = self.place.file_and_line();
        LoopCallback {
            function: self.place.function.clone(),
            file,
            line,
            period_ms: self.period_ms,
            rate: self.rate,
        }
    }
}
