//! Starts a recording, and finishes its file.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, PipeWriter};
use std::path::Path;
use std::process::Command;
use std::thread::JoinHandle;

use super::output::DataFile;
use super::setup::{Budget, Launcher, Recorder, set_up};
use crate::messages::{Error, Result};
use crate::record::plan::Plan;
use crate::record::stop::Stop;
use crate::symbols::CopyDetail;

const BUDGET: Budget = Budget {
    buffer_bytes: 128 << 20,
    detail: CopyDetail::Lines,
};

pub(in crate::record) struct Session {
    launcher: Launcher,
    /// Closing it ends the recorder's threads.
    running: PipeWriter,
    recorder: JoinHandle<Result<(Recorder, DataFile)>>,
}

fn cannot_write(cause: io::Error) -> Error {
    Error::from(cause).about("cannot write the recording")
}

impl Session {
    /// Returns once events are being recorded.
    pub fn start(plan: &Plan, file: File, _path: &Path, stop: &Stop) -> Result<Self> {
        let (mut recorder, launcher, running) = set_up(plan, BUDGET)?;
        let mut file = DataFile::start(file, &recorder.description).map_err(cannot_write)?;
        let first_records = [
            recorder.kernel_record.clone(),
            recorder.rounds.processor.records.take(),
        ];
        file.commit(first_records.concat()).map_err(cannot_write)?;

        let end_recording = stop.trigger();
        let recorder = recorder.start(move |mut recorder| {
            let result =
                recorder
                    .rounds
                    .run(&recorder.end, recorder.needs_followed, |rounds, _, _| {
                        file.commit(rounds.processor.records.take())
                            .map_err(cannot_write)?;
                        Ok(None)
                    });
            end_recording();
            result.map(|()| (recorder, file))
        })?;
        Ok(Self {
            launcher,
            running,
            recorder,
        })
    }

    pub fn command(&self, program: &OsStr) -> Result<Command> {
        self.launcher.command(program)
    }

    pub fn finish(self, say: fn(&str)) -> Result<()> {
        drop(self.running);
        let ended = self.recorder.join();
        let (
            Recorder {
                mut rounds, kernel, ..
            },
            file,
        ) = ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;

        let named = rounds.processor.runtime_processes.finish();
        self.launcher
            .shortfall
            .iter()
            .chain(&named.notes)
            .for_each(|note| say(note));
        let attachment =
            rounds
                .processor
                .take_attachment(named, &mut rounds.watcher.lock(), &kernel);
        if attachment.symbols.kallsyms.is_empty() {
            say(
                "warning: the kernel hides its addresses, so its symbols and timeouts were not \
                 saved; next time, first run `sudo sysctl kernel.kptr_restrict=0` and record as \
                 root",
            );
        }
        file.append(&attachment.to_bytes()?).map_err(cannot_write)?;
        file.file.sync_all().map_err(cannot_write)
    }
}
