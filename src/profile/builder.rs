//! Makes a profile in memory.

use super::code::{Code, LocationId};
use super::code_index::CodeIndex;
use super::labels::{Label, LabelRow, LabelsId};
use super::location::{Line, Mapping};
use super::model::{Header, Profile, SampleTypeRow};
use super::samples::{Sample, Samples, WakersBuffer};
use crate::messages::{Error, ErrorKind, Result};
use crate::util::intern::Slices;

/// Makes a [`Profile`]: ask it for a location for each frame, then add samples of those.
///
/// ```
/// use wakegraph::profile::{Label, Line, NewSample, ProfileBuilder};
///
/// let mut builder = ProfileBuilder::new("cpu", "nanoseconds");
/// let main = builder.location(&[Line::new("main").at("main.rs", 7)]);
/// let parse = builder.location(&[Line::new("parse").at("parse.rs", 42)]);
/// builder.add(NewSample::new(&[parse, main], &[1_500]).labels(&[Label::text("route", "/")]))?;
/// assert_eq!(builder.build().samples().len(), 1);
/// # Ok::<(), wakegraph::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ProfileBuilder {
    header: Header,
    code: Code,
    index: CodeIndex,
    samples: Samples,
    labels: Slices<LabelRow>,
}

/// A sample for [`ProfileBuilder::add`].
#[derive(Clone, Copy, Debug)]
pub struct NewSample<'a> {
    stack: &'a [LocationId],
    values: &'a [i64],
    labels: &'a [Label<'a>],
    waker: Option<&'a [LocationId]>,
}

impl<'a> NewSample<'a> {
    /// A stack, innermost frame first, with a value for each sample type.
    pub fn new(stack: &'a [LocationId], values: &'a [i64]) -> Self {
        Self {
            stack,
            values,
            labels: &[],
            waker: None,
        }
    }

    /// Gives the sample labels.
    #[must_use]
    pub fn labels(self, labels: &'a [Label<'a>]) -> Self {
        Self { labels, ..self }
    }

    /// Joins the sample to the stack that woke it, innermost frame first.
    #[must_use]
    pub fn woken_by(self, waker: &'a [LocationId]) -> Self {
        Self {
            waker: Some(waker),
            ..self
        }
    }
}

impl ProfileBuilder {
    /// Starts a profile with one sample type, such as `cpu` in `nanoseconds`.
    pub fn new(name: &str, unit: &str) -> Self {
        Self::with_code(Code::default()).and_sample_type(name, unit)
    }

    /// Starts with these locations, and no sample type yet.
    pub(crate) fn with_code(code: Code) -> Self {
        Self {
            header: Header::default(),
            code,
            index: CodeIndex::default(),
            samples: Samples::default(),
            labels: Slices::default(),
        }
    }

    /// Adds a sample type. Reports show the last, unless told otherwise. Samples that were added
    /// before it have 0 for it.
    #[must_use]
    pub fn and_sample_type(mut self, name: &str, unit: &str) -> Self {
        let row = self.sample_type(name, unit);
        self.header.sample_types.push(row);
        for sample in std::mem::take(&mut self.samples).iter() {
            let values = &[sample.values, &[0]].concat();
            self.samples.push(Sample { values, ..sample });
        }
        self
    }

    /// Names the sample type that reports show unless told otherwise.
    pub fn set_default_sample_type(&mut self, name: &str) {
        self.header.default_sample_type = self.code.strings.intern(name);
    }

    /// Says how much passed between samples, such as 10,000,000 `nanoseconds` of `cpu`.
    pub fn set_period(&mut self, period: i64, name: &str, unit: &str) {
        self.header.period = period;
        self.header.period_type = Some(self.sample_type(name, unit));
    }

    /// Says when the profile was taken, in nanoseconds since 1970.
    pub fn set_time_ns(&mut self, time_ns: i64) {
        self.header.time_ns = time_ns;
    }

    /// Says for how long the profile was taken.
    pub fn set_duration_ns(&mut self, duration_ns: i64) {
        self.header.duration_ns = duration_ns;
    }

    /// Says that the profile is of many programs. Otherwise reports name it after its first module.
    pub fn set_system_wide(&mut self) {
        self.header.is_system_wide = true;
    }

    /// Adds a line to the legend of reports.
    pub fn add_comment(&mut self, text: &str) {
        self.header.comments.push(self.code.strings.intern(text));
    }

    /// An entry for stacks. It has one line, or for inlined code several, innermost first. The
    /// same lines give the same id.
    pub fn location(&mut self, lines: &[Line<'_>]) -> LocationId {
        self.index.location(&mut self.code, None, 0, lines)
    }

    /// An entry for stacks, at an address in a module. Without lines, a symbolizer can look it up
    /// later.
    pub fn location_in(
        &mut self,
        module: Mapping<'_>,
        address: u64,
        lines: &[Line<'_>],
    ) -> LocationId {
        self.index
            .location(&mut self.code, Some(module), address, lines)
    }

    /// A copy of a location without so many of its innermost lines.
    pub(crate) fn without_inlined(&mut self, location: LocationId, count: usize) -> LocationId {
        let mut copy = self.code.locations[location].clone();
        copy.lines.drain(..count);
        self.code.add_location(copy)
    }

    /// Adds a module before any location needs it, so that modules keep their order.
    pub(crate) fn add_module(&mut self, module: Mapping<'_>) {
        self.index.mapping(&mut self.code, module);
    }

    /// An entry for stacks that has only an address.
    pub(crate) fn bare_location(&mut self, address: u64) -> LocationId {
        self.index.location(&mut self.code, None, address, &[])
    }

    /// Adds a sample.
    ///
    /// # Errors
    ///
    /// If it does not have one value for each sample type, or has a location that this builder
    /// lacks.
    pub fn add(&mut self, sample: NewSample<'_>) -> Result<()> {
        let NewSample {
            stack,
            values,
            labels,
            waker,
        } = sample;
        let types = self.header.sample_types.len();
        if values.len() != types {
            let text = format!(
                "a sample has {} values, but the profile has {types} sample types",
                values.len()
            );
            return Err(Error::new(ErrorKind::InvalidOption, text));
        }
        let mut locations = stack.iter().chain(waker.unwrap_or_default());
        if locations.any(|location| location.index() >= self.code.locations.len()) {
            return Err(Error::new(
                ErrorKind::InvalidOption,
                "a sample has a location from another profile",
            ));
        }

        let labels: Vec<_> = labels
            .iter()
            .map(|&label| LabelRow::new(label, &mut self.code.strings))
            .collect();
        let mut wakers = WakersBuffer::default();
        if let Some(waker) = waker {
            wakers.push(waker.iter().copied());
        }
        self.samples.push(Sample {
            stack,
            wakers: wakers.as_wakers(),
            values,
            labels: LabelsId(self.labels.intern(&labels)),
        });
        Ok(())
    }

    /// The profile.
    pub fn build(self) -> Profile {
        Profile::new(self.header, self.code, self.samples, self.labels)
    }

    fn sample_type(&mut self, name: &str, unit: &str) -> SampleTypeRow {
        SampleTypeRow {
            name: self.code.strings.intern(name),
            unit: self.code.strings.intern(unit),
        }
    }
}
