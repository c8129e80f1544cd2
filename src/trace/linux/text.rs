//! Parses the kernel's tracepoints as text, which perf, ftrace and trace-cmd print alike.

use memchr::memmem;

use super::tracepoints::{NamedThread, PrevState};
use crate::trace::handlers::softirq_name;

pub(crate) fn number(digits: &[u8]) -> Option<u64> {
    let add = |sum: u64, digit: &u8| {
        digit
            .is_ascii_digit()
            .then(|| sum * 10 + u64::from(digit - b'0'))
    };
    (1..=19)
        .contains(&digits.len())
        .then(|| digits.iter().try_fold(0, add))?
}

pub(crate) fn hex(digits: &[u8]) -> Option<u64> {
    u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

/// A decimal number, or one that starts with `0x`.
pub(crate) fn any_number(text: &[u8]) -> Option<u64> {
    text.strip_prefix(b"0x").map_or_else(|| number(text), hex)
}

pub(crate) fn id(digits: &[u8]) -> Option<u32> {
    number(digits)?.try_into().ok()
}

/// (the first word, the rest), with no space around either.
pub(crate) fn first_word(text: &[u8]) -> (&[u8], &[u8]) {
    let text = text.trim_ascii_start();
    let (word, rest) = text.split_at(
        text.iter()
            .position(u8::is_ascii_whitespace)
            .unwrap_or(text.len()),
    );
    (word, rest.trim_ascii_start())
}

/// (the rest, the last word)
pub(crate) fn last_word(text: &[u8]) -> (&[u8], &[u8]) {
    let (rest, word) = text.split_at(
        text.iter()
            .rposition(u8::is_ascii_whitespace)
            .map_or(0, |space| space + 1),
    );
    (rest.trim_ascii_end(), word)
}

pub(crate) fn split_at_last(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    text.iter()
        .rposition(|&byte| byte == separator)
        .map(|at| (&text[..at], &text[at + 1..]))
}

/// Parses seconds with three to nine decimals.
pub(crate) fn time_ns(word: &[u8]) -> Option<u64> {
    /// By the number of decimals, from three.
    const NS_PER_DIGIT: [u64; 7] = [1_000_000, 100_000, 10_000, 1000, 100, 10, 1];

    let (seconds, fraction) =
        split_at_last(word, b'.').filter(|(_, fraction)| (3..=9).contains(&fraction.len()))?;
    number(seconds)?
        .checked_mul(1_000_000_000)?
        .checked_add(number(fraction)? * NS_PER_DIGIT[fraction.len() - 3])
}

/// (before, after) the last `marker`. A thread's name comes first, so it cannot fake the last.
fn around_last<'a, const N: usize>(
    text: &'a [u8],
    marker: &[u8; N],
) -> Option<(&'a [u8], &'a [u8])> {
    text.array_windows()
        .rposition(|window| window == marker)
        .map(|at| (&text[..at], &text[at + N..]))
}

/// `relay:120 [120]`, with what follows it.
fn short_task(text: &[u8]) -> Option<(NamedThread<'_>, &[u8])> {
    let (task, rest) = around_last(text, b" [")?;
    let (name, tid) = split_at_last(task, b':')?;
    Some((
        NamedThread::new(id(tid)?, name),
        split_at_last(rest, b']')?.1,
    ))
}

/// `prev_comm=a prev_pid=7 prev_prio=120 prev_state=S ==> next_comm=b next_pid=0 next_prio=120`
/// or `a:7 [120] S ==> b:0 [120]`. `trace-cmd report -R` has a number for the state, and no arrow.
pub(crate) fn switch(fields: &[u8]) -> Option<(NamedThread<'_>, PrevState, NamedThread<'_>)> {
    let (from, state, to) = if let Some(fields) = fields.strip_prefix(b"prev_comm=") {
        let (fields, _) = around_last(fields, b" next_prio=")?;
        let (fields, next_tid) = around_last(fields, b" next_pid=")?;
        let (fields, next_name) = around_last(fields, b" next_comm=")?;
        let (fields, state) = around_last(fields, b" prev_state=")?;
        let (name, tid) = around_last(fields, b" prev_pid=")?;
        (
            NamedThread::new(id(first_word(tid).0)?, name),
            state,
            NamedThread::new(id(next_tid)?, next_name),
        )
    } else {
        memmem::find_iter(fields, " ==> ")
            .take(8)
            .find_map(|arrow| {
                let (from, state) = short_task(&fields[..arrow])?;
                Some((
                    from,
                    state.trim_ascii(),
                    short_task(&fields[arrow + " ==> ".len()..])?.0,
                ))
            })?
    };
    let leaving = match state.first()? {
        b'0'..=b'9' => PrevState::of_state(any_number(first_word(state).0)? as u32),
        b'R' => PrevState::Preempted,
        // trace-cmd has the letters of old kernels, whose `x` is the bit that now means parked.
        b'x' if is_per_cpu(from.name) => PrevState::Waits,
        b'X' | b'Z' | b'x' => PrevState::Exits,
        b'D' if !state.contains(&b'N') => PrevState::Blocks,
        _ => PrevState::Waits,
    };
    Some((from, leaving, to))
}

/// Whether it is one of the kernel's threads that each CPU has for good, such as `migration/1`.
fn is_per_cpu(name: &[u8]) -> bool {
    split_at_last(name, b'/').is_some_and(|(_, cpu)| number(cpu).is_some())
}

/// `pid=120 iowait=1 caller=folio_wait_bit_common+0x13c/0x350`, as the tid, whether it waited for
/// I/O, and the function. That is empty if there is only an address.
pub(crate) fn blocked_reason(fields: &[u8]) -> Option<(u32, bool, &[u8])> {
    let (tid, rest) = first_word(fields.strip_prefix(b"pid=")?);
    let (_, caller) = around_last(rest, b"caller=")?;
    let function = caller
        .split(|byte| b" +".contains(byte))
        .next()
        .filter(|name| !name.starts_with(b"0x"));
    Some((
        id(tid)?,
        rest.starts_with(b"iowait=1"),
        function.unwrap_or_default(),
    ))
}

/// `timekeeping_freeze[0] begin`, as the action and whether it starts.
pub(crate) fn suspend_resume(fields: &[u8]) -> Option<(&[u8], bool)> {
    let (action, rest) = split_at_last(fields, b'[')?;
    Some((action, rest.ends_with(b"begin")))
}

/// `NETLINK state=0x1a0001`
pub(crate) fn wakeup_source(fields: &[u8]) -> Option<&[u8]> {
    Some(around_last(fields, b" state=")?.0)
}

/// `comm=relay pid=120 prio=120 target_cpu=001` or `relay:120 [120] success=1 CPU:001`.
pub(crate) fn woken(fields: &[u8]) -> Option<NamedThread<'_>> {
    let long = || {
        let (fields, _) = around_last(fields.strip_prefix(b"comm=")?, b" prio=")?;
        let (name, tid) = around_last(fields, b" pid=")?;
        Some(NamedThread::new(id(tid)?, name))
    };
    long().or_else(|| Some(short_task(fields)?.0))
}

/// The function, device or softirq in `function=tick_sched_timer now=…`, `work struct 0x…:
/// function vmstat_update`, `irq=25 name=virtio0` or `vec=3 [action=NET_RX]`.
pub(crate) fn handler_subject(fields: &[u8]) -> &[u8] {
    let function = around_last(fields, b"function=").or_else(|| around_last(fields, b"function "));
    match function.or_else(|| around_last(fields, b"[action=")) {
        Some((_, rest)) => rest
            .split(|byte| b" /+]".contains(byte))
            .next()
            .unwrap_or(rest),
        None => match fields.strip_prefix(b"vec=").and_then(number) {
            Some(softirq) => softirq_name(softirq).as_bytes(),
            None => around_last(fields, b" name=").map_or(&[], |(_, name)| name),
        },
    }
}

/// `state=1 cpu_id=0`
pub(crate) fn idle_state(fields: &[u8]) -> Option<u32> {
    let (state, cpu) = first_word(fields.strip_prefix(b"state=")?);
    if state == b"-1" {
        Some(u32::MAX)
    } else {
        id(state).filter(|_| !cpu.is_empty())
    }
}
