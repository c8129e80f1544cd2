//! Gathers what the HTML report shows.

use std::io::Write;

use super::Query;
use crate::messages::Result;
use crate::render::html::{self, Page, TracePage};
use crate::report::Report;
use crate::timings;
use crate::wakeups::{Needs, Weight};

impl Query {
    pub(super) fn render_html(&mut self, out: &mut dyn Write) -> Result<()> {
        let shape = self.shape(&Report::Html);
        self.prepare_traces(Needs::Stacks(shape.weight))?;
        let is_about_wakeups = shape.weight != Weight::Cpu && self.wakeups().is_ok();
        let profile = self.profile(shape)?;
        let (summary, chains);
        let mut trace = None;
        if is_about_wakeups {
            let export = self.profile(self.shape(&Report::Pprof))?;
            let (wakeups, _) = self.wakeups()?;
            summary = self.prepared_summary()?;
            chains = wakeups.chains();
            let processes = if self.options.html.command_lines {
                wakeups.processes()
            } else {
                Vec::new()
            };
            let command_lines = processes
                .into_iter()
                .filter_map(|process| process.pid.zip(process.command_line))
                .collect();
            trace = Some(TracePage {
                summary: &summary,
                chains: &chains,
                thread_graph: self.thread_graph()?,
                export,
                command_lines,
            });
        }
        let page = Page {
            title: self.inputs.names(),
            facts: self.facts(),
            profile,
            trace,
        };
        let _phase = timings::phase("render");
        html::write(
            page,
            &self.options.profile,
            &self.options.html,
            &mut self.opener.symbolizer,
            &mut self.opener.warnings,
            out,
        )
    }

    /// What was analysed.
    fn facts(&self) -> Vec<(&'static str, String)> {
        let options = &self.options.trace;
        let window =
            self.inputs
                .wakeups
                .as_ref()
                .map(|wakeups| match (options.from_s, options.to_s) {
                    (None, None) => format!("the whole trace, {:.3} s", wakeups.duration_s()),
                    (from_s, _) => {
                        format!(
                            "{:.3} s, starting {} s into the trace",
                            wakeups.duration_s(),
                            from_s.unwrap_or(0.0)
                        )
                    }
                });
        let facts = [
            ("File", self.inputs.names()),
            ("Base", self.bases.names()),
            ("Window", window.unwrap_or_default()),
            ("Processes", options.processes.join(", ")),
            ("Threads", options.threads.join(", ")),
            (
                "Counted",
                if options.all_wakeups {
                    "all wakeups, those of a busy CPU too"
                } else {
                    ""
                }
                .to_owned(),
            ),
        ];
        facts
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .collect()
    }
}
