//! Reaches the very files that processes have mapped, and keeps a copy of what names their code.
//!
//! No file stays open. Each is opened for as long as it takes to copy it, and the copy counts only
//! if the file was then still what had been mapped.

use std::fs::{File, Metadata};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::procfs;
use crate::symbols::recording::{Binary, CopyDetail, ReachableFile, build_id, open_regular};
use crate::trace::perf::data::header::BUILD_ID_BYTES;
use crate::trace::perf::data::maps::is_anonymous_memory;

/// What the kernel says of a mapped file.
#[derive(Clone, Debug)]
pub enum FileMark {
    BuildId(String),
    Inode(u64),
}

/// What changes when a file is replaced or written to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Revision {
    device: u64,
    inode: u64,
    bytes: u64,
    modified_ns: i64,
}

impl Revision {
    fn of(file: &Metadata) -> Self {
        Self {
            device: file.dev(),
            inode: file.ino(),
            bytes: file.size(),
            modified_ns: file
                .mtime()
                .wrapping_mul(1_000_000_000)
                .wrapping_add(file.mtime_nsec()),
        }
    }

    /// A rebuilt program often gets the inode of the old one, but not its time.
    fn as_number(self) -> u64 {
        (self.inode ^ self.modified_ns.cast_unsigned().rotate_left(u32::BITS)).max(1)
    }
}

#[derive(Debug, Default)]
pub struct MappedFile {
    pub path: String,
    /// In hex; empty if it has none.
    pub build_id: String,
    /// For want of a build id, a number that tells it from other files at its path; otherwise 0.
    pub inode: u64,
    /// What was mapped, if only that can tell.
    revision: Option<Revision>,
    /// A followed process has mapped it, so its lines are worth copying.
    is_followed: AtomicBool,
    copy: OnceLock<Binary>,
}

impl MappedFile {
    /// One that cannot be opened, such as the kernel.
    pub fn unreachable(path: String, build_id: String) -> Self {
        Self {
            path,
            build_id,
            ..Self::default()
        }
    }

    /// Whether its code was written by a JIT.
    pub fn is_jit(&self) -> bool {
        is_anonymous_memory(&self.path)
    }

    pub fn note_followed(&self) {
        self.is_followed.store(true, Relaxed);
    }

    fn is_on_disk(&self) -> bool {
        !self.is_jit() && self.path.starts_with('/')
    }

    /// `None` unless the file at `candidate` is this one, from the start of the copying to its end.
    fn copy_from(&self, candidate: &Path) -> Option<Binary> {
        let file = open_regular(candidate)?;
        let revision = || file.metadata().ok().as_ref().map(Revision::of);
        let before = revision()?;
        let is_this = match self.build_id.as_str() {
            "" => self.revision == Some(before),
            id => short_build_id(&file)? == id,
        };
        let detail = match self.is_followed.load(Relaxed) {
            true => CopyDetail::Lines,
            false => CopyDetail::Functions,
        };
        let copy = is_this.then(|| Binary::copy(self.path.as_ref(), &file, detail))??;
        (revision()? == before).then_some(copy)
    }
}

impl ReachableFile for MappedFile {
    fn copy(&self, pid: u32, addresses: &Range<u64>) -> Option<&Binary> {
        if self.copy.get().is_none() && self.is_on_disk() {
            let candidates = candidates(&self.path, pid, addresses);
            let copy = crate::util::panics::catch(|| {
                candidates
                    .iter()
                    .find_map(|candidate| self.copy_from(candidate))
            })??;
            self.copy.get_or_init(|| copy);
        }
        self.copy.get()
    }
}

/// Where a mapped file may be: behind its mapping, which only root can open, under its process's
/// root, and under ours.
fn candidates(path: &str, pid: u32, Range { start, end }: &Range<u64>) -> [PathBuf; 3] {
    [
        procfs::path(pid, format!("map_files/{start:x}-{end:x}")),
        procfs::path(pid, format!("root{path}")),
        path.into(),
    ]
}

/// The kernel gives no more of a build id than this.
fn short_build_id(file: &File) -> Option<String> {
    let mut id = crate::util::panics::catch(|| build_id(file))??;
    id.truncate(2 * usize::from(BUILD_ID_BYTES));
    Some(id)
}

#[derive(PartialEq, Eq, Hash)]
enum FileKey {
    BuildId(String),
    Revision(Revision),
}

/// The files that have been mapped, each once.
#[derive(Default)]
pub(super) struct Binaries(HashMap<(String, FileKey), Arc<MappedFile>>);

impl Binaries {
    pub fn release_unused(&mut self) {
        self.0.retain(|_, file| Arc::strong_count(file) > 1);
    }

    /// The memory that all their copies take.
    pub fn copied_bytes(&self) -> u64 {
        let copies = self.0.values().filter_map(|file| file.copy.get());
        copies.map(|copy| copy.copied_bytes).sum()
    }

    /// The file that a process has just mapped at these addresses.
    pub fn find(
        &mut self,
        path: String,
        mark: FileMark,
        pid: u32,
        addresses: &Range<u64>,
    ) -> Arc<MappedFile> {
        let bare = MappedFile::unreachable(path, String::new());
        if !bare.is_on_disk() {
            return Arc::new(bare);
        }
        match mark {
            FileMark::BuildId(build_id) => {
                let key = (bare.path.clone(), FileKey::BuildId(build_id.clone()));
                Arc::clone(
                    self.0
                        .entry(key)
                        .or_insert_with(|| Arc::new(MappedFile { build_id, ..bare })),
                )
            }
            FileMark::Inode(inode) => {
                let candidates = candidates(&bare.path, pid, addresses);
                // An overlay may number its files otherwise than the mapping does.
                let inodes = [None, Some(inode), Some(inode)];
                let mut candidates = candidates.iter().zip(inodes);
                let found = candidates
                    .find_map(|(candidate, inode)| self.find_at(&bare.path, candidate, inode));
                found.unwrap_or_else(|| Arc::new(MappedFile { inode, ..bare }))
            }
        }
    }

    fn find_at(
        &mut self,
        path: &str,
        candidate: &Path,
        inode: Option<u64>,
    ) -> Option<Arc<MappedFile>> {
        let revision = Revision::of(&candidate.metadata().ok()?);
        if inode.is_some_and(|inode| inode != revision.inode) {
            return None;
        }
        let key = (path.to_owned(), FileKey::Revision(revision));
        if let Some(known) = self.0.get(&key) {
            return Some(Arc::clone(known));
        }
        let build_id = short_build_id(&open_regular(candidate)?)?;
        let file = Arc::new(MappedFile {
            inode: if build_id.is_empty() {
                revision.as_number()
            } else {
                0
            },
            revision: Some(revision),
            ..MappedFile::unreachable(path.to_owned(), build_id)
        });
        Some(Arc::clone(self.0.entry(key).or_insert(file)))
    }
}
