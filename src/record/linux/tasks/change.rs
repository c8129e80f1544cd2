//! The changes to tasks and their code that a recording must know of.

use std::ops::Range;
use std::sync::Arc;

use super::binaries::MappedFile;
use super::home::Home;
use crate::symbols::LoadedModule;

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
    Map(MappedRange),
    /// The process has a runtime, or code that it wrote itself.
    Home(Arc<Home>),
}

/// The thread that started a thread.
#[derive(Clone, Copy, Debug)]
pub struct Parentage {
    pub parent_pid: u32,
    pub parent_tid: u32,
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
    pub fn as_module(&self) -> LoadedModule<'_> {
        LoadedModule {
            start: self.addresses.start,
            end: self.addresses.end,
            offset: self.offset,
            path: &self.file.path,
            build_id: &self.file.build_id,
            file: self.file.held.as_ref().map(|held| held.path.as_path()),
        }
    }
}
