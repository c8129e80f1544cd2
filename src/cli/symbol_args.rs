//! The options about symbols and source.

use std::env::split_paths;
use std::path::PathBuf;
use std::time::Duration;

use crate::symbols::SymbolOptions;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Symbolize {
    /// Look up the addresses that have no name yet
    #[value(aliases = ["local", "fastlocal"])]
    Auto,
    /// Leave addresses as they are
    #[value(alias = "no")]
    None,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Symbols")]
pub(super) struct SymbolArgs {
    /// Whether to turn addresses into function names
    #[arg(long, value_name = "MODE", default_value = "auto", ignore_case = true)]
    symbolize: Symbolize,
    /// A binary or PDB, a folder of them, a server's URL, or srv*CACHE*URL; may be repeated
    #[arg(long, value_name = "PATH")]
    symbol_path: Vec<String>,
    /// How long a symbol server may stall before it is given up [default: 15]
    #[arg(long, value_name = "SECONDS")]
    symbol_timeout: Option<f64>,
    /// A copy of /proc/kallsyms from the boot that was traced, gzipped or not
    #[arg(long, value_name = "FILE")]
    kallsyms: Option<PathBuf>,
    /// Folders to look for source files in, listed as in PATH
    #[arg(long, value_name = "FOLDERS")]
    source_path: Vec<PathBuf>,
    /// Prefixes to take off source file names first, listed as in PATH
    #[arg(long, value_name = "PREFIXES")]
    trim_path: Vec<String>,
}

impl SymbolArgs {
    pub fn into_options(self) -> Result<SymbolOptions> {
        let timeout = |seconds| {
            let timeout = Duration::try_from_secs_f64(seconds)
                .ok()
                .filter(|timeout| !timeout.is_zero());
            timeout.ok_or_else(|| {
                Error::Invalid(format!(
                    "--symbol-timeout {seconds}: give a number of seconds above 0"
                ))
            })
        };
        Ok(SymbolOptions {
            disabled: self.symbolize == Symbolize::None,
            paths: self.symbol_path,
            kallsyms: self.kallsyms,
            offline: false,
            timeout: self.symbol_timeout.map(timeout).transpose()?,
            source_paths: self.source_path.iter().flat_map(split_paths).collect(),
            trim_paths: self
                .trim_path
                .iter()
                .flat_map(|list| prefixes(list))
                .collect(),
        })
    }
}

/// A Windows path stays whole on any OS, as the trace it is for may come from there.
fn prefixes(list: &str) -> Vec<String> {
    let separator = if list.contains([';', '\\']) || list.get(1..3) == Some(":/") {
        ';'
    } else {
        ':'
    };
    list.split(separator)
        .filter(|prefix| !prefix.is_empty())
        .map(str::to_owned)
        .collect()
}
