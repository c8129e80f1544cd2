//! Why a Windows thread waits.

use serde::{Deserialize, Serialize};

/// The kernel's `KWAIT_REASON`, in order.
const NAMES: &[&str] = &[
    "Executive",
    "FreePage",
    "PageIn",
    "PoolAllocation",
    "DelayExecution",
    "Suspended",
    "UserRequest",
    "WrExecutive",
    "WrFreePage",
    "WrPageIn",
    "WrPoolAllocation",
    "WrDelayExecution",
    "WrSuspended",
    "WrUserRequest",
    "WrEventPair",
    "WrQueue",
    "WrLpcReceive",
    "WrLpcReply",
    "WrVirtualMemory",
    "WrPageOut",
    "WrRendezvous",
    "WrKeyedEvent",
    "WrTerminated",
    "WrProcessInSwap",
    "WrCpuRateControl",
    "WrCalloutStack",
    "WrKernel",
    "WrResource",
    "WrPushLock",
    "WrMutex",
    "WrQuantumEnd",
    "WrDispatchInt",
    "WrPreempted",
    "WrYieldExecution",
    "WrFastMutex",
    "WrGuardedMutex",
    "WrRundown",
    "WrAlertByThreadId",
    "WrDeferredPreempt",
    "WrPhysicalFault",
    "WrIoRing",
    "WrMdlCache",
    "WrRcu",
];
const WR_QUANTUM_END: u8 = 30;
const WR_YIELD_EXECUTION: u8 = 33;
const WR_DEFERRED_PREEMPT: u8 = 38;

/// Why a Windows thread waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct WaitReason(pub(super) u8);

impl WaitReason {
    /// What the kernel calls it, such as `DelayExecution`.
    pub fn name(self) -> Option<&'static str> {
        NAMES.get(usize::from(self.0)).copied()
    }

    /// What a programmer would call it, for the reasons that programs cause.
    pub fn in_plain_words(self) -> Option<&'static str> {
        Some(match self.name()? {
            "DelayExecution" | "WrDelayExecution" => "from Sleep",
            "UserRequest" => "from a wait on a handle",
            "WrUserRequest" => "from a wait for a window message",
            "WrQueue" => "from a thread pool or completion port",
            "WrLpcReceive" | "WrLpcReply" => "from a wait on a local RPC",
            "WrAlertByThreadId" | "WrKeyedEvent" => "from a lock or condition variable",
            _ => return None,
        })
    }

    pub(super) fn is_preemption(self) -> bool {
        matches!(
            self.0,
            WR_QUANTUM_END..=WR_YIELD_EXECUTION | WR_DEFERRED_PREEMPT
        )
    }
}
