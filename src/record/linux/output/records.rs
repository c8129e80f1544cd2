//! Encodes the records of a perf.data.

use nix::libc;
use perf_event_open_sys::bindings;

use super::description::{SavedEvent, padded};
use crate::record::linux::tasks::{MappedRange, Parentage};
use crate::trace::perf::data::header::BUILD_ID_BYTES;
use crate::trace::perf::data::records::{RECORD_HEADER_BYTES, kind, misc};

/// The ids and the time of a record.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stamp {
    pub pid: u32,
    pub tid: u32,
    pub time_ns: u64,
}

#[derive(Clone, Debug)]
pub struct SavedSample {
    pub event: SavedEvent,
    pub stamp: Stamp,
    pub cpu: u16,
    /// Innermost first.
    pub kernel: Vec<u64>,
    pub user: Vec<u64>,
}

/// Those that have not been taken yet.
pub struct Records {
    bytes: Vec<u8>,
    /// The time of the oldest sample among them.
    pub first_sample_ns: Option<u64>,
    /// The event that records other than samples are of.
    first_event: SavedEvent,
}

pub(super) fn words(words: &[u64]) -> impl Iterator<Item = u8> {
    words.iter().flat_map(|word| word.to_le_bytes())
}

fn pair(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << u32::BITS
}

impl Records {
    pub fn new(first_event: SavedEvent) -> Self {
        Self {
            bytes: Vec::new(),
            first_sample_ns: None,
            first_event,
        }
    }

    /// No later record may be much older than those so far.
    pub fn end_round(&mut self) {
        self.record(kind::FINISHED_ROUND, 0, |_| {});
    }

    pub fn take(&mut self) -> Vec<u8> {
        self.first_sample_ns = None;
        std::mem::take(&mut self.bytes)
    }

    fn record(&mut self, kind: u32, flags: u16, write_body: impl FnOnce(&mut Vec<u8>)) {
        let start = self.bytes.len();
        self.bytes.extend([0; RECORD_HEADER_BYTES]);
        write_body(&mut self.bytes);
        match u16::try_from(self.bytes.len() - start) {
            Ok(size) => {
                let header = pair(kind, u32::from(flags) | u32::from(size) << u16::BITS);
                self.bytes[start..][..RECORD_HEADER_BYTES].copy_from_slice(&header.to_le_bytes());
            }
            Err(_) => self.bytes.truncate(start),
        }
    }

    /// A record that is no sample ends with its stamp.
    fn stamped(&mut self, kind: u32, flags: u16, stamp: Stamp, fields: &[u64], text: Option<&str>) {
        const ANY_CPU: u64 = 0;

        let id = self.first_event.id();
        self.record(kind, flags, |body| {
            body.extend(words(fields));
            body.extend(text.map(padded).unwrap_or_default());
            body.extend(words(&[
                pair(stamp.pid, stamp.tid),
                stamp.time_ns,
                ANY_CPU,
                id,
            ]));
        });
    }

    /// `raw` has a tracepoint's fields, with the kernel's padding.
    pub fn sample(&mut self, sample: &SavedSample, raw: Option<&[u8]>) {
        let SavedSample {
            event,
            stamp,
            cpu,
            kernel,
            user,
        } = sample;
        self.first_sample_ns = Some(self.first_sample_ns.unwrap_or(u64::MAX).min(stamp.time_ns));
        let place = [pair(stamp.pid, stamp.tid), stamp.time_ns, (*cpu).into()];
        let is_in_kernel = user.is_empty() || !kernel.is_empty();
        let halves = [
            (bindings::PERF_CONTEXT_KERNEL, kernel),
            (bindings::PERF_CONTEXT_USER, user),
        ];
        let halves = halves.iter().filter(|(_, addresses)| !addresses.is_empty());
        let length: usize = halves
            .clone()
            .map(|(_, addresses)| addresses.len() + 1)
            .sum();
        let address = kernel.iter().chain(user).next().copied().unwrap_or(0);
        self.record(
            kind::SAMPLE,
            if is_in_kernel {
                misc::KERNEL_MODE
            } else {
                misc::USER_MODE
            },
            |body| {
                body.extend(event.id().to_le_bytes());
                match event {
                    SavedEvent::Bare(_) => body.extend(words(&place)),
                    _ => body.extend(
                        words(&[address])
                            .chain(words(&place))
                            .chain(words(&[length as u64])),
                    ),
                }
                for (context, addresses) in halves {
                    body.extend(context.to_le_bytes());
                    body.extend(words(addresses));
                }
                if let Some(raw) = raw {
                    body.extend((raw.len() as u32).to_le_bytes());
                    body.extend(raw);
                }
            },
        );
    }

    /// `kind` is that of a fork or of an exit. A made-up fork tells of a task that was there
    /// already.
    pub fn task(&mut self, kind: u32, stamp: Stamp, parentage: Parentage, is_made_up: bool) {
        let flags = if is_made_up { misc::FORK_IS_MADE_UP } else { 0 };
        let fields = [
            pair(stamp.pid, parentage.parent_pid),
            pair(stamp.tid, parentage.parent_tid),
            stamp.time_ns,
        ];
        self.stamped(kind, flags, stamp, &fields, None);
    }

    pub fn name(&mut self, stamp: Stamp, name: &str, is_exec: bool) {
        let flags = if is_exec { misc::COMM_IS_EXEC } else { 0 };
        self.stamped(
            kind::COMM,
            flags,
            stamp,
            &[pair(stamp.pid, stamp.tid)],
            Some(name),
        );
    }

    pub fn lost(&mut self, time_ns: u64, count: u64) {
        let stamp = Stamp {
            time_ns,
            ..Stamp::default()
        };
        self.stamped(kind::LOST, 0, stamp, &[self.first_event.id(), count], None);
    }

    /// The kernel's has the pid `u32::MAX`.
    pub fn mapping(&mut self, stamp: Stamp, range: &MappedRange) {
        let MappedRange {
            addresses,
            offset,
            file,
        } = range;
        let mut flags = if stamp.pid == u32::MAX {
            misc::KERNEL_MODE
        } else {
            misc::USER_MODE
        };
        let mut mark = [0, file.inode, 0];
        if !file.build_id.is_empty() {
            flags |= misc::MMAP_HAS_BUILD_ID;
            mark = build_id_words(&file.build_id);
        }
        let rights = pair(
            (libc::PROT_READ | libc::PROT_EXEC).cast_unsigned(),
            libc::MAP_PRIVATE.cast_unsigned(),
        );
        let place = [
            pair(stamp.pid, stamp.tid),
            addresses.start,
            addresses.end - addresses.start,
            *offset,
        ];
        self.stamped(
            kind::MMAP2,
            flags,
            stamp,
            &[&place[..], &mark, &[rights]].concat(),
            Some(&file.path),
        );
    }
}

/// The id's size in four bytes, and then the id.
fn build_id_words(hex: &str) -> [u64; 3] {
    let byte = |place: usize| u8::from_str_radix(hex.get(2 * place..2 * place + 2)?, 16).ok();
    let id: Vec<_> = (0..BUILD_ID_BYTES.into()).map_while(byte).collect();
    let mut bytes = [&(id.len() as u32).to_le_bytes()[..], &id].concat();
    bytes.resize(size_of::<[u64; 3]>(), 0);
    std::array::from_fn(|place| u64::from_le_bytes(bytes.as_chunks().0[place]))
}
