//! Parses the kernel's tracepoints as text, which perf, ftrace and trace-cmd print alike.

use memchr::memmem;

use super::meaning::{Leaving, NamedThread};
use crate::trace::handlers::softirq_name;

#[inline]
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

#[inline]
pub(crate) fn id(digits: &[u8]) -> Option<u32> {
    number(digits)?.try_into().ok()
}

/// (the first word, the rest), with no space around either.
#[inline]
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
#[inline]
pub(crate) fn last_word(text: &[u8]) -> (&[u8], &[u8]) {
    let (rest, word) = text.split_at(
        text.iter()
            .rposition(u8::is_ascii_whitespace)
            .map_or(0, |space| space + 1),
    );
    (rest.trim_ascii_end(), word)
}

#[inline]
pub(crate) fn split_at_last(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    text.iter()
        .rposition(|&byte| byte == separator)
        .map(|at| (&text[..at], &text[at + 1..]))
}

/// Inlined into the parser of a line, its sums would not stay in registers.
#[inline(never)]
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
pub(crate) fn switch(fields: &[u8]) -> Option<(NamedThread<'_>, Leaving, NamedThread<'_>)> {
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
        b'0'..=b'9' => Leaving::of_state(any_number(first_word(state).0)? as u32),
        b'R' => Leaving::Preempted,
        b'X' | b'Z' | b'x' => Leaving::Exits,
        b'D' if !state.contains(&b'N') => Leaving::Blocks,
        _ => Leaving::Waits,
    };
    Some((from, leaving, to))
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
