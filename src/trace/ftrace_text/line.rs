//! Parses the line of an event in ftrace's text.

use memchr::{memchr, memchr_iter, memmem};

use crate::trace::linux::CpuContext;
use crate::trace::linux::text::{first_word, id, last_word, number, split_at_last, time_ns};

/// `  RenderThread-7591  ( 7459) [004] d.h3   538.802714: sched_wakeup: comm=…`
///
/// The process's id and the flags may be missing. With `trace-cmd report -l`, the CPU has no
/// brackets and the flags follow it at once.
#[derive(Clone, Copy, Debug)]
pub(super) struct TracerLine<'a> {
    /// The thread's name, after `INSTANCE: ` if trace-cmd prints several.
    task: &'a [u8],
    pub tid: u32,
    pub pid: Option<u32>,
    pub cpu: u16,
    pub context: CpuContext,
    /// `None` if the tracer's clock does not count seconds.
    pub time_ns: Option<u64>,
    /// Without its colon.
    pub event: &'a [u8],
    pub fields: &'a [u8],
}

/// The time is within this many bytes of the line's start.
const REACH: usize = 160;

impl<'a> TracerLine<'a> {
    /// A thread's name may hold anything, so the line is read outwards from the colon of its time.
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        let is_after_time = |&colon: &usize| {
            colon > 0 && line[colon - 1].is_ascii_digit() && line.get(colon + 1) == Some(&b' ')
        };
        memchr_iter(b':', &line[..line.len().min(REACH)])
            .filter(is_after_time)
            .find_map(|colon| Self::around(&line[..colon], &line[colon + 1..]))
    }

    fn around(before: &'a [u8], after: &'a [u8]) -> Option<Self> {
        let (before, time) = last_word(before);
        let time_ns = time_ns(time);
        // The line with which old systrace pages end has the time `0.0`.
        let is_time = time_ns.is_some() || number(time).is_some() || time == b"0.0";
        is_time.then_some(())?;
        let (before, cpu, flags) = cpu_and_flags(before)?;
        let (before, pid) = match before {
            [rest @ .., b')'] => split_at_last(rest, b'(')
                .map(|(rest, pid)| (rest.trim_ascii_end(), id(pid.trim_ascii())))?,
            _ => (before, None),
        };
        let (task, tid) = split_at_last(before, b'-')?;
        let after = after.trim_ascii();
        let (event, fields) = match memchr(b':', after) {
            Some(colon) => (&after[..colon], after[colon + 1..].trim_ascii_start()),
            None => (after, &[][..]),
        };
        Some(Self {
            task: task.trim_ascii_start(),
            tid: id(tid)?,
            pid,
            cpu: number(cpu)?.try_into().ok()?,
            context: context(flags),
            time_ns,
            event,
            fields,
        })
    }

    /// perf prints an event's group before its name, and ftrace does not. perf also calls a thread
    /// that has ended `:-1 -1`, which reads as ftrace's `NAME-1`.
    pub fn is_plausible(&self) -> bool {
        let is_perfs = first_word(self.fields).0.ends_with(b":") || self.task.starts_with(b":-1 ");
        let is_print = matches!(self.event, b"bputs" | b"bprint" | b"print" | b"function");
        (self.event.contains(&b'_') && !is_perfs) || is_print
    }

    /// The instance, which is empty for the main one, and the thread's name, if it is known.
    pub fn instance_and_name(&self) -> (&'a [u8], Option<&'a [u8]>) {
        /// The kernel cuts a thread's name to this length.
        const LONGEST_NAME: usize = 15;
        let colon = (self.task.len() > LONGEST_NAME).then(|| memmem::find(self.task, b": "));
        let (instance, name) = match colon.flatten() {
            Some(colon) => (
                &self.task[..colon],
                self.task[colon + 1..].trim_ascii_start(),
            ),
            None => (&[][..], self.task),
        };
        let is_stand_in = name.starts_with(b"<") && name.ends_with(b">");
        (instance, Some(name).filter(|_| !is_stand_in))
    }
}

/// What comes before the CPU, the CPU's digits, and the flags.
fn cpu_and_flags(text: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    fn in_brackets(word: &[u8]) -> Option<&[u8]> {
        match word {
            [b'[', inside @ .., b']'] => Some(inside),
            _ => None,
        }
    }
    let (rest, last) = last_word(text);
    if let Some(cpu) = in_brackets(last) {
        return Some((rest, cpu, &[]));
    }
    // trace-cmd 3.1 has no space between the two.
    if let [b'[', word @ ..] = last
        && let Some((cpu, flags)) = split_at_last(word, b']')
    {
        return Some((rest, cpu, flags));
    }
    let (earlier, word) = last_word(rest);
    if let Some(cpu) = in_brackets(word) {
        return Some((earlier, cpu, last));
    }
    let (cpu, flags) = last.split_at(last.iter().position(|byte| !byte.is_ascii_digit())?);
    Some((rest, cpu, flags))
}

/// The first two flags say whether interrupts are off, and whether a switch is due.
fn context(flags: &[u8]) -> CpuContext {
    match flags.get(2..) {
        None => CpuContext::Unknown,
        Some(rest)
            if rest
                .iter()
                .any(|flag| matches!(flag, b'h' | b'H' | b'z' | b'Z')) =>
        {
            CpuContext::HardInterrupt
        }
        Some(rest) if rest.contains(&b's') => CpuContext::Softirq,
        Some(_) => CpuContext::Thread,
    }
}
