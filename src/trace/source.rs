//! The trait for whatever gives scheduler events, and what it gives them to.

use super::emitter::Emitter;
use super::events::{EventKind, Switch, WokenBy};
use super::model::{Os, Trace};
use super::stacks::StackId;
use super::tasks::{ProcessId, ThreadId};
use crate::messages::{Error, ErrorKind, Result, Warning, WarningKind, Warnings};
use crate::profile::{Line, LocationId, Mapping};
use crate::symbols::Symbolizer;
use crate::trace::SampledEvent;
use crate::util::progress::Progress;

/// Gives the events of one trace in time order: a file, a recorder or a simulation.
///
/// A closure that takes a `&mut Feed` is one too.
pub trait Source {
    /// Gives some or all of the events. It is called again for as long as it returns
    /// [`Flow::More`]. Ids from earlier calls stay good.
    ///
    /// # Errors
    ///
    /// If the events cannot be had. That ends the reading.
    fn feed(&mut self, feed: &mut Feed<'_>) -> Result<Flow>;
}

impl<F: FnMut(&mut Feed<'_>) -> Result<Flow>> Source for F {
    fn feed(&mut self, feed: &mut Feed<'_>) -> Result<Flow> {
        self(feed)
    }
}

/// Whether a [`Source`] has more to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// The source has more events, or may have later.
    More,
    /// The trace is over.
    End,
}

/// Takes a source's threads, stacks and events.
///
/// Times are nanoseconds on any clock. Rates are over the span from the first scheduler event to
/// the last, which [`Self::advance_to`] can widen. The methods that take a time fail if it is
/// earlier than the one before, or if an id did not come from this feed.
#[derive(Debug)]
pub struct Feed<'a> {
    pub(crate) trace: &'a mut Trace,
    pub(crate) out: &'a mut Emitter,
    pub(crate) symbolizer: &'a Symbolizer,
    pub(crate) warnings: &'a mut Warnings,
    pub(crate) progress: &'a Progress,
}

impl Feed<'_> {
    /// Says which system is traced. The default is Linux.
    pub fn set_os(&mut self, os: Os) {
        self.trace.set_os(os);
    }

    /// The process that has this id now. A name that is not empty replaces its old one.
    pub fn process(&mut self, pid: u32, name: &str) -> ProcessId {
        let process = self.trace.tasks.process(pid);
        if !name.is_empty() {
            name.clone_into(&mut self.trace.tasks.processes[process].name);
        }
        process
    }

    /// Gives the process with this id its command line, from which Chrome's get their types.
    pub fn set_command_line(&mut self, pid: u32, command_line: &str) {
        let process = self.trace.tasks.process(pid);
        self.trace.tasks.processes[process].command_line = Some(command_line.to_owned());
    }

    /// The thread that has this id now, in the process that has that one. A name that is not
    /// empty replaces its old one.
    pub fn thread(&mut self, pid: u32, tid: u32, name: &str) -> ThreadId {
        let tasks = &mut self.trace.tasks;
        let thread = tasks.thread(tid);
        tasks.threads[thread].process = Some(tasks.process(pid));
        tasks.rename(thread, name.as_bytes());
        thread
    }

    /// Says that the thread has ended, and that the next use of its id is another.
    pub fn end_thread(&mut self, tid: u32) {
        let thread = self.trace.tasks.thread(tid);
        self.trace.tasks.threads[thread].has_ended = true;
        self.trace.tasks.release_tid(tid);
    }

    /// Says that the next use of this id is another process.
    pub fn end_process(&mut self, pid: u32) {
        self.trace.tasks.release_pid(pid);
    }

    /// An entry for stacks, as for [`crate::profile::ProfileBuilder::location`].
    pub fn location(&mut self, lines: &[Line<'_>]) -> LocationId {
        self.trace.location(None, 0, lines)
    }

    /// An entry for stacks, at an address in a module. Without lines, it is looked up if a report
    /// needs it.
    pub fn location_in(
        &mut self,
        module: Mapping<'_>,
        address: u64,
        lines: &[Line<'_>],
    ) -> LocationId {
        self.trace.location(Some(module), address, lines)
    }

    /// The stack of these locations, innermost first.
    ///
    /// # Errors
    ///
    /// If one of them did not come from this feed.
    pub fn stack(&mut self, frames: &[LocationId]) -> Result<StackId> {
        if frames
            .iter()
            .any(|frame| frame.index() >= self.trace.code.locations.len())
        {
            return Err(foreign("location"));
        }
        Ok(self.trace.intern_stack(frames))
    }

    /// The trace lasts at least until this time, though nothing may happen then.
    pub fn advance_to(&mut self, time_ns: u64) -> Result<()> {
        self.emit(time_ns, None, EventKind::Quiet)
    }

    fn set_time(&mut self, time_ns: u64) -> Result<()> {
        let clock = &mut self.out.clock;
        let origin_ns = *clock.origin_ns.get_or_insert(time_ns);
        let latest_ns = origin_ns + clock.now_ns;
        if time_ns < latest_ns {
            let text = format!("the time {time_ns} ns comes after {latest_ns} ns; sort the events");
            return Err(Error::new(ErrorKind::Damaged, text));
        }
        self.out.advance_to(time_ns - origin_ns);
        Ok(())
    }

    /// A CPU changes threads.
    pub fn switch(&mut self, time_ns: u64, cpu: u16, switch: Switch) -> Result<()> {
        self.check_ids(
            [switch.from, switch.to],
            [switch.from_stack, switch.to_stack],
        )?;
        self.emit(time_ns, Some(cpu), EventKind::Switch(switch))
    }

    /// Something on this CPU makes a thread ready to run. The stack is the waker's.
    pub fn ready(
        &mut self,
        time_ns: u64,
        cpu: u16,
        thread: ThreadId,
        source: WokenBy,
        stack: StackId,
    ) -> Result<()> {
        let waker = match source {
            WokenBy::Thread(waker) => Some(waker),
            WokenBy::Interrupt | WokenBy::Running => None,
        };
        self.check_ids([Some(thread), waker], [stack])?;
        self.emit(
            time_ns,
            Some(cpu),
            EventKind::Ready {
                thread,
                source,
                stack,
            },
        )
    }

    /// A CPU enters the idle state with this index, 0 being the shallowest.
    pub fn idle_state(&mut self, time_ns: u64, cpu: u16, state: u32) -> Result<()> {
        self.emit(time_ns, Some(cpu), EventKind::IdleState(state))
    }

    /// A CPU leaves its idle state. If a source never says so, its switches from idle stand for
    /// that.
    pub fn idle_exit(&mut self, time_ns: u64, cpu: u16) -> Result<()> {
        self.emit(time_ns, Some(cpu), EventKind::IdleExit)
    }

    /// A sampler finds a thread running at this stack.
    pub fn cpu_sample(
        &mut self,
        time_ns: u64,
        cpu: u16,
        thread: ThreadId,
        stack: StackId,
    ) -> Result<()> {
        self.check_ids([Some(thread)], [stack])?;
        let event = self.trace.sampled_event(SampledEvent::plain());
        self.emit(
            time_ns,
            Some(cpu),
            self.trace.sample(thread, stack, event, 1),
        )
    }

    /// So many events were lost just now. Nothing before this point is paired with anything after.
    pub fn lost(&mut self, count: u64) {
        self.trace.lost_events = self.trace.lost_events.saturating_add(count);
        self.out.emit(None, EventKind::Gap);
        let text = "The source lost events, so counts are too low.";
        self.warnings.add(WarningKind::LostEvents, text);
    }

    /// Adds a warning to every report on the trace.
    pub fn warn(&mut self, warning: Warning) {
        self.warnings.push(warning);
    }

    fn check_ids(
        &self,
        threads: impl IntoIterator<Item = Option<ThreadId>>,
        stacks: impl IntoIterator<Item = StackId>,
    ) -> Result<()> {
        let thread_count = self.trace.tasks.threads.len();
        if threads
            .into_iter()
            .flatten()
            .any(|thread| thread.index() >= thread_count)
        {
            Err(foreign("thread"))
        } else if stacks
            .into_iter()
            .any(|stack| stack >= self.trace.stacks.next_id())
        {
            Err(foreign("stack"))
        } else {
            Ok(())
        }
    }

    fn emit(&mut self, time_ns: u64, cpu: Option<u16>, kind: EventKind) -> Result<()> {
        self.set_time(time_ns)?;
        self.out.emit(cpu, kind);
        Ok(())
    }
}

fn foreign(what: &str) -> Error {
    Error::new(
        ErrorKind::InvalidOption,
        format!("a {what} is from another trace"),
    )
}
