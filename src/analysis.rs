//! The short way from paths to reports, with one set of options.

use std::io::Write;
use std::path::Path;

use crate::messages::{Error, Result};
use crate::options::Options;
use crate::query::Query;
use crate::report::Report;
use crate::wakeups::summary::{Chain, Summary};

/// Traces or profiles that have been read, ready for any number of reports.
#[derive(Debug)]
pub struct Analysis {
    query: Query,
    warnings: Vec<String>,
}

impl Analysis {
    /// Reads and merges inputs of any supported format. The path `-` is standard input.
    ///
    /// # Errors
    ///
    /// If an input cannot be read, or a filter matches nothing in it. An input that is only
    /// partly usable gives one of the [`Self::warnings`] instead.
    pub fn open(paths: &[impl AsRef<Path>], options: Options) -> Result<Self> {
        let query = Query::open(paths, options).map_err(Error::without_details)?;
        Ok(Self {
            warnings: query.warnings(),
            query,
        })
    }

    /// Whether the inputs are traces, other than ones that have nothing but CPU samples.
    pub fn has_wakeups(&self) -> bool {
        self.query.has_wakeups()
    }

    /// What limits the trust in the reports so far, such as lost events or missing symbols.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The findings, totals and threads of the traces.
    ///
    /// # Errors
    ///
    /// If an input is a profile, or a trace that cannot show wakeups.
    pub fn summary(&mut self) -> Result<Summary> {
        self.ask(|query| query.summary())
    }

    /// The wake chains of the traces, those of the heaviest origin first.
    ///
    /// # Errors
    ///
    /// As for [`Self::summary`].
    pub fn chains(&mut self) -> Result<Vec<Chain>> {
        self.ask(|query| query.chains())
    }

    /// Writes a report. It makes many small writes, so give it a buffered writer.
    ///
    /// # Errors
    ///
    /// If the inputs lack what the report needs, an option is wrong, or `out` fails.
    pub fn render(&mut self, report: &Report, out: &mut dyn Write) -> Result<()> {
        self.ask(|query| query.render(report, out))
    }

    fn ask<T>(&mut self, question: impl FnOnce(&mut Query) -> Result<T>) -> Result<T> {
        let answer = question(&mut self.query);
        self.warnings = self.query.warnings();
        answer.map_err(Error::without_details)
    }
}
