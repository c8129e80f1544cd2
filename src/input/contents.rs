//! Traces and profiles that have been read.

use std::sync::Arc;

use super::traces::ReadTraces;
use crate::messages::{Error, ErrorKind, Result, Warning, WarningKind, Warnings};
use crate::profile::{BaseKind, Profile};
use crate::symbols::Symbolizer;
use crate::trace::Trace;
use crate::util::text::listed;
use crate::wakeups::Fact;

/// So many of the inputs' names are spelled out.
const LISTED_NAMES: usize = 3;

/// A warning, and the name of the input that it is about if that is just one.
pub(super) type NamedWarning = (Option<String>, Warning);

/// All that one reader has read.
#[derive(Debug)]
pub(crate) struct Contents {
    /// File names, without their folders, which a report's readers need not learn.
    pub(super) names: Vec<String>,
    pub traces: Option<ReadTraces>,
    /// The sum of the profiles.
    pub profile: Option<Profile>,
    pub(super) warnings: Vec<NamedWarning>,
    pub(super) stored_bytes: u64,
}

impl Contents {
    pub fn title(&self) -> String {
        listed(&self.names, LISTED_NAMES)
    }
}

/// Traces or profiles that have been read, ready for any number of [queries](Self::query).
///
/// It never changes. It is cheap to clone, and any number of threads can use it at once. Make one
/// with [`Self::open`], or with a [`crate::Reader`].
#[derive(Clone, Debug)]
pub struct Input {
    pub(crate) contents: Arc<Contents>,
    pub(crate) base: Option<(Arc<Contents>, BaseKind)>,
    pub(super) symbolizer: Symbolizer,
}

impl Input {
    /// This input less a base, in place of any base that it has. Two traces are compared by rate
    /// with [`BaseKind::Diff`].
    #[must_use]
    pub fn diff(&self, base: &Self, kind: BaseKind) -> Self {
        Self {
            contents: Arc::clone(&self.contents),
            base: Some((Arc::clone(&base.contents), kind)),
            symbolizer: self.symbolizer.joined(&base.symbolizer),
        }
    }

    /// The input without its base, and then any base as an input.
    #[cfg(feature = "cli")]
    pub(crate) fn sides(&self) -> impl Iterator<Item = Self> {
        let contents =
            std::iter::once(&self.contents).chain(self.base.as_ref().map(|(base, _)| base));
        contents.map(|contents| Self {
            contents: Arc::clone(contents),
            base: None,
            symbolizer: self.symbolizer.clone(),
        })
    }

    /// Whether it is traces, other than ones that have nothing but CPU samples.
    pub fn has_wakeups(&self) -> bool {
        let is_profile = |traces: &ReadTraces| traces.first_sums.has_only_samples(&traces.trace);
        self.contents.profile.is_none() && !self.contents.traces.as_ref().is_none_or(is_profile)
    }

    /// What was found while reading, such as lost events or a cut file.
    pub fn warnings(&self) -> Vec<Warning> {
        let mut warnings = Warnings::default();
        let mut has_hint = false;
        for (name, warning) in self.all_contents().flat_map(|contents| &contents.warnings) {
            // One hint about missing symbols is enough.
            let is_hint = warning.kind == WarningKind::MissingSymbols;
            if is_hint && std::mem::replace(&mut has_hint, true) {
                continue;
            }
            warnings.push(match name {
                Some(name) if self.has_several() => warning.clone().about(name),
                _ => warning.clone(),
            });
        }
        warnings.into_vec()
    }

    /// The one that it was read with, which now also knows the symbols that came with the input.
    pub fn symbolizer(&self) -> &Symbolizer {
        &self.symbolizer
    }

    /// This input, with another symbolizer for what is looked up from now on.
    #[must_use]
    pub(crate) fn with_symbolizer(&self, symbolizer: Symbolizer) -> Self {
        Self {
            symbolizer,
            ..self.clone()
        }
    }

    /// The size of what was read, before any decompression.
    pub(crate) fn stored_bytes(&self) -> u64 {
        self.all_contents()
            .map(|contents| contents.stored_bytes)
            .sum()
    }

    /// The threads and stacks that the [facts](Self::facts) refer to. `None` without a trace.
    pub fn trace(&self) -> Option<&Trace> {
        self.contents.traces.as_ref().map(|traces| &*traces.trace)
    }

    /// Visits all that the scheduler did, for an analysis of your own. Times count from the start
    /// of each trace, and the base is left out.
    ///
    /// # Errors
    ///
    /// If there is no trace, or its events were not kept.
    pub fn facts(&self, mut visit: impl FnMut(&Fact)) -> Result<()> {
        let result = match &self.contents.traces {
            Some(traces) => traces.replay_facts(|_, fact| visit(fact)),
            None => Err(Error::new(
                ErrorKind::MissingData,
                "a profile has no scheduler events",
            )),
        };
        result.map_err(|error| error.about(self.contents.title()))
    }

    /// Whether a warning must say which file it is about.
    pub(crate) fn has_several(&self) -> bool {
        self.base.is_some() || self.contents.names.len() > 1
    }

    /// This input's contents, then its base's.
    pub(crate) fn all_contents(&self) -> impl Iterator<Item = &Contents> {
        let base = self.base.as_ref().map(|(base, _)| &**base);
        std::iter::once(&*self.contents).chain(base)
    }
}
