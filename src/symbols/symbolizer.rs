//! Answers questions about addresses from saved symbols, kernel lists and modules' files.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;
use tempfile::TempDir;

use super::annotate::disassemble::{Disassembly, disassemble};
use super::batch::{self, Batch, FrameWriter, Lookup};
use super::formats::kallsyms::Kallsyms;
use super::formats::perf_map::is_jit_map;
use super::frame::{SymbolFrame, demangle, demangle_as};
use super::locate::finder::Finder;
use super::locate::identity::{Identity, LoadedModule};
use super::locate::kernel::{KernelStart, Kernels};
use super::locate::missing;
use super::locate::missing::{MissingSymbols, Remedy};
use super::locate::search_path::{Folder, SearchPath};
use super::locate::source_files::SourceFiles;
use super::module_cache::{LookupRequest, ModuleCache};
use super::options::SymbolOptions;
use super::profiles;
use super::saved::SavedIndex;
use super::server::Servers;
use crate::messages::{Result, WarningKind, Warnings};
use crate::profile::{
    Code, LINUX_KERNEL, LocationId, MAX_KERNEL_IMAGE_BYTES, Profile, ProfileOptions,
};
use crate::symbols::frame::Resolved;
use crate::util::progress::Progress;
use crate::util::text::file_name;
use crate::util::timings;
use crate::{Message, Warning};

/// Looks up functions, lines, source and machine code.
///
/// Where it looks never changes. A clone shares the files that it has opened, and any number of
/// threads can ask it at once.
#[derive(Clone)]
pub struct Symbolizer {
    options: Arc<SymbolOptions>,
    /// A folder or a server was named.
    has_named_sources: bool,
    pub(super) opens_files: bool,
    finder: Arc<Finder>,
    kernels: Arc<Kernels>,
    modules: Arc<ModuleCache>,
    /// That of each recording.
    saved: Vec<Arc<SavedIndex>>,
    pub(super) sources: SourceFiles,
}

impl Default for Symbolizer {
    /// One that looks only where the inputs and the environment say.
    fn default() -> Self {
        Self::new(&SymbolOptions::default()).expect("the default options name no file")
    }
}

impl fmt::Debug for Symbolizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Symbolizer").finish_non_exhaustive()
    }
}

fn is_kernel(identity: &Identity) -> bool {
    identity.path.starts_with(LINUX_KERNEL)
}

fn has_line(frames: &[SymbolFrame]) -> bool {
    frames.iter().any(|frame| frame.line != 0)
}

impl Symbolizer {
    /// Does no slow work: files are read when a lookup first needs them.
    ///
    /// # Errors
    ///
    /// If a folder or file that the options name is not there.
    pub fn new(options: &SymbolOptions) -> Result<Self> {
        let mut search = SearchPath::new(options)?;
        let has_named_sources = !options.paths.is_empty() || !search.servers.is_empty();
        let servers = std::mem::take(&mut search.servers);
        let servers = Servers::new(servers, options.timeout, Progress::default());
        Ok(Self {
            options: Arc::new(options.clone()),
            has_named_sources,
            opens_files: true,
            finder: Arc::new(Finder::new(search, Arc::new(servers), options.copies)),
            kernels: Arc::new(Kernels::new(options.kallsyms.as_deref())?),
            modules: Arc::default(),
            saved: Vec::new(),
            sources: SourceFiles::new(options),
        })
    }

    /// One that tells how far its downloads are.
    #[must_use]
    pub(crate) fn with_progress(self, progress: Progress) -> Self {
        let servers = Arc::new(self.finder.servers.with_progress(progress));
        Self {
            finder: Arc::new(Finder::new(
                self.finder.search.clone(),
                servers,
                self.finder.copies,
            )),
            ..self
        }
    }

    /// A symbolizer that looks for source files as these options say.
    #[must_use]
    pub(crate) fn with_sources_of(&self, options: &SymbolOptions) -> Self {
        Self {
            sources: SourceFiles::new(options),
            ..self.clone()
        }
    }

    /// One that also looks in this folder, such as the one beside an input.
    pub(crate) fn with_folder(&self, folder: PathBuf) -> Self {
        self.with_folders([Arc::new(Folder::new(folder, false))])
    }

    /// A symbolizer that also looks in a folder of unpacked files, which lasts for as long as it is
    /// looked in.
    pub(crate) fn with_unpacked(&self, folder: TempDir) -> Self {
        self.with_folders([Arc::new(Folder::temporary(folder))])
    }

    /// One that also has the symbols that recordings carry.
    pub(crate) fn with_saved(&self, saved: &[Arc<SavedIndex>]) -> Self {
        let is_new =
            |saved: &&Arc<SavedIndex>| !self.saved.iter().any(|known| Arc::ptr_eq(known, saved));
        let mut more = self.clone();
        more.saved.extend(saved.iter().filter(is_new).cloned());
        let has_partial_list = more.saved.iter().any(|saved| saved.is_kallsyms_partial);
        more.kernels = Arc::new(if has_partial_list {
            self.kernels.afresh()
        } else {
            self.kernels.without_misses()
        });
        more
    }

    /// One that also has the other's folders and saved symbols.
    pub(crate) fn joined(&self, other: &Self) -> Self {
        self.with_folders(other.finder.search.folders.iter().cloned())
            .with_saved(&other.saved)
    }

    fn with_folders(&self, folders: impl IntoIterator<Item = Arc<Folder>>) -> Self {
        let mut search = self.finder.search.clone();
        folders.into_iter().for_each(|folder| search.add(folder));
        if search.folders.len() == self.finder.search.folders.len() {
            return self.clone();
        }
        Self {
            finder: Arc::new(Finder::new(
                search,
                Arc::clone(&self.finder.servers),
                self.finder.copies,
            )),
            kernels: Arc::new(self.kernels.without_misses()),
            modules: Arc::default(),
            ..self.clone()
        }
    }

    pub(crate) fn is_disabled(&self) -> bool {
        self.options.disabled || self.options.skips_lookups
    }

    pub(super) fn finder(&self) -> &Finder {
        &self.finder
    }

    /// Makes reports shorten the names of source files as this does.
    pub(crate) fn share_source_paths(&self, options: &mut ProfileOptions) {
        options.trim_paths.clone_from(&self.sources.prefixes);
        options.source_paths.clone_from(&self.sources.folders);
    }

    /// The profile with function names and lines for its addresses, as far as they can be found.
    pub fn symbolize(&self, profile: &Profile) -> (Profile, Vec<Warning>) {
        let mut profile = profile.clone();
        let mut warnings = Warnings::default();
        self.symbolize_profile(&mut profile, &mut warnings);
        (profile, warnings.into_vec())
    }

    /// Fills in the lines of those of these weighted locations that have none, and adds one
    /// warning that names the heaviest modules left without symbols. May be called again.
    pub(crate) fn symbolize_locations(
        &self,
        code: &mut Code,
        wanted: &[(LocationId, u64)],
        warnings: &mut Warnings,
    ) {
        let is_bare = |id: LocationId| self.options.force || code.locations[id].lines.is_empty();
        let mut bare = wanted
            .iter()
            .copied()
            .filter(|&(id, _)| is_bare(id))
            .peekable();
        let (mut lacks, mut unverified) = (Vec::new(), Vec::new());
        if !self.is_disabled() && bare.peek().is_some() {
            let _phase = timings::phase("symbolize");
            let batches = batch::by_module(code, bare);
            let answers = self.resolve(code, &batches);
            unverified = self.unverified(&batches, &answers);
            let mut writer = FrameWriter::new(code);
            for (batch, answers) in batches.iter().zip(answers) {
                for (lookup, answer) in batch.lookups.iter().zip(&answers) {
                    writer.write(lookup, answer);
                }
            }
            lacks = self.lacks(code, wanted, &batches);
        }
        profiles::mark_incomplete(code, wanted);
        if let Some(demangling) = self.options.demangling {
            code.rename_functions(|symbol| demangle_as(symbol, demangling));
        }
        let failures = |are_symbols_missing| {
            let mut failures = self.finder.servers.complaints(are_symbols_missing);
            failures.extend(self.kernels.complaint().map(Message::from));
            failures.extend(unverified);
            failures
        };
        let distribution = self.saved.iter().flat_map(|saved| &saved.distribution);
        missing::warn(
            lacks,
            failures,
            missing::for_packages(distribution),
            &self.finder.servers,
            warnings,
        );
    }

    /// Looks up the addresses of every sample of a profile.
    pub(crate) fn symbolize_profile(&self, profile: &mut Profile, warnings: &mut Warnings) {
        let as_printed = profile.as_printed.take().filter(|_| !self.is_disabled());
        if let Some(binary) = &self.options.binary {
            profiles::set_program(profile.code_mut(), binary);
        } else if let Some(as_printed) = as_printed {
            *profile = Arc::unwrap_or_clone(as_printed);
        }
        if let Some(id) = &self.options.build_id {
            profiles::set_build_id(profile.code_mut(), id);
        }
        if self.options.disabled {
            return;
        }
        profile.code_mut().simplify_raw_names(demangle);
        if !self.is_disabled() {
            profiles::drop_old_hint(profile);
        }
        let wanted = profiles::wanted_locations(profile, self.options.force);
        self.symbolize_locations(profile.code_mut(), &wanted, warnings);
    }

    /// Whether the module's symbols put these two addresses of a process in different functions.
    pub(crate) fn are_in_different_functions(
        &self,
        module: &LoadedModule<'_>,
        addresses: [u64; 2],
    ) -> bool {
        let identity = Identity::of(module);
        let offsets = addresses.map(|address| {
            address
                .wrapping_sub(module.start)
                .wrapping_add(module.offset)
        });
        let found = if self.is_disabled() {
            Vec::new()
        } else {
            self.modules.resolve(&self.finder, &identity, &offsets)
        };
        matches!(&found[..], [first, second] if first.function != second.function)
    }

    /// The answer to each lookup of each batch.
    fn resolve(&self, code: &Code, batches: &[Batch]) -> Vec<Vec<Resolved>> {
        let requests = batches.iter().map(|batch| LookupRequest {
            identity: &batch.identity,
            offsets: self.offsets_for_files(batch),
        });
        let requests: Vec<_> = requests.collect();
        let mut from_files = Vec::new();
        let in_kernel: Vec<Vec<_>> = rayon::in_place_scope(|scope| {
            scope.spawn(|_| from_files = self.resolve_in_files(&requests));
            // The kernel takes as long to list its symbols as a large module takes to open.
            batches
                .iter()
                .map(|batch| self.kernel_frames(code, batch))
                .collect()
        });
        let mut answers = Vec::new();
        for (index, in_kernel) in in_kernel.into_iter().enumerate() {
            let LookupRequest { identity, offsets } = &requests[index];
            let resolved = &from_files[index];
            let answer = |&Lookup { offset, .. }: &Lookup| {
                let found = offsets
                    .binary_search(&offset)
                    .ok()
                    .map(|index| &resolved[index]);
                let mut answer = found.cloned().unwrap_or_default();
                if answer.code_shift == 0 {
                    let mut saved = self.saved.iter();
                    answer.code_shift = saved
                        .find_map(|saved| saved.code_shift(identity))
                        .unwrap_or(0);
                }
                if let Some(saved) = self
                    .saved_frames(identity, offset)
                    .filter(|_| !has_line(&answer.frames))
                {
                    answer.frames = saved.to_vec();
                } else if answer.frames.is_empty() && answer.function.is_none() {
                    answer.function = self
                        .saved
                        .iter()
                        .find_map(|saved| saved.nameless_function(identity, offset));
                }
                answer
            };
            answers.push(match is_kernel(identity) {
                true => in_kernel,
                false => batches[index].lookups.iter().map(answer).collect(),
            });
        }
        answers
    }

    pub(super) fn resolve_in_files(&self, requests: &[LookupRequest<'_>]) -> Vec<Vec<Resolved>> {
        self.modules.resolve_all(&self.finder, requests)
    }

    /// Sorted. A name that was saved without a line may yet get one, if the user says where.
    fn offsets_for_files(&self, Batch { identity, lookups }: &Batch) -> Vec<u64> {
        let is_enough = |frames| !self.has_named_sources || has_line(frames);
        // Without a build id, nothing shows that the file or the JIT's map which is there now is the one
        // that the recorder saw.
        let is_recorded_without_id = !identity.has_id()
            && !self.has_named_sources
            && self
                .saved
                .iter()
                .any(|saved| saved.has_path(&identity.path));
        let is_settled = |offset| {
            !self.opens_files
                || is_kernel(identity)
                || is_recorded_without_id
                || self.saved_frames(identity, offset).is_some_and(is_enough)
        };
        let mut offsets: Vec<_> = lookups
            .iter()
            .map(|lookup| lookup.offset)
            .filter(|&at| !is_settled(at))
            .collect();
        offsets.sort_unstable();
        offsets.dedup();
        offsets
    }

    fn saved_frames(&self, module: &Identity, offset: u64) -> Option<&[SymbolFrame]> {
        self.saved
            .iter()
            .rev()
            .find_map(|saved| saved.frames(module, offset))
    }

    /// The frames of each lookup, if the batch is the kernel's.
    fn kernel_frames(&self, code: &Code, batch: &Batch) -> Vec<Resolved> {
        let frame = |lookup: &Lookup| {
            let location = code.location(lookup.location);
            let mapping = location.mapping()?;
            let address = location
                .address()
                .wrapping_sub(location.is_return_address().into());
            let (list, address) = match address {
                offset @ ..MAX_KERNEL_IMAGE_BYTES => {
                    let list = self.kernels.symbols(
                        &self.finder.search,
                        &self.saved,
                        KernelStart::Irrelevant,
                        mapping.build_id,
                    )?;
                    let address = list.text_addresses.iter().min()?.checked_add(offset)?;
                    (list, address)
                }
                _ => (self.kernel(mapping.start, mapping.build_id)?, address),
            };
            list.function_at(address).map(SymbolFrame::named)
        };
        let lookups = batch.lookups.iter().filter(|_| is_kernel(&batch.identity));
        lookups
            .map(|lookup| Resolved {
                frames: frame(lookup).into_iter().collect(),
                ..Resolved::default()
            })
            .collect()
    }

    /// The functions that hold these locations, or of them the ones that hold `address`.
    /// Warns of the modules whose code is not at hand.
    pub(super) fn disassemble(
        &self,
        code: &Code,
        locations: &[LocationId],
        address: Option<u64>,
        is_intel: bool,
        warnings: &mut Warnings,
    ) -> Vec<Disassembly> {
        let _phase = timings::phase("disassemble");
        let mut functions = Vec::new();
        for batch in batch::by_module(code, locations.iter().map(|&location| (location, 0))) {
            match disassemble(code, &batch, address, is_intel, &self.modules, &self.finder) {
                Ok(found) => functions.extend(found),
                Err(_) if address.is_some() && batch.identity.is_anonymous() => {}
                Err(cause) => {
                    let module = file_name(&batch.identity.path);
                    let message = Message::from(format!("no machine code for {module}: ")) + cause;
                    warnings.add(WarningKind::MissingCode, message);
                }
            }
        }
        functions
    }

    /// Says which names are from files that nothing shows to be the very ones that ran.
    fn unverified(&self, batches: &[Batch], answers: &[Vec<Resolved>]) -> Vec<Message> {
        let is_named =
            |answers: &[Resolved]| answers.iter().any(|answer| !answer.frames.is_empty());
        let is_in_doubt = |identity: &Identity| {
            let is_recorded = identity.file.is_some()
                || self
                    .saved
                    .iter()
                    .any(|saved| saved.has_path(&identity.path));
            !(identity.has_id() || is_recorded || is_kernel(identity) || is_jit_map(&identity.path))
        };
        let modules = batches
            .iter()
            .zip(answers)
            .filter(|(batch, answers)| is_in_doubt(&batch.identity) && is_named(answers));
        let names = modules.map(|(batch, _)| file_name(batch.identity.file_path()).to_owned());
        missing::unverified(names.collect(), self.kernels.is_unchecked())
    }

    /// The modules in which at least half of the wanted weight is still without a name.
    fn lacks(
        &self,
        code: &Code,
        wanted: &[(LocationId, u64)],
        batches: &[Batch],
    ) -> Vec<MissingSymbols> {
        let mut named_weights = HashMap::<&str, u64>::default();
        for &(id, weight) in wanted
            .iter()
            .filter(|&&(id, _)| !code.locations[id].lines.is_empty())
        {
            if let Some((mapping, _)) = code.module_offset(id) {
                let sum = named_weights
                    .entry(&code.strings[mapping.path])
                    .or_default();
                *sum = sum.saturating_add(weight);
            }
        }
        let lack = |Batch { identity, lookups }: &Batch| {
            let bare = lookups
                .iter()
                .filter(|lookup| code.locations[lookup.location].lines.is_empty());
            let weight = bare
                .map(|lookup| lookup.weight)
                .reduce(u64::saturating_add)
                .filter(|&weight| weight > 0)?;
            let (name, remedy) = match identity {
                _ if is_kernel(identity) => ("the kernel", Remedy::Kernel),
                _ if is_jit_map(&identity.path) => ("JIT code", Remedy::Jit),
                _ if identity.is_anonymous() => return None,
                _ if identity.is_windows() => (file_name(&identity.path), Remedy::Windows),
                _ => (file_name(identity.file_path()), Remedy::Elf),
            };
            let refusal = self.finder.refusal_for(identity);
            (weight
                >= named_weights
                    .get(identity.path.as_str())
                    .copied()
                    .unwrap_or(0))
            .then(|| MissingSymbols {
                name: name.to_owned(),
                weight,
                remedy,
                refusal,
            })
        };
        batches.iter().filter_map(lack).collect()
    }

    /// The Linux kernel's functions, if the symbols of that boot are at hand. It answers with
    /// symbols turned off too, since who gets blamed for a wakeup must not depend on that.
    pub(crate) fn kernel(&self, text_address: u64, build_id: &str) -> Option<Arc<Kallsyms>> {
        self.kernels.symbols(
            &self.finder.search,
            &self.saved,
            KernelStart::of_mapping(text_address),
            build_id,
        )
    }
}
