//! Parses the line that starts an event in `perf script` text.

use memchr::{memchr_iter, memmem};

use crate::trace::linux::{Leaving, NamedThread};
use crate::trace::perf::switch_records::SwitchRecord;

/// `pool 2 [io]  116/121 [001]  19.523181:  1 sched:sched_waking: comm=poller pid=121 …`
///
/// All but the event may be missing.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct EventLine<'a> {
    pub name: &'a [u8],
    /// `None` also for the -1 of a thread that is gone.
    pub pid: Option<u32>,
    pub tid: Option<u32>,
    pub cpu: Option<u16>,
    pub time_ns: Option<u64>,
    pub period: Option<u64>,
    /// Without its final colon.
    pub event: &'a [u8],
    pub fields: &'a [u8],
}

/// What stands in an event's place before a user stack that was not merged into its sample.
pub(super) const DEFERRED_STACK: &[u8] = b"DEFERRED";

pub(super) fn number(digits: &[u8]) -> Option<u64> {
    let add = |sum: u64, digit: &u8| {
        digit
            .is_ascii_digit()
            .then(|| sum * 10 + u64::from(digit - b'0'))
    };
    (1..=19)
        .contains(&digits.len())
        .then(|| digits.iter().try_fold(0, add))?
}

fn id(digits: &[u8]) -> Option<u32> {
    number(digits)?.try_into().ok()
}

/// (the first word, the rest), with no space around either.
pub(super) fn first_word(text: &[u8]) -> (&[u8], &[u8]) {
    let text = text.trim_ascii_start();
    let (word, rest) = text.split_at(
        text.iter()
            .position(u8::is_ascii_whitespace)
            .unwrap_or(text.len()),
    );
    (word, rest.trim_ascii_start())
}

/// (the rest, the last word)
fn last_word(text: &[u8]) -> (&[u8], &[u8]) {
    let (rest, word) = text.split_at(
        text.iter()
            .rposition(u8::is_ascii_whitespace)
            .map_or(0, |space| space + 1),
    );
    (rest.trim_ascii_end(), word)
}

fn split_at_last(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    text.iter()
        .rposition(|&byte| byte == separator)
        .map(|at| (&text[..at], &text[at + 1..]))
}

fn time_ns(word: &[u8]) -> Option<u64> {
    let (seconds, fraction) =
        split_at_last(word, b'.').filter(|(_, fraction)| (3..=9).contains(&fraction.len()))?;
    number(seconds)?
        .checked_mul(1_000_000_000)?
        .checked_add(number(fraction)? * 10u64.pow(9 - fraction.len() as u32))
}

impl<'a> EventLine<'a> {
    /// A thread's name may hold anything, so the line is read outwards from its time.
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        /// The time is within this many bytes of the start.
        const REACH: usize = 256;
        let line = line.trim_ascii();
        memchr_iter(b':', &line[..line.len().min(REACH)])
            .find_map(|colon| Self::around(&line[..colon], &line[colon + 1..]))
    }

    /// A line without a time. Much other text looks like one, so only a file that has no times
    /// is read this way.
    pub fn parse_untimed(line: &'a [u8]) -> Option<Self> {
        /// perf pads a period to this width, and a thread id to less.
        const PERIOD_WIDTH: usize = 10;
        let line = line.trim_ascii();
        let ends_a_word = |&colon: &usize| line.get(colon + 1).is_none_or(u8::is_ascii_whitespace);
        let colon = memchr_iter(b':', line).find(ends_a_word)?;
        let (mut before, event) = last_word(&line[..colon]);
        let (rest, word) = last_word(before);
        let previous = last_word(rest).1;
        let is_padded = before.len() - rest.len() > PERIOD_WIDTH;
        let follows_ids = previous.ends_with(b"]")
            || split_at_last(previous, b'/').is_some_and(|(pid, _)| id(pid).is_some());
        let period = number(word).filter(|_| is_padded || follows_ids);
        if period.is_some() {
            before = rest;
        }
        let fields = line[colon + 1..].trim_ascii_start();
        let line = Self {
            period,
            event,
            fields,
            ..Self::default()
        };
        event
            .first()?
            .is_ascii_alphabetic()
            .then(|| line.of_thread(before))
    }

    fn around(before: &'a [u8], after: &'a [u8]) -> Option<Self> {
        let (before, time) = last_word(before);
        let time_ns = Some(time_ns(time)?);
        let (mut event, mut fields) = first_word(after);
        let period = number(event);
        if period.is_some() {
            (event, fields) = first_word(fields);
        }
        let is_record = event.starts_with(b"PERF_RECORD_") || event == DEFERRED_STACK;
        let event = event.strip_suffix(b":").or(is_record.then_some(event))?;
        Some(
            Self {
                time_ns,
                period,
                event,
                fields,
                ..Self::default()
            }
            .of_thread(before),
        )
    }

    /// Adds what comes before the time: the name, the ids and the CPU.
    fn of_thread(self, mut before: &'a [u8]) -> Self {
        let mut line = self;
        let (mut rest, mut word) = last_word(before);
        let is_mode = !word.is_empty()
            && word.len() <= 4
            && word.iter().all(|letter| b"KUHGgMESp".contains(letter));
        if is_mode
            && rest
                .last()
                .is_some_and(|&byte| byte == b']' || byte.is_ascii_digit())
        {
            before = rest;
            (rest, word) = last_word(before);
        }
        if let Some(cpu) = word
            .strip_prefix(b"[")
            .and_then(|word| word.strip_suffix(b"]"))
        {
            line.cpu = number(cpu).and_then(|cpu| cpu.try_into().ok());
            before = rest;
            (rest, word) = last_word(before);
        }
        let (pid, tid) =
            split_at_last(word, b'/').map_or((None, word), |(pid, tid)| (Some(pid), tid));
        let is_id = |word: &[u8]| word == b"-1" || id(word).is_some();
        if is_id(tid) && pid.is_none_or(is_id) {
            line.pid = pid.and_then(id);
            line.tid = id(tid);
            before = rest;
        }
        line.name = before;
        line
    }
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
        NamedThread {
            tid: id(tid)?,
            name,
        },
        split_at_last(rest, b']')?.1,
    ))
}

/// `prev_comm=a prev_pid=7 prev_prio=120 prev_state=S ==> next_comm=b next_pid=0 next_prio=120`
/// or `a:7 [120] S ==> b:0 [120]`.
pub(super) fn switch(fields: &[u8]) -> Option<(NamedThread<'_>, Leaving, NamedThread<'_>)> {
    let (from, state, to) = if let Some(fields) = fields.strip_prefix(b"prev_comm=") {
        let (fields, _) = around_last(fields, b" next_prio=")?;
        let (fields, next_tid) = around_last(fields, b" next_pid=")?;
        let (fields, next_name) = around_last(fields, b" ==> next_comm=")?;
        let (fields, state) = around_last(fields, b" prev_state=")?;
        let (name, tid) = around_last(fields, b" prev_pid=")?;
        (
            NamedThread {
                tid: id(first_word(tid).0)?,
                name,
            },
            state,
            NamedThread {
                tid: id(next_tid)?,
                name: next_name,
            },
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
        b'R' => Leaving::Preempted,
        b'X' | b'Z' | b'x' => Leaving::Exits,
        b'D' if !state.contains(&b'N') => Leaving::Blocks,
        _ => Leaving::Waits,
    };
    Some((from, leaving, to))
}

/// `comm=relay pid=120 prio=120 target_cpu=001` or `relay:120 [120] success=1 CPU:001`.
pub(super) fn woken(fields: &[u8]) -> Option<NamedThread<'_>> {
    let long = || {
        let (fields, _) = around_last(fields.strip_prefix(b"comm=")?, b" prio=")?;
        let (name, tid) = around_last(fields, b" pid=")?;
        Some(NamedThread {
            tid: id(tid)?,
            name,
        })
    };
    long().or_else(|| Some(short_task(fields)?.0))
}

/// The function, device or softirq in `function=tick_sched_timer now=…`, `work struct 0x…:
/// function vmstat_update`, `irq=25 name=virtio0` or `vec=3 [action=NET_RX]`.
pub(super) fn handler_subject(fields: &[u8]) -> &[u8] {
    let function = around_last(fields, b"function=").or_else(|| around_last(fields, b"function "));
    match function.or_else(|| around_last(fields, b"[action=")) {
        Some((_, rest)) => rest
            .split(|byte| b" /+]".contains(byte))
            .next()
            .unwrap_or(rest),
        None => around_last(fields, b" name=").map_or(&[], |(_, name)| name),
    }
}

/// `state=1 cpu_id=0`
pub(super) fn idle_state(fields: &[u8]) -> Option<u32> {
    let (state, cpu) = first_word(fields.strip_prefix(b"state=")?);
    if state == b"-1" {
        Some(u32::MAX)
    } else {
        id(state).filter(|_| !cpu.is_empty())
    }
}

/// `OUT preempt  next pid/tid:   700/700`, or just `IN` in a recording of some tasks.
pub(super) fn switch_record(line: &EventLine<'_>) -> Option<SwitchRecord> {
    let (direction, rest) = first_word(line.fields);
    let other_tid =
        split_at_last(rest, b'/').map(|(_, tid)| id(tid.trim_ascii()).unwrap_or(u32::MAX));
    matches!(direction, b"IN" | b"OUT").then(|| SwitchRecord {
        cpu: line.cpu,
        tid: line.tid,
        is_out: direction == b"OUT",
        is_preempted: rest.starts_with(b"preempt"),
        other_tid,
    })
}
