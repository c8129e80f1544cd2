//! All that a line says by itself. It needs no state, so many can be parsed at once.

use super::line::TracerLine;
use crate::trace::handlers::HandlerTracepoint;
use crate::trace::linux::{NamedThread, PrevState, Tracepoint, text};

pub(super) enum ParsedLine<'a> {
    Empty,
    /// What follows the `=>` of a stack's line.
    Frame(&'a [u8]),
    Event(TracerLine<'a>, EventFields<'a>),
    Other(&'a [u8]),
}

pub(super) enum EventFields<'a> {
    Switch(NamedThread<'a>, PrevState, NamedThread<'a>),
    Ready(Tracepoint, NamedThread<'a>),
    Idle(u32),
    Handler(&'static HandlerTracepoint, &'a [u8]),
    /// The event is none of the scheduler's tracepoints.
    Unparsed,
    /// The event is the scheduler's, and its fields make no sense.
    Damaged,
}

impl<'a> ParsedLine<'a> {
    pub fn new(line: &'a [u8]) -> Self {
        // Older systrace pages hold the text as one JavaScript string.
        let line = match line {
            [line @ .., b'\\', b'n', b'\\'] | line => line.trim_ascii(),
        };
        if line.is_empty() {
            Self::Empty
        } else if let [b'=', b'>', frame @ ..] = line {
            Self::Frame(frame)
        } else if let Some(event) = TracerLine::parse(line) {
            Self::Event(
                event,
                EventFields::of(&event).unwrap_or(EventFields::Damaged),
            )
        } else {
            Self::Other(line)
        }
    }
}

impl<'a> EventFields<'a> {
    fn of(line: &TracerLine<'a>) -> Option<Self> {
        Some(match Tracepoint::named(line.event) {
            Some(Tracepoint::Switch) => {
                let (from, leaving, to) = text::switch(line.fields)?;
                Self::Switch(from, leaving, to)
            }
            Some(by @ (Tracepoint::Waking | Tracepoint::Wakeup | Tracepoint::WakeupNew)) => {
                Self::Ready(by, text::woken(line.fields)?)
            }
            Some(Tracepoint::CpuIdle) => Self::Idle(text::idle_state(line.fields)?),
            Some(Tracepoint::Handler(handler)) => {
                Self::Handler(handler, text::handler_subject(line.fields))
            }
            Some(Tracepoint::TimerStart) | None => Self::Unparsed,
        })
    }
}
