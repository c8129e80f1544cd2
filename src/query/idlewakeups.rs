//! The analysis as google/IdleWakeups presents it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::Path;

use regex::Regex;

use super::Query;
use crate::messages::{Result, WarningKind};
use crate::options::Options;
use crate::profile::View;
use crate::render;
use crate::report::Report;
use crate::wakeups::{Needs, Shape, Spelling, Weight};

impl Query {
    /// There, a filter or a window that leaves nothing is no error, and gives an empty profile.
    pub(crate) fn open_leniently(path: &Path, options: Options) -> Result<Self> {
        let mut analysis = Self::read(&[path], options)?;
        for filter in &analysis.inputs.unmatched {
            analysis.opener.warnings.add(
                WarningKind::NoMatch,
                format!(
                    "The trace has no {filter}. Use -p * for all, or --listProcesses to see them."
                ),
            );
        }
        if let Some(cause) = analysis.wakeups()?.0.missed_window() {
            analysis
                .opener
                .warnings
                .add(WarningKind::Empty, format!("Nothing was counted: {cause}."));
        }
        Ok(analysis)
    }

    pub(crate) fn process_names(&self) -> Result<BTreeSet<String>> {
        Ok(self
            .wakeups()?
            .0
            .processes()
            .into_iter()
            .filter_map(|process| process.process)
            .collect())
    }

    pub(crate) fn wakers_of_all_switches(&self) -> Result<BTreeMap<String, u64>> {
        Ok(self.wakeups()?.0.wakers_of_all_switches())
    }

    /// Writes the six-type profile. `source_prefix` is cut from file names.
    pub(crate) fn export(
        &mut self,
        spelling: Spelling,
        source_prefix: &Regex,
        comments: &[String],
        out: &mut dyn Write,
    ) -> Result<()> {
        self.prepare_traces(Needs::Stacks(Weight::Wakeups))?;
        let mut profile = self.profile(Shape {
            spelling,
            ..self.shape(&Report::Pprof)
        })?;
        let code = &mut profile.code;
        for function in &mut code.functions {
            let file = source_prefix
                .replace(&code.strings[function.file].replace('\\', "/"), "")
                .into_owned();
            function.file = code.strings.intern(&file);
        }
        if self.options.profile.no_inlines {
            for location in &mut code.locations {
                location
                    .lines
                    .drain(..location.lines.len().saturating_sub(1));
            }
        }
        profile.comments.splice(
            ..0,
            comments.iter().map(|comment| code.strings.intern(comment)),
        );
        let options = crate::profile::ProfileOptions::default();
        render::pprof::write(
            &View::new(profile, &options, &Report::Pprof, &mut self.opener.warnings)?,
            out,
        )
    }
}
