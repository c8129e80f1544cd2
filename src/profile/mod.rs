//! Weighted stacks, and what can be done to them.
//!
//! A [`Profile`] is read from an input or made with a [`ProfileBuilder`], and never changes. A
//! [`View`] is a profile under one set of [`ProfileOptions`]. Both are cheap to clone, and can be
//! shared among threads.

mod amount;
mod builder;
mod code;
mod code_index;
mod combine;
mod filter;
pub(crate) mod folded;
mod frames;
mod joined;
mod json;
mod labels;
mod layer;
pub(crate) mod legacy;
mod legend;
mod location;
mod merge;
mod merged_stacks;
mod model;
mod options;
mod pattern;
pub(crate) mod pprof;
mod raw_names;
mod samples;
pub(crate) mod speedscope;
mod units;
pub(crate) mod v8;
mod view;

pub use amount::Amount;
pub use builder::{NewSample, ProfileBuilder};
pub(crate) use code::{Code, FunctionId, FunctionRow, LineRow, LocationRow, MappingRow};
pub use code::{FrameKind, LocationId, MappingId};
pub(crate) use code_index::CodeIndex;
pub use combine::BaseKind;
pub(crate) use combine::ProfileSum;
pub use folded::FOLDED_JOINT;
pub use frames::{Frame, FrameId, FrameTable, Step};
pub use labels::{Label, LabelValue, LabelsId};
pub use layer::Layer;
pub(crate) use layer::{FIRST_KERNEL_ADDRESS, LINUX_KERNEL};
pub use location::{Line, Location, Mapping};
pub use merged_stacks::MergedStacks;
pub use model::{Profile, SampleType};
pub use options::{Granularity, ProfileOptions};
pub use pattern::Pattern;
pub use samples::{Role, Sample, Wakers};
pub use units::{Quantity, ValueFormat};
pub use view::{Emptiness, View};
