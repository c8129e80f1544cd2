//! Records through `perf_event_open`, into a perf.data with an attachment.
//!
//! One thread sleeps until the kernel tells of a process, and then looks at it at once. Another
//! empties the buffers of events, unwinds the stacks and writes the file.

mod account;
mod advice;
mod guards;
mod history;
mod kernel;
mod output;
mod rounds;
mod run_lengths;
mod runtimes;
mod scribe;
mod session;
mod setup;
mod stacks;
mod targets;
mod tasks;
mod watch;

pub(crate) use history::History;
pub(super) use session::Session;
pub(crate) use watch::{Progressed, Watch};
