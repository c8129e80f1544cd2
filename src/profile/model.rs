//! The profile itself, and how it is read.

use std::sync::Arc;

use super::code::{Code, LocationId, MappingId};
use super::code_index::CodeIndex;
use super::labels::{Label, LabelRow, LabelsId};
use super::location::Line;
use super::location::{Location, Mapping};
use super::samples::{Sample, Samples, overflow};
use crate::messages::Result;
use crate::util::intern::{Slices, StrId, Strings};

/// What a value measures, such as `cpu` in `nanoseconds`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SampleType<'a> {
    /// Such as `cpu`.
    pub name: &'a str,
    /// Such as `nanoseconds`, `bytes` or `count`.
    pub unit: &'a str,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct SampleTypeRow {
    pub name: StrId,
    pub unit: StrId,
}

/// Weighted stacks with labels: all that a pprof profile can hold.
///
/// It never changes. A clone shares its tables.
#[derive(Clone, Debug)]
pub struct Profile {
    pub(crate) code: Arc<Code>,
    pub(crate) samples: Arc<Samples>,
    /// Indexed by [`LabelsId`].
    pub(crate) labels: Arc<Slices<LabelRow>>,
    pub(crate) header: Header,
    /// The samples with the frames that their file printed for people to read. It stands in for
    /// this one if the user gives no binary in which to look the addresses up.
    pub(crate) as_printed: Option<Arc<Profile>>,
}

/// What a profile says about itself.
#[derive(Clone, Debug, Default)]
pub(crate) struct Header {
    pub sample_types: Vec<SampleTypeRow>,
    pub default_sample_type: StrId,
    pub period_type: Option<SampleTypeRow>,
    pub period: i64,
    pub time_ns: i64,
    pub duration_ns: i64,
    pub comments: Vec<StrId>,
    /// Those of the comments that no report leaves out.
    pub caveats: Vec<StrId>,
    pub doc_url: StrId,
    pub drop_frames: StrId,
    pub keep_frames: StrId,
    /// The profile is of many programs, so its first module is not the main one.
    pub is_system_wide: bool,
    /// Another profile was subtracted from it.
    pub has_base: bool,
}

impl Profile {
    pub(crate) fn new(
        header: Header,
        code: Code,
        samples: Samples,
        labels: Slices<LabelRow>,
    ) -> Self {
        Self {
            code: Arc::new(code),
            samples: Arc::new(samples),
            labels: Arc::new(labels),
            header,
            as_printed: None,
        }
    }

    /// What each value of a sample measures. There is at least one.
    pub fn sample_types(&self) -> impl ExactSizeIterator<Item = SampleType<'_>> + Clone {
        self.header
            .sample_types
            .iter()
            .map(|&row| self.sample_type(row))
    }

    /// The name of the sample type that reports show unless told otherwise; empty for the last.
    pub fn default_sample_type(&self) -> &str {
        self.text(self.header.default_sample_type)
    }

    /// Every sample, in order.
    pub fn samples(&self) -> impl ExactSizeIterator<Item = Sample<'_>> + Clone {
        self.samples.iter()
    }

    /// What an entry of a stack is.
    ///
    /// # Panics
    ///
    /// It may if the id is from another profile, as may the other methods that take one.
    pub fn location(&self, id: LocationId) -> Location<'_> {
        self.code.location(id)
    }

    /// Every location, in the order of their ids. Some may be in no sample.
    pub fn locations(&self) -> impl ExactSizeIterator<Item = Location<'_>> + Clone {
        (0..self.code.locations.len()).map(|index| self.location(LocationId::new(index)))
    }

    /// Every module, in the order of their ids.
    pub fn mappings(&self) -> impl ExactSizeIterator<Item = Mapping<'_>> + Clone {
        (0..self.code.mappings.len()).map(|index| self.code.mapping(MappingId::new(index)))
    }

    /// The profiled program, if there is just one.
    pub fn program(&self) -> Option<Mapping<'_>> {
        self.mappings()
            .next()
            .filter(|_| !self.header.is_system_wide)
    }

    /// The labels in a set.
    pub fn labels(&self, set: LabelsId) -> impl Iterator<Item = Label<'_>> + Clone {
        self.labels
            .get(set.0)
            .iter()
            .filter_map(|row| row.read(&self.code.strings))
    }

    /// Every set of labels, in order. Samples share few sets, so what depends on labels alone can
    /// be worked out once for each.
    pub(crate) fn label_sets(&self) -> impl ExactSizeIterator<Item = LabelsId> + Clone + use<> {
        (0..self.labels.len()).map(LabelsId::new)
    }

    /// Free text. One that starts with `#` is left out of a report's legend.
    pub fn comments(&self) -> impl Iterator<Item = &str> {
        self.header
            .comments
            .iter()
            .map(|&comment| self.text(comment))
    }

    /// Those of the comments that limit the trust in the figures, which no legend leaves out.
    pub(crate) fn caveats(&self) -> impl Iterator<Item = &str> {
        self.header.caveats.iter().map(|&caveat| self.text(caveat))
    }

    /// When it was taken, in nanoseconds since 1970; 0 if unknown.
    pub fn time_ns(&self) -> i64 {
        self.header.time_ns
    }

    /// For how long it was taken; 0 if unknown.
    pub fn duration_ns(&self) -> i64 {
        self.header.duration_ns
    }

    /// How much passed between samples, in [`Self::period_type`]; 0 if unknown.
    pub fn period(&self) -> i64 {
        self.header.period
    }

    /// What the period measures.
    pub fn period_type(&self) -> Option<SampleType<'_>> {
        self.header.period_type.map(|row| self.sample_type(row))
    }

    /// Where its kind of profile is explained; empty if it does not say.
    pub fn doc_url(&self) -> &str {
        self.text(self.header.doc_url)
    }

    /// Whether values of this sample type may be negative, as in a diff.
    pub(crate) fn is_signed(&self, sample_index: usize) -> bool {
        self.header.has_base || self.samples.column(sample_index).any(|value| value < 0)
    }

    /// Makes sure that the sizes of one sample type's values add up within 64 bits. Any sum that
    /// takes each sample at most once then does too.
    ///
    /// # Errors
    ///
    /// If they do not.
    pub(crate) fn check_sums(&self, sample_index: usize) -> Result<()> {
        let mut values = self.samples.column(sample_index);
        match values.try_fold(0_i64, |sum, value| sum.checked_add(value.checked_abs()?)) {
            Some(_) => Ok(()),
            None => Err(overflow().about(
                self.sample_types()
                    .nth(sample_index)
                    .unwrap_or_default()
                    .name,
            )),
        }
    }

    /// Puts these comments before the profile's own.
    #[must_use]
    pub(crate) fn with_comments_first<'a>(
        mut self,
        comments: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let comments: Vec<_> = comments.into_iter().map(|text| self.intern(text)).collect();
        self.header.comments.splice(..0, comments);
        self
    }

    /// Makes reports show this sample type unless told otherwise.
    #[must_use]
    pub(crate) fn with_default_sample_type(mut self, name: &str) -> Self {
        self.header.default_sample_type = self.intern(name);
        self
    }

    /// Names the addresses that have none. A name may be mangled.
    #[must_use]
    pub(crate) fn with_names<'a>(mut self, name_at: impl Fn(u64) -> Option<&'a str>) -> Self {
        let code = self.code_mut();
        let mut index = CodeIndex::default();
        for id in (0..code.locations.len()).map(LocationId::new) {
            if let Some(name) =
                name_at(code.locations[id].address).filter(|_| code.locations[id].lines.is_empty())
            {
                let line = index.line(
                    code,
                    Line {
                        system_name: name,
                        ..Line::new(name)
                    },
                );
                code.locations[id].lines.push(line);
            }
        }
        self
    }

    /// Renames each source file.
    #[must_use]
    pub(crate) fn with_files_renamed(mut self, rename: impl Fn(&str) -> String) -> Self {
        let code = self.code_mut();
        for function in &mut code.functions {
            function.file = code.strings.intern(&rename(&code.strings[function.file]));
        }
        self
    }

    pub(crate) fn add_caveat(&mut self, text: &str) {
        let text = self.intern(text);
        if self.header.caveats.contains(&text) {
            return;
        }
        self.header.comments.push(text);
        self.header.caveats.push(text);
    }

    pub(crate) fn text(&self, id: StrId) -> &str {
        &self.code.strings[id]
    }

    pub(crate) fn intern(&mut self, text: &str) -> StrId {
        self.code
            .strings
            .find(text)
            .unwrap_or_else(|| self.code_mut().strings.intern(text))
    }

    /// Copies the tables if another profile shares them.
    pub(crate) fn code_mut(&mut self) -> &mut Code {
        Arc::make_mut(&mut self.code)
    }

    pub(super) fn samples_mut(&mut self) -> &mut Samples {
        Arc::make_mut(&mut self.samples)
    }

    pub(crate) fn retain_samples(&mut self, keep: impl FnMut(&Sample<'_>) -> bool) {
        self.samples = Arc::new(self.samples.filtered(keep));
    }

    /// Edits the labels of every sample.
    pub(crate) fn edit_labels(&mut self, mut edit: impl FnMut(&mut Vec<LabelRow>, &Strings)) {
        let mut edited = Slices::default();
        let mut labels = Vec::new();
        let mut new_ids = Vec::new();
        for set in self.labels.iter() {
            set.clone_into(&mut labels);
            edit(&mut labels, &self.code.strings);
            new_ids.push(LabelsId(edited.intern(&labels)));
        }
        self.labels = Arc::new(edited);
        self.samples_mut().relabel(|id| new_ids[id.index()]);
    }

    fn sample_type(&self, row: SampleTypeRow) -> SampleType<'_> {
        SampleType {
            name: self.text(row.name),
            unit: self.text(row.unit),
        }
    }
}
