//! A report's inputs and settings, validated, and how they are opened.

use std::path::{Path, PathBuf};

use super::destination::refuse_overwriting;
use super::fetch::{FetchArgs, LocalInput, fetch_all};
use super::messages;
use super::output::OutputArgs;
use super::wording::wording;
use crate::profile::BaseKind;
use crate::symbols::Symbolizer;
use crate::{Input, QueryOptions, Reader, Report, Result, SymbolOptions};

pub(super) struct Job {
    pub inputs: Vec<PathBuf>,
    pub base: Vec<PathBuf>,
    pub base_kind: BaseKind,
    pub fetching: FetchArgs,
    pub symbols: SymbolOptions,
    /// The server of a profile may be asked for the names that it lacks.
    pub asks_server: bool,
    pub options: QueryOptions,
    pub output: OutputArgs,
}

impl Job {
    pub fn new(inputs: Vec<PathBuf>) -> Self {
        Self {
            inputs,
            base: Vec::new(),
            base_kind: BaseKind::Diff,
            fetching: FetchArgs::default(),
            symbols: SymbolOptions::default(),
            asks_server: true,
            options: QueryOptions {
                wording: wording(),
                ..QueryOptions::default()
            },
            output: OutputArgs::default(),
        }
    }

    /// Reads the inputs and their base, and keeps only what this report needs.
    pub fn read(&self, report: &Report) -> Result<Input> {
        self.read_with(|reader| reader.only_for(&self.options.trace, report))
    }

    /// The same, keeping what any report needs under any options.
    pub fn read_all(&self) -> Result<Input> {
        self.read_with(|reader| reader.expecting(&self.options.trace))
    }

    /// Refuses an output that is one of the files that are read.
    pub fn check_output(&self, output: &Path) -> Result<()> {
        let FetchArgs {
            tls_ca,
            tls_cert,
            tls_key,
            ..
        } = &self.fetching;
        let named = [
            &self.symbols.kallsyms,
            &self.symbols.binary,
            tls_ca,
            tls_cert,
            tls_key,
        ]
        .into_iter()
        .flatten();
        let files = self.inputs.iter().chain(&self.base).chain(named).cloned();
        refuse_overwriting(
            output,
            &files
                .chain(self.symbols.paths.iter().map(PathBuf::from))
                .collect::<Vec<_>>(),
        )
    }

    fn read_with(&self, prepare: impl Fn(Reader) -> Reader) -> Result<Input> {
        if let Some(path) = &self.output.output {
            self.check_output(path)?;
        }
        self.options.trace.check()?;
        let progress = messages::progress(self.output.quiet);
        let symbolizer = Symbolizer::new(&self.symbols)?.with_progress(progress.clone());
        let files = fetch_all(
            &[&self.inputs[..], &self.base].concat(),
            &self.fetching,
            self.output.quiet,
        )?;
        let (own, base) = files.split_at(self.inputs.len());
        let read = |files: &[LocalInput], symbolizer| {
            let reader = prepare(Reader::new(symbolizer).with_progress(progress.clone()));
            files
                .iter()
                .try_fold(reader, |reader, file| file.read(reader, self.asks_server))?
                .finish()
        };
        let input = read(own, symbolizer)?;
        if base.is_empty() {
            return Ok(input);
        }
        Ok(input.diff(&read(base, input.symbolizer().clone())?, self.base_kind))
    }
}
