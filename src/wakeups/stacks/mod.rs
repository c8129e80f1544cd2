//! Adds up wakeups by their stacks, names those stacks, and makes a profile of them.

pub(crate) mod call_stacks;
pub(crate) mod lookups;
pub(crate) mod needs;
pub(crate) mod pairs;
pub(crate) mod profile;
pub(crate) mod ran;
pub(crate) mod sample_types;
pub(crate) mod shares;
pub(crate) mod shown;
