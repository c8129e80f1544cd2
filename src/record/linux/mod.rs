//! Records through `perf_event_open`, into a perf.data with an attachment.
//!
//! One thread sleeps until the kernel tells of a process, and then looks at it at once. Another
//! empties the buffers of events, unwinds the stacks and writes the file.

mod account;
mod advice;
mod counters;
mod descendants;
mod history;
mod kernel;
mod limits;
mod output;
mod processor;
mod rounds;
mod run_lengths;
mod runtimes;
mod session;
mod setup;
mod signals;
mod stacks;
mod targets;
mod tasks;
mod watch;

pub(crate) use counters::CounterHistory;
pub(super) use counters::{Counters, untraced_command};
pub(super) use descendants::Descendants;
pub(crate) use history::History;
pub(super) use session::Session;
pub(super) use signals::on_interrupt;
pub(crate) use watch::{Watch, WatchEvent};
