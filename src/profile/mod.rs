//! Weighted stacks and what can be done to them, with no knowledge of traces.

mod code;
mod combine;
mod filter;
pub(crate) mod folded;
mod frames;
mod labels;
mod layer;
mod legend;
mod merge;
mod options;
mod parallel;
pub(crate) mod pprof;
mod raw_names;
mod samples;
pub(crate) mod units;
mod view;

pub(crate) use code::{
    Code, FrameKind, Function, FunctionId, Line, Location, LocationId, Mapping, MappingId,
    file_name,
};
pub(crate) use combine::{BaseKind, combine};
pub(crate) use filter::pattern;
pub(crate) use frames::{Frame, FrameId, Step};
pub(crate) use labels::LabelUnits;
pub(crate) use layer::{LINUX_KERNEL, Layer};
pub use options::{Granularity, ProfileOptions};
pub(crate) use parallel::in_parts;
pub(crate) use samples::{Label, LabelsId, Sample, Samples};
pub(crate) use units::{Percent, ValueFormat};
pub(crate) use view::{Pruning, View, Weight};

use crate::intern::{Slices, StrId};
use crate::messages::Result;

/// What a value measures, such as `cpu` in `nanoseconds`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ValueType {
    pub name: StrId,
    pub unit: StrId,
}

/// All that a pprof profile can hold.
///
/// A sample may join a woken stack to its waker's, as bcc does. From the root it then reads:
/// the woken stack from its root to its leaf, a [`FrameKind::Wakes`] frame, and the waker's
/// stack from its leaf to its root. Filters and merges therefore keep a pair together.
#[derive(Clone, Debug, Default)]
pub(crate) struct Profile {
    pub code: Code,
    pub sample_types: Vec<ValueType>,
    pub default_sample_type: StrId,
    pub samples: Samples,
    /// Indexed by [`LabelsId`].
    pub labels: Slices<Label>,
    pub period_type: Option<ValueType>,
    pub period: i64,
    pub time_ns: i64,
    pub duration_ns: i64,
    pub comments: Vec<StrId>,
    pub doc_url: StrId,
    pub drop_frames: StrId,
    pub keep_frames: StrId,
    /// It was made from a trace, so its labels only repeat its pseudo-frames.
    pub is_trace: bool,
    /// Another profile was subtracted from it.
    pub has_base: bool,
}

impl Profile {
    /// Makes sure that the sizes of one sample type's values add up within 64 bits. Any sum that
    /// takes each sample at most once then does too.
    pub fn check_sums(&self, sample_index: usize) -> Result<()> {
        let mut values = self.samples.column(sample_index);
        let sum = values.try_fold(0_i64, |sum, value| sum.checked_add(value.checked_abs()?));
        sum.map(drop).ok_or_else(|| {
            samples::overflow().about(&self.code.strings[self.sample_types[sample_index].name])
        })
    }
}
