//! The options about symbols and source.

use std::env::split_paths;
use std::path::PathBuf;
use std::time::Duration;

use crate::symbols::{Demangling, SymbolOptions};
use crate::{Error, Result};

#[derive(Clone, Debug)]
struct SymbolModes {
    options: SymbolOptions,
    asks_server: bool,
}

/// Reads pprof's list of modes, such as `local:force:demangle=full`.
fn parse_modes(text: &str) -> Result<SymbolModes, String> {
    let mut options = SymbolOptions::default();
    for mode in text.to_lowercase().split(':') {
        match mode.strip_prefix("demangle=").unwrap_or(mode) {
            "none" | "no" if !mode.contains('=') => options.disabled = true,
            "" | "default" => {}
            "auto" | "local" | "fastlocal" => options.skips_lookups = false,
            "remote" => options.skips_lookups = true,
            "force" => options.force = true,
            "none" => options.demangling = Some(Demangling::None),
            "templates" => options.demangling = Some(Demangling::Templates),
            "full" => options.demangling = Some(Demangling::Full),
            _ => {
                return Err(
                    "expected auto, none, force, remote, or demangle= with none, templates or full"
                        .to_owned(),
                );
            }
        }
    }
    options.force |= options.demangling.is_some();
    let asks_server =
        !options.disabled && (options.skips_lookups || !text.to_lowercase().contains("local"));
    Ok(SymbolModes {
        options,
        asks_server,
    })
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Symbols")]
pub(super) struct SymbolArgs {
    /// auto names the addresses that have no name, and none leaves them; also local, remote, force and
    /// demangle=none|templates|full, joined by colons
    #[arg(long, value_name = "MODE", default_value = "auto", value_parser = parse_modes)]
    symbolize: SymbolModes,
    /// The program that a profile is of, in place of the one that it names
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// The build id of that program, in place of the one that the profile gives
    #[arg(long, value_name = "ID")]
    buildid: Option<String>,
    /// pprof's way to its disassembler and symbolizer, which are built in here
    #[arg(long, hide = true)]
    tools: Option<String>,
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
    pub fn asks_server(&self) -> bool {
        self.symbolize.asks_server
    }
    pub fn into_options(self) -> Result<SymbolOptions> {
        let timeout = |seconds| {
            let timeout = Duration::try_from_secs_f64(seconds)
                .ok()
                .filter(|timeout| !timeout.is_zero());
            timeout.ok_or_else(|| {
                Error::invalid_option(format!(
                    "--symbol-timeout {seconds}: give a number of seconds above 0"
                ))
            })
        };
        let mut paths = self.symbol_path;
        paths.extend(
            self.binary
                .iter()
                .map(|path| path.to_string_lossy().into_owned()),
        );
        Ok(SymbolOptions {
            binary: self.binary,
            paths,
            kallsyms: self.kallsyms,
            timeout: self.symbol_timeout.map(timeout).transpose()?,
            source_paths: self.source_path.iter().flat_map(split_paths).collect(),
            trim_paths: self
                .trim_path
                .iter()
                .flat_map(|list| prefixes(list))
                .collect(),
            build_id: self.buildid,
            ..self.symbolize.options
        })
    }
}

/// A Windows path stays whole on any OS, as the trace it is for may come from there.
pub(super) fn prefixes(list: &str) -> Vec<String> {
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
