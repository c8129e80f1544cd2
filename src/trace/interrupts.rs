//! What the names of kernel functions and drivers say about an interrupt.

/// Where the Linux kernel enters an interrupt, by prefix: x86, then Arm, RISC-V and POWER.
const LINUX_ENTRIES: &[&str] = &[
    "asm_sysvec_",
    "sysvec_",
    "__sysvec_",
    "asm_common_interrupt",
    "common_interrupt",
    "__common_interrupt",
    "fred_extint",
    "fred_sysvec_",
    "apic_timer_interrupt",
    "smp_apic_timer_interrupt",
    "do_IRQ",
    "ret_from_intr",
    "reschedule_interrupt",
    "call_function_interrupt",
    "call_function_single_interrupt",
    "irq_work_interrupt",
    "xen_pv_evtchn_do_upcall",
    "xen_evtchn_do_upcall",
    "hyperv_callback_vector",
    "el1h_64_irq",
    "el0t_64_irq",
    "el0t_32_irq",
    "el1_interrupt",
    "el0_interrupt",
    "el1_irq",
    "el0_irq",
    "gic_handle_irq",
    "__irq_svc",
    "__irq_usr",
    "handle_riscv_irq",
    "timer_interrupt",
    "decrementer_common",
    "hardware_interrupt_common",
    "__irq_exit_rcu",
    "irq_exit",
    "hrtimer_interrupt",
];

/// Where Windows starts running DPCs, which it does on the stack of whatever it interrupted.
const WINDOWS_ENTRIES: &[&str] = &[
    "KiRetireDpcList",
    "KxRetireDpcList",
    "KiDispatchInterrupt",
    "KiDpcInterrupt",
];

/// Where Linux, with an interrupt's work done, lets the thread do its own before it goes on.
const LINUX_EXITS: &[&str] = &[
    "irqentry_exit",
    "exit_to_user_mode",
    "arm64_exit_to_user_mode",
    "prepare_exit_to_usermode",
    "do_notify_resume",
    "preempt_schedule_irq",
];

/// Where the idle thread runs softirqs itself.
const LINUX_SOFTIRQS: &[&str] = &["do_softirq", "__do_softirq", "handle_softirqs"];

/// What an idle CPU's sample stops in while the CPU does nothing, by a part of the name.
const LINUX_IDLING: &[&str] = &[
    "idle",
    "halt",
    "mwait",
    "cpu_startup_entry",
    "cpu_suspend",
    "_enter_state",
];

fn starts_with_any(function: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| function.starts_with(start))
}

/// Whether an interrupt is being handled in these kernel functions, innermost first. `None` if
/// there are none to tell by.
pub(super) fn is_in_interrupt<'a>(functions: impl Iterator<Item = &'a str>) -> Option<bool> {
    let mut functions = functions.peekable();
    functions.peek()?;
    let border =
        functions.find(|function| is_entry(function) || starts_with_any(function, LINUX_EXITS));
    Some(border.is_some_and(is_entry))
}

/// Whether the idle thread, sampled in these functions, is at work for an interrupt. `None` if
/// there are none to tell by.
pub(super) fn is_idle_at_work(functions: &[&str]) -> Option<bool> {
    Some(match functions {
        [] => return None,
        [alone] => !LINUX_IDLING.iter().any(|part| alone.contains(part)),
        _ => functions
            .iter()
            .any(|function| is_entry(function) || starts_with_any(function, LINUX_SOFTIRQS)),
    })
}

pub(crate) fn is_entry(function: &str) -> bool {
    starts_with_any(function, LINUX_ENTRIES) || starts_with_any(function, WINDOWS_ENTRIES)
}

/// What caused an interrupt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum InterruptKind {
    Timer,
    Network,
    Disk,
    Input,
    Other,
}

/// Prefixes of function and driver names.
const SIGNS: &[(InterruptKind, &[&str])] = &[
    (
        InterruptKind::Network,
        &[
            "net_rx_action",
            "net_tx_action",
            "napi_",
            "__napi_",
            "sock_def_",
            "tcp_data_",
            "tcp_v4_rcv",
            "tcp_v6_rcv",
            "udp_rcv",
            "ndis.sys",
            "tcpip.sys",
            "afd.sys",
            "netio.sys",
        ],
    ),
    (
        InterruptKind::Disk,
        &[
            "blk_",
            "bio_endio",
            "nvme_",
            "scsi_",
            "ata_",
            "ahci_",
            "virtblk_",
            "mmc_",
            "storport.sys",
            "stornvme.sys",
            "storahci.sys",
            "ataport.sys",
            "classpnp.sys",
        ],
    ),
    (
        InterruptKind::Input,
        &[
            "evdev_",
            "input_event",
            "input_handle_",
            "i8042",
            "hid_",
            "mouclass.sys",
            "kbdclass.sys",
            "hidclass.sys",
        ],
    ),
    (
        InterruptKind::Timer,
        &[
            "hrtimer_",
            "__hrtimer_",
            "call_timer_fn",
            "run_timer_",
            "__run_timers",
            "process_timeout",
            "timerfd_",
            "sysvec_apic_timer",
            "asm_sysvec_apic_timer",
            "apic_timer_interrupt",
            "arch_timer_",
            "KiTimer",
            "KiProcessExpiredTimer",
            "KiExpireTimer",
        ],
    ),
];

impl InterruptKind {
    /// `None` if the name of this function or driver does not tell.
    pub fn by_name(name: &str) -> Option<Self> {
        let starts_with = |sign: &&str| {
            name.get(..sign.len())
                .is_some_and(|start| start.eq_ignore_ascii_case(sign))
        };
        let (kind, _) = SIGNS
            .iter()
            .find(|(_, signs)| signs.iter().any(starts_with))?;
        Some(*kind)
    }

    pub fn name(self) -> Option<&'static str> {
        match self {
            Self::Timer => Some("timer"),
            Self::Network => Some("network"),
            Self::Disk => Some("disk"),
            Self::Input => Some("input"),
            Self::Other => None,
        }
    }
}
