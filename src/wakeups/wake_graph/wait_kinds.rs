//! Tells what a thread waits for from the system's functions in its stack.

use crate::wakeups::own_code::known_code::fits_any;

/// Patterns for Linux's kernel, the C library and Windows.
const KINDS: &[(&str, &str)] = &[
    ("sleep", "*nanosleep* *NtDelayExecution"),
    ("epoll", "ep_poll *epoll_wait *epoll_pwait*"),
    ("poll", "do_poll* do_sys_poll do_select *__poll *__select"),
    ("pipe", "*pipe_read *pipe_write"),
    ("futex", "futex_wait* do_futex"),
    (
        "socket",
        "sk_wait_data unix_stream_data_wait inet_csk_accept __skb_wait_for_more_packets",
    ),
    ("disk", "io_schedule*"),
    ("child", "do_wait"),
    ("signal", "*sigtimedwait *sigsuspend"),
    ("completion port", "*NtRemoveIoCompletion*"),
    ("message", "*NtUserGetMessage *NtUserMsgWaitFor*"),
];

/// `functions` are innermost first, and the innermost that tells decides.
pub(super) fn wait_kind<'a>(mut functions: impl Iterator<Item = &'a str>) -> Option<&'static str> {
    functions.find_map(|function| {
        let (kind, _) = KINDS
            .iter()
            .find(|(_, patterns)| fits_any(function, patterns))?;
        Some(*kind)
    })
}
