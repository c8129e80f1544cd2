//! Reads the inputs of one side of an analysis: those to report on, or their base.

use std::path::{Path, PathBuf};

use crate::input::Opener;
use crate::messages::{Error, ErrorKind, Result};
use crate::profile::{Profile, file_name};
use crate::trace::Reading;
use crate::wakeups::{TraceOptions, Wakeups};

#[derive(Debug, Default)]
pub(super) struct Inputs {
    paths: Vec<PathBuf>,
    /// All the traces, as one.
    pub wakeups: Option<Wakeups>,
    pub profiles: Vec<Profile>,
    /// The process and thread filters that match nothing.
    pub unmatched: Vec<String>,
}

impl Inputs {
    pub fn read(
        paths: &[impl AsRef<Path>],
        options: &TraceOptions,
        opener: &mut Opener,
    ) -> Result<Self> {
        let mut inputs = Self {
            paths: paths.iter().map(|path| path.as_ref().to_owned()).collect(),
            ..Self::default()
        };
        for path in &inputs.paths {
            let profile = opener.read(
                path,
                |file,
                 Opener {
                     symbolizer,
                     warnings,
                     progress,
                     ..
                 }| {
                    inputs.wakeups.get_or_insert_default().add_trace(
                        file,
                        options,
                        &mut Reading {
                            symbolizer,
                            warnings,
                            progress,
                        },
                    )
                },
            )?;
            inputs.profiles.extend(profile);
        }
        inputs.unmatched = inputs
            .wakeups
            .as_mut()
            .map(|wakeups| wakeups.finish(options))
            .unwrap_or_default();
        if !options.processes.is_empty()
            && inputs
                .wakeups
                .as_ref()
                .is_some_and(Wakeups::lacks_processes)
        {
            return Err(Error::new(
                ErrorKind::MissingData,
                format!(
                    "{}: the text does not say which process a thread is in; use --thread, \
                 or print it with `perf script -F +pid,+ip,+sym,+dso`",
                    inputs.names()
                ),
            ));
        }
        Ok(inputs)
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    /// The file names, without their folders, which a report's readers need not learn.
    pub fn names(&self) -> String {
        const LISTED: usize = 3;
        let name = |path: &PathBuf| match &*path.to_string_lossy() {
            "-" => "standard input".to_owned(),
            path => file_name(path).to_owned(),
        };
        let listed = self
            .paths
            .iter()
            .take(LISTED)
            .map(name)
            .collect::<Vec<_>>()
            .join(", ");
        match self.paths.len().checked_sub(LISTED) {
            Some(more @ 1..) => format!("{listed} and {more} more"),
            _ => listed,
        }
    }
}
