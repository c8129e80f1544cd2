//! The system calls by which `wakegraph_asyncio.py` says which callback it is about to run.
//!
//! It asks for access to a file whose name is the callback's, with a mode that marks the call. The
//! kernel refuses at once, but the call has been sampled, and the name stays in the program's memory.

use foldhash::HashMap;
use nix::libc;

use crate::record::linux::runtimes::jit_names::frame_of;
use crate::record::linux::runtimes::memory::Memory;
use crate::record::linux::runtimes::synthetic_code::SyntheticCode;
use crate::trace::bytes::Fields;

const MARK: u32 = 0x5747_0000;
const MAX_NAME_BYTES: u64 = 4096;
/// Where `sys_enter` has the call's number, and where that call has its path. The mode follows.
const NUMBER_FIELD: usize = 8;
#[cfg(target_arch = "x86_64")]
const CALL_AND_PATH_FIELD: (i64, usize) = (libc::SYS_access, 16);
#[cfg(not(target_arch = "x86_64"))]
const CALL_AND_PATH_FIELD: (i64, usize) = (libc::SYS_faccessat, 24);

/// The address of the callback's name, if these are the fields of an announcement.
pub fn announced_name(fields: &[u8]) -> Option<u64> {
    let (call, path_field) = CALL_AND_PATH_FIELD;
    let mode = fields.u32_at(path_field + size_of::<u64>())?;
    (fields.u64_at(NUMBER_FIELD)?.cast_signed() == call && mode == MARK)
        .then(|| fields.u64_at(path_field))?
}

/// The made-up addresses of one process's callbacks, by the addresses of their names.
#[derive(Default)]
pub struct Callbacks(HashMap<u64, u64>);

impl Callbacks {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn address_of(&mut self, pid: u32, name: u64, code: &mut SyntheticCode) -> Option<u64> {
        if let Some(&known) = self.0.get(&name) {
            return Some(known);
        }
        let text = Memory::open(pid, MAX_NAME_BYTES)?.c_string(name, MAX_NAME_BYTES)?;
        let address = text
            .starts_with("py::")
            .then(|| code.address_of(frame_of(&text)))??;
        self.0.insert(name, address);
        Some(address)
    }
}
