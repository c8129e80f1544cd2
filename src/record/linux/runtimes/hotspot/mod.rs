//! Names the Java frames of a JVM's stacks. It sends no signal, needs no flag, and does not stop the
//! JVM.
//!
//! The copy of the stack has each frame's method or return address. The JVM's memory, a moment
//! later, has what those stand for.

mod code;
mod layout;
mod methods;

use foldhash::HashMap;

use self::code::CodeCache;
use self::layout::Jvm;
use super::runtime::MAX_FRAMES;
use super::synthetic_code::SyntheticCode;
use crate::record::linux::tasks::MappedRange;
use crate::symbols::{Unwound, UserState};

const WORD: u64 = 8;
/// Naming one stack reads no more than this.
const MAX_BYTES_READ: u64 = 8 << 20;

/// A method that is being run, and the index of its current bytecode if that is known.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Call {
    method: u64,
    bytecode_index: Option<u64>,
}

/// Where a frame is.
#[derive(Clone, Copy)]
struct Frame {
    stack_pointer: u64,
    frame_pointer: u64,
    address: u64,
}

/// What is at an address of generated code.
struct CompiledCode {
    /// Innermost first. A stub has none.
    calls: Vec<Call>,
    /// 0 where the frame has not been made yet.
    frame_bytes: u64,
}

pub(super) struct Java {
    jvm: Jvm,
    code: CodeCache,
    compiled: HashMap<u64, Option<CompiledCode>>,
    /// By method, the addresses of its bytecodes.
    bytecodes: HashMap<u64, Option<std::ops::Range<u64>>>,
    /// The made-up address of each call.
    addresses: HashMap<Call, Option<u64>>,
}

impl Java {
    /// `modules` are those of the process that may hold the JVM.
    pub fn find(pid: u32, modules: &[MappedRange]) -> Option<Self> {
        let jvm = Jvm::find(pid, modules)?;
        Some(Self {
            code: CodeCache::find(&jvm)?,
            jvm,
            compiled: HashMap::default(),
            bytecodes: HashMap::default(),
            addresses: HashMap::default(),
        })
    }

    /// Puts the made-up addresses of Java's methods in place of all from the first generated code on.
    pub fn name_frames(
        &mut self,
        stack: &mut Unwound,
        copy: &UserState<'_>,
        code: &mut SyntheticCode,
    ) -> Option<()> {
        self.jvm.memory.renew_budget(MAX_BYTES_READ);
        let first = stack
            .addresses
            .iter()
            .position(|&address| self.code.contains(address))?;
        let mut frame = Some(Frame {
            stack_pointer: *stack.stack_pointers.get(first)?,
            frame_pointer: *stack.frame_pointers.get(first)?,
            address: stack.addresses[first],
        });
        let mut calls = Vec::new();
        while let Some(current) = frame.filter(|_| calls.len() < MAX_FRAMES) {
            frame = match self.code.is_interpreter(current.address) {
                true => self.leave_interpreted(current, copy, &mut calls),
                false => self.leave_compiled(current, copy, &mut calls),
            };
        }
        let address = |call| {
            let describe = || code.address_of(methods::frame(&self.jvm, call)?);
            *self.addresses.entry(call).or_insert_with(describe)
        };
        stack.addresses.truncate(first);
        stack.addresses.extend(calls.into_iter().map_while(address));
        Some(())
    }

    /// The JVM frees code and classes, and reuses their memory. Once it has ended, what is known is
    /// all that there is.
    pub fn forget(&mut self) {
        self.jvm.memory.renew_budget(MAX_BYTES_READ);
        if CodeCache::find(&self.jvm).is_some() {
            self.compiled.clear();
            self.bytecodes.clear();
            self.addresses.clear();
        }
    }

    /// Adds an interpreted frame's call, and returns its caller's frame.
    fn leave_interpreted(
        &mut self,
        frame: Frame,
        copy: &UserState<'_>,
        calls: &mut Vec<Call>,
    ) -> Option<Frame> {
        /// These are counted in words below the frame pointer.
        const CALLERS_STACK_POINTER: u64 = 1;
        const METHOD: u64 = 3;
        /// Which of them points to the current bytecode depends on the version and the processor.
        const BYTECODE_POINTERS: [u64; 3] = [7, 8, 9];
        let below = |words| copy.word(frame.frame_pointer.checked_sub(words * WORD)?);
        let method = below(METHOD)?;
        let known = self.bytecodes.entry(method);
        let bytecodes = known
            .or_insert_with(|| methods::bytecodes(&self.jvm, method))
            .clone()?;
        let mut pointers = BYTECODE_POINTERS.into_iter().filter_map(below);
        let current = pointers.find(|pointer| bytecodes.contains(pointer));
        calls.push(Call {
            method,
            bytecode_index: current.map(|pointer| pointer - bytecodes.start),
        });
        Some(Frame {
            stack_pointer: below(CALLERS_STACK_POINTER)?,
            frame_pointer: copy.word(frame.frame_pointer)?,
            address: copy.word(frame.frame_pointer.checked_add(WORD)?)?,
        })
    }

    /// Adds a compiled frame's calls, and returns its caller's frame. The walk ends at the stub through
    /// which the JVM first called Java code.
    fn leave_compiled(
        &mut self,
        frame: Frame,
        copy: &UserState<'_>,
        calls: &mut Vec<Call>,
    ) -> Option<Frame> {
        let known = self.compiled.entry(frame.address);
        let compiled = known
            .or_insert_with(|| self.code.compiled_at(&self.jvm, frame.address))
            .as_ref()?;
        calls.extend(&compiled.calls);
        let saved = frame
            .stack_pointer
            .checked_add(compiled.frame_bytes.checked_sub(2 * WORD)?)?;
        Some(Frame {
            stack_pointer: saved.checked_add(2 * WORD)?,
            frame_pointer: copy.word(saved)?,
            address: copy.word(saved + WORD)?,
        })
    }
}

/// Reads the numbers of one to five bytes in which the JVM packs its tables.
struct PackedNumbers {
    bytes: std::vec::IntoIter<u8>,
    /// From Java 20 on, no byte of a number is 0.
    lowest_byte: u8,
}

impl PackedNumbers {
    fn at(jvm: &Jvm, address: u64, max_bytes: u64) -> Option<Self> {
        Some(Self {
            bytes: jvm.memory.bytes_up_to(address, max_bytes)?.into_iter(),
            lowest_byte: (jvm.java_version >= 20).into(),
        })
    }

    fn unsigned(&mut self) -> Option<u64> {
        const FIRST_BYTE_THAT_GOES_ON: u8 = 192;
        const BITS_PER_BYTE: u32 = 6;
        let mut sum = 0;
        for index in 0..5 {
            let byte = self.bytes.next()?;
            sum += u64::from(byte.checked_sub(self.lowest_byte)?) << (BITS_PER_BYTE * index);
            if byte < FIRST_BYTE_THAT_GOES_ON {
                break;
            }
        }
        Some(sum)
    }

    /// The lowest bit is the sign.
    fn signed(&mut self) -> Option<i64> {
        let packed = self.unsigned()?.cast_signed();
        Some((packed >> 1) ^ -(packed & 1))
    }
}
