//! The changes to tasks and their code that a recording must know of.

use std::ops::Range;
use std::sync::Arc;

use super::binaries::MappedFile;
use super::process_files::ProcessFiles;
use crate::symbols::LoadedModule;
use crate::symbols::recording::LiveFile;

#[derive(Debug)]
pub struct TimedChange {
    /// 0 for what was there before the recording.
    pub time_ns: u64,
    pub pid: u32,
    pub tid: u32,
    pub change: Change,
}

#[derive(Debug)]
pub enum Change {
    Start(Parentage),
    End(Parentage),
    Name {
        name: String,
        is_exec: bool,
    },
    /// The program that the process has just started has other rights, as a setuid one does.
    Rights,
    Map(MappedRange),
    /// The process has a runtime, or code that it wrote itself.
    ProcessFiles(Arc<ProcessFiles>),
}

/// The thread that started a thread.
#[derive(Clone, Copy, Debug)]
pub struct Parentage {
    pub parent_pid: u32,
    pub parent_tid: u32,
}

impl Parentage {
    /// The recorder's main thread starts the command, and its other threads start helpers.
    pub fn starts_command(self) -> bool {
        self.parent_tid == std::process::id()
    }
}

/// Code in a process.
#[derive(Clone, Debug)]
pub struct MappedRange {
    pub addresses: Range<u64>,
    /// Where the first address is in the file.
    pub offset: u64,
    pub file: Arc<MappedFile>,
}

impl MappedRange {
    /// `pid` is a process that has it.
    pub fn as_module(&self, pid: u32) -> LoadedModule<'_> {
        LoadedModule {
            start: self.addresses.start,
            end: self.addresses.end,
            offset: self.offset,
            path: &self.file.path,
            build_id: &self.file.build_id,
            file: Some(LiveFile {
                file: self.file.clone(),
                pid,
                addresses: self.addresses.clone(),
            }),
        }
    }
}
