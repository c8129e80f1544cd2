//! Gets the names of functions out of Node, Python and Java.

mod announcements;
mod dumper;
mod environment;
mod guests;
mod helper;
mod java;
mod jit_names;
mod python;
mod python_memory;
mod runtime;

pub(super) use announcements::{announced_callback, range_of_announcements};
pub(super) use environment::Environment;
pub(super) use guests::{Guests, RuntimeNames};
pub(super) use runtime::Runtime;
