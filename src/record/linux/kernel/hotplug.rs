//! Notices CPUs that go offline or come online, as all but one do in a suspend. The kernel ends the
//! events of a CPU that goes, and does not bring them back with it.

use std::collections::BTreeSet;

use super::ring::Ring;
use crate::trace::bytes::Fields;
use crate::trace::perf::data::records::kind;
use crate::trace::perf::data::sample::Attributes;

/// A CPU comes up in many steps. It is taken to be done once there has been none for this long.
const QUIET_NS: u64 = 10_000_000;
/// Where `cpuhp_exit` has its CPU.
const CPU_FIELD: usize = 8;

#[derive(Debug, Default)]
pub(super) struct Hotplug {
    /// The CPUs whose events may have ended.
    changed: BTreeSet<u16>,
    pub due_ns: Option<u64>,
}

impl Hotplug {
    /// Empties a ring of the steps that CPUs have taken.
    pub fn read(&mut self, ring: &mut Ring, layout: &Attributes, now_ns: u64) {
        while let Some(record) = ring.peek() {
            let step = layout
                .sample(record.body)
                .filter(|_| record.kind == kind::SAMPLE);
            self.changed
                .extend(step.and_then(|step| u16::try_from(step.raw.u32_at(CPU_FIELD)?).ok()));
            self.due_ns = Some(now_ns + QUIET_NS);
            ring.pass();
        }
    }

    /// The CPUs that have changed, once they have settled.
    pub fn take_changed(&mut self, now_ns: u64) -> BTreeSet<u16> {
        match self.due_ns.take_if(|&mut due_ns| due_ns <= now_ns) {
            Some(_) => std::mem::take(&mut self.changed),
            None => BTreeSet::new(),
        }
    }
}
