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
mod compact;
mod filter;
pub(crate) mod formats;
mod frames;
mod homes;
mod joined;
mod kernel_addresses;
mod labels;
mod layer;
mod legend;
mod location;
mod merge;
mod merged_stacks;
mod model;
mod options;
mod pattern;
mod raw_names;
mod samples;
mod units;
mod view;

pub use amount::Amount;
pub use builder::{NewSample, ProfileBuilder};
pub(crate) use code::{Code, FunctionId, FunctionRow, LineRow, LocationRow, MappingRow};
pub use code::{FrameKind, LocationId, MappingId};
pub(crate) use code_index::CodeIndex;
pub use combine::BaseKind;
pub(crate) use formats::folded::FOLDED_JOINT;
pub use frames::{Frame, FrameId, FrameTable, Step};
pub(crate) use kernel_addresses::MAX_KERNEL_IMAGE_BYTES;
pub use labels::{Label, LabelValue, LabelsId};
pub(crate) use layer::Layer;
pub(crate) use layer::{FIRST_KERNEL_ADDRESS, LINUX_KERNEL};
pub use location::{Line, Location, Mapping};
pub(crate) use merged_stacks::MergedStacks;
pub use model::{Profile, SampleType};
pub use options::{Granularity, ProfileOptions};
pub use pattern::Pattern;
pub use samples::{Role, Sample, Wakers};
pub(crate) use units::Quantity;
pub use units::ValueFormat;
pub(crate) use view::Emptiness;
pub use view::View;
