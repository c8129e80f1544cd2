//! Gets the tracer's numbers for names and handlers, for the thread that decodes.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::interned::InternedTables;
use crate::intern::IdMap;
use crate::trace::handlers::softirq_name;
use crate::trace::linux::{NameCache, TracedThread, Tracepoint, Tracer, TracerEntry};

/// The tracer is busy with earlier events, so it is asked only for what is new. Nothing else adds
/// to those tables meanwhile, so the numbers are the same in every run.
pub(super) struct TracerNumbers<'a, 't> {
    tracer: &'a Mutex<Tracer<'t>>,
    interned: &'a [InternedTables],
    names: NameCache,
    /// For the names that are too long for the cache, as those of devices can be.
    all_names: IdMap<Vec<u8>, u32>,
    /// By the number of the tracepoint's field, and the subject.
    handlers: IdMap<(u64, HandlerSubject), Option<TracerEntry>>,
}

/// What tells the handlers of one tracepoint apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum HandlerSubject {
    /// An id in the interned tables with this number, or else an address.
    Function {
        tables: usize,
        id: u64,
    },
    Softirq(u64),
    /// From [`TracerNumbers::name`].
    Name(u32),
}

impl<'a, 't> TracerNumbers<'a, 't> {
    pub fn new(tracer: &'a Mutex<Tracer<'t>>, interned: &'a [InternedTables]) -> Self {
        Self {
            tracer,
            interned,
            names: NameCache::default(),
            all_names: IdMap::default(),
            handlers: IdMap::default(),
        }
    }

    /// This waits while the other thread gives the tracer a batch of events.
    pub fn tracer(&self) -> MutexGuard<'a, Tracer<'t>> {
        lock(self.tracer)
    }

    #[inline(always)]
    pub fn name(&mut self, name: &[u8]) -> u32 {
        self.names.number(name, || {
            let known = self.all_names.entry_ref(name);
            *known.or_insert_with(|| lock(self.tracer).name(name))
        })
    }

    #[inline(always)]
    pub fn thread(&mut self, tid: u64, name: &[u8]) -> TracedThread {
        TracedThread::new(tid as u32, || self.name(name))
    }

    /// `field` is the tracepoint's number in an event.
    pub fn handler(
        &mut self,
        field: u64,
        tracepoint: &str,
        subject: HandlerSubject,
    ) -> Option<TracerEntry> {
        *self.handlers.entry((field, subject)).or_insert_with(|| {
            let Tracepoint::Handler(handler) = Tracepoint::named(tracepoint.as_bytes())? else {
                return None;
            };
            let mut tracer = lock(self.tracer);
            let text = match subject {
                HandlerSubject::Function { tables, id } => function(&self.interned[tables], id),
                HandlerSubject::Softirq(number) => softirq_name(number).into(),
                HandlerSubject::Name(name) => tracer.text_of(name).to_vec(),
            };
            Some(tracer.handler(handler, &text))
        })
    }
}

/// A panic on one of the two threads reaches the caller when they are joined.
pub(super) fn lock<'a, 't>(tracer: &'a Mutex<Tracer<'t>>) -> MutexGuard<'a, Tracer<'t>> {
    tracer.lock().unwrap_or_else(PoisonError::into_inner)
}

fn function(interned: &InternedTables, id: u64) -> Vec<u8> {
    match interned.kernel_symbols.get(&id) {
        Some(name) => name.clone(),
        None if id == 0 => "an unnamed function".into(),
        None => format!("{id:#x}").into(),
    }
}
