//! Reads a running process's memory, which it does not notice.

use std::cell::Cell;
use std::fs::File;
use std::os::unix::fs::FileExt;

use crate::record::linux::tasks::procfs;

/// A process's memory, none of which is trusted to make sense. A read fails once the process has
/// ended or started another program.
pub(super) struct Memory {
    file: File,
    /// Bounds the work that made-up pointers and lengths can cause.
    bytes_left: Cell<u64>,
}

impl Memory {
    /// No more than `budget_bytes` are read until [`Self::renew_budget`] is called.
    pub fn open(pid: u32, budget_bytes: u64) -> Option<Self> {
        Some(Self {
            file: File::open(procfs::path(pid, "mem")).ok()?,
            bytes_left: Cell::new(budget_bytes),
        })
    }

    pub fn renew_budget(&self, bytes: u64) {
        self.bytes_left.set(bytes);
    }

    pub fn bytes(&self, base: u64, offset: u64, count: u64) -> Option<Vec<u8>> {
        self.bytes_left
            .set(self.bytes_left.get().checked_sub(count)?);
        let mut bytes = vec![0; count as usize];
        self.file
            .read_exact_at(&mut bytes, base.checked_add(offset)?)
            .ok()?;
        Some(bytes)
    }

    fn array<const N: usize>(&self, base: u64, offset: u64) -> Option<[u8; N]> {
        self.bytes(base, offset, N as u64)?.try_into().ok()
    }

    pub fn u8(&self, base: u64, offset: u64) -> Option<u8> {
        self.array(base, offset).map(u8::from_le_bytes)
    }

    pub fn u16(&self, base: u64, offset: u64) -> Option<u16> {
        self.array(base, offset).map(u16::from_le_bytes)
    }

    pub fn u32(&self, base: u64, offset: u64) -> Option<u32> {
        self.array(base, offset).map(u32::from_le_bytes)
    }

    pub fn word(&self, base: u64, offset: u64) -> Option<u64> {
        self.array(base, offset).map(u64::from_le_bytes)
    }

    pub fn words(&self, base: u64, offset: u64, count: u64) -> Option<Vec<u64>> {
        let bytes = self.bytes(base, offset, count.checked_mul(size_of::<u64>() as u64)?)?;
        Some(
            bytes
                .as_chunks()
                .0
                .iter()
                .map(|&word| u64::from_le_bytes(word))
                .collect(),
        )
    }

    /// A word that is not 0.
    pub fn pointer(&self, base: u64, offset: u64) -> Option<u64> {
        self.word(base, offset).filter(|&pointer| pointer != 0)
    }

    /// The bytes from an address on, up to `max_count` or to the end of what is mapped.
    pub fn bytes_up_to(&self, address: u64, max_count: u64) -> Option<Vec<u8>> {
        self.bytes_left
            .set(self.bytes_left.get().checked_sub(max_count)?);
        let mut bytes = vec![0; max_count as usize];
        let count = self.file.read_at(&mut bytes, address).ok()?;
        bytes.truncate(count);
        Some(bytes)
    }

    /// The text that ends at a zero within `max_bytes`.
    pub fn c_string(&self, address: u64, max_bytes: u64) -> Option<String> {
        let bytes = self.bytes_up_to(address, max_bytes)?;
        let text = std::ffi::CStr::from_bytes_until_nul(&bytes).ok()?;
        Some(text.to_string_lossy().into_owned())
    }
}
