//! Gets the names of functions out of Node, Python, Java and Ruby, in ways that they do not notice.

mod dumper;
mod frames;
mod helper;
mod hotspot;
mod jit_names;
mod memory;
mod processes;
mod python;
mod ruby;
mod runtime;
mod synthetic_code;
mod v8;

pub(super) use processes::{RuntimeNames, RuntimeProcesses};
pub(super) use python::announcements::announced_name;
pub(super) use python::hook::PythonHook;
pub(super) use runtime::Runtime;
pub(super) use synthetic_code::{SYNTHETIC_ADDRESSES, synthetic_range};
