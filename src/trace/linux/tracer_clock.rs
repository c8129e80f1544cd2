//! Keeps the time of the kernel's tracer: from when to when each CPU was traced, and what is left
//! out because the machine slept or nothing was recorded.

use std::ops::Range;

use crate::trace::traced_time::LeftOutTime;
use crate::trace::{Suspend, TracedTime};

/// The parts of one suspend, in which clocks are frozen again and again, are closer than this.
const SAME_SUSPEND_NS: u64 = 10_000_000;
/// A wakeup source that becomes active later than this after a suspend did not end it.
const WAKEUP_SOURCE_NS: u64 = 1_000_000_000;
/// Clocks that drift apart by less than this show no suspend.
const SHORTEST_SUSPEND_NS: u64 = 100_000_000;
/// A machine that is awake logs something within this time.
const LONGEST_SILENCE_NS: u64 = 2_000_000_000;
/// Buffers are of one size and events are not, so a full one has at least this part of the most.
const FULL_BUFFER_PART: u64 = 4;
/// With fewer events, one that is far from the rest may be right.
const EVENTS_TO_TELL_A_STRAY: u64 = 100;
const STRAY_NS: u64 = 1_000_000_000;

/// Whether the boot clock can run on during this action of `suspend_resume`, with the machine off.
pub(crate) fn is_suspending(action: &[u8]) -> bool {
    matches!(
        action,
        b"machine_suspend" | b"timekeeping_freeze" | b"syscore_resume"
    )
}

#[derive(Clone, Copy, Debug, Default)]
struct CpuEvents {
    first_ns: u64,
    last_ns: u64,
    count: u64,
}

/// All its times are on the tracer's own clock, unless they say otherwise.
#[derive(Debug, Default)]
pub(crate) struct TracerClock {
    cpus: Vec<CpuEvents>,
    /// The times of the first two events, and of the last two.
    first_ns: [Option<u64>; 2],
    last_ns: [u64; 2],
    /// The span in which every CPU was traced, as far as the source has told.
    from_ns: u64,
    until_ns: Option<u64>,
    /// The start of the trace was overwritten.
    pub has_wrapped: bool,
    /// The time of the event that was last passed on.
    now_ns: u64,
    is_suspended: bool,
    left_out: LeftOutTime,
    suspends: Vec<Suspend>,
    /// Spans in which the machine is known to have slept, each with how much of that has not been
    /// found yet. The latest comes first.
    asleep_within: Vec<(Range<u64>, u64)>,
}

impl TracerClock {
    /// A CPU has logged an event, whether or not it is read.
    pub fn note_event(&mut self, time_ns: u64, cpu: u16) {
        let index = usize::from(cpu);
        if self.cpus.len() <= index {
            self.cpus.resize(index + 1, CpuEvents::default());
        }
        let events = &mut self.cpus[index];
        if events.count == 0 {
            events.first_ns = time_ns;
        }
        events.last_ns = time_ns;
        events.count += 1;
        if let Some(free) = self.first_ns.iter_mut().find(|time| time.is_none()) {
            *free = Some(time_ns);
        }
        self.last_ns = [self.last_ns[1], self.last_ns[1].max(time_ns)];
    }

    /// The time of a CPU's latest event.
    pub fn latest_on(&self, cpu: u16) -> Option<u64> {
        let events = self.cpus.get(usize::from(cpu))?;
        (events.count > 0).then_some(events.last_ns)
    }

    pub fn latest_ns(&self) -> u64 {
        self.last_ns[1]
    }

    /// What some CPU logged before this time has been overwritten.
    pub fn wrapped_before(&mut self, time_ns: u64) {
        self.has_wrapped = true;
        self.from_ns = self.from_ns.max(time_ns);
    }

    /// Buffers have wrapped, and the source does not say which. Those of CPUs that were only quiet
    /// are far from full.
    pub fn wrapped_where_full(&mut self) {
        let most = self.cpus.iter().map(|events| events.count).max();
        let is_full = |events: &&CpuEvents| Some(events.count * FULL_BUFFER_PART) >= most;
        let starts_ns = self
            .cpus
            .iter()
            .filter(is_full)
            .map(|events| events.first_ns);
        self.wrapped_before(starts_ns.max().unwrap_or(0));
    }

    /// What these CPUs logged after their latest events is not in the file.
    pub fn cut_after(&mut self, is_cut: impl Fn(u16) -> bool) {
        let cpus = (0..=u16::MAX).take(self.cpus.len());
        let ends_ns = cpus
            .filter(|&cpu| is_cut(cpu))
            .filter_map(|cpu| self.latest_on(cpu));
        self.until_ns = ends_ns.min();
    }

    /// The machine slept for so long within each of these spans, which are in order.
    pub fn slept_within(&mut self, spans: impl DoubleEndedIterator<Item = (Range<u64>, u64)>) {
        self.asleep_within = spans
            .filter(|&(_, length_ns)| length_ns >= SHORTEST_SUSPEND_NS)
            .rev()
            .collect();
    }

    /// How much of the silence until this time the machine slept.
    fn asleep_until(&mut self, time_ns: u64) -> u64 {
        let silence_ns = time_ns.saturating_sub(self.now_ns);
        while self
            .asleep_within
            .pop_if(|(span_ns, _)| span_ns.end <= self.now_ns)
            .is_some()
        {}
        let mut asleep_ns = if self.is_suspended { silence_ns } else { 0 };
        if let Some((span_ns, left_ns)) = self.asleep_within.last_mut()
            && self.now_ns > 0
            && time_ns > span_ns.start
        {
            if *left_ns >= SHORTEST_SUSPEND_NS
                && silence_ns >= (*left_ns / 10 * 9).min(LONGEST_SILENCE_NS)
            {
                asleep_ns = asleep_ns.max(silence_ns.min(*left_ns));
            }
            *left_ns = left_ns.saturating_sub(asleep_ns);
        }
        asleep_ns
    }

    /// Goes on to the next event, and returns its time in the trace.
    pub fn advance_to(&mut self, time_ns: u64) -> u64 {
        if let length_ns @ 1.. = self.asleep_until(time_ns) {
            self.current_suspend().length_ns += length_ns;
            self.leave_out_until(self.now_ns + length_ns);
        }
        self.now_ns = self.now_ns.max(time_ns);
        self.in_trace(self.now_ns)
    }

    /// Leaves out the time since the last event.
    pub fn leave_out_until(&mut self, time_ns: u64) {
        let length_ns = time_ns.saturating_sub(self.now_ns);
        self.now_ns += length_ns;
        self.left_out.add(self.now_ns, length_ns);
    }

    /// How far a time is from the trace's start, less what is left out.
    fn in_trace(&self, time_ns: u64) -> u64 {
        time_ns
            .saturating_sub(self.first_ns[0].unwrap_or(0))
            .saturating_sub(self.left_out.before(time_ns))
    }

    /// The suspend that begins now, or that goes on.
    fn current_suspend(&mut self) -> &mut Suspend {
        let time_ns = self.in_trace(self.now_ns);
        let same = self
            .suspends
            .pop_if(|last| time_ns.saturating_sub(last.time_ns) <= SAME_SUSPEND_NS);
        self.suspends
            .push_mut(same.unwrap_or(Suspend::starting_at(time_ns)))
    }

    pub fn suspend(&mut self) {
        self.current_suspend();
        self.is_suspended = true;
    }

    pub fn resume(&mut self) {
        self.is_suspended = false;
    }

    pub fn activate_wakeup_source(&mut self, name: &[u8]) {
        let now_ns = self.in_trace(self.now_ns);
        if let Some(last) = self.suspends.last_mut()
            && now_ns.saturating_sub(last.time_ns) <= WAKEUP_SOURCE_NS
        {
            last.ended_by
                .get_or_insert_with(|| String::from_utf8_lossy(name).into_owned());
        }
    }

    /// Leaves out a first or last event that is further from the others than they span. Returns
    /// whether there is one.
    pub fn leave_out_strays(&mut self) -> bool {
        let count: u64 = self.cpus.iter().map(|events| events.count).sum();
        let [Some(first_ns), Some(second_ns)] = self.first_ns else {
            return false;
        };
        let [first, second, last_but_one, last] =
            [first_ns, second_ns, self.last_ns[0], self.last_ns[1]]
                .map(|time_ns| self.in_trace(time_ns));
        let most_ns = last_but_one.saturating_sub(second).max(STRAY_NS);
        let is_stray = |gap_ns| count >= EVENTS_TO_TELL_A_STRAY && gap_ns > most_ns;
        let strays = [
            second.saturating_sub(first),
            last.saturating_sub(last_but_one),
        ]
        .map(is_stray);
        if strays[0] {
            self.from_ns = self.from_ns.max(second_ns);
        }
        if strays[1] {
            self.until_ns.get_or_insert(self.last_ns[0]);
        }
        strays.contains(&true)
    }

    pub fn finish(self) -> TracedTime {
        let end_ns = self.until_ns.map(|time_ns| self.in_trace(time_ns));
        let time = TracedTime::between(self.in_trace(self.from_ns), end_ns);
        TracedTime {
            suspends: self.suspends,
            ..time
        }
    }
}
