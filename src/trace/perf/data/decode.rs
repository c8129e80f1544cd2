//! Decodes records into small values and puts them in time order. perf writes each CPU's
//! buffer in turn, so they come out of order.

use super::header::{EventUse, PerfHeader};
use super::items::{DecodedSample, Item, SampleEvent, Snapshot, What};
use super::records::{PerfRecord, Visitor, kind, misc};
use super::sample::{Attributes, PerfSample};
use super::session::DataSession;
use crate::symbols::hex;
use crate::trace::bytes::{Cursor, until_zero};
use crate::trace::perf::scheduler::{Leaving, Tracepoint};
use crate::trace::raw_stacks::Half;
use crate::trace::spaces::Image;

/// A file without rounds is sorted in runs of this many records.
const MAX_UNSORTED: usize = 4 << 20;
/// perf describes its events before the first sample. Each later description costs a pass over all
/// events.
const MAX_ROLE_UPDATES: u32 = 64;
/// A call chain's entries from here up say whose frames follow.
const FIRST_CONTEXT: u64 = -4095i64 as u64;
const USER_CONTEXT: u64 = -512i64 as u64;

/// The bits of a switch's `prev_state` that are states. A preempted thread has none of them.
const TASK_STATES: u32 = 0xff;
const TASK_DEAD: u32 = 0x10;
const TASK_ZOMBIE: u32 = 0x20;

pub(super) struct DataDecoder<'a> {
    pub session: DataSession<'a>,
    unsorted: Vec<Item>,
    /// How many of those were there at the last sort.
    left_over: usize,
    addresses: Vec<u64>,
    roles_are_stale: bool,
    role_updates: u32,
    /// Newer perfs count the same losses twice: as they happen, and in sum at the end.
    lost_on_the_way: u64,
    lost_in_sum: u64,
    pub unreadable: u64,
}

impl<'a> DataDecoder<'a> {
    pub fn new(session: DataSession<'a>) -> Self {
        Self {
            session,
            unsorted: Vec::new(),
            addresses: Vec::new(),
            left_over: 0,
            roles_are_stale: false,
            role_updates: 0,
            lost_on_the_way: 0,
            lost_in_sum: 0,
            unreadable: 0,
        }
    }

    pub fn lost_events(&self) -> u64 {
        self.lost_on_the_way.max(self.lost_in_sum)
    }

    /// Gives the session the records up to this time, in order.
    pub fn apply_until(&mut self, time_ns: u64) {
        self.unsorted.sort_by_key(|item| item.time_ns);
        let count = self
            .unsorted
            .partition_point(|item| item.time_ns <= time_ns);
        self.unsorted
            .drain(..count)
            .for_each(|item| self.session.apply(item));
        self.left_over = self.unsorted.len();
    }

    fn decode(&mut self, record: PerfRecord<'_>) -> Option<()> {
        let PerfRecord {
            kind,
            misc: flags,
            body,
        } = record;
        let header: &mut PerfHeader = &mut self.session.header;
        let mut fields = Cursor(body);
        let what = match kind {
            kind::SAMPLE => return self.decode_sample(body),
            kind::MMAP | kind::MMAP2 if flags & misc::MMAP_IS_DATA != 0 => return Some(()),
            kind::MMAP | kind::MMAP2 => What::Map {
                pid: fields.u32()?,
                image: Box::new(decode_image(kind, flags, fields)?),
            },
            kind::COMM => What::Name {
                pid: fields.u32()?,
                tid: fields.u32()?,
                name: self.session.names.intern(until_zero(fields.0)),
                is_exec: flags & misc::COMM_IS_EXEC != 0,
            },
            kind::FORK => What::Fork {
                pid: fields.u32()?,
                parent_pid: fields.u32()?,
                tid: fields.u32()?,
                is_made_up: flags & misc::FORK_IS_MADE_UP != 0 || header.time_of_record(body) == 0,
            },
            kind::LOST => {
                let _event = fields.u64()?;
                self.lost_on_the_way = self.lost_on_the_way.saturating_add(fields.u64()?);
                What::Lost
            }
            kind::LOST_SAMPLES => {
                self.lost_in_sum = self.lost_in_sum.saturating_add(fields.u64()?);
                return Some(());
            }
            kind::ATTRIBUTES | kind::TRACING_DATA if self.role_updates == MAX_ROLE_UPDATES => {
                return None;
            }
            kind::ATTRIBUTES | kind::TRACING_DATA | kind::FEATURE | kind::BUILD_ID => {
                self.roles_are_stale |= matches!(kind, kind::ATTRIBUTES | kind::TRACING_DATA);
                match kind {
                    kind::ATTRIBUTES => {
                        header.add_event(body, body.get(Attributes::size_in(body)?..)?)?
                    }
                    kind::TRACING_DATA => header.add_tracing_data(body),
                    kind::FEATURE => header.add_feature(fields.u64()?, fields.0),
                    _ => header.add_build_id(flags, body)?,
                }
                return Some(());
            }
            _ => return Some(()),
        };
        self.unsorted.push(Item {
            time_ns: self.session.header.time_of_record(body),
            what,
        });
        Some(())
    }

    fn decode_sample(&mut self, body: &[u8]) -> Option<()> {
        if std::mem::take(&mut self.roles_are_stale) {
            self.role_updates += 1;
            self.session.header.assign_roles();
        }
        let DataSession {
            header,
            names,
            span,
            ..
        } = &mut self.session;
        let (attributes, role) = header.event_of_sample(body)?;
        let sample = attributes.sample(body)?;
        span.include(sample.time_ns);
        let raw = sample.raw;
        let (kernel_tid, event) = match role {
            EventUse::None => return Some(()),
            EventUse::CpuSample => (sample.tid, SampleEvent::Cpu),
            EventUse::Scheduler(format) => match format.tracepoint {
                Tracepoint::CpuIdle => (0, SampleEvent::Idle(format.state.number(raw)?)),
                Tracepoint::Switch => {
                    let leaving = match format.state.number(raw)? & TASK_STATES {
                        0 => Leaving::Preempted,
                        TASK_DEAD | TASK_ZOMBIE => Leaving::Exits,
                        _ => Leaving::Waits,
                    };
                    let name = names.intern(format.name.text(raw));
                    let next_name = names.intern(format.next_name.text(raw));
                    (
                        format.tid.number(raw)?,
                        SampleEvent::Switch {
                            name,
                            leaving,
                            next_tid: format.next_tid.number(raw)?,
                            next_name,
                        },
                    )
                }
                tracepoint => {
                    let name = names.intern(format.name.text(raw));
                    let flags = format.flags.number(raw).unwrap_or(0) as u8;
                    let event = SampleEvent::Ready {
                        tracepoint,
                        tid: format.tid.number(raw)?,
                        name,
                        flags,
                    };
                    (format.current_tid.number(raw).unwrap_or(sample.tid), event)
                }
            },
        };
        let PerfSample {
            cpu,
            pid,
            tid,
            time_ns,
            ..
        } = sample;
        let mut decoded = DecodedSample {
            cpu,
            pid,
            tid,
            kernel_tid,
            kernel: Half::default(),
            user: Half::default(),
            to_unwind: None,
            event,
        };
        if kernel_tid != 0 || matches!(decoded.event, SampleEvent::Ready { .. }) {
            let attributes = *attributes;
            self.decode_stack(&attributes, &sample, &mut decoded);
        }
        self.unsorted.push(Item {
            time_ns,
            what: What::Sample(decoded),
        });
        Some(())
    }

    fn decode_stack(
        &mut self,
        attributes: &Attributes,
        sample: &PerfSample<'_>,
        decoded: &mut DecodedSample,
    ) {
        self.addresses.clear();
        let mut user_start = None;
        for address in sample
            .callchain
            .as_chunks()
            .0
            .iter()
            .map(|&word| u64::from_le_bytes(word))
        {
            match address {
                USER_CONTEXT => user_start = user_start.or(Some(self.addresses.len())),
                FIRST_CONTEXT.. => {}
                _ => self.addresses.push(address),
            }
        }
        if !sample.registers.is_empty() && user_start.is_none() {
            let registers = sample.registers.to_vec();
            let stack = sample.user_stack.to_vec();
            decoded.to_unwind = Some(Box::new(Snapshot {
                register_mask: attributes.register_mask,
                registers,
                stack,
            }));
        } else if self.addresses.is_empty() && matches!(decoded.event, SampleEvent::Cpu) {
            self.addresses.extend(sample.address);
        }
        let (kernel, user) = self
            .addresses
            .split_at(user_start.unwrap_or(self.addresses.len()));
        decoded.kernel = self.session.raw.half(kernel);
        decoded.user = self.session.raw.half(user);
    }
}

/// `fields` are those of a mapping, after its pid.
fn decode_image(kind: u32, flags: u16, mut fields: Cursor<'_>) -> Option<Image> {
    let _tid = fields.u32()?;
    let start = fields.u64()?;
    let length = fields.u64()?;
    let offset = fields.u64()?;
    let mut build_id = String::new();
    if kind == kind::MMAP2 {
        // The file's device and inode, or else its build id.
        let [size, _, _, _, id @ ..] = fields.array::<24>()?;
        if flags & misc::MMAP_HAS_BUILD_ID != 0 {
            build_id = hex(&id[..id.len().min(size.into())]);
        }
        let _protection = fields.u32()?;
        let _sharing = fields.u32()?;
    }
    let path = until_zero(fields.0);
    Some(Image {
        start,
        end: start.saturating_add(length),
        offset,
        path: String::from_utf8_lossy(path).into_owned(),
        build_id,
    })
}

impl Visitor for DataDecoder<'_> {
    #[inline]
    fn record(&mut self, record: PerfRecord<'_>) {
        self.unreadable += u64::from(self.decode(record).is_none());
        if self.unsorted.len() == MAX_UNSORTED {
            self.unsorted.sort_by_key(|item| item.time_ns);
            self.apply_until(self.unsorted[MAX_UNSORTED / 2].time_ns);
        }
    }

    fn round_ended(&mut self) -> u64 {
        self.session.span.last_ns
    }

    fn settled_until(&mut self, time_ns: u64) {
        // Records that never settle must not be sorted again for each short round.
        if self.unsorted.len() - self.left_over >= self.left_over / 8 {
            self.apply_until(time_ns);
        }
    }
}
