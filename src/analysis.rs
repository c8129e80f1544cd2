//! The short way from paths to reports, with one set of options.

use std::io::Write;
use std::path::Path;

use crate::input::{Input, Reader};
use crate::messages::{Error, ErrorKind, Result, Setting, Wording};
use crate::options::Options;
use crate::profile::BaseKind;
use crate::query::{Query, QueryOptions};
use crate::report::Report;
use crate::symbols::Symbolizer;
use crate::wakeups::{Chain, Summary};

/// Traces or profiles that have been read, ready for any number of reports.
///
/// It is an [`Input`] and one [`Query`] of it, with errors and warnings as plain text.
///
/// ```
/// use wakegraph::{Analysis, Options, Report};
///
/// let mut options = Options::default();
/// options.profile.sample_index = Some("alloc_space".to_owned());
/// let mut analysis = Analysis::open(&["fixtures/profiles/go-heap.pb.gz"], options)?;
/// let mut text = Vec::new();
/// analysis.render(&Report::Top, &mut text)?;
/// assert!(String::from_utf8_lossy(&text).contains("Type: alloc_space"));
/// # Ok::<(), wakegraph::Error>(())
/// ```
#[derive(Debug)]
pub struct Analysis {
    query: Query,
    has_wakeups: bool,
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
        let input = read(paths, &options).map_err(Error::without_details)?;
        let options = QueryOptions {
            trace: options.trace,
            profile: options.profile,
            html: options.html,
            wording: Wording::default(),
        };
        let query = input.query(&options).map_err(Error::without_details)?;
        Ok(Self {
            has_wakeups: input.has_wakeups(),
            warnings: query.spelled_warnings(),
            query,
        })
    }

    /// Whether the inputs are traces, other than ones that have nothing but CPU samples.
    pub fn has_wakeups(&self) -> bool {
        self.has_wakeups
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
        self.ask(Query::summary)
    }

    /// The wake chains of the traces, those of the heaviest origin first.
    ///
    /// # Errors
    ///
    /// As for [`Self::summary`].
    pub fn chains(&mut self) -> Result<Vec<Chain>> {
        self.ask(Query::chains)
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
        self.warnings = self.query.spelled_warnings();
        answer.map_err(Error::without_details)
    }
}

fn read(paths: &[impl AsRef<Path>], options: &Options) -> Result<Input> {
    options.trace.check()?;
    let (base, kind) = match (&options.base[..], &options.diff_base[..]) {
        (base, []) => (base, BaseKind::Subtract),
        ([], base) => (base, BaseKind::Diff),
        _ => {
            let message = Setting::Base + " and " + Setting::DiffBase + " cannot both be given";
            return Err(Error::new(ErrorKind::InvalidOption, message));
        }
    };
    let reader = Reader::new(Symbolizer::new(&options.symbols)?).expecting(&options.trace);
    let input = reader.read_paths(paths)?.finish()?;
    if base.is_empty() {
        return Ok(input);
    }
    // A comparison has no timeline, so the base needs only its sums.
    let reader = Reader::new(input.symbolizer().clone()).only_for(&options.trace, &Report::Top);
    Ok(input.diff(&reader.read_paths(base)?.finish()?, kind))
}
