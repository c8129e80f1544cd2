//! Parses the line that starts an event in `perf script` text.

use memchr::memchr_iter;

use crate::trace::linux::text::{first_word, id, last_word, number, split_at_last, time_ns};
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
        // simpleperf's script has tabs, and has printed microseconds without their leading zeroes.
        let time_ns = Some(match after.starts_with(b"\t\t") {
            true => microseconds_ns(time).or_else(|| time_ns(time))?,
            false => time_ns(time)?,
        });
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
        if let [b'[', cpu @ .., b']'] = word {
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

/// Parses `SECONDS.MICROSECONDS`.
fn microseconds_ns(word: &[u8]) -> Option<u64> {
    let (seconds, microseconds) =
        split_at_last(word, b'.').filter(|(_, digits)| digits.len() <= 6)?;
    number(seconds)?
        .checked_mul(1_000_000_000)?
        .checked_add(number(microseconds)? * 1000)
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
