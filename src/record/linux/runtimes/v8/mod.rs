//! Names the JavaScript frames of Node's stacks from its memory. It needs no flag, and Node writes
//! no file for it.
//!
//! Each JavaScript frame holds its function and its context, just below the frame pointer. The copy
//! of the stack has those two words, and the heap, a moment later, has what they point to.

mod heap;

use foldhash::HashMap;

use self::heap::Heap;
use super::synthetic_code::SyntheticCode;
use crate::record::linux::tasks::MappedRange;
use crate::symbols::{Unwound, UserState};

/// These are counted in bytes below the frame pointer.
const CONTEXT: u64 = 8;
const FUNCTION: u64 = 16;
const ARGUMENT_COUNT: u64 = 24;
const MAX_ARGUMENTS: u32 = 1 << 16;
/// Past this many, the closures that have been seen are forgotten.
const MAX_CLOSURES: usize = 1 << 16;

/// A closure that has been seen in a frame.
#[derive(Clone, Copy)]
struct Closure {
    /// What it shares with the other closures of its function.
    shared: u64,
    /// The made-up address of that function.
    address: Option<u64>,
}

pub(super) struct JavaScript {
    heap: Heap,
    closures: HashMap<u64, Closure>,
    /// Made-up addresses by the shared parts of functions.
    functions: HashMap<u64, Option<u64>>,
}

impl JavaScript {
    pub fn find(pid: u32, modules: &[MappedRange]) -> Option<Self> {
        Some(Self {
            heap: Heap::find(pid, modules)?,
            closures: HashMap::default(),
            functions: HashMap::default(),
        })
    }

    /// Puts the made-up address of its function in place of each JavaScript frame's own.
    pub fn name_frames(
        &mut self,
        stack: &mut Unwound,
        copy: &UserState<'_>,
        code: &mut SyntheticCode,
    ) {
        for (index, &frame_pointer) in stack.frame_pointers.iter().enumerate() {
            // Code without a frame of its own leaves the register at its caller's.
            if stack.frame_pointers.get(index + 1) != Some(&frame_pointer)
                && let Some(address) = self.function_of_frame(frame_pointer, copy, code)
            {
                stack.addresses[index] = address;
            }
        }
    }

    fn function_of_frame(
        &mut self,
        frame_pointer: u64,
        copy: &UserState<'_>,
        code: &mut SyntheticCode,
    ) -> Option<u64> {
        let below = |bytes| copy.word(frame_pointer.checked_sub(bytes)?);
        let (context, function) = (below(CONTEXT)?, below(FUNCTION)?);
        if context & function & 1 == 0 || below(ARGUMENT_COUNT)? as u32 > MAX_ARGUMENTS {
            return None;
        }
        let known = self.closures.get(&function).copied();
        // Once the process has ended, only what is known remains.
        let shared = self
            .heap
            .shared_part(function)
            .or(known.map(|known| known.shared))?;
        if let Some(known) = known.filter(|known| known.shared == shared) {
            return known.address;
        } else if !self.heap.runs_in(function, context) {
            return None;
        }
        if self.closures.len() >= MAX_CLOSURES {
            self.forget();
        }
        let describe = || code.address_of(self.heap.describe(shared)?);
        let address = *self.functions.entry(shared).or_insert_with(describe);
        self.closures.insert(function, Closure { shared, address });
        address
    }

    /// The collector may in time put another function where a known one was.
    pub fn forget(&mut self) {
        self.closures.clear();
        self.functions.clear();
    }
}
