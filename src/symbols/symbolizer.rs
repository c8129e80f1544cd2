//! Answers questions about addresses from saved symbols, kernel lists and modules' files.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::thread;

use super::batch::{self, Batch, Lookup, Writer};
use super::disassemble::{Disassembly, disassemble};
use super::finder::Finder;
use super::frame::{Frame, demangle};
use super::guard::guarded;
use super::hint::{Lack, Remedy, hint};
use super::identity::Identity;
use super::kernel::Kernels;
use super::module::is_jit_map;
use super::modules::Modules;
use super::options::SymbolOptions;
use super::saved::{SavedFrames, SavedSymbols};
use super::search_path::SearchPath;
use super::servers::Servers;
use super::source_files::SourceFiles;
use super::unwind::{LoadedModule, Unwinders, UserState};
use crate::messages::{Result, WarningKind, Warnings};
use crate::profile::{Code, LINUX_KERNEL, Location, LocationId, Profile, file_name};
use crate::progress::Progress;
use crate::timings;

/// How a comment in our own exports starts. There, a module with some names may still lack others.
const EXPORT_COMMENT: &str = "Exported by wakegraph";

pub(crate) struct Symbolizer {
    is_disabled: bool,
    /// A folder or a server was named.
    has_named_sources: bool,
    finder: Finder,
    kernels: Kernels,
    modules: Modules,
    saved: SavedFrames,
    unwinders: Unwinders,
    /// The first hint, repeated after that so that a report has only one.
    hint: Option<String>,
    pub sources: SourceFiles,
}

fn is_kernel(identity: &Identity) -> bool {
    identity.path.starts_with(LINUX_KERNEL)
}

fn has_line(frames: &[Frame]) -> bool {
    frames.iter().any(|frame| frame.line != 0)
}

impl Symbolizer {
    /// Does no slow work: files are read when a lookup first needs them.
    pub fn new(options: &SymbolOptions, progress: Progress) -> Result<Self> {
        let mut search = SearchPath::new(options)?;
        let has_named_sources = !options.paths.is_empty() || !search.servers.is_empty();
        let servers = Servers::new(
            std::mem::take(&mut search.servers),
            options.timeout,
            progress,
        );
        Ok(Self {
            is_disabled: options.disabled,
            has_named_sources,
            finder: Finder::new(search, servers),
            kernels: Kernels::new(options.kallsyms.as_deref())?,
            modules: Modules::default(),
            saved: SavedFrames::default(),
            unwinders: Unwinders::default(),
            hint: None,
            sources: SourceFiles::new(options),
        })
    }

    /// Also looks in this folder: one beside an input, or the PDBs unpacked from a zip (flat).
    pub fn add_folder(&mut self, folder: PathBuf) {
        self.finder.search.add_folder(folder, false);
    }

    /// Starts a perf.data, whose address spaces are numbered afresh.
    pub fn add_saved(&mut self, saved: SavedSymbols) {
        self.unwinders = Unwinders::default();
        self.kernels
            .add_saved(saved.kernel_build_id, saved.kallsyms);
        self.saved.add(saved.modules);
    }

    /// Fills in the lines of those of these weighted locations that have none, and adds one
    /// warning that names the heaviest modules left without symbols. May be called again.
    pub fn symbolize(
        &mut self,
        code: &mut Code,
        wanted: &[(LocationId, u64)],
        warnings: &mut Warnings,
    ) {
        let mut bare = wanted
            .iter()
            .copied()
            .filter(|&(id, _)| code.locations[id].lines.is_empty())
            .peekable();
        let mut lacks = Vec::new();
        if !self.is_disabled && bare.peek().is_some() {
            let _phase = timings::phase("symbolize");
            let batches = batch::by_module(code, bare);
            let answers = self.resolve(code, &batches);
            let mut writer = Writer::new(code);
            for (batch, answers) in batches.iter().zip(answers) {
                batch
                    .lookups
                    .iter()
                    .zip(&answers)
                    .for_each(|(lookup, frames)| writer.set_frames(lookup.location, frames));
            }
            lacks = self.lacks(code, wanted, &batches);
        }
        self.warn(lacks, warnings);
    }

    /// The same for every sample of a profile that was read from a file.
    pub fn symbolize_profile(&mut self, profile: &mut Profile, warnings: &mut Warnings) {
        let code = &mut profile.code;
        if !self.is_disabled {
            code.simplify_raw_names(demangle);
        }
        let is_export = profile
            .comments
            .iter()
            .any(|&comment| code.strings[comment].starts_with(EXPORT_COMMENT));
        let is_wanted = |location: &Location| {
            location.lines.is_empty()
                && location
                    .mapping
                    .is_some_and(|id| is_export || !code.mappings[id].has_functions)
        };
        if self.is_disabled || !code.locations.iter().any(is_wanted) {
            return;
        }
        let mut weights: Vec<_> = code
            .locations
            .iter()
            .map(|location| is_wanted(location).then_some(0u64))
            .collect();
        for sample in profile.samples.iter() {
            let weight = sample
                .values
                .iter()
                .map(|value| value.unsigned_abs())
                .max()
                .unwrap_or(0);
            for &location in sample.stack {
                if let Some(sum) = &mut weights[location.index()] {
                    *sum = sum.saturating_add(weight);
                }
            }
        }
        let wanted: Vec<_> = weights
            .iter()
            .enumerate()
            .filter_map(|(i, &sum)| Some((LocationId::new(i), sum?)))
            .collect();
        self.symbolize(code, &wanted, warnings);
    }

    /// The frames for each lookup of each batch.
    fn resolve(&mut self, code: &Code, batches: &[Batch]) -> Vec<Vec<Vec<Frame>>> {
        let questions: Vec<_> = batches
            .iter()
            .map(|batch| (&batch.identity, self.offsets_for_files(batch)))
            .collect();
        let from_files = thread::scope(|scope| {
            let from_files = scope.spawn(|| self.modules.resolve(&self.finder, &questions));
            // The kernel takes as long to list its symbols as a large module takes to open.
            let in_kernel = batches
                .iter()
                .filter(|batch| is_kernel(&batch.identity))
                .flat_map(|batch| batch.lookups.first());
            for (mapping, _) in in_kernel.filter_map(|lookup| code.module_offset(lookup.location)) {
                self.kernels.symbols(
                    &self.finder.search,
                    mapping.start,
                    &code.strings[mapping.build_id],
                );
            }
            from_files
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        let mut answers = Vec::new();
        for ((batch, (identity, offsets)), resolved) in
            batches.iter().zip(&questions).zip(from_files)
        {
            let frames = |lookup: &Lookup| {
                if is_kernel(identity) {
                    return self
                        .kernel_frame(code, lookup.location)
                        .into_iter()
                        .collect();
                }
                let found = offsets
                    .binary_search(&lookup.offset)
                    .map_or(&[][..], |index| &resolved[index].frames);
                self.saved
                    .frames(identity, lookup.offset)
                    .filter(|_| !has_line(found))
                    .unwrap_or(found)
                    .to_vec()
            };
            answers.push(batch.lookups.iter().map(frames).collect());
        }
        answers
    }

    /// Sorted. A name that was saved without a line may yet get one, if the user says where.
    fn offsets_for_files(&self, Batch { identity, lookups }: &Batch) -> Vec<u64> {
        let is_enough = |frames| !self.has_named_sources || has_line(frames);
        let is_settled = |offset| {
            is_kernel(identity) || self.saved.frames(identity, offset).is_some_and(is_enough)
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

    fn kernel_frame(&mut self, code: &Code, location: LocationId) -> Option<Frame> {
        let location = &code.locations[location];
        let mapping = &code.mappings[location.mapping?];
        let address = location
            .address
            .wrapping_sub(location.is_return_address.into());
        self.kernel_function(mapping.start, &code.strings[mapping.build_id], address)
            .map(Frame::named)
    }

    /// The frames of every user address, for a recording to carry. A program without a build id
    /// is left out, as its symbols could be taken for those of another input's build.
    #[cfg(all(feature = "cli", target_os = "linux"))]
    pub fn modules_to_save(&mut self, code: &Code) -> Vec<super::saved::SavedModule> {
        let mut batches = batch::by_module(
            code,
            (0..code.locations.len()).map(|index| (LocationId::new(index), 0)),
        );
        batches.retain(|Batch { identity, .. }| {
            !is_kernel(identity) && (identity.has_id() || is_jit_map(&identity.path))
        });
        let answers = self.resolve(code, &batches);
        let save = |(Batch { identity, lookups }, answers): (Batch, Vec<Vec<Frame>>)| {
            let frames = lookups
                .iter()
                .map(|lookup| lookup.offset)
                .zip(answers)
                .filter(|(_, frames)| !frames.is_empty());
            super::saved::SavedModule {
                path: identity.path,
                build_id: identity.build_id,
                frames: frames.collect(),
            }
        };
        batches
            .into_iter()
            .zip(answers)
            .map(save)
            .filter(|module| !module.frames.is_empty())
            .collect()
    }

    /// The functions that hold these locations, or of them the ones that hold `address`.
    /// Warns of the modules whose code is not at hand.
    pub fn disassemble(
        &mut self,
        code: &Code,
        locations: &[LocationId],
        address: Option<u64>,
        warnings: &mut Warnings,
    ) -> Vec<Disassembly> {
        let _phase = timings::phase("disassemble");
        let mut functions = Vec::new();
        for batch in batch::by_module(code, locations.iter().map(|&location| (location, 0))) {
            match disassemble(code, &batch, address, &mut self.modules, &self.finder) {
                Ok(found) => functions.extend(found),
                Err(_) if address.is_some() && batch.identity.is_anonymous() => {}
                Err(cause) => warnings.add(
                    WarningKind::MissingCode,
                    format!(
                        "no machine code for {}: {cause}",
                        file_name(&batch.identity.path)
                    ),
                ),
            }
        }
        functions
    }

    /// The modules in which at least half of the wanted weight is still without a name.
    fn lacks(&self, code: &Code, wanted: &[(LocationId, u64)], batches: &[Batch]) -> Vec<Lack> {
        let mut named_weights = BTreeMap::<&str, u64>::new();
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
                .reduce(u64::saturating_add)?;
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
            .then(|| Lack {
                name: name.to_owned(),
                weight,
                remedy,
                refusal,
            })
        };
        batches.iter().filter_map(lack).collect()
    }

    /// A failed server or a wrong `--kallsyms` is told in the hint if there is one, and else alone.
    fn warn(&mut self, lacks: Vec<Lack>, warnings: &mut Warnings) {
        let is_hint_due = self.hint.is_none() && !lacks.is_empty();
        let mut causes = self.finder.servers.complaints(is_hint_due);
        causes.extend(self.kernels.complaint.clone());
        if is_hint_due {
            self.hint = Some(hint(lacks, causes.clone()));
        }
        let hint = self.hint.as_deref().unwrap_or_default();
        self.hint
            .iter()
            .chain(causes.iter().filter(|cause| !hint.contains(*cause)))
            .for_each(|text| warnings.add(WarningKind::MissingSymbols, text));
    }

    /// The Linux kernel function at an address, if the symbols of that boot are at hand. It answers
    /// with symbols turned off too, since who gets blamed for a wakeup must not depend on that.
    pub fn kernel_function(
        &mut self,
        text_address: u64,
        build_id: &str,
        address: u64,
    ) -> Option<&str> {
        self.kernels
            .symbols(&self.finder.search, text_address, build_id)?
            .find(address)
            .map(|(name, _)| name)
    }

    /// Appends the user stack, innermost first. `space` changes whenever `modules`, latest first, would.
    pub fn unwind<'a>(
        &mut self,
        space: u64,
        modules: impl Iterator<Item = LoadedModule<'a>>,
        state: &UserState<'_>,
        frames: &mut Vec<u64>,
    ) {
        guarded(|| {
            self.unwinders
                .unwind(&self.finder, space, modules, state, frames)
        });
    }
}
