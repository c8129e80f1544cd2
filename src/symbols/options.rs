//! The options about symbols and source.

use std::path::PathBuf;
use std::time::Duration;

use super::formats::partial_copy::CopyDetail;

/// Where to find symbols and source. `_NT_SYMBOL_PATH` and `DEBUGINFOD_URLS` add to it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SymbolOptions {
    /// Leave addresses as they are.
    pub disabled: bool,
    /// The program of a profile, in place of the one that its first mapping names.
    pub binary: Option<PathBuf>,
    /// The build id of that program, in place of the one that the profile gives.
    pub build_id: Option<String>,
    /// Look up a profile's addresses even where it has names for them.
    pub force: bool,
    /// Leave addresses as they are, but demangle the names that are there.
    pub skips_lookups: bool,
    /// How much of a mangled name to show. By default a name has no parameters.
    pub demangling: Option<Demangling>,
    /// Files, folders and servers, each written as an entry of `_NT_SYMBOL_PATH` is.
    pub paths: Vec<String>,
    /// A copy of `/proc/kallsyms` from the boot that was traced.
    pub kallsyms: Option<PathBuf>,
    /// Use what earlier runs downloaded, and ask no server.
    pub offline: bool,
    /// How long a server may stall before it is given up. The default is 15 seconds.
    pub timeout: Option<Duration>,
    /// Folders to look for source files in. The default is the current folder.
    pub source_paths: Vec<PathBuf>,
    /// Prefixes to take off source file names before looking for them.
    pub trim_paths: Vec<String>,
    /// Read no source file that lies outside those folders, whatever a profile names.
    pub confines_sources: bool,
    /// Files are copied and not mapped, as the recorder needs.
    pub(crate) copies: Option<CopyDetail>,
}

/// How much of a C++ or Rust name is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Demangling {
    /// The name as the linker has it.
    None,
    /// With template arguments.
    Templates,
    /// With those and the parameters.
    Full,
}
