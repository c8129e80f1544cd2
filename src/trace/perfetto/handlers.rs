//! Names the handlers of interrupts, timers and deferred work, which events give as numbers.

use std::borrow::Cow;

use super::interned::InternedTables;
use crate::trace::handlers::softirq_name;
use crate::trace::linux::{Tracepoint, Tracer, TracerEntry};
use crate::util::intern::IdMap;

/// Old versions give a function's address. A number below this is an index, which is used again.
const FIRST_ADDRESS: u64 = 1 << 24;

/// The handlers that events have named so far.
pub(super) struct Handlers<'a> {
    interned: &'a [InternedTables],
    /// By [`key`].
    known: IdMap<u128, Option<TracerEntry>>,
}

/// What tells the handlers of one tracepoint apart.
#[derive(Clone, Copy)]
pub(super) enum HandlerSubject {
    /// An id in the interned tables with this number, or else an address.
    Function {
        tables: usize,
        id: u64,
    },
    Softirq(u64),
    /// From [`Tracer::name`].
    Name(u32),
}

/// One number, which is quick to hash. A tracepoint has only one kind of subject.
fn key(field: u64, subject: HandlerSubject) -> u128 {
    const TABLE_BITS: u32 = 48;
    let (tables, id) = match subject {
        HandlerSubject::Function { tables, id } => (tables, id),
        HandlerSubject::Softirq(number) => (0, number),
        HandlerSubject::Name(name) => (0, name.into()),
    };
    u128::from(field << TABLE_BITS | tables as u64) << u64::BITS | u128::from(id)
}

impl<'a> Handlers<'a> {
    pub fn new(interned: &'a [InternedTables]) -> Self {
        Self {
            interned,
            known: IdMap::default(),
        }
    }

    /// `field` is the tracepoint's number in an event.
    pub fn entry(
        &mut self,
        tracer: &mut Tracer<'_>,
        field: u64,
        tracepoint: &str,
        subject: HandlerSubject,
    ) -> Option<TracerEntry> {
        let key = key(field, subject);
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        let entry = self.describe(tracer, tracepoint, subject);
        self.known.insert(key, entry);
        entry
    }

    /// The kernel's function with this id in these tables; empty if they have none.
    pub fn kernel_symbol(&self, tables: usize, id: u64) -> Cow<'a, str> {
        let name = self.interned[tables].kernel_symbols.get(&id);
        String::from_utf8_lossy(name.map_or(&[], Vec::as_slice))
    }

    #[cold]
    fn describe(
        &self,
        tracer: &mut Tracer<'_>,
        tracepoint: &str,
        subject: HandlerSubject,
    ) -> Option<TracerEntry> {
        let Tracepoint::Handler(handler) = Tracepoint::named(tracepoint.as_bytes())? else {
            return None;
        };
        let text = match subject {
            HandlerSubject::Function { tables, id } => match self.kernel_symbol(tables, id) {
                name if !name.is_empty() => name.into_owned().into(),
                _ if id >= FIRST_ADDRESS => format!("{id:#x}").into(),
                _ => {
                    tracer.trace.has_unnamed_handlers = true;
                    "an unnamed function".into()
                }
            },
            HandlerSubject::Softirq(number) => softirq_name(number).into(),
            HandlerSubject::Name(name) => tracer.text_of(name).to_vec(),
        };
        Some(tracer.handler(handler, &text))
    }
}
