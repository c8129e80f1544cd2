//! Follows the mappings of a perf.data, and gives each its file's identity.

use crate::trace::address_spaces::ImageFile;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::profile::LINUX_KERNEL;
use crate::symbols::{Kallsyms, LoadedModule, Symbolizer, jit_map_path};
use crate::trace::ProcessId;
use crate::trace::address_spaces::{Image, Spaces};
use crate::trace::perf::data::PerfHeader;

/// How the paths of memory without a file start. Code there was written by a JIT.
const ANONYMOUS: &[&str] = &[
    "//anon",
    "[anon",
    "[heap]",
    "[stack",
    "/dev/zero",
    "/anon_hugepage",
    "/memfd:",
    "/SYSV",
];

/// Whether a mapping of this path is of no file.
pub(crate) fn is_anonymous_memory(path: &str) -> bool {
    ANONYMOUS.iter().any(|start| path.starts_with(start))
}

/// The build ids that perf lists for each path.
type BuildIds = HashMap<String, Vec<String>>;

#[derive(Default)]
pub(super) struct Maps {
    pub spaces: Spaces,
    /// Those that the file itself has.
    pub own_kernel_symbols: Option<Arc<Kallsyms>>,
    /// The files that were mapped from each path, of the mappings without a build id of their own.
    inodes: HashMap<String, HashSet<u64>>,
}

impl Maps {
    /// One mapping serves the kernel's modules too.
    pub fn add_kernel(&mut self, image: Image, build_ids: &BuildIds) {
        // The offset is the address of `_text`.
        let start = if image.file.offset == 0 {
            image.start
        } else {
            image.file.offset
        };
        let file = ImageFile {
            offset: 0,
            path: LINUX_KERNEL.to_owned(),
            ..image.file
        };
        let image = Image {
            start,
            end: u64::MAX,
            file: self.with_build_id(file, build_ids),
        };
        self.spaces.kernel = Some(self.spaces.load(None, image, true));
    }

    pub fn add(&mut self, process: ProcessId, pid: u32, mut image: Image, build_ids: &BuildIds) {
        if is_anonymous_memory(&image.file.path) {
            image.file = ImageFile {
                offset: image.start,
                path: jit_map_path(pid),
                inode: 0,
                ..image.file
            };
        }
        image.file = self.with_build_id(image.file, build_ids);
        self.spaces.load(Some(process), image, false);
    }

    /// perf's list does not say which of the files at one path has which id.
    fn with_build_id(&mut self, mut image: ImageFile, build_ids: &BuildIds) -> ImageFile {
        if image.build_id.is_empty() {
            if image.inode != 0 {
                self.inodes
                    .entry(image.path.clone())
                    .or_default()
                    .insert(image.inode);
            }
            if let Some([id, others @ ..]) = build_ids.get(&image.path).map(Vec::as_slice)
                && others.iter().all(|other| other == id)
            {
                image.build_id.clone_from(id);
            }
        }
        image
    }

    pub fn kernel_symbols(&self, symbolizer: &Symbolizer) -> Option<Arc<Kallsyms>> {
        if self.own_kernel_symbols.is_some() {
            return self.own_kernel_symbols.clone();
        }
        let (addresses, file) = self.spaces.image(self.spaces.kernel?);
        symbolizer.kernel(addresses.start, &file.build_id)
    }

    /// What a process has mapped now, the latest first.
    pub fn modules(&self, process: ProcessId) -> impl Iterator<Item = LoadedModule<'_>> {
        self.spaces
            .current(process)
            .map(|(addresses, image)| LoadedModule {
                start: addresses.start,
                end: addresses.end,
                offset: image.offset,
                path: &image.path,
                build_id: &image.build_id,
                file: None,
            })
    }

    /// Takes the listed id back from a path that had more files than perf has ids for, and keeps
    /// those files apart.
    pub fn finish(mut self, header: &PerfHeader) -> Spaces {
        // Our recorder has looked into each file, and saves symbols by inode where it has no id.
        if header.is_ours {
            return self.spaces;
        }
        let build_ids = &header.build_ids;
        self.spaces.edit_all_files(|image| {
            if image.inode == 0 {
                return;
            }
            let files = self.inodes.get(&image.path).map_or(1, HashSet::len);
            if files > build_ids.get(&image.path).map_or(0, Vec::len) {
                image.build_id.clear();
            }
            if files == 1 || !image.build_id.is_empty() {
                image.inode = 0;
            }
        });
        self.spaces
    }
}
