//! Readies the recorder, whether its records are to be saved or watched.

use std::ffi::OsStr;
use std::io::{self, PipeReader, PipeWriter};
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use nix::unistd::{AccessFlags, access};

use super::account::Account;
use super::advice;
use super::guards::Guards;
use super::kernel::{Samplers, Taps, Tracepoints, check_rights};
use super::output::{Description, Records, Stamp};
use super::rounds::{Rounds, SharedWatcher};
use super::runtimes::{Environment, Guests};
use super::scribe::{Scribe, Tally};
use super::stacks::StackWalker;
use super::targets::Targets;
use super::tasks::{LiveProcesses, MappedFile, MappedRange, Watcher, procfs};
use crate::messages::{Error, Result};
use crate::profile::{FIRST_KERNEL_ADDRESS, LINUX_KERNEL};
use crate::record::plan::{Plan, RuntimeSupport};
use crate::symbols::recording::RunningKernel;
use crate::trace::linux::SLEEP_TIMER_FUNCTION;

/// What goes to the recorder's thread.
pub(super) struct Recorder {
    pub rounds: Rounds,
    pub description: Description,
    pub kernel: RunningKernel,
    /// The record of where the kernel is, with which each file starts.
    pub kernel_record: Vec<u8>,
    pub end: PipeReader,
    /// It ends with the last process that it follows.
    pub needs_followed: bool,
}

/// What the main thread needs to start a command.
pub(super) struct Launcher {
    pub targets: Targets,
    samplers: Arc<Samplers>,
    guards: Guards,
    account: Option<Account>,
    environment: Environment,
}

/// The recorder's records start with the tasks that are there already. Closing the pipe ends it.
pub(super) fn set_up(plan: &Plan) -> Result<(Recorder, Launcher, PipeWriter)> {
    let account = plan.user.as_deref().map(Account::find).transpose()?;
    let targets = Targets::find(&plan.processes)?;
    let refused = |cause| advice::for_refused_event(&cause);
    check_rights().map_err(refused)?;
    let guards = Guards::install()?;
    let tracepoints = Tracepoints::read()?;
    let kernel = RunningKernel::read();
    let sleep_timer = kernel.address_of(SLEEP_TIMER_FUNCTION);
    let (taps, task_rings) =
        Taps::open(&tracepoints, plan.unwinding, sleep_timer).map_err(refused)?;
    let watcher = Watcher::new(task_rings, taps.plain_layout);
    let samplers = Arc::clone(&taps.sampling.samplers);
    follow(&samplers, &targets)?;

    let cpu_count = taps
        .scheduler
        .last()
        .map_or(0, |ring| u32::from(ring.cpu) + 1);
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

    let environment = environment(plan, account.as_ref());
    let scribe = Scribe {
        records,
        processes: LiveProcesses::new(targets.all.clone()),
        guests: Guests::new(plan.runtimes == RuntimeSupport::Auto, environment.clone())?,
        walker: StackWalker::new(taps.copy_layout.register_mask)?,
        tally: Tally::default(),
    };
    let mut rounds = Rounds::new(
        taps,
        scribe,
        SharedWatcher(Arc::new(Mutex::new(watcher))),
        &tracepoints,
    );
    // What was there already has the time 0.
    rounds.round(1);

    let (end, running) = io::pipe()?;
    let needs_followed = plan.command.is_empty() && !targets.all.is_empty();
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
            targets,
            samplers,
            guards,
            account,
            environment,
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
        self.rounds.taps.start();
        thread::Builder::new()
            .name("recorder".into())
            .spawn(move || work(self))
    }
}

impl Launcher {
    /// Readies a command to be started by the calling thread, which must be the main one.
    pub fn command(&self, program: &OsStr) -> Result<Command> {
        let mut command = Command::new(program);
        self.guards.lift_for(&mut command);
        self.environment.apply_to(&mut command);
        if let Some(account) = &self.account {
            account.apply_to(&mut command);
        }
        let inherited = self.samplers.follow(std::process::id(), true);
        inherited.map_err(|cause| advice::for_refused_event(&cause))?;
        Ok(command)
    }
}

fn environment(plan: &Plan, account: Option<&Account>) -> Environment {
    let here = Path::new(".");
    let may_write_here = access(here, AccessFlags::W_OK).is_ok()
        && account.is_none_or(|account| account.may_write(here));
    let program = plan
        .command
        .first()
        .filter(|_| plan.runtimes == RuntimeSupport::Auto);
    program
        .map(|program| Environment::prepare(program, may_write_here))
        .unwrap_or_default()
}

fn follow(samplers: &Samplers, targets: &Targets) -> Result<()> {
    // All are listed first, as a thread that starts later inherits its samplers.
    let tids: Vec<_> = targets
        .all
        .iter()
        .flat_map(|&pid| procfs::tids(pid))
        .collect();
    for tid in tids {
        match samplers.follow(tid, false) {
            Err(cause) if cause.raw_os_error() != Some(libc::ESRCH) => {
                return Err(Error::Io(cause).about(format!("cannot follow thread {tid}")));
            }
            _ => {}
        }
    }
    Ok(())
}

/// As perf has it: the offset is the address of `_text`.
fn kernel_range(kernel: &RunningKernel) -> MappedRange {
    let text = kernel.address_of("_text");
    MappedRange {
        addresses: text.unwrap_or(FIRST_KERNEL_ADDRESS)..u64::MAX,
        offset: text.unwrap_or(0),
        file: Arc::new(MappedFile {
            path: format!("{LINUX_KERNEL}_text"),
            build_id: kernel.build_id.clone(),
            ..MappedFile::default()
        }),
    }
}
