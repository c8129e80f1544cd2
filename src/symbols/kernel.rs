//! Chooses the kernel symbol list that belongs to a traced boot.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::{HashMap, HashSet};

use super::files::open_regular;
use super::identity::Identity;
use super::kallsyms::{self, Kallsyms};
use super::keys::{hex, same_elf_id};
use super::saved::SavedIndex;
use super::search_path::SearchPath;
use crate::messages::{Error, Result};
use crate::{Setting, timings};

/// Where x86-64 kernels sit when they are not moved at boot, which then tells boots apart no more.
const UNMOVED_TEXT_ADDRESS: u64 = 0xffff_ffff_8100_0000;

/// `NT_GNU_BUILD_ID`
const BUILD_ID_NOTE: u32 = 3;
const BUILD_ID_BYTES: usize = 20;

/// What a trace says of its kernel: 0 and nothing where it does not say.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Boot {
    text_address: u64,
    build_id: String,
}

/// The list that the options name. It may be a pipe, and so is read once, when first needed.
struct NamedList {
    path: PathBuf,
    file: File,
    list: OnceLock<Option<Arc<Kallsyms>>>,
    /// Why it was not used.
    complaint: OnceLock<String>,
}

pub(super) struct Kernels {
    named: Option<Arc<NamedList>>,
    found: Arc<Mutex<HashMap<Boot, Arc<Kallsyms>>>>,
    missing: Mutex<HashSet<Boot>>,
}

/// The build id of the kernel that we run on, from its ELF notes.
pub(super) fn running_build_id() -> Option<String> {
    let notes = fs::read("/sys/kernel/notes").ok()?;
    // The id's size, the note's type and its owner's name come before the id.
    let header = [
        &(BUILD_ID_BYTES as u32).to_ne_bytes()[..],
        &BUILD_ID_NOTE.to_ne_bytes(),
        b"GNU\0",
    ]
    .concat();
    notes
        .get(memchr::memmem::find(&notes, &header)? + header.len()..)?
        .get(..BUILD_ID_BYTES)
        .map(hex)
}

fn read_list(path: &Path) -> Option<Kallsyms> {
    Kallsyms::parse(&kallsyms::read_text(open_regular(path)?).ok()?)
}

impl NamedList {
    fn open(path: &Path) -> Result<Self> {
        let name = Setting::Kallsyms + format!(" {}", path.display());
        Ok(Self {
            path: path.to_owned(),
            file: File::open(path)
                .map_err(|cause| Error::from(cause).in_input(name, Some(path)))?,
            list: OnceLock::new(),
            complaint: OnceLock::new(),
        })
    }

    fn for_boot(&self, text_address: u64) -> Option<Arc<Kallsyms>> {
        let list = self
            .list
            .get_or_init(|| self.read().map(Arc::new))
            .as_ref()?;
        if text_address != 0 && !list.text_addresses.contains(&text_address) {
            self.complain("is from another boot and was not used");
            return None;
        }
        Some(Arc::clone(list))
    }

    fn read(&self) -> Option<Kallsyms> {
        match kallsyms::read_text(&self.file).map(|text| Kallsyms::parse(&text)) {
            Ok(Some(list)) => return Some(list),
            Ok(None) => {
                self.complain("has no kernel addresses (only root can copy /proc/kallsyms)")
            }
            Err(cause) => self.complain(&format!("cannot be read ({cause})")),
        }
        None
    }

    fn complain(&self, fault: &str) {
        self.complaint
            .get_or_init(|| format!("{} {fault}", self.path.display()));
    }
}

impl Kernels {
    pub fn new(named: Option<&Path>) -> Result<Self> {
        Ok(Self {
            named: named.map(NamedList::open).transpose()?.map(Arc::new),
            found: Arc::default(),
            missing: Mutex::default(),
        })
    }

    /// The same lists, for a symbolizer that has more places to look for the missing ones.
    pub fn without_misses(&self) -> Self {
        Self {
            named: self.named.clone(),
            found: Arc::clone(&self.found),
            missing: Mutex::default(),
        }
    }

    /// The same with nothing found yet, for when a list may have come to hold more functions.
    pub fn afresh(&self) -> Self {
        Self {
            found: Arc::default(),
            ..self.without_misses()
        }
    }

    /// Why the list that the options name was not used.
    pub fn complaint(&self) -> Option<&String> {
        self.named.as_ref()?.complaint.get()
    }

    /// `text_address` is 0 and `build_id` empty where the trace does not say.
    pub fn symbols(
        &self,
        search: &SearchPath,
        saved: &[Arc<SavedIndex>],
        text_address: u64,
        build_id: &str,
    ) -> Option<Arc<Kallsyms>> {
        let boot = Boot {
            text_address,
            build_id: build_id.to_owned(),
        };
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        let mut missing = self.missing.lock().unwrap_or_else(PoisonError::into_inner);
        if !found.contains_key(&boot) && !missing.contains(&boot) {
            let _phase = timings::phase("kallsyms");
            let named = self
                .named
                .as_ref()
                .and_then(|named| named.for_boot(text_address));
            match named.or_else(|| boot.find_list(search, saved).map(Arc::new)) {
                Some(list) => _ = found.insert(boot.clone(), list),
                None => _ = missing.insert(boot.clone()),
            }
        }
        found.get(&boot).cloned()
    }
}

impl Boot {
    fn find_list(&self, search: &SearchPath, saved: &[Arc<SavedIndex>]) -> Option<Kallsyms> {
        let text_address = self.text_address;
        let is_this_boot = |list: &Kallsyms| list.text_addresses.contains(&text_address);
        let id = Identity::new("", &self.build_id).elf_id();
        let could_be =
            |other: &str| other.is_empty() || id.as_ref().is_none_or(|id| same_elf_id(id, other));
        let (partial, whole): (Vec<_>, Vec<_>) = saved
            .iter()
            .filter(|saved| could_be(&saved.kernel_build_id))
            .partition(|saved| saved.is_kallsyms_partial);
        // Partial lists name all that their own recordings need, and are a last resort for others.
        let parts = partial.iter().map(|saved| saved.kallsyms.as_str());
        let joined: String = parts
            .filter(|part| Kallsyms::parse(part).is_some_and(|list| is_this_boot(&list)))
            .collect();
        let joined = Kallsyms::parse(&joined);
        if whole.is_empty() && joined.is_some() {
            return joined;
        }
        let saved = whole
            .iter()
            .filter_map(|saved| Kallsyms::parse(&saved.kallsyms));

        let is_address_telling = text_address != UNMOVED_TEXT_ADDRESS;
        let mut copies = Vec::new();
        for folder in &search.folders {
            copies.extend(id.iter().map(|id| {
                folder
                    .path
                    .join("[kernel.kallsyms]")
                    .join(id)
                    .join("kallsyms")
            }));
            if folder.is_named || is_address_telling {
                copies.extend(
                    ["kallsyms", "kallsyms.gz"]
                        .iter()
                        .flat_map(|name| folder.named(name))
                        .cloned(),
                );
            }
        }
        let running = std::iter::once_with(|| {
            let is_same_build = id.as_ref().map_or(is_address_telling, |id| {
                running_build_id().is_some_and(|running| same_elf_id(id, &running))
            });
            Kallsyms::parse(
                &is_same_build
                    .then(|| fs::read_to_string("/proc/kallsyms"))?
                    .ok()?,
            )
        });
        let mut lists = saved
            .chain(copies.iter().filter_map(|path| read_list(path)))
            .chain(running.flatten())
            .chain(joined);
        (text_address != 0).then(|| lists.find(is_this_boot))?
    }
}
