//! Chooses the kernel symbol list that belongs to a traced boot.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::binary::hex;
use super::files::open_regular;
use super::identity::{Identity, same_elf_id};
use super::kallsyms::{self, Kallsyms};
use super::search_path::SearchPath;
use super::table::SymbolTable;
use crate::messages::{Error, Result};
use crate::timings;

/// Where x86-64 kernels sit when they are not moved at boot, which then tells boots apart no more.
const UNMOVED_TEXT_ADDRESS: u64 = 0xffff_ffff_8100_0000;

struct Boot {
    text_address: u64,
    build_id: String,
    symbols: Option<Arc<Kallsyms>>,
}

#[derive(Default)]
pub(super) struct Kernels {
    /// `--kallsyms`, which may be a pipe and so is read once, when first needed.
    unread: Option<(PathBuf, File)>,
    named: Option<(PathBuf, Arc<Kallsyms>)>,
    /// (build id, text) from recordings.
    saved: Vec<(String, String)>,
    boots: Vec<Boot>,
    /// Why `--kallsyms` was not used.
    pub complaint: Option<String>,
}

/// The build id of the kernel that we run on, from its ELF notes.
pub(super) fn running_build_id() -> Option<String> {
    let notes = fs::read("/sys/kernel/notes").ok()?;
    // The note's sizes, then type 3, its owner's name and the id.
    let header = [&20u32.to_ne_bytes()[..], &3u32.to_ne_bytes(), b"GNU\0"].concat();
    notes
        .get(memchr::memmem::find(&notes, &header)? + header.len()..)?
        .get(..20)
        .map(hex)
}

fn read_list(path: &Path) -> Option<Kallsyms> {
    Kallsyms::parse(&kallsyms::read_text(open_regular(path)?).ok()?)
}

impl Kernels {
    pub fn new(named: Option<&Path>) -> Result<Self> {
        let open = |path: &Path| match File::open(path) {
            Ok(file) => Ok((path.to_owned(), file)),
            Err(cause) => Err(Error::from(cause).about(format!("--kallsyms {}", path.display()))),
        };
        Ok(Self {
            unread: named.map(open).transpose()?,
            ..Self::default()
        })
    }

    pub fn add_saved(&mut self, build_id: String, text: String) {
        self.saved.push((build_id, text));
        self.boots.clear();
    }

    /// `text_address` is 0 and `build_id` empty where the trace does not say.
    pub fn symbols(
        &mut self,
        search: &SearchPath,
        text_address: u64,
        build_id: &str,
    ) -> Option<&SymbolTable> {
        let known = self
            .boots
            .iter()
            .position(|boot| boot.text_address == text_address && boot.build_id == build_id);
        let index = known.unwrap_or_else(|| {
            let _phase = timings::phase("kallsyms");
            let symbols = self
                .named_for(text_address)
                .or_else(|| self.find(search, text_address, build_id).map(Arc::new));
            self.boots.push(Boot {
                text_address,
                build_id: build_id.to_owned(),
                symbols,
            });
            self.boots.len() - 1
        });
        Some(&self.boots[index].symbols.as_ref()?.table)
    }

    fn named_for(&mut self, text_address: u64) -> Option<Arc<Kallsyms>> {
        if let Some((path, file)) = self.unread.take() {
            match kallsyms::read_text(file).map(|text| Kallsyms::parse(&text)) {
                Ok(Some(list)) => self.named = Some((path, Arc::new(list))),
                Ok(None) => {
                    let name = path.display();
                    self.complaint = Some(format!(
                        "{name} has no kernel addresses (only root can copy /proc/kallsyms)"
                    ));
                }
                Err(cause) => {
                    self.complaint = Some(format!("{} cannot be read ({cause})", path.display()))
                }
            }
        }
        let (path, list) = self.named.as_ref()?;
        if text_address == 0 || list.text_addresses.contains(&text_address) {
            return Some(Arc::clone(list));
        }
        self.complaint = Some(format!(
            "{} is from another boot and was not used",
            path.display()
        ));
        None
    }

    fn find(&self, search: &SearchPath, text_address: u64, build_id: &str) -> Option<Kallsyms> {
        let is_this_boot = |list: &Kallsyms| list.text_addresses.contains(&text_address);
        let id = Identity::new("", build_id).elf_id();
        let could_be =
            |other: &str| other.is_empty() || id.as_ref().is_none_or(|id| same_elf_id(id, other));
        let saved = self
            .saved
            .iter()
            .filter(|(id, _)| could_be(id))
            .filter_map(|(_, text)| Kallsyms::parse(text));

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
            .chain(running.flatten());
        (text_address != 0).then(|| lists.find(is_this_boot))?
    }
}
