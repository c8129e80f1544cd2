//! A report's inputs and settings, validated, and how they are opened.

use std::path::{Path, PathBuf};

use super::destination::refuse_overwriting;
use super::fetch::{FetchArgs, LocalInput, fetch_all};
use super::messages;
use super::output::OutputArgs;
use super::settings::wording;
use crate::profile::BaseKind;
use crate::symbols::{CopyDetail, Symbolizer};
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

    /// One on what has just been recorded, with the recorder's rights and so with its care.
    pub fn of_recording(path: PathBuf) -> Self {
        let mut job = Self::new(vec![path]);
        job.symbols.copies = Some(CopyDetail::Lines);
        job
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

    /// Reads the inputs and their base. They serve any report, and this one soonest.
    pub fn read(&self, report: &Report) -> Result<Input> {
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
            let reader = Reader::new(symbolizer)
                .with_progress(progress.clone())
                .only_for(&self.options.trace, report);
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
