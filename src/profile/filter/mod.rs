//! The filters that drop samples, frames and labels.

mod all;
mod stacks;
mod tags;

pub(super) use all::{Filters, given};
