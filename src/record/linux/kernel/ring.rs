//! One of the buffers through which the kernel hands over a CPU's records.

use std::io;
use std::mem::offset_of;
use std::os::fd::{AsFd, AsRawFd};
use std::sync::atomic::{AtomicU64, Ordering};

use memmap2::{MmapOptions, MmapRaw};
use perf_event_open_sys::bindings::{perf_event_attr, perf_event_mmap_page};

use super::event::KernelEvent;
use crate::record::linux::limits::page_bytes;
use crate::trace::bytes::Fields;
use crate::trace::perf::data::records::{self, PerfRecord, RECORD_HEADER_BYTES};

/// Where a record's header has its size.
const SIZE_FIELD: usize = 6;

#[derive(Debug)]
pub struct Ring {
    pub cpu: u16,
    pub owner: KernelEvent,
    /// A page with the positions, and then the records.
    memory: MmapRaw,
    data_bytes: usize,
    /// How many bytes have been taken.
    tail: u64,
    /// A record that goes round the end of the buffer is joined here.
    joined: Vec<u8>,
}

impl Ring {
    /// `data_bytes` is a power of two. A reader that polls the owner is woken each time that
    /// `wake_bytes` more have been written.
    pub fn open(
        mut attributes: perf_event_attr,
        cpu: u16,
        data_bytes: usize,
        wake_bytes: usize,
    ) -> io::Result<Self> {
        attributes.set_watermark(1);
        attributes.wakeup_watermark = wake_bytes as u32;
        let owner = KernelEvent::open(attributes, None, cpu)?;
        let data_bytes = data_bytes.max(page_bytes());
        let mut options = MmapOptions::new();
        let memory = options
            .len(page_bytes() + data_bytes)
            .map_raw(owner.as_fd().as_raw_fd());
        Ok(Self {
            cpu,
            memory: memory.map_err(|cause| io::Error::new(io::ErrorKind::OutOfMemory, cause))?,
            owner,
            data_bytes,
            tail: 0,
            joined: Vec::new(),
        })
    }

    fn position(&self, field: usize) -> &AtomicU64 {
        // SAFETY: the field is an aligned word of the first page, which both sides use atomically.
        unsafe { AtomicU64::from_ptr(self.memory.as_mut_ptr().add(field).cast()) }
    }

    /// How many bytes the kernel has written in all.
    pub fn head(&self) -> u64 {
        self.position(offset_of!(perf_event_mmap_page, data_head))
            .load(Ordering::Acquire)
    }

    /// Whether so much is unread that it may fill up before it next wakes its reader.
    pub fn is_crowded(&self) -> bool {
        self.head() - self.tail >= self.data_bytes as u64 / 4
    }

    /// Up to `count` of the unread bytes from `position` on, which stop at the end of the buffer.
    fn unread(&self, position: u64, count: usize) -> &[u8] {
        let start = (position % self.data_bytes as u64) as usize;
        let count = count
            .min(self.data_bytes - start)
            .min((self.head() - position) as usize);
        let first_page = self.memory.len() - self.data_bytes;
        // SAFETY: the bytes are in the buffer, and the kernel leaves those between tail and head
        // alone.
        unsafe { std::slice::from_raw_parts(self.memory.as_ptr().add(first_page + start), count) }
    }

    /// Records are whole words, so no header goes round the end.
    fn next_size(&self) -> Option<usize> {
        let size = self
            .unread(self.tail, RECORD_HEADER_BYTES)
            .u16_at(SIZE_FIELD)?;
        Some(usize::from(size).max(RECORD_HEADER_BYTES))
    }

    /// The oldest record that has not been passed.
    pub fn peek(&mut self) -> Option<PerfRecord<'_>> {
        let size = self.next_size()?;
        let first = self.unread(self.tail, size).len();
        let bytes = if first == size {
            self.unread(self.tail, size)
        } else {
            self.joined = [
                self.unread(self.tail, size),
                self.unread(self.tail + first as u64, size - first),
            ]
            .concat();
            &self.joined
        };
        Some(records::split(bytes).ok()??.0)
    }

    /// Gives that record's room back to the kernel.
    pub fn pass(&mut self) {
        self.tail += self.next_size().unwrap_or(0) as u64;
        self.position(offset_of!(perf_event_mmap_page, data_tail))
            .store(self.tail, Ordering::Release);
    }
}
