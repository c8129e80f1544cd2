//! The result of a check, which as JSON is also the base of a later one.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::evidence::Evidence;
use super::limits::{Judgement, Limits, Verdict};
use crate::cli::job::Job;
use crate::cli::settings::wording;
use crate::input::{CHECK_RESULT_KEY, read_check_result};
use crate::wakeups::{Estimate, Footprint, SkippedStartUp, ThreadFootprint};
use crate::{Error, ErrorKind, Result};

const VERSION: u32 = 1;

#[derive(Serialize)]
pub(super) struct Outcome {
    /// The version of this format. It comes first, and tells such a file from others.
    wakegraph_check: u32,
    pub verdict: Verdict,
    pub limits: Vec<Judgement>,
    #[serde(flatten)]
    pub baseline: Baseline,
    rate: f64,
    start_up: Option<SkippedStartUp>,
    /// `trace` or `counters`.
    source: &'static str,
    /// What else a reader should know.
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

/// What a later check needs.
#[derive(Serialize, Deserialize)]
pub(super) struct Baseline {
    pub duration_s: f64,
    pub wakeups: f64,
    /// How many there may truly have been. `None` has no bound.
    wakeups_range: (f64, Option<f64>),
    idle_only: bool,
    threads: Vec<ThreadWakeups>,
}

#[derive(Serialize, Deserialize)]
struct ThreadWakeups {
    process: String,
    name: Option<String>,
    wakeups: f64,
}

impl Outcome {
    /// A limit that surely fails settles it. Otherwise, one without a verdict is an error.
    pub fn of(evidence: &Evidence, limits: &Limits) -> Result<Self> {
        let avoids_trace = limits.max_cpu.is_some();
        let limits = limits.judge(evidence);
        let fails = limits.iter().any(|limit| limit.verdict == Verdict::Failed);
        if let Some((limit, doubt)) = limits
            .iter()
            .find_map(|limit| Some((limit, limit.doubt.as_ref()?)))
            .filter(|_| !fails)
        {
            return Err(Error::new(
                ErrorKind::MissingData,
                format!("no verdict on \"{}\": {doubt}", limit.text),
            ));
        }
        let doubt = |footprint: &&Footprint| footprint.wakeups.most() - footprint.wakeups.least();
        let now = evidence
            .footprints()
            .min_by(|a, b| doubt(a).total_cmp(&doubt(b)));
        let now =
            now.ok_or_else(|| Error::new(ErrorKind::MissingData, "there is nothing to judge"))?;
        let mut notes = Vec::from_iter(
            now.start_up
                .map(|start_up| wording().spell(&start_up.note())),
        );
        if evidence.traced.is_none() {
            notes.push(match avoids_trace {
true => "Counted by the kernel, as a trace would add to the CPU time. `wakegraph record`, which takes root, would add the code.",
false => "Counted by the kernel, with no trace. As root, check would add the code.",
}.to_owned());
        }
        Ok(Self {
            wakegraph_check: VERSION,
            verdict: if fails { Verdict::Failed } else { Verdict::Ok },
            limits,
            baseline: Baseline::of(now, evidence.is_idle_only),
            rate: now.wakeups.value / now.duration_s,
            start_up: now.start_up,
            source: if evidence.traced.is_some() {
                "trace"
            } else {
                "counters"
            },
            notes,
            warnings: evidence.warnings.clone(),
        })
    }

    pub fn passes(&self) -> bool {
        self.verdict == Verdict::Ok
    }
}

impl Baseline {
    fn of(now: &Footprint, idle_only: bool) -> Self {
        let mut threads: Vec<_> = now
            .threads
            .iter()
            .filter(|thread| thread.wakeups >= 0.5)
            .collect();
        threads.sort_by(|a, b| b.wakeups.total_cmp(&a.wakeups));
        let row = |thread: &ThreadFootprint| ThreadWakeups {
            process: thread.process.clone(),
            name: thread.name.clone(),
            wakeups: thread.wakeups.round(),
        };
        Self {
            duration_s: now.duration_s,
            wakeups: now.wakeups.value.round(),
            wakeups_range: (
                now.wakeups.least().round(),
                Some(now.wakeups.most().round()).filter(|most| most.is_finite()),
            ),
            idle_only,
            threads: threads.into_iter().map(row).collect(),
        }
    }

    fn into_footprint(self) -> Footprint {
        let mut wakeups = Estimate::exact(self.wakeups);
        let cause = "the count was uncertain; make a new baseline";
        wakeups
            .below
            .add(self.wakeups - self.wakeups_range.0, cause);
        wakeups.above.add(
            self.wakeups_range.1.unwrap_or(f64::INFINITY) - self.wakeups,
            cause,
        );
        let thread = |row: ThreadWakeups| ThreadFootprint {
            process: row.process,
            name: row.name,
            wakeups: row.wakeups,
            ..ThreadFootprint::default()
        };
        Footprint {
            duration_s: self.duration_s,
            wakeups,
            threads: self.threads.into_iter().map(thread).collect(),
            ..Footprint::default()
        }
    }
}

/// Takes the job's base out of it, if that is an earlier check's result.
pub(super) fn take_baseline(job: &mut Job) -> Result<Option<Footprint>> {
    let [path] = &job.base[..] else {
        return Ok(None);
    };
    let read = |path: &Path| {
        let Some(text) = read_check_result(path)? else {
            return Ok(None);
        };
        let damaged = |cause| {
            Error::new(
                ErrorKind::Damaged,
                format!("this result of check is damaged ({cause}); make it again"),
            )
        };
        let json: serde_json::Value =
            serde_json::from_slice(&text).map_err(|cause| damaged(cause.to_string()))?;
        if json[CHECK_RESULT_KEY].as_u64() > Some(VERSION.into()) {
            return Err(Error::new(
                ErrorKind::UnsupportedFormat,
                "a newer wakegraph wrote it; update wakegraph",
            ));
        }
        let baseline = Baseline::deserialize(json).map_err(|cause| damaged(cause.to_string()))?;
        if baseline.duration_s <= 0.0 {
            return Err(damaged("it has no duration".to_owned()));
        } else if baseline.idle_only == job.options.trace.all_wakeups {
            return Err(Error::new(
                ErrorKind::InvalidOption,
                "only one of it and this check has --idle-only, so they count different wakeups",
            ));
        }
        Ok(Some(baseline.into_footprint()))
    };
    let baseline = read(path).map_err(|error| error.about(path.display().to_string()))?;
    if baseline.is_some() {
        job.base.clear();
    }
    Ok(baseline)
}
