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
use crate::messages::Result;
use crate::symbols::{SavedModule, SavedSymbols, SymbolOptions, Symbolizer};
use crate::trace::Trace;
use crate::trace::perf::attachment::Attachment;
use crate::wakeups::TraceOptions;
use crate::{Reader, Report};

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
                "warning: the kernel hides its addresses, so its symbols were not saved; next \
                 time, first run `sudo sysctl kernel.kptr_restrict=0` and record as root",
            );
        }
        // A trace that cannot be read is still worth keeping, and its summary will give the cause.
        symbols.modules = look_up_stacks(&self.file).unwrap_or_default();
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

fn look_up_stacks(file: &Path) -> Result<Vec<SavedModule>> {
    let options = SymbolOptions {
        offline: true,
        ..SymbolOptions::default()
    };
    let reader =
        Reader::new(Symbolizer::new(&options)?).only_for(&TraceOptions::default(), &Report::Top);
    let input = reader.read_path(file)?.finish()?;
    let save = |trace: &Trace| input.symbolizer().modules_to_save(&trace.code);
    Ok(input.trace().map(save).unwrap_or_default())
}
