//! The options about symbols and source.

use std::path::PathBuf;
use std::time::Duration;

/// Where to find symbols and source. `_NT_SYMBOL_PATH` and `DEBUGINFOD_URLS` add to it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SymbolOptions {
    /// Leave addresses as they are.
    pub disabled: bool,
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
}
