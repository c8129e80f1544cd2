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
const FREE_PAGE: u8 = 1;
const POOL_ALLOCATION: u8 = 3;
const WR_PAGE_IN: u8 = 9;
const WR_POOL_ALLOCATION: u8 = 10;
const WR_PROCESS_IN_SWAP: u8 = 23;
const WR_RESOURCE: u8 = 27;
const WR_MUTEX: u8 = 29;
const WR_QUANTUM_END: u8 = 30;
const WR_YIELD_EXECUTION: u8 = 33;
const WR_FAST_MUTEX: u8 = 34;
const WR_RUNDOWN: u8 = 36;
const WR_DEFERRED_PREEMPT: u8 = 38;
const WR_PHYSICAL_FAULT: u8 = 39;

/// Why a Windows thread waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct WaitReason(pub(super) u8);

impl WaitReason {
    /// What the kernel calls it, such as `DelayExecution`.
    pub fn name(self) -> Option<&'static str> {
        NAMES.get(usize::from(self.0)).copied()
    }

    /// What a programmer would call it, for the reasons that programs cause.
    pub(crate) fn in_plain_words(self) -> Option<&'static str> {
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

    /// Whether the thread waits for memory, paging or a lock of the kernel's. Idle threads wait with
    /// `Executive`, `WrFreePage`, `WrVirtualMemory` and `WrPageOut` too, so those tell nothing.
    pub(super) fn is_blocking(self) -> bool {
        matches!(
            self.0,
            FREE_PAGE..=POOL_ALLOCATION
                | WR_PAGE_IN..=WR_POOL_ALLOCATION
                | WR_PROCESS_IN_SWAP
                | WR_RESOURCE..=WR_MUTEX
                | WR_FAST_MUTEX..=WR_RUNDOWN
                | WR_PHYSICAL_FAULT
        )
    }

    pub(crate) fn is_sleep(self) -> bool {
        matches!(self.name(), Some("DelayExecution" | "WrDelayExecution"))
    }

    pub(super) fn is_preemption(self) -> bool {
        matches!(
            self.0,
            WR_QUANTUM_END..=WR_YIELD_EXECUTION | WR_DEFERRED_PREEMPT
        )
    }
}
