//! Gets hold of the very files that processes have mapped, while they can still be reached.

use std::fs;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;

use super::procfs::HeldPath;
use crate::symbols::recording::build_id;
use crate::trace::perf::data::header::BUILD_ID_BYTES;
use crate::trace::perf::data::maps::is_anonymous_memory;

/// Past this many, as in a long build, further files are looked for by their paths.
const MOST_HELD: usize = 50_000;

/// What the kernel says of a mapped file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum FileMark {
    BuildId(String),
    Inode { device: u64, inode: u64 },
}

#[derive(Debug, Default)]
pub struct MappedFile {
    pub path: String,
    /// In hex; empty if it has none.
    pub build_id: String,
    /// For want of a build id, a number that tells it from other files at its path; otherwise 0.
    pub inode: u64,
    pub held: Option<HeldPath>,
}

impl MappedFile {
    /// Whether its code was written by a JIT.
    pub fn is_jit(&self) -> bool {
        is_anonymous_memory(&self.path)
    }

    /// Its own path if the file is still there, since its debug files may lie beside it.
    pub fn path_to_read(&self) -> Option<&Path> {
        let held = &self.held.as_ref()?.path;
        let identity = |path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
        let own = Path::new(&self.path);
        Some(if identity(own) == identity(held) {
            own
        } else {
            held
        })
    }
}

#[derive(Default)]
pub(super) struct Binaries(HashMap<(String, FileMark), Arc<MappedFile>>);

impl Binaries {
    pub fn release_unused(&mut self) {
        self.0.retain(|_, file| Arc::strong_count(file) > 1);
    }

    /// `relatives` are the process that has mapped the file at `addresses`, and then others that
    /// are likely to see the same files.
    pub fn hold(
        &mut self,
        path: String,
        mark: FileMark,
        addresses: &Range<u64>,
        relatives: &[u32],
    ) -> Arc<MappedFile> {
        if is_anonymous_memory(&path) || !path.starts_with('/') {
            return Arc::new(MappedFile {
                path,
                ..MappedFile::default()
            });
        }
        let key = (path, mark);
        if let Some(known) = self.0.get(&key) {
            return Arc::clone(known);
        }
        let (path, mark) = &key;
        let Range { start, end } = addresses;
        let mapping = relatives
            .first()
            .map(|pid| (format!("/proc/{pid}/map_files/{start:x}-{end:x}"), true));
        let roots = relatives
            .iter()
            .map(|pid| format!("/proc/{pid}/root{path}"));
        let mut places = mapping
            .into_iter()
            .chain(roots.chain([path.clone()]).map(|place| (place, false)));
        let has_room = self.0.len() < MOST_HELD;
        let Some(found) = has_room
            .then(|| places.find_map(|(place, is_mapping)| open(&place, is_mapping, path, mark)))
            .flatten()
        else {
            let (build_id, inode) = match key.1 {
                FileMark::BuildId(id) => (id, 0),
                FileMark::Inode { inode, .. } => (String::new(), inode),
            };
            return Arc::new(MappedFile {
                path: key.0,
                build_id,
                inode,
                held: None,
            });
        };
        Arc::clone(self.0.entry(key).or_insert(Arc::new(found)))
    }
}

/// `None` unless the file at `place` is the one with this mark.
fn open(place: &str, is_mapping: bool, path: &str, mark: &FileMark) -> Option<MappedFile> {
    let held = HeldPath::new(place, true)?;
    let file = fs::metadata(&held.path).ok()?;
    let mut build_id = build_id(&held.path)?;
    build_id.truncate(2 * usize::from(BUILD_ID_BYTES));
    let is_it = match mark {
        FileMark::BuildId(id) => *id == build_id,
        // An overlay may number its files otherwise than the mapping does.
        FileMark::Inode { inode, .. } => is_mapping || *inode == file.ino(),
    };
    // A rebuilt program often gets the inode of the old one, but not its time.
    let inode = file.ino() ^ (file.mtime() ^ file.mtime_nsec()).cast_unsigned() << u32::BITS;
    is_it.then(|| MappedFile {
        path: path.to_owned(),
        inode: if build_id.is_empty() { inode } else { 0 },
        build_id,
        held: Some(held),
    })
}
