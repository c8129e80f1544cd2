//! Decodes records into small values and puts them in time order. perf writes each CPU's
//! buffer in turn, so they come out of order.

use super::decoded::{
    DecodedRecord, DecodedSample, DecodedStack, RecordBody, RestOfStack, SampleContent, Snapshot,
};
use super::header::PerfHeader;
use super::records::{PerfRecord, Visitor, kind, misc};
use super::sample::{Attributes, PerfSample};
use super::session::DataSession;
use super::{simpleperf, tracepoints};
use crate::symbols::hex;
use crate::trace::address_spaces::Image;
use crate::trace::address_spaces::ImageFile;
use crate::trace::bytes::{Cursor, Fields, until_zero};
use crate::trace::linux::Tracepoint;
use crate::trace::linux::formats::{self, TracepointFormat};
use crate::trace::perf::data::header::PerfEvent;
use crate::trace::perf::switch_records::SwitchRecord;

/// A file without rounds is sorted in runs of this many records.
const MAX_UNSORTED: usize = 4 << 20;
/// Or of this many about tasks and mappings, which take more room and are rarer.
const MAX_UNSORTED_OF_TASKS: usize = 1 << 18;
/// perf describes its events before the first sample. Each later description costs a pass over all
/// events.
const MAX_ROLE_UPDATES: u32 = 64;
/// A call chain's entries from here up say whose frames follow.
const FIRST_CONTEXT: u64 = -4095i64 as u64;
const USER_CONTEXT: u64 = -512i64 as u64;
/// A cookie follows, in place of the user stack.
const DEFERRED_CONTEXT: u64 = -640i64 as u64;

/// perf asks for the link register alone, to complete a walk of frame pointers.
const ARM_LINK_REGISTER_ONLY: u64 = 1 << 30;
/// A signed return address has its signature in these bits.
const ARM_SIGNATURE: u64 = 0xffff << 48;
/// The bit is set in the kernel's addresses, signed or not.
const ARM_KERNEL_HALF: u64 = 1 << 55;

pub(super) struct DataDecoder<'a> {
    pub session: DataSession<'a>,
    unsorted: Vec<DecodedRecord>,
    /// How many of those were there at the last sort.
    left_over: usize,
    /// How many about tasks and mappings have come since then.
    of_tasks: usize,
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
            of_tasks: 0,
            roles_are_stale: true,
            role_updates: 0,
            lost_on_the_way: 0,
            lost_in_sum: 0,
            unreadable: 0,
        }
    }

    pub fn lost_events(&self) -> u64 {
        self.lost_on_the_way.max(self.lost_in_sum)
    }

    fn sort(&mut self) {
        self.unsorted.sort_by_key(|item| item.time_ns);
    }

    /// Gives the session the records up to this time, in order.
    pub fn apply_until(&mut self, time_ns: u64) {
        self.sort();
        let count = self
            .unsorted
            .partition_point(|item| item.time_ns <= time_ns);
        self.unsorted
            .drain(..count)
            .for_each(|item| self.session.apply(item));
        self.left_over = self.unsorted.len();
        self.of_tasks = 0;
    }

    fn decode(&mut self, record: PerfRecord<'_>) -> Option<()> {
        let PerfRecord {
            kind,
            misc: flags,
            body,
        } = record;
        let header: &mut PerfHeader = &mut self.session.header;
        let mut fields = Cursor(body);
        let decoded = match kind {
            kind::SAMPLE => return self.decode_sample(flags, body),
            kind::DEFERRED_CALLCHAIN => self.decode_deferred_stack(fields)?,
            kind::SWITCH | kind::SWITCH_CPU_WIDE => return self.decode_switch(record),
            kind::MMAP | kind::MMAP2 if flags & misc::MMAP_IS_DATA != 0 => return Some(()),
            kind::MMAP | kind::MMAP2 => RecordBody::Map {
                pid: fields.u32()?,
                image: Box::new(decode_image(kind, flags, fields)?),
            },
            kind::COMM => RecordBody::Name {
                pid: fields.u32()?,
                tid: fields.u32()?,
                name: self.session.names.intern(until_zero(fields.0)),
                is_exec: flags & misc::COMM_IS_EXEC != 0,
            },
            kind::FORK => RecordBody::Fork {
                pid: fields.u32()?,
                parent_pid: fields.u32()?,
                tid: fields.u32()?,
                parent_tid: fields.u32()?,
                is_made_up: flags & misc::FORK_IS_MADE_UP != 0 || header.time_of_record(body) == 0,
            },
            kind::LOST => {
                let _event = fields.u64()?;
                self.lost_on_the_way = self.lost_on_the_way.saturating_add(fields.u64()?);
                RecordBody::Lost
            }
            kind::LOST_SAMPLES => {
                self.lost_in_sum = self.lost_in_sum.saturating_add(fields.u64()?);
                return Some(());
            }
            simpleperf::FIRST_KIND.. => {
                // Its tracepoints' formats and its events' ids come before the first sample.
                self.roles_are_stale |= self.role_updates == 0;
                return header.add_simpleperf_record(kind, body);
            }
            kind::ATTRIBUTES | kind::TRACING_DATA if self.role_updates == MAX_ROLE_UPDATES => {
                return None;
            }
            kind::ATTRIBUTES | kind::TRACING_DATA | kind::FEATURE | kind::BUILD_ID => {
                self.roles_are_stale |=
                    kind != kind::BUILD_ID && self.role_updates < MAX_ROLE_UPDATES;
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
        self.of_tasks += 1;
        self.unsorted.push(DecodedRecord {
            time_ns: self.session.header.time_of_record(body),
            body: decoded,
        });
        Some(())
    }

    fn update_roles(&mut self) {
        if self.roles_are_stale {
            self.roles_are_stale = false;
            self.role_updates += 1;
            self.session.assign_roles();
        }
    }

    fn decode_switch(
        &mut self,
        PerfRecord {
            kind,
            misc: flags,
            body,
        }: PerfRecord<'_>,
    ) -> Option<()> {
        self.update_roles();
        let header = &self.session.header;
        if header.has_switches {
            return Some(());
        }
        let origin = header.attributes_of_record(body)?.origin_of_record(body)?;
        let mut fields = Cursor(body);
        let _other_pid = fields.u32()?;
        let record = SwitchRecord {
            cpu: origin.cpu,
            tid: Some(origin.tid).filter(|&tid| tid != u32::MAX),
            is_out: flags & misc::SWITCH_IS_OUT != 0,
            is_preempted: flags & misc::SWITCH_IS_PREEMPTION != 0,
            other_tid: fields.u32().filter(|_| kind == kind::SWITCH_CPU_WIDE),
        };
        let time_ns = header.time_of_record(body);
        self.session.span.include(time_ns);
        self.unsorted.push(DecodedRecord {
            time_ns,
            body: RecordBody::Switch {
                pid: origin.pid,
                record,
            },
        });
        Some(())
    }

    fn decode_deferred_stack(&mut self, mut fields: Cursor<'_>) -> Option<RecordBody> {
        let cookie = fields.u64()?;
        let callchain = fields.u64().and_then(|count| fields.u64s(count))?;
        self.read_callchain(callchain);
        let user = self.session.raw.half(&self.addresses);
        self.session.user_stacks.expect(cookie, user);
        Some(RecordBody::DeferredStack { cookie, user })
    }

    fn decode_sample(&mut self, flags: u16, body: &[u8]) -> Option<()> {
        self.update_roles();
        let DataSession {
            header,
            names,
            span,
            ..
        } = &mut self.session;
        let PerfEvent {
            attributes,
            format,
            sampled,
            ..
        } = header.event_of_sample(body)?;
        let sample = attributes.sample(body)?;
        span.include(sample.time_ns);
        // A timer's expiry says nothing without the present time on its clock.
        let is_readable = |format: &&TracepointFormat| {
            format.tracepoint != Tracepoint::TimerStart || attributes.has_monotonic_times
        };
        let format = format.as_ref().filter(is_readable);
        let logged = format
            .map(|format| tracepoints::decode(format, &sample, header.wall_clock_lead_ns, names));
        let register_mask = attributes.register_mask;
        if let Some(event) = *sampled {
            let content = SampleContent::Sampled {
                event,
                period: sample.period,
            };
            let kernel_tid = attributes
                .tracepoint_id()
                .and_then(|_| formats::current_tid(sample.raw));
            self.push_sample(
                register_mask,
                flags,
                &sample,
                kernel_tid.unwrap_or(sample.tid),
                content,
            );
        }
        if let Some(logged) = logged {
            let (kernel_tid, content) = logged?;
            self.push_sample(register_mask, flags, &sample, kernel_tid, content);
        }
        Some(())
    }

    fn push_sample(
        &mut self,
        register_mask: u64,
        flags: u16,
        sample: &PerfSample<'_>,
        kernel_tid: u32,
        event: SampleContent,
    ) {
        let is_sampled = matches!(event, SampleContent::Sampled { .. });
        let needs_stack =
            kernel_tid != 0 || is_sampled || matches!(event, SampleContent::Ready { .. });
        let stack = match needs_stack {
            true => self.decode_stack(register_mask, flags, sample, is_sampled),
            false => DecodedStack::default(),
        };
        self.unsorted.push(DecodedRecord {
            time_ns: sample.time_ns,
            body: RecordBody::Sample(DecodedSample {
                cpu: sample.cpu,
                pid: sample.pid,
                tid: sample.tid,
                kernel_tid,
                stack,
                event,
            }),
        });
    }

    /// Fills `addresses`. Returns where the user's start among them, and any cookie.
    fn read_callchain(&mut self, callchain: &[u8]) -> (Option<usize>, Option<u64>) {
        self.addresses.clear();
        let mut user_start = None;
        let mut cookie = None;
        let mut rest = callchain.as_chunks().0;
        let is_context = |word: &[u8; 8]| u64::from_le_bytes(*word) >= FIRST_CONTEXT;
        loop {
            let (frames, others) =
                rest.split_at(rest.iter().position(is_context).unwrap_or(rest.len()));
            self.addresses
                .extend(frames.iter().map(|&word| u64::from_le_bytes(word)));
            rest = others;
            let mut next_word = || rest.split_off_first().map(|&word| u64::from_le_bytes(word));
            match next_word() {
                Some(USER_CONTEXT) => user_start = user_start.or(Some(self.addresses.len())),
                Some(DEFERRED_CONTEXT) => cookie = next_word(),
                Some(_) => {}
                None => break,
            }
        }
        if self.session.is_arm64() {
            self.addresses
                .iter_mut()
                .for_each(|address| *address = without_signature(*address));
        }
        (user_start, cookie)
    }

    fn decode_stack(
        &mut self,
        register_mask: u64,
        flags: u16,
        sample: &PerfSample<'_>,
        is_sampled: bool,
    ) -> DecodedStack {
        let (mut user_start, cookie) = self.read_callchain(sample.callchain);
        let rest = match (cookie, sample.registers.u64_at(0)) {
            (Some(cookie), _) => Some(RestOfStack::Deferred { cookie }),
            (None, Some(address)) if register_mask == ARM_LINK_REGISTER_ONLY => {
                Some(RestOfStack::LinkRegister(without_signature(address)))
            }
            (None, Some(_)) if user_start.is_none() => Some(RestOfStack::Snapshot(Snapshot {
                register_mask,
                registers: sample.registers.to_vec(),
                stack: sample.user_stack.to_vec(),
            })),
            (None, _) => None,
        };
        if rest.is_none() && self.addresses.is_empty() && is_sampled {
            self.addresses.extend(sample.address);
            user_start = (flags & misc::MODE == misc::USER_MODE).then_some(0);
        }
        let (kernel, user) = self
            .addresses
            .split_at(user_start.unwrap_or(self.addresses.len()));
        DecodedStack {
            kernel: self.session.raw.half(kernel),
            user: self.session.raw.half(user),
            rest: rest.map(Box::new),
        }
    }
}

fn without_signature(address: u64) -> u64 {
    if address & ARM_KERNEL_HALF == 0 {
        address & !ARM_SIGNATURE
    } else {
        address | ARM_SIGNATURE
    }
}

/// `fields` are those of a mapping, after its pid.
fn decode_image(kind: u32, flags: u16, mut fields: Cursor<'_>) -> Option<Image> {
    const FILE_IDENTITY_BYTES: usize = 24;
    let _tid = fields.u32()?;
    let start = fields.u64()?;
    let length = fields.u64()?;
    let offset = fields.u64()?;
    let mut build_id = String::new();
    let mut inode = 0;
    if kind == kind::MMAP2 {
        // The file's device and inode, or else its build id.
        let mut file = Cursor(fields.bytes(FILE_IDENTITY_BYTES)?);
        if flags & misc::MMAP_HAS_BUILD_ID != 0 {
            let [size, _, _, _] = file.array()?;
            build_id = hex(&file.0[..file.0.len().min(size.into())]);
        } else {
            let _device = file.u64()?;
            inode = file.u64()?;
        }
        let _protection = fields.u32()?;
        let _sharing = fields.u32()?;
    }
    let path = until_zero(fields.0);
    Some(Image {
        start,
        end: start.saturating_add(length),
        file: ImageFile {
            offset,
            path: String::from_utf8_lossy(path).into_owned(),
            build_id,
            inode,
            ..ImageFile::default()
        },
    })
}

impl Visitor for DataDecoder<'_> {
    fn record(&mut self, record: PerfRecord<'_>) {
        self.unreadable += u64::from(self.decode(record).is_none());
        if self.unsorted.len() == MAX_UNSORTED || self.of_tasks == MAX_UNSORTED_OF_TASKS {
            self.sort();
            self.apply_until(self.unsorted[self.unsorted.len() / 2].time_ns);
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
