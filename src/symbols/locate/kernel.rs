//! Chooses the kernel symbol list that belongs to a traced boot.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::{HashMap, HashSet};

use super::build_ids::{hex, same_elf_id};
use super::identity::Identity;
use super::open::open_regular;
use super::search_path::SearchPath;
use crate::Setting;
use crate::messages::{Error, Result};
use crate::symbols::formats::kallsyms;
use crate::symbols::formats::kallsyms::Kallsyms;
use crate::symbols::saved::SavedIndex;
use crate::util::timings;

/// Where x86-64 kernels sit when they are not moved at boot, which then tells boots apart no more.
const UNMOVED_TEXT_ADDRESS: u64 = 0xffff_ffff_8100_0000;

/// `NT_GNU_BUILD_ID`
const BUILD_ID_NOTE: u32 = 3;
const BUILD_ID_BYTES: usize = 20;

/// Where a kernel was loaded.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum KernelStart {
    At(u64),
    Unknown,
    /// The input has offsets from it, as an export does, so the list of any boot of that build fits.
    Irrelevant,
}

impl KernelStart {
    /// From the start of a trace's mapping, which is 0 if the trace does not say.
    pub fn of_mapping(start: u64) -> Self {
        if start == 0 {
            Self::Unknown
        } else {
            Self::At(start)
        }
    }

    fn fits(self, list: &Kallsyms) -> bool {
        match self {
            Self::At(address) => list.text_addresses.contains(&address),
            Self::Unknown | Self::Irrelevant => true,
        }
    }
}

/// What a trace says of its kernel. The build id is empty if it does not say.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Boot {
    start: KernelStart,
    build_id: String,
}

/// The list that the options name. It may be a pipe, and so is read once, when first needed.
struct NamedList {
    path: PathBuf,
    file: File,
    list: OnceLock<Option<Arc<Kallsyms>>>,
    /// Why it was not used.
    complaint: OnceLock<String>,
    /// It was used for an input that does not say where its kernel was.
    is_unchecked: AtomicBool,
}

pub(crate) struct Kernels {
    named: Option<Arc<NamedList>>,
    found: Arc<Mutex<HashMap<Boot, Arc<Kallsyms>>>>,
    missing: Mutex<HashSet<Boot>>,
}

/// The build id of the kernel that we run on, from its ELF notes.
pub(crate) fn running_build_id() -> Option<String> {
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
            is_unchecked: AtomicBool::new(false),
        })
    }

    fn for_boot(&self, start: KernelStart) -> Option<Arc<Kallsyms>> {
        let list = self
            .list
            .get_or_init(|| self.read().map(Arc::new))
            .as_ref()?;
        if !start.fits(list) {
            self.complain("is from another boot and was not used");
            return None;
        }
        self.is_unchecked
            .fetch_or(!matches!(start, KernelStart::At(_)), Relaxed);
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

    /// These lists, for a symbolizer that has more places to look for the missing ones.
    pub fn without_misses(&self) -> Self {
        Self {
            named: self.named.clone(),
            found: Arc::clone(&self.found),
            missing: Mutex::default(),
        }
    }

    /// These lists with nothing found yet, for when a list may have come to hold more functions.
    pub fn afresh(&self) -> Self {
        Self {
            found: Arc::default(),
            ..self.without_misses()
        }
    }

    /// Whether the list that the options name was used without a check.
    pub fn is_unchecked(&self) -> bool {
        self.named
            .as_ref()
            .is_some_and(|named| named.is_unchecked.load(Relaxed))
    }

    /// Why the list that the options name was not used.
    pub fn complaint(&self) -> Option<&String> {
        self.named.as_ref()?.complaint.get()
    }

    /// `build_id` is empty if the trace does not say.
    pub fn symbols(
        &self,
        search: &SearchPath,
        saved: &[Arc<SavedIndex>],
        start: KernelStart,
        build_id: &str,
    ) -> Option<Arc<Kallsyms>> {
        let boot = Boot {
            start,
            build_id: build_id.to_owned(),
        };
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        let mut missing = self.missing.lock().unwrap_or_else(PoisonError::into_inner);
        if !found.contains_key(&boot) && !missing.contains(&boot) {
            let _phase = timings::phase("kallsyms");
            let named = self.named.as_ref().and_then(|named| named.for_boot(start));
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
        if self.start == KernelStart::Unknown {
            return None;
        }
        let is_this_boot = |list: &Kallsyms| self.start.fits(list);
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

        let is_address_telling =
            matches!(self.start, KernelStart::At(address) if address != UNMOVED_TEXT_ADDRESS);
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
        lists.find(is_this_boot)
    }
}
