//! Turns addresses into functions, lines and inlines.
use crate::{
    error::Result,
    profile::{Code, LocationId, Profile},
    progress::Progress,
    warnings::Warnings,
};
use std::path::PathBuf;

/// Where to find symbols and source.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SymbolOptions {
    /// Leave addresses as they are.
    pub disabled: bool,
    /// Folders and servers, each written as an entry of `_NT_SYMBOL_PATH` is.
    pub paths: Vec<String>,
    /// A copy of `/proc/kallsyms` from the boot that was traced.
    pub kallsyms: Option<PathBuf>,
    /// Use what earlier runs downloaded, and ask no server.
    pub offline: bool,
}

/// Symbols that were saved with a recording.
#[derive(Debug, Default)]
pub(crate) struct SavedSymbols {}

/// A file that a process has mapped as code.
pub(crate) struct LoadedModule<'a> {
    pub start: u64,
    pub end: u64,
    pub offset: u64,
    pub path: &'a str,
    pub build_id: &'a str,
}

/// The user registers and stack bytes of one `--call-graph dwarf` sample.
pub(crate) struct UserState<'a> {
    /// perf's name for the architecture, such as `x86_64`; empty if the file does not say.
    pub arch: &'a str,
    /// The event's `sample_regs_user`, and a little-endian u64 for each of its set bits.
    pub register_mask: u64,
    pub registers: &'a [u8],
    /// The bytes from the stack pointer up.
    pub stack: &'a [u8],
}

pub(crate) struct Symbolizer {}

impl Symbolizer {
    /// Does no slow work: files are opened when a lookup first needs them.
    pub fn new(_options: &SymbolOptions, _progress: Progress) -> Result<Self> {
        Ok(Self {})
    }
    /// Also looks in this folder: one beside an input, or the PDBs unpacked from a zip (flat).
    pub fn add_folder(&mut self, _folder: PathBuf) {}
    pub fn add_saved(&mut self, _saved: SavedSymbols) {}
    /// Fills in the lines of those of these weighted locations that have none, and adds one
    /// warning that names the heaviest modules left without symbols. May be called again.
    pub fn symbolize(&mut self, _code: &mut Code, _wanted: &[(LocationId, u64)], _warnings: &mut Warnings) {}
    /// The same for every sample of a profile that was read from a file.
    pub fn symbolize_profile(&mut self, _profile: &mut Profile, _warnings: &mut Warnings) {}
    /// The Linux kernel function at an address, if the symbols of that boot are at hand.
    pub fn kernel_function(&mut self, _text_address: u64, _build_id: &str, _address: u64) -> Option<&str> {
        None
    }
    /// Appends the user stack, innermost first. `space` changes whenever `modules` would.
    pub fn unwind<'a>(
        &mut self,
        _space: u64,
        _modules: impl Iterator<Item = LoadedModule<'a>>,
        _state: &UserState<'_>,
        _frames: &mut Vec<u64>,
    ) {
    }
}
