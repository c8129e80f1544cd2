//! Starts a recording, and finishes its file.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, PipeWriter};
use std::os::unix::fs::fchown;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use nix::unistd::{AccessFlags, access};

use super::account::Account;
use super::advice;
use super::guards::Guards;
use super::kernel::{Samplers, Taps, Tracepoints, check_rights};
use super::output::{DataFile, Description, Stamp};
use super::rounds::{Rounds, SharedWatcher};
use super::runtimes::{Environment, Guests};
use super::scribe::{Scribe, Tally};
use super::stacks::StackWalker;
use super::targets::Targets;
use super::tasks::{LiveProcesses, MappedFile, MappedRange, Watcher, procfs};
use crate::messages::{Error, Result};
use crate::profile::{FIRST_KERNEL_ADDRESS, LINUX_KERNEL};
use crate::record::plan::{Plan, RuntimeSupport};
use crate::record::stop::Stop;
use crate::symbols::recording::RunningKernel;
use crate::trace::linux::SLEEP_TIMER_FUNCTION;
use crate::trace::perf::attachment::Attachment;

pub(in crate::record) struct Session {
    /// Closing it ends both threads.
    running: PipeWriter,
    rounds: JoinHandle<(Rounds, io::Result<()>)>,
    samplers: Arc<Samplers>,
    kernel: RunningKernel,
    targets: Targets,
    guards: Guards,
    account: Option<Account>,
    environment: Environment,
}

impl Session {
    /// Returns once events are being recorded.
    pub fn start(plan: &Plan, file: File, _path: &Path, stop: &Stop) -> Result<Self> {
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
        let watcher = SharedWatcher(Arc::new(Mutex::new(Watcher::new(
            task_rings,
            taps.plain_layout,
        ))));
        follow(&taps.sampling.samplers, &targets)?;

        // After sudo, it is not root who will read the file.
        let sudo_id = |name| std::env::var(name).ok()?.parse().ok();
        let _ = fchown(&file, sudo_id("SUDO_UID"), sudo_id("SUDO_GID"));
        let cannot_write =
            |cause| Error::Io(cause).about(format!("cannot write {}", plan.output.display()));
        let cpu_count = taps
            .scheduler
            .last()
            .map_or(0, |ring| u32::from(ring.cpu) + 1);
        let mut file = DataFile::start(file, &Description::new(&tracepoints, cpu_count))
            .map_err(cannot_write)?;
        file.mapping(
            Stamp {
                pid: u32::MAX,
                ..Stamp::default()
            },
            &kernel_range(&kernel),
        );

        let asks_runtimes = plan.runtimes == RuntimeSupport::Auto;
        let here = Path::new(".");
        let may_write_here = access(here, AccessFlags::W_OK).is_ok()
            && account
                .as_ref()
                .is_none_or(|account| account.may_write(here));
        let program = plan.command.first().filter(|_| asks_runtimes);
        let environment = program
            .map(|program| Environment::prepare(program, may_write_here))
            .unwrap_or_default();
        let mut scribe = Scribe {
            file,
            processes: LiveProcesses::new(targets.all.clone()),
            guests: Guests::new(asks_runtimes, environment.clone())?,
            walker: StackWalker::new(taps.copy_layout.register_mask)?,
            tally: Tally::default(),
        };
        scribe.tally.used.kernel.extend(sleep_timer);
        let samplers = Arc::clone(&taps.sampling.samplers);
        let uses = tracepoints
            .all
            .iter()
            .map(|known| (known.id, known.used_for))
            .collect();
        let mut rounds = Rounds::new(taps, scribe, watcher.clone(), uses);
        // This saves the tasks that are there already, which have the time 0.
        rounds.round(1).map_err(cannot_write)?;

        let (end, running) = io::pipe()?;
        let end_of_watch = end.try_clone()?;
        thread::Builder::new()
            .name("watcher".into())
            .spawn(move || watcher.keep_watch(&end_of_watch))?;
        let needs_followed = plan.command.is_empty() && !targets.all.is_empty();
        let end_recording = stop.trigger();
        rounds.taps.start();
        let rounds = thread::Builder::new()
            .name("recorder".into())
            .spawn(move || {
                let result = rounds.run(&end, needs_followed);
                end_recording();
                (rounds, result)
            })?;
        Ok(Self {
            running,
            rounds,
            samplers,
            kernel,
            targets,
            guards,
            account,
            environment,
        })
    }

    /// The ids of the running processes that were asked for.
    pub fn followed(&self) -> Vec<String> {
        self.targets.named.iter().map(u32::to_string).collect()
    }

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

    pub fn finish(self, say: fn(&str)) -> Result<()> {
        drop(self.running);
        let (rounds, result) = self
            .rounds
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        let cannot_write = |cause| Error::Io(cause).about("cannot write the recording");
        result.map_err(cannot_write)?;

        let Scribe {
            file,
            processes,
            guests,
            tally,
            ..
        } = rounds.scribe;
        let named = guests.finish();
        named.notes.iter().for_each(|note| say(note));
        let mut symbols = tally.used.into_symbols(&self.kernel)?;
        symbols.modules.extend(named.modules);
        if symbols.kallsyms.is_empty() {
            say(
                "warning: the kernel hides its addresses, so its symbols and timeouts were not \
                 saved; next time, first run `sudo sysctl kernel.kptr_restrict=0` and record as \
                 root",
            );
        }
        let attachment = Attachment {
            command_lines: rounds.watcher.lock().command_lines(tally.pids.into_iter()),
            symbols,
            followed: processes.followed.into_iter().collect(),
            recorder: [std::process::id()]
                .into_iter()
                .chain(processes.helpers)
                .collect(),
            dumps: named.dumps,
            unwound_stacks: tally.unwound_stacks,
            uncopied_stacks: tally.uncopied_stacks,
        };
        file.append(&attachment.to_bytes()?).map_err(cannot_write)?;
        file.file.sync_all().map_err(cannot_write)
    }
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
