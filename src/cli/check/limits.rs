//! The limits, and how each is judged.

use clap::Args;
use serde::Serialize;

use super::evidence::Evidence;
use crate::cli::trace_args::parse_amount;
use crate::util::grouping::{fold_by_key, sum_sides};
use crate::wakeups::{Estimate, Footprint, LongWait, ThreadFootprint};

pub(super) const NAMED_CULPRITS: usize = 5;
/// Two runs of one program differ by so many wakeups each, from where their windows happen to lie.
const CHANCE_WAKEUPS: f64 = 2.0;

#[derive(Debug, Default, Args)]
#[group(skip)]
pub(super) struct Limits {
    /// Fail above this many wakeups per second
    #[arg(long, value_name = "N", group = "purpose", value_parser = parse_amount)]
    pub max_rate: Option<f64>,
    /// Fail if the rate is this much above that of --diff-base
    #[arg(
        long,
        value_name = "PERCENT",
        group = "purpose",
        requires = "diff_base"
    )]
    #[arg(value_parser = |text: &str| parse_amount(text.trim_end_matches('%')))]
    pub max_increase: Option<f64>,
    /// Fail above this many milliseconds of CPU time a second
    #[arg(long, value_name = "MS", group = "purpose", value_parser = parse_milliseconds)]
    pub max_cpu: Option<f64>,
    /// Fail if the longest wait that `waits` lists is longer than this
    #[arg(long, value_name = "MS", group = "purpose", value_parser = parse_milliseconds)]
    pub max_wait: Option<f64>,
}

fn parse_milliseconds(text: &str) -> Result<f64, String> {
    parse_amount(text.trim_end_matches("ms"))
}

/// How one limit has fared.
#[derive(Serialize)]
pub(super) struct Judgement {
    /// The limit's option, without the dashes.
    pub name: &'static str,
    pub limit: f64,
    /// `None` for an increase from nothing.
    pub value: Option<f64>,
    pub verdict: Verdict,
    pub text: String,
    /// If it fails, those most responsible.
    pub culprits: Vec<Culprit>,
    /// Why there is no verdict.
    pub doubt: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Verdict {
    Ok,
    Failed,
    Unknown,
}

#[derive(Serialize)]
pub(super) struct Culprit {
    #[serde(skip)]
    weight: f64,
    pub figure: String,
    pub text: String,
}

/// A verdict, and any reason that there is none.
type Ruling = (Verdict, Option<String>);

fn rule(surely_holds: bool, surely_fails: bool, doubt: &str) -> Ruling {
    match (surely_holds, surely_fails) {
        (true, _) => (Verdict::Ok, None),
        (_, true) => (Verdict::Failed, None),
        _ => (Verdict::Unknown, Some(doubt.to_owned())),
    }
}

fn rule_on(estimate: &Estimate, most: f64) -> Ruling {
    let doubt = if estimate.value <= most {
        &estimate.above
    } else {
        &estimate.below
    };
    rule(
        estimate.most() <= most,
        estimate.least() > most,
        &doubt.cause,
    )
}

impl Judgement {
    fn new(
        name: &'static str,
        limit: f64,
        value: Option<f64>,
        (verdict, doubt): Ruling,
        text: String,
    ) -> Self {
        Self {
            name,
            limit,
            value,
            verdict,
            text,
            culprits: Vec::new(),
            doubt,
        }
    }

    fn blaming(mut self, culprits: impl Iterator<Item = Culprit>) -> Self {
        if self.verdict == Verdict::Failed {
            self.culprits = culprits.filter(|culprit| culprit.weight > 0.0).collect();
            self.culprits.sort_by(|a, b| b.weight.total_cmp(&a.weight));
            self.culprits.truncate(NAMED_CULPRITS);
        }
        self
    }
}

/// Threads are matched by this, as ids differ from run to run.
fn label(thread: &ThreadFootprint) -> String {
    match (&thread.name, thread.process.as_str()) {
        (None, "") => "threads and processes that soon ended".to_owned(),
        (name, process) => format!(
            "{} ({process})",
            name.as_deref().unwrap_or("unnamed thread")
        ),
    }
}

/// Threads of one name count as one, so that a pool stands out.
fn culprits(
    evidence: &Evidence,
    now: &Footprint,
    amount: fn(&ThreadFootprint) -> f64,
    unit: &str,
) -> impl Iterator<Item = Culprit> {
    let active = now.threads.iter().filter(|thread| amount(thread) > 0.0);
    let by_label = fold_by_key(active.map(|thread| (label(thread), thread)), Vec::push);
    by_label.into_iter().map(
        move |(mut text, mut threads): (String, Vec<&ThreadFootprint>)| {
            threads.sort_by(|a, b| amount(b).total_cmp(&amount(a)));
            let tid = threads[0].tid;
            text.extend(tid.map(|tid| format!(", tid {tid}")));
            text.extend((threads.len() > 1).then(|| format!(" and {} more", threads.len() - 1)));
            text.extend(
                tid.and_then(|tid| evidence.code.get(&tid))
                    .map(|code| format!(", in {code}")),
            );
            let weight = threads.iter().map(|thread| amount(thread)).sum::<f64>() / now.duration_s;
            Culprit {
                weight: if weight < 0.05 { 0.0 } else { weight },
                figure: format!("{weight:.1}{unit}"),
                text,
            }
        },
    )
}

impl Limits {
    pub fn judge(&self, evidence: &Evidence) -> Vec<Judgement> {
        // The counters lose nothing, so they settle a trace's doubt, and overrule one that saw too
        // little.
        let surest = |judge: &dyn Fn(&Footprint) -> Judgement| {
            let rank = |judgement: &Judgement| match judgement.verdict {
                Verdict::Failed => 0,
                Verdict::Ok => 1,
                Verdict::Unknown => 2,
            };
            evidence.footprints().map(judge).min_by_key(rank)
        };
        let compared = self.max_increase.zip(evidence.base.as_ref());
        [
            self.max_rate
                .and_then(|most| surest(&|now| rate(evidence, now, most))),
            compared.and_then(|(most, base)| surest(&|now| increase(now, base, most))),
            self.max_cpu
                .and_then(|most| surest(&|now| cpu(evidence, now, most))),
            self.max_wait
                .zip(evidence.traced.as_ref())
                .map(|(most, now)| wait(&evidence.waits, now, most)),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// Whether a limit whose culprits are threads may fail.
    pub fn may_fail(&self, now: &Footprint) -> bool {
        let is_over = |estimate: &Estimate, most: Option<f64>| {
            most.is_some_and(|most| estimate.most() > most * now.duration_s)
        };
        is_over(&now.wakeups, self.max_rate) || is_over(&now.cpu_ms, self.max_cpu)
    }
}

fn rate(evidence: &Evidence, now: &Footprint, most: f64) -> Judgement {
    let rate = now.wakeups.value / now.duration_s;
    let text = format!("{rate:.1} wakeups per second; the limit is {most}");
    let culprits = culprits(evidence, now, |thread| thread.wakeups, "/s");
    Judgement::new(
        "max-rate",
        most,
        Some(rate),
        rule_on(&now.wakeups, most * now.duration_s),
        text,
    )
    .blaming(culprits)
}

fn cpu(evidence: &Evidence, now: &Footprint, most: f64) -> Judgement {
    let cost = now.cpu_ms.value / now.duration_s;
    let text = format!("{cost:.1} ms of CPU a second; the limit is {most}");
    let culprits = culprits(evidence, now, |thread| thread.cpu_ms, " ms/s");
    Judgement::new(
        "max-cpu",
        most,
        Some(cost),
        rule_on(&now.cpu_ms, most * now.duration_s),
        text,
    )
    .blaming(culprits)
}

fn increase(now: &Footprint, base: &Footprint, most_percent: f64) -> Judgement {
    let per_second = |wakeups: f64, run: &Footprint| {
        if run.duration_s > 0.0 {
            wakeups / run.duration_s
        } else {
            0.0
        }
    };
    let holds = |wakeups: f64, of_base: f64| {
        per_second(wakeups - CHANCE_WAKEUPS, now)
            <= per_second(of_base + CHANCE_WAKEUPS, base) * (1.0 + most_percent / 100.0)
    };
    let (wakeups, of_base) = (&now.wakeups, &base.wakeups);
    let doubts = match holds(wakeups.value, of_base.value) {
        true => [&wakeups.above, &of_base.below],
        false => [&wakeups.below, &of_base.above],
    };
    let doubt = if doubts[0].amount >= doubts[1].amount {
        doubts[0].cause.clone()
    } else {
        format!("in the base, {}", doubts[1].cause)
    };
    let ruling = rule(
        holds(wakeups.most(), of_base.least()),
        !holds(wakeups.least(), of_base.most()),
        &doubt,
    );

    let [rate, base_rate] = [now, base].map(|run| per_second(run.wakeups.value, run));
    let percent = (base_rate > 0.0).then(|| 100.0 * (rate / base_rate - 1.0));
    let change = percent
        .map(|percent| format!(" ({percent:+.1}%)"))
        .unwrap_or_default();
    let mut text = format!(
        "{base_rate:.1} → {rate:.1} wakeups per second{change}; the limit is +{most_percent}%"
    );
    if ruling.0 == Verdict::Ok && rate > base_rate * (1.0 + most_percent / 100.0) {
        text += ", and a few wakeups explain the rest";
    }
    let by_name = sum_sides([base, now].map(|run| {
        run.threads
            .iter()
            .map(move |thread| (label(thread), per_second(thread.wakeups, run)))
    }));
    let culprits = by_name.into_iter().map(|(name, [before, now])| Culprit {
        weight: now - before,
        figure: format!("{:+.1}/s", now - before),
        text: format!("{name}: {before:.1} → {now:.1}"),
    });
    Judgement::new("max-increase", most_percent, percent, ruling, text).blaming(culprits)
}

fn wait(longest: &[LongWait], now: &Footprint, most_ms: f64) -> Judgement {
    let longest_ms = longest.first().map_or(0.0, |wait| wait.duration_ms);
    let bound = if longest.first().is_some_and(|wait| wait.is_open) {
        "at least "
    } else {
        ""
    };
    let text = format!("the longest wait is {bound}{longest_ms:.1} ms; the limit is {most_ms}");
    let fails = longest_ms > most_ms;
    let ruling = rule(
        !fails && now.waits_doubt.is_none(),
        fails,
        now.waits_doubt.as_deref().unwrap_or_default(),
    );
    let culprits = longest.iter().map(|wait| Culprit {
        weight: wait.duration_ms - most_ms,
        figure: wait.length(),
        text: wait.description(),
    });
    Judgement::new("max-wait", most_ms, Some(longest_ms), ruling, text).blaming(culprits)
}
