//! Readies the recorder, whether its records are to be saved or watched.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::{self, PipeReader, PipeWriter};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use nix::libc;

use super::account::Account;
use super::advice;
use super::kernel::{PerfEventPlan, PerfEvents, Samplers, Tracepoints, check_rights};
use super::limits::FileLimit;
use super::output::{Description, Records, Stamp};
use super::processor::{AttachmentData, RecordProcessor};
use super::rounds::{Rounds, SharedTaskWatcher};
use super::runtimes::{PythonHook, RuntimeProcesses};
use super::stacks::StackWalker;
use super::targets;
use super::tasks::{LiveProcesses, MappedFile, MappedRange, TaskWatcher, WatcherPlan, procfs};
use crate::messages::Result;
use crate::profile::{FIRST_KERNEL_ADDRESS, LINUX_KERNEL};
use crate::record::plan::{Plan, RuntimeSupport};
use crate::symbols::recording::{CopyDetail, RunningKernel};
use crate::trace::linux::SLEEP_TIMER_FUNCTION;

/// What goes to the recorder's thread.
pub(super) struct Recorder {
    pub rounds: Rounds,
    pub description: Description,
    pub kernel: RunningKernel,
    /// The record of where the kernel is, with which each file starts.
    pub kernel_record: Vec<u8>,
    pub end: PipeReader,
    /// The recording ends with the last process that it follows.
    pub needs_followed: bool,
}

/// What the main thread needs to start a command.
pub(super) struct Launcher {
    samplers: Arc<Samplers>,
    file_limit: FileLimit,
    account: Option<Account>,
    python_hook: Option<PythonHook>,
    /// A line for the user, if some threads are not sampled.
    pub shortfall: Option<String>,
}

/// How much memory the recorder may take.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    /// For the kernel's buffers of all CPUs.
    pub buffer_bytes: usize,
    /// How much it reads of the programs that it does not follow, and of separate debug files.
    pub detail: CopyDetail,
}

/// The recorder's records start with the tasks that are there already. Closing the pipe ends it.
pub(super) fn set_up(plan: &Plan, budget: Budget) -> Result<(Recorder, Launcher, PipeWriter)> {
    let account = Account::choose(plan.user.as_deref())?;
    procfs::require_own_namespace()?;
    let targets = targets::find(&plan.processes)?;
    let refused = |cause| advice::for_refused_event(&cause);
    let file_limit = FileLimit::raise()?;
    check_rights().map_err(refused)?;
    let tracepoints = Tracepoints::read()?;
    let kernel = RunningKernel::read(SLEEP_TIMER_FUNCTION);
    let (perf_events, task_rings) = PerfEvents::open(PerfEventPlan {
        tracepoints: tracepoints.clone(),
        unwinding: plan.unwinding,
        samples: plan.samples,
        sleep_timer: kernel.sleep_timer,
        buffer_bytes: budget.buffer_bytes,
        max_files: file_limit.hard,
    })
    .map_err(refused)?;
    let watched = WatcherPlan {
        followed: targets.clone(),
        saves_arguments: plan.saves_arguments,
    };
    let watcher = TaskWatcher::new(task_rings, perf_events.plain_layout, watched);
    let samplers = Arc::clone(&perf_events.sampling.samplers);
    let shortfall = follow(&samplers, &targets);

    let cpu_count = possible_cpus();
    let description = Description::new(&tracepoints, cpu_count);
    let mut records = Records::new(description.events[0].0);
    records.mapping(
        Stamp {
            pid: u32::MAX,
            ..Stamp::default()
        },
        &kernel_range(&kernel),
    );
    let kernel_record = records.take();

    let reads_runtimes = plan.runtimes == RuntimeSupport::Auto;
    let python_hook = (reads_runtimes && plan.samples && !plan.command.is_empty())
        .then(PythonHook::install)
        .flatten();
    let needs_followed = plan.command.is_empty() && !targets.is_empty();
    let processor = RecordProcessor {
        records,
        processes: LiveProcesses::new(targets),
        runtime_processes: RuntimeProcesses::new(reads_runtimes, python_hook.is_some())?,
        walker: StackWalker::new(perf_events.copy_layout.register_mask, budget.detail)?,
        unsampled: Vec::new(),
        attachment_data: AttachmentData::default(),
    };
    let mut rounds = Rounds::new(
        perf_events,
        processor,
        SharedTaskWatcher(Arc::new(Mutex::new(watcher))),
        &tracepoints,
    );
    // What was there already has the time 0.
    rounds.round(1);

    let (end, running) = io::pipe()?;

    let recorder = Recorder {
        rounds,
        description,
        kernel,
        kernel_record,
        end,
        needs_followed,
    };
    Ok((
        recorder,
        Launcher {
            samplers,
            file_limit,
            account,
            python_hook,
            shortfall,
        },
        running,
    ))
}

impl Recorder {
    /// Turns the events on, and gives the recorder to `work` on a thread of its own.
    pub fn start<T: Send + 'static>(
        self,
        work: impl FnOnce(Self) -> T + Send + 'static,
    ) -> io::Result<JoinHandle<T>> {
        let watcher = self.rounds.watcher.clone();
        let end = self.end.try_clone()?;
        thread::Builder::new()
            .name("watcher".into())
            .spawn(move || watcher.keep_watch(&end))?;
        self.rounds.perf_events.start();
        thread::Builder::new()
            .name("recorder".into())
            .spawn(move || work(self))
    }
}

impl Launcher {
    /// Readies a command to be started by the calling thread, which must be the main one.
    pub fn command(&self, program: &OsStr) -> Result<Command> {
        let mut command = Command::new(program);
        self.file_limit.restore_for(&mut command);
        if let Some(hook) = &self.python_hook {
            hook.apply_to(&mut command);
        }
        if let Some(account) = &self.account {
            account.apply_to(&mut command);
        }
        let inherited = self.samplers.follow(std::process::id(), true);
        inherited.map_err(|cause| advice::for_refused_event(&cause))?;
        Ok(command)
    }
}

/// Samples as many of the threads as there is room for. Returns a note if that is not all.
fn follow(samplers: &Samplers, pids: &BTreeSet<u32>) -> Option<String> {
    // All are listed first, as a thread that starts later inherits its samplers.
    let tids = targets::threads_by_activity(pids);
    let is_settled = |&&tid: &&u32| {
        let has_ended = |cause: io::Error| cause.raw_os_error() == Some(libc::ESRCH);
        samplers.has_room()
            && samplers
                .follow(tid, false)
                .map_or_else(has_ended, |()| true)
    };
    let sampled = tids.iter().filter(is_settled).count();
    (sampled < tids.len()).then(|| {
        format!(
            "Sampled only the {sampled} of {} threads that had woken most. The others' wakeups \
             and waits are all there, but not their callbacks.",
            tids.len()
        )
    })
}

/// Those that are offline may yet come online.
fn possible_cpus() -> u32 {
    // SAFETY: the call takes no pointer.
    unsafe { libc::sysconf(libc::_SC_NPROCESSORS_CONF) as u32 }
}

/// As perf has it: the offset is the address of `_text`.
fn kernel_range(kernel: &RunningKernel) -> MappedRange {
    let text = kernel.start;
    MappedRange {
        addresses: text.unwrap_or(FIRST_KERNEL_ADDRESS)..u64::MAX,
        offset: text.unwrap_or(0),
        file: Arc::new(MappedFile::unreachable(
            format!("{LINUX_KERNEL}_text"),
            kernel.build_id.clone(),
        )),
    }
}
