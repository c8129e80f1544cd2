//! The records of a perf.data as small values, which wait to be put in time order.

use crate::trace::SampledEventId;
use crate::trace::address_spaces::Image;
use crate::trace::handlers::HandlerTracepoint;
use crate::trace::linux::{CpuContext, PrevState, ReadyTracepoint};
use crate::trace::perf::switch_records::SwitchRecord;
use crate::trace::raw_stacks::StackHalf;

pub(super) struct DecodedRecord {
    pub time_ns: u64,
    pub body: RecordBody,
}

pub(super) enum RecordBody {
    Sample(DecodedSample),
    Map {
        pid: u32,
        image: Box<Image>,
    },
    Name {
        pid: u32,
        tid: u32,
        name: u32,
        is_exec: bool,
    },
    Fork {
        pid: u32,
        tid: u32,
        parent_pid: u32,
        parent_tid: u32,
        is_made_up: bool,
    },
    /// The user stack of the samples that have this cookie.
    DeferredStack {
        cookie: u64,
        user: StackHalf,
    },
    Switch {
        pid: u32,
        record: SwitchRecord,
    },
    Lost,
}

pub(super) struct DecodedSample {
    pub cpu: Option<u16>,
    pub pid: u32,
    pub tid: u32,
    /// The tid as tracepoints have it, which in a container is not `tid`.
    pub kernel_tid: u32,
    pub stack: DecodedStack,
    pub event: SampleContent,
}

#[derive(Default)]
pub(super) struct DecodedStack {
    pub kernel: StackHalf,
    pub user: StackHalf,
    pub rest: Option<Box<RestOfStack>>,
}

/// What a sample has in place of its user stack, or to complete it.
pub(super) enum RestOfStack {
    Snapshot(Snapshot),
    /// The kernel logs the user stack when the thread returns to it.
    Deferred {
        cookie: u64,
    },
    /// On arm64, a function that calls no other keeps its caller here, and not in a frame.
    LinkRegister(u64),
}

/// What `--call-graph dwarf` saves in place of a user stack.
pub(super) struct Snapshot {
    pub register_mask: u64,
    pub registers: Vec<u8>,
    pub stack: Vec<u8>,
}

/// Names are numbers in the session's table of names.
pub(super) enum SampleContent {
    Switch {
        name: u32,
        leaving: PrevState,
        next_tid: u32,
        next_name: u32,
    },
    Ready {
        by: ReadyTracepoint,
        tid: u32,
        name: u32,
        context: CpuContext,
    },
    Idle(u32),
    /// The sample's subject is a function's address, a device's name or a softirq's number.
    Handler {
        tracepoint: &'static HandlerTracepoint,
        subject: u64,
    },
    Timer {
        function: u64,
        length_ns: u64,
        slack_ns: u32,
    },
    Sampled {
        event: SampledEventId,
        period: u64,
    },
}
