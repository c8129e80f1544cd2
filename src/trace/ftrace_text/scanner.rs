//! Decides what each line of ftrace's text is, and passes its event on.

use memchr::memmem;

use super::line::TracerLine;
use super::listing::PsTable;
use super::parsed::{EventFields, ParsedLine};
use super::stacks::{StackEntries, StackPart};
use crate::messages::{Error, ErrorKind, Result, WarningKind, Warnings};
use crate::trace::linux::text::{self, first_word, hex, id, number, split_at_last};
use crate::trace::linux::{Tracer, TracerEntry, TracerEvent};
use crate::trace::skipped::SkippedLines;
use crate::trace::{Emitter, StackId, Trace};
use crate::util::intern::Slices;

const ADVICE: &str = "Record with `wakegraph record`, or enable ftrace's events sched_switch, \
    sched_waking, sched_wakeup_new and cpu_idle, and its option stacktrace.";

/// The kernel sorts its text by time. A pipe, or two instances, can be so far out of order on one
/// CPU, and between CPUs.
const DISORDER_ON_A_CPU_NS: u64 = 1_000_000;
const DISORDER_NS: u64 = 100_000_000;

/// How the lines start that tools print around the trace.
const REMARKS: [&str; 7] = [
    "TRACE:",
    "capturing trace",
    "cpus=",
    "version = ",
    "CPU ",
    "PROCESS DUMP",
    "done",
];

pub(super) struct LineScanner<'a> {
    tracer: Tracer<'a>,
    stacks: StackEntries,
    instances: Slices<u8>,
    /// The text is in a web page, so lines that are no events are expected.
    is_page: bool,
    table: Option<PsTable>,
    skipped: SkippedLines,
    /// The CPU and the number of events that were lost before the next line.
    loss: Option<(u16, u64)>,
    /// The kernel has overwritten events.
    has_wrapped: bool,
    /// The heading of a dump has come since the last event that was read.
    follows_heading: bool,
    /// The element of the page that holds the latest event has not ended.
    is_element_open: bool,
}

impl<'a> LineScanner<'a> {
    pub fn new(trace: &'a mut Trace, out: &'a mut Emitter, is_page: bool) -> Self {
        Self {
            tracer: Tracer::new(trace, out),
            stacks: StackEntries::default(),
            instances: Slices::default(),
            is_page,
            table: None,
            skipped: SkippedLines::default(),
            loss: None,
            has_wrapped: false,
            follows_heading: false,
            is_element_open: false,
        }
    }

    pub fn scan(&mut self, line: &ParsedLine<'_>, line_number: u64) -> Result<()> {
        let is_understood = match line {
            ParsedLine::Empty => true,
            ParsedLine::Frame(frame) => return self.stacks.add_frame(frame),
            ParsedLine::Event(event, fields) => {
                self.stacks.end(&mut self.tracer);
                self.is_element_open = self.is_page;
                self.event(event, fields)?
            }
            ParsedLine::Other(line) => {
                self.stacks.end(&mut self.tracer);
                self.is_element_open &= memmem::find(line, b"</script>").is_none();
                self.other_line(line).is_some() || self.is_page
            }
        };
        if !is_understood {
            self.skipped.add(line_number, 1);
        }
        Ok(())
    }

    /// Returns `false` if the event is one that is read, and its fields make no sense.
    fn event(&mut self, line: &TracerLine<'_>, fields: &EventFields<'_>) -> Result<bool> {
        // systrace adds lines of its own, whose times are on no clock of the kernel's.
        if line.fields.starts_with(b"trace_event_clock_sync") {
            return Ok(true);
        }
        let time_ns = line.time_ns.ok_or_else(|| {
            let text = "its times are counts and not seconds; record with the trace clock local, \
                        global, mono or boot";
            Error::new(ErrorKind::UnsupportedFormat, text)
        })?;
        if let Some((cpu, count)) = self.loss.take() {
            self.tracer.add_loss(time_ns, cpu, count);
        }
        if let Some(pid) = line.pid {
            self.tracer.process_table.list_thread(line.tid, pid);
        }
        let tracer = &mut self.tracer;
        let mut stack = StackId::default();
        let entry = match (fields, line.event) {
            (&EventFields::Switch(from, leaving, to), _) => Some(TracerEntry::Switch {
                from: tracer.thread(from.tid, from.name),
                leaving,
                to: tracer.thread(to.tid, to.name),
            }),
            (&EventFields::Ready(by, woken), _) => {
                Some(TracerEntry::ready(by, tracer.thread(woken.tid, woken.name)))
            }
            (&EventFields::Idle(state), _) => Some(TracerEntry::Idle(state)),
            (EventFields::Handler(handler, subject), _) => Some(tracer.handler(handler, subject)),
            (_, b"task_newtask") => self.new_task(line.fields),
            (_, b"sched_blocked_reason") => {
                text::blocked_reason(line.fields).map(|(tid, is_io, function)| {
                    stack = tracer.blocked_in(&String::from_utf8_lossy(function));
                    TracerEntry::BlockedReason { tid, is_io }
                })
            }
            (_, b"suspend_resume") => text::suspend_resume(line.fields)
                .map(|(action, is_start)| TracerEntry::suspend_resume(action, is_start)),
            (_, b"wakeup_source_activate") => text::wakeup_source(line.fields)
                .map(|name| TracerEntry::WakeupSource(tracer.name(name))),
            (_, b"sched_process_exec") => {
                tracer.process_table.list_main_thread(line.tid);
                None
            }
            (_, b"<stack trace>" | b"kernel_stack") => {
                return self.begin_stack(line, StackPart::Kernel);
            }
            (_, b"<user stack trace>" | b"user_stack") => {
                return self.begin_stack(line, StackPart::User);
            }
            (EventFields::Unparsed | EventFields::Damaged, _) => None,
        };
        let Some(entry) = entry else {
            self.tracer.pass_over(time_ns, line.cpu);
            return Ok(!matches!(fields, EventFields::Damaged));
        };
        self.follow_on(time_ns, line.cpu)?;
        let (instance, name) = line.instance_and_name();
        if let (TracerEntry::Ready { .. }, Some(name)) = (entry, name) {
            self.tracer.process_table.list_name(line.tid, name);
        }
        self.tracer.add(&TracerEvent {
            instance: self.instances.intern(instance) as u16,
            context: line.context,
            tid: line.tid,
            stack,
            ..TracerEvent::new(time_ns, line.cpu, entry)
        });
        Ok(true)
    }

    /// Refuses an event that comes before the last, and tells the tracer if it starts another dump.
    fn follow_on(&mut self, time_ns: u64, cpu: u16) -> Result<()> {
        let clock = &self.tracer.clock;
        let back_ns = clock.latest_ns().saturating_sub(time_ns);
        let back_on_cpu_ns = clock.latest_on(cpu).unwrap_or(0).saturating_sub(time_ns);
        if back_ns > DISORDER_NS || back_on_cpu_ns > DISORDER_ON_A_CPU_NS {
            let text = format!(
                "its times go back by {:.3} s. If two dumps were joined, give each as an input of its own; otherwise this time or the one before is damaged",
                back_ns as f64 / 1e9
            );
            return Err(Error::new(ErrorKind::Ambiguous, text));
        }
        if std::mem::take(&mut self.follows_heading) {
            self.tracer
                .add(&TracerEvent::new(time_ns, cpu, TracerEntry::NextDump));
        }
        Ok(())
    }

    /// `pid=1718 comm=sh clone_flags=1200011 oom_score_adj=0`
    fn new_task(&mut self, fields: &[u8]) -> Option<TracerEntry> {
        const FLAGS: &[u8] = b" clone_flags=";
        let (tid, rest) = first_word(fields.strip_prefix(b"pid=")?);
        let flags_at = memmem::rfind(rest, FLAGS)?;
        let (flags, _) = first_word(&rest[flags_at + FLAGS.len()..]);
        let thread = self
            .tracer
            .thread(id(tid)?, rest[..flags_at].strip_prefix(b"comm=")?);
        Some(TracerEntry::new_task(
            thread,
            hex(flags.strip_prefix(b"0x").unwrap_or(flags))?,
        ))
    }

    fn begin_stack(&mut self, line: &TracerLine<'_>, part: StackPart) -> Result<bool> {
        self.stacks.begin(line.cpu, part);
        // trace-cmd prints the first user frame on the entry's own line.
        if let Some(frame) = line.fields.strip_prefix(b"=>") {
            self.stacks.add_frame(frame)?;
        }
        Ok(true)
    }

    /// `None` if it is nothing that is known.
    fn other_line(&mut self, line: &[u8]) -> Option<()> {
        if let Some(counts) = line.strip_prefix(b"# entries-in-buffer/entries-written:") {
            let overwritten = split_at_last(first_word(counts).0, b'/')
                .and_then(|(kept, written)| number(written)?.checked_sub(number(kept)?));
            self.tracer.lost_in_sum = overwritten.unwrap_or(0);
            self.has_wrapped |= self.tracer.lost_in_sum > 0;
        } else if line.starts_with(b"##### CPU ") {
            self.has_wrapped = true;
        } else if line.starts_with(b"# tracer: ") {
            self.follows_heading = self.tracer.clock.latest_ns() > 0;
        } else if let Some(loss) = parse_loss(line) {
            let earlier = self.loss.map_or(0, |(_, count)| count);
            self.loss = Some((loss.0, loss.1.saturating_add(earlier)));
        } else if let Some(table) = PsTable::headed(line) {
            self.table = Some(table);
        } else if !line.starts_with(b"#")
            && !REMARKS
                .iter()
                .any(|start| line.starts_with(start.as_bytes()))
        {
            self.table = self
                .table
                .filter(|table| table.add_row(line, &mut self.tracer).is_some());
            self.table?;
        }
        Some(())
    }

    pub fn finish(mut self, warnings: &mut Warnings) {
        self.stacks.end(&mut self.tracer);
        if let Some((_, count)) = self.loss {
            self.tracer.lost_in_sum = self.tracer.lost_in_sum.max(count);
        }
        if self.has_wrapped {
            self.tracer.clock.wrapped_where_full();
        }
        if self.is_element_open {
            let text = "The page is cut short. What came before was analysed; copy the file again for the rest.";
            warnings.add(WarningKind::Damaged, text);
        }
        self.tracer.finish(ADVICE, warnings);
        warnings.extend(self.skipped.warning());
    }
}

/// The kernel's `CPU:3 [LOST 1234 EVENTS]`, or trace-cmd's `CPU:3 [1234 EVENTS DROPPED]`. Either
/// may lack the count.
fn parse_loss(line: &[u8]) -> Option<(u16, u64)> {
    let (cpu, rest) = first_word(&line[memmem::find(line, b"CPU:")? + "CPU:".len()..]);
    let words = rest.strip_prefix(b"[")?.strip_suffix(b"]")?;
    memmem::find(words, b"EVENTS")?;
    let count = words.split(|&byte| byte == b' ').find_map(number);
    Some((number(cpu)?.try_into().ok()?, count.unwrap_or(0)))
}
