//! Makes each kind of finding's sentences from its data.

use super::bursts::Burst;
use super::cadence::Cadence;
use super::story::{CallbackRuns, Plot, Remark, Stall, Story, WaitPlace, Waking};
use crate::util::text::{decimal, duration_in_prose, elide, grouped, rounded};
use crate::wakeups::own_code::helpers::is_nameless;
use crate::wakeups::stats::distribution::{TimingKind, WakeupTiming};
use crate::wakeups::summary::totals::LONG_READY_NS;
use crate::wakeups::summary::{Finding, FindingKind, FindingTrigger};
use crate::wakeups::waits::sums::WaitState;

const MAX_NAME_CHARS: usize = 60;
/// A burst this close to an end of the window, as a share of it, is at that end.
const EDGE_SHARE: f64 = 0.01;
/// With fewer runs than this, a share is given as a count.
const MIN_FOR_PERCENT: usize = 10;
/// Wakeups for other reasons are in the first sentence if they are one in so many.
const TOLD_PART: u64 = 10;
/// One wakeup, or fewer than one in so many, is lost in the rounding of a rate.
const ROUNDED_PART: u64 = 50;
/// A loop's callback is told if it has this share of the first one's rate, and is among the first so many.
const TOLD_SHARE: f64 = 0.1;
const MAX_TOLD_CALLBACKS: usize = 4;

pub(super) fn text(finding: &Finding) -> String {
    let story = &finding.story;
    let subject = &story.subject;
    let mut text = match &story.plot {
        Plot::Waking(facts) => waking(finding, facts),
        Plot::Preempted { times } => format!(
            "{subject}{} is preempted and resumes on an idle CPU{}. It is busy, and was not waiting.",
            company(story.others, false),
            how_often(story, *times)
        ),
        Plot::ShortLived {
            count,
            are_processes,
            starter,
        } => {
            let starter = starter.as_ref().map(|starter| {
                let often = how_often(story, starter.starts);
                format!(
                    " {} starts them{often}{}.",
                    starter.thread,
                    after(", in ", &starter.place)
                )
            });
            format!(
                "{subject} runs as {} short-lived {}, which cause {} wakeups.{}",
                grouped(*count),
                if *are_processes {
                    "processes"
                } else {
                    "threads"
                },
                grouped(finding.wakeups),
                starter.unwrap_or_default()
            )
        }
        Plot::ReadyDelay { wait, longest_ns } => {
            return format!(
                "{subject} often waits over {} for a CPU once woken{}, and up to {}: a long ready delay.",
                duration_in_prose(LONG_READY_NS as f64),
                wait.as_ref().map(wait_phrase).unwrap_or_default(),
                duration_in_prose(*longest_ns)
            );
        }
        Plot::Stall(facts) => return stall(subject, facts),
        Plot::Interrupts { exits, rate } => {
            let is_timer = finding.trigger == FindingTrigger::Timer;
            return format!(
                "{}{} takes a CPU out of idle about {rate:.0} times a second, {} in all, and no \
                 thread then runs there.",
                if is_timer {
                    "The kernel's timer"
                } else {
                    "The interrupt of"
                },
                after(" ", &finding.function),
                grouped(*exits)
            );
        }
    };
    let says_when = matches!(
        story.plot,
        Plot::Waking(Waking {
            cadence: Cadence::OneBurst(_),
            ..
        })
    );
    text += &cost(finding.timing.filter(|_| !says_when), finding.cpu_ms_per_s);
    text += &after(" ", &finding.cure);
    text + &match story.remark {
        Some(Remark::IsRecorder) => " It is a recorder of traces.".to_owned(),
        Some(Remark::MayMissCallback) => " A longer recording may show it.".to_owned(),
        Some(Remark::UnnamedLanguage(language)) => {
            format!(" Its {language} frames cannot be named.")
        }
        Some(Remark::LacksProcessName) => " The trace lacks its process's name.".to_owned(),
        None => String::new(),
    }
}

/// Nothing without the text.
fn after(lead: &str, text: &Option<String>) -> String {
    text.as_ref()
        .map(|text| format!("{lead}{text}"))
        .unwrap_or_default()
}

fn waking(finding: &Finding, facts: &Waking) -> String {
    let story = &finding.story;
    let Waking {
        cadence,
        direct,
        otherwise,
        ..
    } = *facts;
    let indirect = finding.wakeups - direct - otherwise;
    let has_own_period =
        cadence.period_ms().is_some() && !facts.shares_period && told_callbacks(facts).len() <= 1;
    let company = company(story.others, has_own_period);
    let subject = format!("{}{company}", story.subject);
    let threads = finding.told_chain();
    let leads_on = threads.len() > 1;
    let chain = after(": ", &leads_on.then(|| threads.join(" → ")));
    let chain = chain
        + &after(
            ", which runs ",
            &facts.work_set_off.clone().filter(|_| threads.len() == 2),
        );
    let plural = if indirect == 1 { "" } else { "s" };
    if direct + otherwise == 0 {
        return format!(
            "{subject} sets off {} wakeup{plural}{chain}.",
            grouped(indirect)
        );
    }

    let is_burst = matches!(cadence, Cadence::OneBurst(_));
    let tells_others = !is_burst && otherwise * TOLD_PART >= finding.wakeups;
    let cause = match finding.trigger {
        // The other reasons need a first one.
        FindingTrigger::Unknown | FindingTrigger::Preemption => after(
            " ",
            &facts
                .cause
                .clone()
                .or(tells_others.then(|| "from a wait".to_owned())),
        ),
        // A burst's count has the wakeups of every cause.
        _ if is_burst && otherwise + indirect > 0 => String::new(),
        FindingTrigger::Timer if told_callbacks(facts).len() > 1 => " on timers".to_owned(),
        FindingTrigger::Timer => " on a timer".to_owned(),
        FindingTrigger::Signal => after(" on ", &facts.cause),
        _ => after(" on ", &facts.cause) + "s",
    };
    let others = match tells_others {
        false => String::new(),
        true if otherwise > direct => format!(
            ", and {} times in all for other reasons",
            grouped(otherwise)
        ),
        true => format!(", and{} for other reasons", how_often(story, otherwise)),
    };
    let end = match facts.brief_run_ns.map(duration_in_prose) {
        _ if finding.kind == FindingKind::Chain => {
            format!(", and sets off {indirect} more wakeup{plural}{chain}.")
        }
        Some(run)
            if finding.polls
                && (threads.len() > 1 || indirect * ROUNDED_PART > finding.wakeups) =>
        {
            format!(". Polling: it runs {run}, and seldom wakes another thread.")
        }
        Some(run) if finding.polls => format!(". Polling: it runs {run}, wakes nobody."),
        Some(run) if finding.trigger == FindingTrigger::Unknown => format!(", and runs for {run}."),
        _ => ".".to_owned(),
    };
    let untold = [
        (otherwise, !tells_others && !is_burst, "for other reasons"),
        (
            indirect,
            finding.kind != FindingKind::Chain,
            "of threads that it sets off",
        ),
    ];
    format!(
        "{subject} wakes{}{cause}{}{others}{end}{}",
        rhythm(story, facts),
        code_phrase(facts),
        remainder(finding.wakeups, &untold)
    )
}

/// ` Of the 217 wakeups that it explains, 7 are for other reasons.` Each part has its count, whether it is
/// still to be told, and what it is.
fn remainder(wakeups: u64, parts: &[(u64, bool, &str)]) -> String {
    let untold = parts
        .iter()
        .filter(|&&(count, is_untold, _)| is_untold && count > 1 && count * ROUNDED_PART > wakeups);
    let phrase = |&(count, _, what): &(u64, bool, &str)| format!("{} are {what}", grouped(count));
    match &untold.map(phrase).collect::<Vec<_>>()[..] {
        [] => String::new(),
        phrases => format!(
            " Of the {} wakeups that it explains, {}.",
            grouped(wakeups),
            phrases.join(", and ")
        ),
    }
}

fn told_callbacks(facts: &Waking) -> &[CallbackRuns] {
    let all = &facts.callbacks;
    let told = all
        .iter()
        .take(MAX_TOLD_CALLBACKS)
        .take_while(|callback| callback.rate >= TOLD_SHARE * all[0].rate);
    &all[..told.count()]
}

/// A period is each thread's own, whereas a rate is that of all together.
fn company(others: usize, has_period: bool) -> String {
    let threads = if others == 1 { "thread" } else { "threads" };
    match others {
        0 => String::new(),
        _ if has_period => format!(", like {others} other {threads},"),
        _ => format!(", together with {others} {threads} like it,"),
    }
}

fn rhythm(story: &Story, facts: &Waking) -> String {
    let prose = |ms: f64| duration_in_prose(ms * 1e6);
    match facts.cadence {
        // Each callback has a period of its own.
        _ if told_callbacks(facts).len() > 1 => how_often(story, facts.direct),
        Cadence::InTurn { ms } => format!(" after {} and {} in turn", prose(ms[0]), prose(ms[1])),
        Cadence::Period { ms } => {
            // The period alone would overstate the rate.
            let extent = facts
                .brief_rhythm_ns
                .map(|ns| format!("(for {} in all)", duration_in_prose(ns)));
            format!(" every {}{}", prose(ms), after(" ", &extent))
        }
        Cadence::Bursts { period_ms } => format!(" in bursts every {}", prose(period_ms)),
        Cadence::OneBurst(burst) => format!(
            " {} times in one burst {}",
            grouped(burst.wakeups),
            when(story, burst)
        ),
        Cadence::Irregular => how_often(story, facts.direct),
    }
}

/// ` about 7 times a second`, or the count where a rate would round badly.
fn how_often(story: &Story, count: u64) -> String {
    let window_s = (story.window_ns.end - story.window_ns.start) as f64 / 1e9;
    match ((window_s > 0.0).then(|| count as f64 / window_s), count) {
        (_, 0) => String::new(),
        (_, 1) => " once".to_owned(),
        (Some(rate @ 1.5..), 5..) => format!(" about {rate:.0} times a second"),
        (Some(0.75..1.25), 5..) => " about once a second".to_owned(),
        _ => format!(" {} times", grouped(count)),
    }
}

fn when(story: &Story, burst: Burst) -> String {
    let window_ns = (story.window_ns.end - story.window_ns.start) as f64;
    let [offset_ns, start_ns, end_ns] =
        [story.window_ns.start, burst.start_ns, burst.end_ns].map(|ns| ns as f64);
    if window_ns - end_ns <= EDGE_SHARE * window_ns {
        format!("in the last {}", duration_in_prose(window_ns - start_ns))
    } else if offset_ns + start_ns <= EDGE_SHARE * window_ns {
        format!("in the first {}", duration_in_prose(offset_ns + end_ns))
    } else {
        let [length, start] = [end_ns - start_ns, offset_ns + start_ns].map(duration_in_prose);
        format!("of {length}, starting after {start}")
    }
}

fn code_phrase(facts: &Waking) -> String {
    let Some(wait) = &facts.wait else {
        return String::new();
    };
    let callbacks = match told_callbacks(facts) {
        [] if wait.is_in_loop => {
            return wait_phrase(wait) + ", an event loop whose callback was not seen";
        }
        [] => return wait_phrase(wait),
        [only] => callback_phrase(only),
        several => callbacks_phrase(several, facts.callbacks.len()),
    };
    // A nameless place adds nothing to a callback.
    match wait.is_own && !is_nameless(&wait.place) {
        true => wait_phrase(wait) + &callbacks,
        false => callbacks,
    }
}

/// `, to run flush every 25 ms and reap every 100 ms`
fn callbacks_phrase(told: &[CallbackRuns], all: usize) -> String {
    let phrase = |callback: &CallbackRuns| match callback.period_ms {
        Some(ms) => format!("{} every {}", callback.place, duration_in_prose(ms * 1e6)),
        None => format!(
            "{} {} times a second",
            callback.place,
            rounded(callback.rate)
        ),
    };
    let mut phrases: Vec<_> = told.iter().map(phrase).collect();
    phrases.extend((all > told.len()).then(|| format!("{} more", all - told.len())));
    let last = phrases.pop().unwrap_or_default();
    format!(", to run {} and {last}", phrases.join(", "))
}

/// `, in poll_for_work (metronome.c:19)`
fn wait_phrase(wait: &WaitPlace) -> String {
    let share = wait
        .minority
        .map(|(count, all)| format!("{count} of {all} times "));
    let evidence = match wait.dumps {
        0 => String::new(),
        1 => ", going by one dump of its stack".to_owned(),
        dumps => format!(", going by {dumps} dumps of its stack"),
    };
    format!(
        ", {}in {}{}{}{evidence}",
        share.unwrap_or_default(),
        wait.place,
        after(" from ", &wait.caller),
        after(" through ", &wait.helper)
    )
}

fn callback_phrase(callback: &CallbackRuns) -> String {
    let share = match callback.all_runs {
        all @ ..MIN_FOR_PERCENT => format!("{} of the only {all}", callback.runs),
        all => format!(
            "{:.0}% of the {}",
            100.0 * callback.runs as f64 / all as f64,
            grouped(all as u64)
        ),
    };
    let inner = after(", mostly inside ", &callback.inner);
    format!(
        ", to run {} in {share} runs that show a callback{inner}",
        callback.place
    )
}

fn stall(subject: &str, stall: &Stall) -> String {
    let (reason, until) = match stall.state {
        WaitState::Asleep => ("waiting for a lock", ", until woken by "),
        WaitState::Blocked => ("blocked", ", until woken by "),
        WaitState::Ready => ("woken but without a CPU", ", which went to "),
        WaitState::Preempted => ("preempted", ", while the CPU went to "),
    };
    let by = stall
        .by
        .clone()
        .map(|by| by + &after(" in ", &stall.by_place));
    format!(
        "{subject} stalls for {}{} at {:.3} s, {reason}{}{}.",
        if stall.is_open { "at least " } else { "" },
        duration_in_prose(stall.span_ns.end.saturating_sub(stall.span_ns.start) as f64),
        stall.span_ns.start as f64 / 1e9,
        after(" in ", &stall.place),
        after(until, &by)
    )
}

/// ` Steady; 2.9 ms of CPU a second.`
fn cost(timing: Option<WakeupTiming>, cpu_ms_per_s: Option<f64>) -> String {
    let cpu = cpu_ms_per_s.map(|ms| match ms {
        ..0.05 => "under 0.1 ms of CPU a second".to_owned(),
        _ => format!("{} ms of CPU a second", decimal(ms, usize::from(ms < 10.0))),
    });
    let when = timing.map(|timing| {
        let [start, end] =
            [timing.start_s, timing.end_s].map(|seconds| duration_in_prose(seconds * 1e9));
        match timing.kind {
            TimingKind::Steady => "Steady".to_owned(),
            _ if start == end => format!("At {start}"),
            TimingKind::Burst => format!("A burst from {start} to {end}"),
            TimingKind::Uneven => format!("From {start} to {end}"),
        }
    });
    match (when, cpu) {
        (Some(when), Some(cpu)) => format!(" {when}; {cpu}."),
        (Some(when), None) => format!(" {when}."),
        (None, Some(cpu)) => format!(" It costs {cpu}."),
        (None, None) => String::new(),
    }
}

impl Finding {
    /// The threads of its chain. That of a pool does not lead on if it mostly sets off its own threads.
    fn told_chain(&self) -> Vec<&str> {
        let own = self.chain.first().map_or(0, |step| step.wakeups);
        let onward: u64 = self.chain.iter().skip(1).map(|step| step.wakeups).sum();
        let leads_on =
            self.story.others == 0 || onward * TOLD_PART >= self.wakeups.saturating_sub(own);
        let steps = self
            .chain
            .iter()
            .take(if leads_on { usize::MAX } else { 1 });
        steps.map(|step| step.thread.as_str()).collect()
    }

    /// Whether its period, if any, is the time from each wakeup or burst to the next.
    pub(crate) fn has_one_period(&self) -> bool {
        !matches!(
            self.story.plot,
            Plot::Waking(Waking {
                cadence: Cadence::InTurn { .. },
                ..
            })
        )
    }

    /// `poller polls every 11.6 ms in poll_for_work, and wakes nobody`, for the title of a picture.
    pub fn in_brief(&self) -> String {
        let first = self
            .chain
            .first()
            .filter(|step| step.process.is_some())
            .map(|step| &step.thread);
        let subject = first.or(self.thread.as_ref()).or(self.process.as_ref());
        let subject = subject.map_or("A thread", String::as_str);
        let subject = match (&self.thread, &self.process) {
            (None, Some(process)) if subject != process => format!("{subject} of {process}"),
            _ => subject.to_owned(),
        };
        let function = self
            .function
            .as_deref()
            .map(|function| elide(function, MAX_NAME_CHARS));
        let place = match &function {
            Some(function) if self.callbacks.is_empty() => format!(" in {function}"),
            Some(function) => format!(" to run {function}"),
            None => String::new(),
        };
        let (period, place) = match (&self.story.plot, self.period_ms) {
            (Plot::Waking(facts), _) if told_callbacks(facts).len() > 1 => (
                String::new(),
                format!("{place} and {} more", facts.callbacks.len() - 1),
            ),
            (Plot::Waking(facts), _) if !self.has_one_period() => {
                (rhythm(&self.story, facts), place)
            }
            (_, Some(ms)) => (format!(" every {}", duration_in_prose(ms * 1e6)), place),
            (_, None) => (String::new(), place),
        };
        match self.kind {
            FindingKind::Interrupts => format!(
                "{} interrupts idle CPUs, and no thread then runs",
                function.unwrap_or_default()
            ),
            FindingKind::Stall => format!("{subject} stalls{place}"),
            FindingKind::ReadyDelay => format!("{subject} often waits long for a CPU{place}"),
            FindingKind::Preempted => format!("{subject} is preempted, and resumes on an idle CPU"),
            FindingKind::ShortLived if place.is_empty() => {
                format!("{subject} is started again and again")
            }
            FindingKind::ShortLived => format!("{subject} is started again and again,{place}"),
            _ if self.polls && self.chain.len() <= 1 => {
                format!("{subject} polls{period}{place}, and wakes nobody")
            }
            FindingKind::Periodic
            | FindingKind::Polling
            | FindingKind::Chain
            | FindingKind::Frequent => {
                let onward: Vec<_> = self.told_chain().into_iter().skip(1).collect();
                let then = if onward.is_empty() {
                    ""
                } else {
                    ", then wakes "
                };
                format!("{subject} wakes{period}{place}{then}{}", onward.join(" → "))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wakeups::summary::ChainStep;

    fn finding(kind: FindingKind, wakeups: u64, plot: Plot) -> Finding {
        let story = Story {
            subject: "cmd".to_owned(),
            window_ns: 0..2_000_000_000,
            plot,
            ..Story::default()
        };
        Finding {
            wakeups,
            trigger: FindingTrigger::Timer,
            ..Finding::new(kind, story)
        }
    }

    fn chain(threads: &[&str]) -> Vec<ChainStep> {
        threads
            .iter()
            .map(|&thread| ChainStep {
                thread: thread.to_owned(),
                ..ChainStep::default()
            })
            .collect()
    }

    #[test]
    fn the_parts_of_a_chain_add_up_to_its_wakeups() {
        let facts = Waking {
            direct: 40,
            otherwise: 20,
            ..Waking::default()
        };
        let mut found = finding(FindingKind::Chain, 100, Plot::Waking(facts));
        found.chain = chain(&["cmd", "relay"]);
        assert_eq!(
            text(&found),
            "cmd wakes about 20 times a second on a timer, and about 10 times a second for other \
             reasons, and sets off 40 more wakeups: cmd → relay."
        );
    }

    #[test]
    fn a_thread_that_was_not_woken_itself_is_not_said_to_wake() {
        let mut found = finding(FindingKind::Chain, 7, Plot::default());
        found.chain = chain(&["cmd", "tty"]);
        assert_eq!(text(&found), "cmd sets off 7 wakeups: cmd → tty.");
    }

    #[test]
    fn a_loop_is_told_by_its_callback_and_few_runs_by_their_count() {
        let facts = Waking {
            cadence: Cadence::Period { ms: 20.0 },
            direct: 100,
            wait: Some(WaitPlace {
                place: "epoll_wait".to_owned(),
                is_in_loop: true,
                ..WaitPlace::default()
            }),
            callbacks: vec![CallbackRuns {
                place: "tick".to_owned(),
                runs: 4,
                all_runs: 5,
                ..CallbackRuns::default()
            }],
            brief_run_ns: Some(30e3),
            ..Waking::default()
        };
        let found = Finding {
            polls: true,
            ..finding(FindingKind::Periodic, 100, Plot::Waking(facts))
        };
        assert_eq!(
            text(&found),
            "cmd wakes every 20 ms on a timer, to run tick in 4 of the only 5 runs that show a \
             callback. Polling: it runs 30 µs, wakes nobody."
        );
    }

    #[test]
    fn small_parts_are_told_last_and_a_poller_with_a_chain_is_not_said_to_wake_nobody() {
        let facts = Waking {
            cadence: Cadence::InTurn { ms: [800.0, 400.0] },
            direct: 207,
            otherwise: 5,
            brief_run_ns: Some(30e3),
            ..Waking::default()
        };
        let found = Finding {
            polls: true,
            ..finding(FindingKind::Periodic, 217, Plot::Waking(facts))
        };
        assert_eq!(
            text(&found),
            "cmd wakes after 800 ms and 400 ms in turn on a timer. Polling: it runs 30 µs, and seldom \
             wakes another thread. Of the 217 wakeups that it explains, 5 are for other reasons, and 5 are \
             of threads that it sets off."
        );
    }

    #[test]
    fn each_of_several_callbacks_has_its_own_period() {
        let callback = |place: &str, ms: f64| CallbackRuns {
            place: place.to_owned(),
            period_ms: Some(ms),
            rate: 1e3 / ms,
            ..CallbackRuns::default()
        };
        let facts = Waking {
            cadence: Cadence::Period { ms: 25.0 },
            direct: 100,
            wait: Some(WaitPlace::default()),
            callbacks: vec![
                callback("flush", 25.0),
                callback("reap", 100.0),
                callback("save", 1000.0),
            ],
            ..Waking::default()
        };
        assert_eq!(
            text(&finding(FindingKind::Periodic, 100, Plot::Waking(facts))),
            "cmd wakes about 50 times a second on timers, to run flush every 25 ms, reap every 100 ms \
             and 1 more."
        );
    }

    #[test]
    fn an_open_stall_lasted_at_least_so_long() {
        let stall = Stall {
            state: WaitState::Asleep,
            span_ns: 500_000_000..2_000_000_000,
            is_open: true,
            place: Some("save".to_owned()),
            by: None,
            by_place: None,
        };
        assert_eq!(
            text(&finding(FindingKind::Stall, 0, Plot::Stall(stall))),
            "cmd stalls for at least 1.5 s at 0.500 s, waiting for a lock in save."
        );
    }
}
