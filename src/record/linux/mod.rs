//! Records with perf, and attaches what perf leaves out.

mod advice;
mod command_lines;
mod perf;

use std::fs::File;
use std::os::unix::fs::fchown;
use std::path::{Path, PathBuf};

use command_lines::Watcher;
use perf::Perf;

use super::{Plan, Stop};
use crate::messages::{Result, Warnings};
use crate::progress::Progress;
use crate::symbols::{SavedSymbols, SymbolOptions, Symbolizer};
use crate::trace::perf::attachment::Attachment;
use crate::trace::{Event, Reading, Sink, Trace, TraceFile};

pub(super) struct Session {
    perf: Perf,
    watcher: Watcher,
    file: PathBuf,
}

impl Session {
    /// Returns once events are being recorded.
    pub fn start(plan: &Plan, file: &Path, stop: &Stop) -> Result<Self> {
        let perf = Perf::start(file, plan.copies_stacks, stop)?;
        Ok(Self {
            perf,
            watcher: Watcher::start()?,
            file: file.to_owned(),
        })
    }

    pub fn finish(self, say: fn(&str)) -> Result<()> {
        let command_lines = self.watcher.finish();
        self.perf.finish()?;
        let file = File::options().read(true).write(true).open(&self.file)?;
        let mut symbols = SavedSymbols::of_running_kernel();
        if symbols.kallsyms.is_empty() {
            say(
                "warning: the kernel hides its addresses, so its symbols were not saved; \
                 next time, first run `sudo sysctl kernel.kptr_restrict=0` and record as root",
            );
        }
        // A trace that cannot be read is still worth keeping, and its summary will give the cause.
        if let Ok((mut symbolizer, trace)) = read_stacks(&file) {
            symbols.modules = symbolizer.modules_to_save(&trace.code);
        }
        Attachment {
            command_lines,
            symbols,
        }
        .append_to(&file)?;

        // perf makes the file private to root, who is not the one to read it after sudo.
        let sudo_id = |name| std::env::var(name).ok()?.parse().ok();
        let _ = fchown(&file, sudo_id("SUDO_UID"), sudo_id("SUDO_GID"));
        Ok(file.sync_all()?)
    }
}

struct NoEvents;

impl Sink for NoEvents {
    fn events(&mut self, _events: &[Event]) {}
}

fn read_stacks(file: &File) -> Result<(Symbolizer, Trace)> {
    let progress = Progress::default();
    let mut symbolizer = Symbolizer::new(
        &SymbolOptions {
            offline: true,
            ..Default::default()
        },
        progress.clone(),
    )?;
    let mut reading = Reading {
        symbolizer: &mut symbolizer,
        warnings: &mut Warnings::default(),
        progress: &progress,
    };
    let mut trace = Trace::default();
    trace.read(
        TraceFile::PerfData(file.try_clone()?),
        &mut reading,
        &mut NoEvents,
    )?;
    Ok((symbolizer, trace))
}
