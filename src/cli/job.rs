//! A report's inputs and settings, validated, and how they are opened.

use std::path::PathBuf;

use super::messages;
use super::output::{OutputArgs, refuse_overwriting};
use super::wording::wording;
use crate::profile::BaseKind;
use crate::symbols::{SymbolOptions, Symbolizer};
use crate::{Input, QueryOptions, Reader, Report, Result};

pub(super) struct Job {
    pub inputs: Vec<PathBuf>,
    pub base: Vec<PathBuf>,
    pub base_kind: BaseKind,
    pub symbols: SymbolOptions,
    pub options: QueryOptions,
    pub output: OutputArgs,
}

impl Job {
    pub fn new(inputs: Vec<PathBuf>) -> Self {
        Self {
            inputs,
            base: Vec::new(),
            base_kind: BaseKind::Diff,
            symbols: SymbolOptions::default(),
            options: QueryOptions {
                wording: wording(),
                ..QueryOptions::default()
            },
            output: OutputArgs::default(),
        }
    }

    /// Reads the inputs and their base, and keeps only what this report needs.
    pub fn read(&self, report: &Report) -> Result<Input> {
        if let Some(path) = &self.output.output {
            refuse_overwriting(path, self.inputs.iter().chain(&self.base))?;
        }
        self.options.trace.check()?;
        let progress = messages::progress(self.output.quiet);
        let read = |paths, symbolizer| {
            let reader = Reader::new(symbolizer).with_progress(progress.clone());
            reader
                .only_for(&self.options.trace, report)
                .read_paths(paths)?
                .finish()
        };
        let symbolizer = Symbolizer::new(&self.symbols)?.with_progress(progress.clone());
        let input = read(&self.inputs, symbolizer)?;
        if self.base.is_empty() {
            return Ok(input);
        }
        let base = read(&self.base, input.symbolizer().clone())?;
        Ok(input.diff(&base, self.base_kind))
    }
}
