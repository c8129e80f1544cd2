//! Writes a perf.data that is whole after each commit, so that a kill or a full disk loses little.
//!
//! perf wants a table of sections right after the records. The sections themselves come before
//! the records here, so a commit need only move that small table along.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use perf_event_open_sys::bindings;

use super::description::{Description, SavedEvent, padded};
use crate::record::linux::kernel::attribute_bytes;
use crate::record::linux::tasks::{MappedRange, Parentage};
use crate::trace::perf::data::header::{
    BUILD_ID_BYTES, FILE_HEADER_BYTES, SECTION_ENTRY_BYTES, field,
};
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

pub struct DataFile {
    pub file: File,
    data_start: u64,
    data_bytes: u64,
    table: Vec<u8>,
    /// The records since the last commit.
    records: Vec<u8>,
    /// The event that records other than samples are of.
    first_event: SavedEvent,
}

fn words(words: &[u64]) -> impl Iterator<Item = u8> {
    words.iter().flat_map(|word| word.to_le_bytes())
}

fn pair(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << u32::BITS
}

impl DataFile {
    pub fn start(file: File, description: &Description) -> io::Result<Self> {
        let mut start = vec![0; FILE_HEADER_BYTES];
        let mut add_section = |bytes: &[u8]| {
            let entry: Vec<_> = words(&[start.len() as u64, bytes.len() as u64]).collect();
            start.extend(bytes);
            start.resize(start.len().next_multiple_of(size_of::<u64>()), 0);
            entry
        };
        let mut events = Vec::new();
        for (event, attributes) in &description.events {
            events.extend(attribute_bytes(attributes));
            events.extend(add_section(&event.id().to_le_bytes()));
        }
        let events_entry = add_section(&events);
        let table = description
            .features
            .iter()
            .flat_map(|(_, bytes)| add_section(bytes))
            .collect();

        let data_start = start.len() as u64;
        let fields = [
            (field::SIZE, FILE_HEADER_BYTES as u64),
            (
                field::EVENT_SIZE,
                u64::from(bindings::PERF_ATTR_SIZE_VER5) + SECTION_ENTRY_BYTES as u64,
            ),
            (field::DATA_START, data_start),
            (
                field::FEATURES,
                description
                    .features
                    .iter()
                    .map(|(number, _)| 1 << number)
                    .sum(),
            ),
        ];
        let mut put =
            |offset: usize, bytes: &[u8]| start[offset..][..bytes.len()].copy_from_slice(bytes);
        put(0, b"PERFILE2");
        put(field::EVENTS, &events_entry);
        fields
            .into_iter()
            .for_each(|(offset, value)| put(offset, &value.to_le_bytes()));
        file.write_all_at(&start, 0)?;
        Ok(Self {
            file,
            data_start,
            data_bytes: 0,
            table,
            records: Vec::new(),
            first_event: description.events[0].0,
        })
    }

    /// Writes the records so far. No later one may be much older than these.
    pub fn commit(&mut self) -> io::Result<()> {
        self.record(kind::FINISHED_ROUND, 0, |_| {});
        let data_bytes = self.data_bytes + self.records.len() as u64;
        let old_table = self.data_start + self.data_bytes;
        self.records.extend(&self.table);
        // All that needs room on the disk goes first, while the old table still stands.
        let (over_table, after_table) = self.records.split_at(self.table.len());
        self.append(after_table)?;
        self.file.write_all_at(over_table, old_table)?;
        self.file
            .write_all_at(&data_bytes.to_le_bytes(), field::DATA_SIZE as u64)?;
        self.data_bytes = data_bytes;
        self.records.clear();
        Ok(())
    }

    /// Writes after all that is committed. If it fails, the file is as it was.
    pub fn append(&self, bytes: &[u8]) -> io::Result<()> {
        let end = self.data_start + self.data_bytes + self.table.len() as u64;
        self.file
            .write_all_at(bytes, end)
            .inspect_err(|_| _ = self.file.set_len(end))
    }

    fn record(&mut self, kind: u32, flags: u16, write_body: impl FnOnce(&mut Vec<u8>)) {
        let start = self.records.len();
        self.records.extend([0; RECORD_HEADER_BYTES]);
        write_body(&mut self.records);
        match u16::try_from(self.records.len() - start) {
            Ok(size) => {
                let header = pair(kind, u32::from(flags) | u32::from(size) << u16::BITS);
                self.records[start..][..RECORD_HEADER_BYTES].copy_from_slice(&header.to_le_bytes());
            }
            Err(_) => self.records.truncate(start),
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
                body.extend(words(&[
                    event.id(),
                    address,
                    pair(stamp.pid, stamp.tid),
                    stamp.time_ns,
                    (*cpu).into(),
                    length as u64,
                ]));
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

    /// `kind` is that of a fork or of an exit.
    pub fn task(&mut self, kind: u32, stamp: Stamp, parentage: Parentage) {
        let flags = if stamp.time_ns == 0 {
            misc::FORK_IS_MADE_UP
        } else {
            0
        };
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
