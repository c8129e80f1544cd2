//! Follows a source that has no end.

use super::contents::Input;
use super::reader::Reader;
use super::traces::OpenTraces;
use crate::messages::{Result, Warnings};
use crate::trace::{Flow, Source};

/// A source that is still running, such as a recorder, with what has been counted of it so far.
///
/// It keeps no events, so its memory follows the threads and stacks, and not the time. A query
/// must have the window that was given to [`Reader::only_for`], if any.
#[derive(Debug)]
pub struct Live<S> {
    reader: Reader,
    source: S,
    name: String,
    traces: OpenTraces,
    warnings: Warnings,
}

impl Reader {
    /// Starts to follow a source, after whatever was read before.
    ///
    /// # Errors
    ///
    /// If profiles were read before, and cannot be merged.
    pub fn follow<S: Source>(mut self, name: &str, source: S) -> Result<Live<S>> {
        self.merge_profiles()?;
        self.names.push(name.to_owned());
        let mut traces = self.begin_trace();
        traces.forget_events();
        Ok(Live {
            reader: self,
            source,
            name: name.to_owned(),
            traces,
            warnings: Warnings::default(),
        })
    }
}

impl<S: Source> Live<S> {
    /// Asks the source for events once.
    ///
    /// # Errors
    ///
    /// If the source fails. What it gave before still counts.
    pub fn poll(&mut self) -> Result<Flow> {
        let Reader {
            symbolizer,
            progress,
            ..
        } = &self.reader;
        let flow = self
            .traces
            .feed(symbolizer, &mut self.warnings, progress, |feed| {
                self.source.feed(feed)
            });
        flow.map_err(|error| error.in_input(&self.name, None))
    }

    /// The input as it would be if the source ended now.
    pub fn snapshot(&self) -> Input {
        self.reader
            .input(Some(self.traces.snapshot()), self.warnings.as_slice())
    }
}
