//! Runs the recorder without a file, and hands over what it records in slices.

use std::process::Stdio;
use std::thread;
use std::time::Duration;

use super::history::{History, Slice};
use super::kernel::monotonic_ns;
use super::rounds::Rounds;
use super::setup::{Budget, Recorder, set_up};

use crate::messages::Result;
use crate::record::plan::Plan;
use crate::record::stop::Stop;
use crate::record::workload::Workload;
use crate::symbols::recording::{CopyDetail, RunningKernel};

/// `watch` runs for hours, so it keeps little.
const BUDGET: Budget = Budget {
    buffer_bytes: 16 << 20,
    detail: CopyDetail::Functions,
};

/// What the recorder's thread tells.
pub(crate) enum WatchEvent {
    Slice(Box<Slice>),
    /// Nothing follows.
    Ended(Result<()>),
}

/// Dropping it ends a command that is still running.
pub(crate) struct Watch {
    pub history: History,
    /// Ends the recording, after which a last slice comes.
    pub end: Box<dyn Fn()>,
    _workload: Option<Workload>,
}

impl Watch {
    /// Takes over Ctrl-C for the rest of the process. With `hides_output`, a command gets no
    /// terminal.
    pub fn start(
        plan: &Plan,
        slice_length: Duration,
        hides_output: bool,
        tell: impl Fn(WatchEvent) + Send + 'static,
    ) -> Result<Self> {
        let stop = Stop::on_ctrl_c()?;
        let (mut recorder, launcher, running) = set_up(plan, BUDGET)?;
        recorder.rounds.processor.records.take();

        let history = History::new(recorder.description.clone(), recorder.kernel_record.clone());
        recorder.start(move |recorder| {
            let result = cut_slices(recorder, slice_length, |slice| {
                tell(WatchEvent::Slice(Box::new(slice)))
            });
            tell(WatchEvent::Ended(result));
        })?;

        let mut workload = None;
        if let [program, arguments @ ..] = &plan.command[..] {
            let mut command = launcher.command(program)?;
            command.args(arguments);
            if hides_output {
                command
                    .stdin(Stdio::null())
                    .stdout(Stdio::null())
                    .stderr(Stdio::null());
            }
            workload = Some(Workload::start(command, plan, &stop, |_| {})?);
        }
        let end = Box::new(stop.trigger());
        let duration = plan.duration;
        thread::spawn(move || {
            stop.wait(duration);
            drop(running);
        });
        Ok(Self {
            history,
            end,
            _workload: workload,
        })
    }
}

fn cut_slices(recorder: Recorder, length: Duration, tell: impl Fn(Slice)) -> Result<()> {
    let Recorder {
        mut rounds,
        kernel,
        end,
        needs_followed,
        ..
    } = recorder;
    let _alone = crate::util::parallel::stay_on_this_thread()?;
    let length_ns = length.as_nanos() as u64;
    let mut start_ns = monotonic_ns();
    let mut due_ns = start_ns + length_ns;

    begin_slice(&mut rounds, 0);
    rounds.run(&end, needs_followed, |rounds, horizon_ns, is_last| {
        if horizon_ns >= due_ns || is_last {
            tell(end_slice(
                rounds,
                &kernel,
                start_ns,
                horizon_ns.max(start_ns),
                is_last,
            ));
            begin_slice(rounds, horizon_ns);
            start_ns = horizon_ns;
            due_ns = (due_ns + length_ns).max(horizon_ns + length_ns / 2);
        }
        Ok(Some(due_ns))
    })
}

fn begin_slice(rounds: &mut Rounds, time_ns: u64) {
    let processor = &mut rounds.processor;
    processor.processes.start_afresh();
    rounds
        .watcher
        .lock()
        .forget_ended(|pid| processor.processes.has(pid));
    for pid in processor.processes.followed.clone() {
        processor.introduce(pid, time_ns);
    }
}

fn end_slice(
    rounds: &mut Rounds,
    kernel: &RunningKernel,
    start_ns: u64,
    end_ns: u64,
    is_last: bool,
) -> Slice {
    let processor = &mut rounds.processor;
    let named = if is_last {
        processor.runtime_processes.finish()
    } else {
        processor.runtime_processes.take_recent_names()
    };
    Slice {
        attachment: processor.take_attachment(named, &mut rounds.watcher.lock(), kernel),
        first_sample_ns: processor.records.first_sample_ns,
        records: processor.records.take(),
        start_ns,
        end_ns,
    }
}
