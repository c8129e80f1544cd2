//! Starts and stops `perf record`.
//!
//! perf is given `cat` to record. An echo from it shows that recording has begun, and closing
//! its input ends the recording, which also happens if this process is killed.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;

use super::advice;
use crate::messages::{Error, Result};
use crate::record::Stop;

const SCHEDULER_EVENTS: &str = "sched:sched_switch,sched:sched_waking,sched:sched_wakeup_new";

pub(super) struct Perf {
    child: Child,
    /// What it writes to standard error.
    log: File,
}

impl Perf {
    pub fn start(file: &Path, copies_stacks: bool, stop: &Stop) -> Result<Self> {
        // C-states, a buffer that loses fewer events and wakes perf less, and no thread to watch
        // for BPF programs. An old perf or a limit on locked memory refuses some of these.
        let buffer = if copies_stacks { "32M" } else { "4M" };
        let extras = [
            "-e",
            "power:cpu_idle/call-graph=no/",
            "--mmap-pages",
            buffer,
            "--no-bpf-event",
        ];
        let mut log = String::new();
        for extras in [&extras[..], &[]] {
            let mut perf = Self::spawn(file, copies_stacks, extras)?;
            if perf.await_echo(stop).is_ok() {
                return Ok(perf);
            }
            log = perf.end()?.unwrap_or_default();
        }
        Err(advice::for_refusal(&log))
    }

    fn spawn(file: &Path, copies_stacks: bool, extras: &[&str]) -> Result<Self> {
        let log = tempfile::tempfile_in(file.parent().unwrap_or(file))?;
        let mut command = Command::new("perf");
        command.args([
            "record",
            "--all-cpus",
            "--call-graph",
            if copies_stacks { "dwarf" } else { "fp" },
        ]);
        // Unasked, perf saves no build id of a program that only the stacks mention.
        command
            .args([
                "-e",
                SCHEDULER_EVENTS,
                "--buildid-all",
                "--no-buildid-cache",
            ])
            .args(extras);
        command.arg("--output").arg(file).args(["--", "cat"]);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(log.try_clone()?);
        // In a group of its own, it is out of the reach of Ctrl-C.
        match command.process_group(0).spawn() {
            Ok(child) => Ok(Self { child, log }),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                Err(advice::for_missing_perf())
            }
            Err(cause) => Err(Error::Invalid(format!("cannot run perf: {cause}"))),
        }
    }

    fn await_echo(&mut self, stop: &Stop) -> io::Result<()> {
        let (Some(input), Some(mut output)) = (&mut self.child.stdin, self.child.stdout.take())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let mut echo = [0];
        input.write_all(b"\0")?;
        output.read_exact(&mut echo)?;
        if echo != [0] {
            return Err(io::ErrorKind::InvalidData.into());
        }
        // The pipe closes early if perf gives up, as on a full disk.
        let end_recording = stop.trigger();
        thread::spawn(move || {
            let _ = io::copy(&mut output, &mut io::sink());
            end_recording();
        });
        Ok(())
    }

    /// Returns what perf said, if it failed.
    fn end(&mut self) -> io::Result<Option<String>> {
        drop(self.child.stdin.take());
        let status = self.child.wait()?;
        if status.success() {
            return Ok(None);
        }
        let mut said = Vec::new();
        self.log.rewind()?;
        self.log.read_to_end(&mut said)?;
        Ok(Some(
            format!("{}\n({status})", String::from_utf8_lossy(&said).trim())
                .trim()
                .to_owned(),
        ))
    }

    pub fn finish(mut self) -> Result<()> {
        self.end()?.map_or(Ok(()), |log| {
            Err(Error::Invalid(format!(
                "perf failed, and nothing was saved. It said:\n{log}"
            )))
        })
    }
}

impl Drop for Perf {
    fn drop(&mut self) {
        let _ = self.end();
    }
}
