//! Gives each report's renderer what it is written from.

use std::io::Write;

use super::state::Query;
use crate::graph::Drawing;
use crate::messages::{Error, ErrorKind, Message, Result, Setting, Term};
use crate::profile::{Pattern, View};
use crate::render::report::Report;
use crate::render::{self, Renderer, TableFormat};
use crate::symbols::Annotated;

use crate::util::timings;
use crate::wakeups::GraphKind;

impl Query {
    /// Writes a report. It makes many small writes, so give it a buffered writer.
    ///
    /// # Errors
    ///
    /// If the input lacks what the report needs, an option is wrong, or `out` fails.
    pub fn render(&mut self, report: &Report, out: &mut dyn Write) -> Result<()> {
        self.check_fit(report)?;
        self.write_report(report, out)?;
        // The other reports have a place of their own for it.
        let text = TableFormat::Text;
        let tables = [
            Report::Chains(text),
            Report::Processes(text),
            Report::Exits(text),
            Report::Waits(text),
        ];
        if let Some(note) = self.start_up_note().filter(|_| tables.contains(report)) {
            writeln!(out, "\n{note}")?;
        }
        Ok(())
    }

    fn write_report(&mut self, report: &Report, out: &mut dyn Write) -> Result<()> {
        let wording = self.options.wording;
        let table = |format: &_| render::Tabular::new(*format).with_wording(wording);
        match report {
            Report::Markdown => write(
                render::WakeSummary,
                &self.pruned_graph(self.options.trace.graph)?,
                out,
            ),
            Report::Summary(format) => write(table(format), &self.summary()?, out),
            Report::Chains(format) if self.input.base.is_some() => {
                write(table(format), &self.origin_changes()?, out)
            }
            Report::Chains(format) => write(table(format), &self.origins()?, out),
            Report::Processes(format) => write(table(format), &self.processes()?, out),
            Report::Exits(format) => write(table(format), &self.idle_exits()?, out),
            Report::Waits(format) => write(table(format), &self.waits()?, out),
            Report::Top => write(render::Top, &self.view_for(report)?, out),
            Report::TopProto => write(render::TopProto, &self.view_for(report)?, out),
            Report::Tree => write(render::Tree, &self.view_for(report)?, out),
            Report::Peek(text) => write(render::Peek(pattern(text)?), &self.view_for(report)?, out),
            Report::Traces => write(render::Traces, &self.view_for(report)?, out),
            Report::Tags => write(render::Tags, &self.view_for(report)?, out),
            Report::Comments => write(render::Comments, &self.view_for(report)?, out),
            Report::Raw => write(render::Raw, &self.view_for(report)?, out),
            Report::CallTree => write(render::IndentedTree, &self.view_for(report)?, out),
            Report::List(text) => self.write_source(text, out),
            Report::Disasm(text) => self.write_code(text, out),
            Report::Dot => self.write_graph(render::Dot, out),
            Report::Svg => self.write_graph(render::Svg::default().with_wording(wording), out),
            Report::FlameGraph => write(render::FlameGraph, &self.view_for(report)?, out),
            Report::Callgrind => self.write_callgrind(out),
            Report::Pprof => write(render::Pprof, &self.view_for(report)?, out),
            Report::Firefox if self.suits_timeline() => {
                write(render::Firefox, &self.timeline()?, out)
            }
            Report::Firefox => write(render::Firefox, &self.view_for(report)?, out),
            Report::Folded => write(render::Folded, &self.view_for(report)?, out),
            Report::Html => write(
                render::Html::default().with_wording(wording),
                &self.page()?,
                out,
            ),
        }
    }

    fn write_graph(
        &mut self,
        renderer: impl Renderer + Renderer<Drawing>,
        out: &mut dyn Write,
    ) -> Result<()> {
        match self.graph_kind() {
            GraphKind::Calls => write(renderer, &self.view_for(&Report::Dot)?, out),
            kind => write(renderer, &self.wake_drawing(kind)?, out),
        }
    }

    fn write_callgrind(&mut self, out: &mut dyn Write) -> Result<()> {
        // The format has no rates, and the call graph has events for what grew and what shrank.
        let is_plain_diff =
            self.input.base.is_some() && self.options.trace.graph == GraphKind::Auto;
        let mut graph = match self.graph_kind() {
            GraphKind::Wakes if !is_plain_diff => self.wake_graph()?,
            GraphKind::Threads => self.thread_graph()?,
            _ => return write(render::Callgrind, &self.view_for(&Report::Callgrind)?, out),
        };
        graph.rename_files(|file| self.input.symbolizer().source_path(file));
        write(render::Callgrind, &graph, out)
    }

    fn write_source(&mut self, text: &str, out: &mut dyn Write) -> Result<()> {
        let view = self.view()?;
        let source = self
            .input
            .symbolizer()
            .annotate_source(&view, &pattern(text)?);
        let cause = format!("no sampled function or file matches `{text}`; ");
        self.require_match(
            &view,
            &source,
            Message::from(cause) + Term::Report("top") + " shows the names",
        )?;
        write(render::Listing, &source, out)
    }

    fn write_code(&mut self, text: &str, out: &mut dyn Write) -> Result<()> {
        let view = self.view()?;
        let code = self
            .input
            .symbolizer()
            .annotate_code(&view, &pattern(text)?);
        let cause = Message::from(format!(
            "found no machine code for `{text}`; it takes a name that "
        )) + Term::Report("top")
            + " shows or an address in that function, and needs the binary ("
            + Setting::SymbolPath
            + ")";
        self.require_match(&view, &code, cause)?;
        write(render::Listing, &code, out)
    }

    fn require_match<T>(
        &mut self,
        view: &View,
        found: &Annotated<T>,
        cause: Message,
    ) -> Result<()> {
        self.warnings.extend(found.warnings.iter().cloned());
        if found.functions.is_empty() && view.emptiness().is_none() {
            return Err(Error::new(ErrorKind::NoMatch, cause));
        }
        Ok(())
    }
}

fn pattern(text: &str) -> Result<Pattern> {
    Pattern::new(text).map_err(|error| error.about("the pattern"))
}

fn write<Data>(renderer: impl Renderer<Data>, data: &Data, out: &mut dyn Write) -> Result<()> {
    let _phase = timings::phase("render");
    renderer.render(data, out)
}
