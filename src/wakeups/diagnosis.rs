//! Explains what a trace lacks, and how to record it.

use super::Wakeups;
use super::options::Frames;
use crate::messages::{Error, ErrorKind, Result, WarningKind, Warnings};
use crate::profile::Layer;
use crate::trace::Os;

/// Below this share of idle time, most wakeups find the CPU busy.
const BUSY_IDLE_SHARE: f64 = 0.25;

impl Wakeups {
    fn recording_advice(&self) -> &'static str {
        match self.trace.os {
            Os::Linux => {
                "Record with `wakegraph record`, or with `perf record -a -g -e sched:sched_switch -e sched:sched_waking \
                 -e sched:sched_wakeup_new -e power:cpu_idle`."
            }
            Os::Windows => {
                "Record with `wpr -start CPU`, or with `xperf -on PROC_THREAD+LOADER+CSWITCH+DISPATCHER -stackwalk \
                 CSwitch+ReadyThread`."
            }
        }
    }

    pub fn has_switches(&self) -> bool {
        self.seen.iter().any(|seen| seen.switches > 0)
    }

    pub fn has_cpu_samples(&self) -> bool {
        self.seen.iter().any(|seen| seen.cpu_samples > 0)
    }

    pub fn require_cpu_samples(&self) -> Result<()> {
        let advice = match self.trace.os {
            Os::Linux => "`perf record -g -e cpu-clock`",
            Os::Windows => "`wpr -start CPU`",
        };
        match self.has_cpu_samples() {
            true => Ok(()),
            false => Err(Error::new(
                ErrorKind::MissingData,
                format!(
                    "the trace has no CPU samples, which --weight cpu needs. Record them with {advice}."
                ),
            )),
        }
    }

    fn stacks_mostly_end_in_the_system(&self) -> bool {
        let mut by_layer = [0, 0];
        for (pair, weights) in self.selected_pairs(&self.tally.wakeups) {
            match self
                .shown_frames(self.trace.stacks.frames(pair.stack), Frames::App, false)
                .first()
                .map(|frame| self.layers[frame.index()])
            {
                Some(Layer::System) => by_layer[0] += weights.count,
                Some(Layer::Application) => by_layer[1] += weights.count,
                _ => {}
            }
        }
        by_layer[0] > by_layer[1]
    }

    /// Refuses a trace that cannot show wakeups, and warns of what limits one that can.
    pub fn require_wakeups(&self, warnings: &mut Warnings) -> Result<()> {
        let advice = self.recording_advice();
        for (number, seen) in (1..).zip(&self.seen) {
            if seen.switches == 0 {
                let other_use = if seen.cpu_samples > 0 {
                    " It does have CPU samples: see them with `wakegraph top`."
                } else {
                    ""
                };
                let trace = if self.seen.len() > 1 {
                    format!("trace {number} of these")
                } else {
                    "the trace".to_owned()
                };
                return Err(Error::new(
                    ErrorKind::MissingData,
                    format!(
                        "{trace} has no context switches, so it cannot show wakeups. {advice}{other_use}"
                    ),
                ));
            }
            // One task's recording has its switches to idle, but never the idle thread's back.
            if seen.from_idle == 0 && seen.breaks * 4 > seen.switches && self.trace.os == Os::Linux
            {
                let cause = "trace has no switch out of idle: it was recorded for some tasks only, without -a";
                if !self.all_wakeups {
                    return Err(Error::new(
                        ErrorKind::UnsupportedFormat,
                        format!("the {cause}, so it cannot show who left idle. {advice}"),
                    ));
                }
                warnings.add(
                    WarningKind::MissingData,
                    format!("The {cause}, so most wakeups are missing. {advice}"),
                );
            }
            match (seen.ready_events, seen.stacks) {
                (0, 0) => warnings.add(WarningKind::MissingData, format!(
                    "The trace has no ready events and no stacks, so wakers and code are unknown. {advice}"
                )),
                (0, _) => warnings.add(WarningKind::MissingData, format!("The trace has no ready events, so wakers are unknown. {advice}")),
                (_, 0) => warnings.add(WarningKind::MissingData, format!("The trace has no stacks, so it shows threads but no code. {advice}")),
                _ => {}
            }
        }
        if self.trace.os == Os::Linux && self.stacks_mostly_end_in_the_system() {
            warnings.add(WarningKind::MissingData,
                "Most stacks end in the system's libraries, which have no frame pointers, so they do not show the \
                 program's code. Record with --call-graph dwarf.",
            );
        }
        let idle_share =
            self.tally.idle_ns as f64 / (self.tally.idle_ns as f64 + self.tally.busy_ns as f64);
        if self.all_wakeups {
            return Ok(());
        } else if idle_share < BUSY_IDLE_SHARE {
            warnings.add(WarningKind::BusyCpus, format!(
                "The CPUs were busy {:.0}% of the time, so most wakeups found no idle CPU and idle wakeups mislead. \
                 Use --all-wakeups, or record on a quieter machine.",
                100.0 * (1.0 - idle_share)
            ));
        } else if self.selected_threads().all(|(_, tally)| tally.wakeups == 0) {
            warnings.add(WarningKind::BusyCpus, "None of the chosen threads woke an idle CPU in this window. --all-wakeups also counts wakeups of a busy one.");
        }
        Ok(())
    }
}
