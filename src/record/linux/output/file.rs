//! Writes a perf.data that is whole after each commit, so that a kill or a full disk loses little.
//!
//! perf wants a table of sections right after the records. The sections themselves come before
//! the records here, so a commit need only move that small table along.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use perf_event_open_sys::bindings;

use super::description::Description;
use super::records::words;
use crate::record::linux::kernel::attribute_bytes;
use crate::trace::perf::data::header::{FILE_HEADER_BYTES, SECTION_ENTRY_BYTES, field};

pub struct DataFile {
    pub file: File,
    data_start: u64,
    data_bytes: u64,
    table: Vec<u8>,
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
        })
    }

    /// Adds at least one record.
    pub fn commit(&mut self, mut records: Vec<u8>) -> io::Result<()> {
        let data_bytes = self.data_bytes + records.len() as u64;
        let old_table = self.data_start + self.data_bytes;
        records.extend(&self.table);
        // All that needs room on the disk goes first, while the old table still stands.
        let (over_table, after_table) = records.split_at(self.table.len());
        self.append(after_table)?;
        self.file.write_all_at(over_table, old_table)?;
        self.file
            .write_all_at(&data_bytes.to_le_bytes(), field::DATA_SIZE as u64)?;
        self.data_bytes = data_bytes;

        Ok(())
    }

    /// Writes after all that is committed. If it fails, the file is as it was.
    pub fn append(&self, bytes: &[u8]) -> io::Result<()> {
        let end = self.data_start + self.data_bytes + self.table.len() as u64;
        self.file
            .write_all_at(bytes, end)
            .inspect_err(|_| _ = self.file.set_len(end))
    }
}
