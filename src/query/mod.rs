//! Opens inputs and writes reports on them: the library's one entry point.

mod fit;
#[cfg(feature = "cli")]
mod idlewakeups;
mod inputs;
mod page;
mod stacks;

use std::io::Write;
use std::path::Path;

use inputs::Inputs;

use crate::graph::drawing::Drawing;
use crate::input::Opener;
use crate::messages::{Error, ErrorKind, Result, WarningKind, Warnings};
use crate::options::Options;
use crate::profile::View;
use crate::render::{self, tables};
use crate::report::{Report, TableFormat};
use crate::symbols::Symbolizer;
use crate::wakeups::summary::{Chain, Summary};
use crate::wakeups::{GraphKind, Needs, Wakeups};
use crate::{graph, timings};

/// Traces or profiles that have been read, ready for any number of reports.
pub(crate) struct Query {
    options: Options,
    opener: Opener,
    inputs: Inputs,
    bases: Inputs,
    /// The report may use up the profiles, and need not copy them.
    is_for_one_report: bool,
}

impl std::fmt::Debug for Query {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Query")
            .field("inputs", &self.inputs.names())
            .finish_non_exhaustive()
    }
}

impl Query {
    /// Reads and merges inputs of any supported format. The path `-` is standard input.
    ///
    /// # Errors
    ///
    /// If an input cannot be read, or a filter matches nothing in it. An input that is only
    /// partly usable gives one of the [`Self::warnings`] instead.
    pub fn open(paths: &[impl AsRef<Path>], options: Options) -> Result<Self> {
        let mut analysis = Self::read(paths, options)?;
        for inputs in [&analysis.inputs, &analysis.bases] {
            if let Some(cause) = inputs.wakeups.as_ref().and_then(Wakeups::missed_window) {
                return Err(Error::new(
                    ErrorKind::InvalidOption,
                    format!("{}: {cause}", inputs.names()),
                ));
            }
        }
        match analysis.unmatched_filter() {
            Some(filter) => Err(Error::new(
                ErrorKind::NoMatch,
                format!(
                    "{}: it has no {filter}; `wakegraph processes` and `wakegraph summary` list the names",
                    analysis.inputs.names()
                ),
            )),
            None => {
                for inputs in [&analysis.inputs, &analysis.bases] {
                    if let Some(filter) = inputs.unmatched.first() {
                        analysis.opener.warnings.add(
                            WarningKind::NoMatch,
                            format!("{} has no {filter}, which counts as 0.", inputs.names()),
                        );
                    }
                }
                Ok(analysis)
            }
        }
    }

    fn read(paths: &[impl AsRef<Path>], mut options: Options) -> Result<Self> {
        if paths.is_empty() {
            return Err(Error::new(
                ErrorKind::InvalidOption,
                "there is no input; name a trace or a profile",
            ));
        } else if !options.base.is_empty() && !options.diff_base.is_empty() {
            return Err(Error::new(
                ErrorKind::InvalidOption,
                "--base and --diff-base cannot both be given",
            ));
        } else if options
            .trace
            .to_s
            .is_some_and(|to_s| to_s <= options.trace.from_s.unwrap_or(0.0))
        {
            return Err(Error::new(
                ErrorKind::InvalidOption,
                "the window is empty: its end must come after its start",
            ));
        }
        options.profile.trim_paths = options.symbols.trim_paths.clone();
        options.profile.source_paths = options.symbols.source_paths.clone();
        let mut opener = Opener {
            symbolizer: Symbolizer::new(&options.symbols, options.progress.clone())?,
            warnings: Warnings::default(),
            progress: options.progress.clone(),
            wants_symbols: !options.symbols.disabled,
            has_several_inputs: paths.len() + options.base.len() + options.diff_base.len() > 1,
            unpacked: Vec::new(),
            stored_bytes: 0,
        };
        let inputs = Inputs::read(paths, &options.trace, &mut opener)?;
        let bases = Inputs::read(
            &[&options.base[..], &options.diff_base].concat(),
            &options.trace,
            &mut opener,
        )?;
        Ok(Self {
            options,
            opener,
            inputs,
            bases,
            is_for_one_report: false,
        })
    }

    /// A thread that only one side of a comparison has is a change, not a mistake.
    fn unmatched_filter(&self) -> Option<&String> {
        self.inputs
            .unmatched
            .iter()
            .find(|filter| self.bases.wakeups.is_none() || self.bases.unmatched.contains(filter))
    }

    /// Whether any input or base is a profile.
    fn has_profile(&self) -> bool {
        !self.inputs.profiles.is_empty() || !self.bases.profiles.is_empty()
    }

    /// Whether the inputs are traces, other than ones that have nothing but CPU samples.
    pub fn has_wakeups(&self) -> bool {
        self.inputs.profiles.is_empty()
            && self
                .inputs
                .wakeups
                .as_ref()
                .is_some_and(|wakeups| wakeups.has_switches() || !wakeups.has_cpu_samples())
    }

    /// What limits the trust in the reports so far, such as lost events or missing symbols.
    pub fn warnings(&self) -> Vec<String> {
        self.opener
            .warnings
            .as_slice()
            .iter()
            .map(|warning| self.options.wording.spell(&warning.message))
            .collect()
    }

    /// The findings, totals and threads of the traces.
    ///
    /// # Errors
    ///
    /// If an input is a profile, or a trace that cannot show wakeups.
    pub fn summary(&mut self) -> Result<Summary> {
        self.prepare_traces(Needs::Findings)?;
        self.prepared_summary()
    }

    /// The wake chains of the traces, those of the heaviest origin first.
    ///
    /// # Errors
    ///
    /// As for [`Self::summary`].
    pub fn chains(&mut self) -> Result<Vec<Chain>> {
        self.prepare_traces(Needs::Interrupts)?;
        Ok(self.wakeups()?.0.chains())
    }

    /// Writes a report. It makes many small writes, so give it a buffered writer.
    ///
    /// # Errors
    ///
    /// If the inputs lack what the report needs, an option is wrong, or `out` fails.
    pub fn render(&mut self, report: &Report, out: &mut dyn Write) -> Result<()> {
        self.check_fit(report)?;
        match report {
            Report::Summary(format) => {
                let summary = self.summary()?;
                let _phase = timings::phase("render");
                Ok(tables::summary::write(&summary, *format, out)?)
            }
            Report::Chains(format) => self.render_chains(*format, out),
            Report::Processes(format) => Ok(tables::processes::write(
                &self.wakeups()?.0.processes(),
                &self.warnings(),
                *format,
                out,
            )?),
            Report::Html => self.render_html(out),
            Report::Dot | Report::Svg if self.options.trace.graph == GraphKind::Threads => {
                self.prepare_traces(Needs::Interrupts)?;
                let mut drawing = self.thread_graph()?;
                drawing.legend.extend(
                    self.warnings()
                        .iter()
                        .map(|warning| format!("Warning: {warning}")),
                );
                write_drawing(report, &drawing, out)
            }
            _ => self.render_stacks(report, out),
        }
    }

    /// The traces and their base, for the reports that a profile cannot give.
    fn wakeups(&self) -> Result<(&Wakeups, Option<&Wakeups>)> {
        let has_profile = [&self.inputs, &self.bases]
            .into_iter()
            .find(|inputs| !inputs.profiles.is_empty());
        match (&self.inputs.wakeups, has_profile) {
            (Some(wakeups), None) => Ok((wakeups, self.bases.wakeups.as_ref())),
            (_, inputs) => Err(Error::new(
                ErrorKind::MissingData,
                format!(
                    "{}: this report needs a scheduler trace, and a profile has no wakeups; try `wakegraph top` or `wakegraph html`",
                    inputs.unwrap_or(&self.inputs).names()
                ),
            )),
        }
    }

    fn prepared_summary(&self) -> Result<Summary> {
        let (wakeups, base) = self.wakeups()?;
        Ok(Summary {
            warnings: self.warnings().to_vec(),
            diff: base.map(|base| wakeups.diff(base)),
            ..wakeups.summary()
        })
    }

    fn thread_graph(&self) -> Result<Drawing> {
        let _phase = timings::phase("graph");
        let (wakeups, base) = self.wakeups()?;
        let node_count = if self.options.profile.no_trim {
            Some(0)
        } else {
            self.options.profile.node_count
        };
        Ok(wakeups.thread_graph(base, self.options.trace.ids, node_count))
    }

    fn render_chains(&mut self, format: TableFormat, out: &mut dyn Write) -> Result<()> {
        self.prepare_traces(Needs::Interrupts)?;
        let _phase = timings::phase("render");
        Ok(match self.wakeups()? {
            (wakeups, None) => {
                tables::chains::write(&wakeups.origins(), &self.warnings(), format, out)
            }
            (wakeups, Some(base)) => tables::chains::write_changes(
                &wakeups.origin_changes(base),
                &self.warnings(),
                format,
                out,
            ),
        }?)
    }

    fn render_stacks(&mut self, report: &Report, out: &mut dyn Write) -> Result<()> {
        let shape = self.shape(report);
        self.prepare_traces(Needs::Stacks(shape.weight))?;
        let profile = self.profile(shape)?;
        let symbolizer = &mut self.opener.symbolizer;
        let warnings = &mut self.opener.warnings;
        let _phase = timings::phase("render");
        let view = &View::new(profile, &self.options.profile, report, warnings)?;
        match report {
            Report::Tree => render::text::tree(view, out),
            Report::Peek(pattern) => render::text::peek(view, pattern, out),
            Report::Traces => render::text::traces(view, out),
            Report::Tags => render::text::tags(view, out),
            Report::Comments => render::text::comments(view, out),
            Report::Raw => render::text::raw(view, out),
            Report::CallTree => render::text::calltree(view, out),
            Report::List(pattern) => render::source::list(view, pattern, symbolizer, warnings, out),
            Report::Disasm(pattern) => {
                render::source::disasm(view, pattern, symbolizer, warnings, out)
            }
            Report::Dot | Report::Svg => write_drawing(report, &graph::draw(view)?, out),
            Report::FlameGraph => render::flamegraph::write(view, out),
            Report::Callgrind => render::callgrind::write(view, out),
            Report::Pprof => render::pprof::write(view, out),
            Report::Firefox => render::firefox::write(view, out),
            Report::Folded => render::folded::write(view, out),
            _ => render::text::top(view, out),
        }
    }
}

#[cfg(feature = "cli")]
impl Query {
    pub(crate) fn for_one_report(self) -> Self {
        Self {
            is_for_one_report: true,
            ..self
        }
    }

    pub(crate) fn input_bytes(&self) -> u64 {
        self.opener.stored_bytes
    }

    /// The summary with no function names, which then need no looking up.
    pub(crate) fn figures(&mut self) -> Result<Summary> {
        self.warn_of_misfits(&Report::Summary(TableFormat::Text));
        self.prepare_traces(Needs::Nothing)?;
        self.prepared_summary()
    }
}

fn write_drawing(report: &Report, drawing: &Drawing, out: &mut dyn Write) -> Result<()> {
    if *report == Report::Dot {
        render::dot::write(drawing, out)
    } else {
        render::svg::write(drawing, out)
    }
}
