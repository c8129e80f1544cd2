//! Reads the stacks of CPython 3.11 to 3.14 from its memory, without stopping it.

use crate::record::linux::kernel::monotonic_ns;
use crate::record::linux::runtimes::memory::Memory;
use crate::record::linux::runtimes::runtime::{MAX_FRAMES, RuntimeStack};
use crate::record::linux::tasks::MappedRange;
use crate::symbols::SymbolFrame;
use crate::symbols::recording::variables;
use crate::util::grouping::fold_by_key;
use std::iter::successors;

const MAX_THREADS: usize = 4096;
const MAX_INTERPRETERS: usize = 256;
const MAX_TEXT_LENGTH: u64 = 1024;
/// One dump reads no more than this. A usual frame takes under a kilobyte.
const MAX_BYTES_READ: u64 = 4 << 20;
const WORD: u64 = 8;
/// From 3.14 on, a frame marks its references in these.
const TAG_BITS: u64 = 0b11;

/// Where the fields are that all these versions have at the same place.
mod field {
    pub const NEXT_THREAD: u64 = 8;
    pub const CODE_FILE: u64 = 112;
    pub const CODE_NAME: u64 = 128;
    pub const CODE_LINES: u64 = 136;
    pub const FRAME_INSTRUCTION: u64 = 56;
    /// The top of its stack of values: an index, and from 3.14 on an address.
    pub const FRAME_TOP: u64 = 64;
    /// That of a string or of bytes.
    pub const LENGTH: u64 = 16;
    pub const BYTES: u64 = 32;
    pub const STRING_STATE: u64 = 32;
    /// In the table of offsets that starts the runtime's state from 3.13 on.
    pub const IS_FREE_THREADED: u64 = 16;
}

#[derive(Clone, Copy)]
enum Offset {
    Fixed(u64),
    /// The interpreter publishes it, at this place in its table of offsets.
    Published(u64),
}

/// Where the other fields are.
struct StructLayout {
    minor_version: u64,
    first_interpreter: Offset,
    next_interpreter: Offset,
    first_thread: Offset,
    tid: Offset,
    /// The pointers that lead from a thread to its innermost frame.
    path_to_frame: &'static [Offset],
    frame_code: u64,
    frame_caller: u64,
    frame_owner: u64,
    frame_variables: u64,
    coroutine_frame: u64,
    first_line: u64,
    first_instruction: u64,
    /// The letters of a string that is all ASCII, and those of any other.
    letters: [u64; 2],
}

const LAYOUTS: &[StructLayout] = {
    use Offset::{Fixed, Published};

    const V3_12: StructLayout = StructLayout {
        minor_version: 12,
        first_interpreter: Fixed(40),
        next_interpreter: Fixed(0),
        first_thread: Fixed(72),
        tid: Fixed(144),
        path_to_frame: &[Fixed(56), Fixed(0)],
        frame_code: 0,
        frame_caller: 8,
        frame_owner: 70,
        frame_variables: 72,
        coroutine_frame: 72,
        first_line: 68,
        first_instruction: 192,
        letters: [40, 56],
    };
    const V3_13: StructLayout = StructLayout {
        minor_version: 13,
        first_interpreter: Published(40),
        next_interpreter: Published(64),
        first_thread: Published(72),
        tid: Published(200),
        path_to_frame: &[Published(184)],
        first_instruction: 200,
        ..V3_12
    };
    &[
        StructLayout {
            minor_version: 11,
            first_thread: Fixed(16),
            tid: Fixed(160),
            path_to_frame: &[Fixed(56), Fixed(8)],
            frame_code: 32,
            frame_caller: 48,
            frame_owner: 69,
            coroutine_frame: 80,
            first_line: 72,
            first_instruction: 184,
            letters: [48, 72],
            ..V3_12
        },
        V3_12,
        V3_13,
        StructLayout {
            minor_version: 14,
            tid: Published(224),
            path_to_frame: &[Published(208)],
            frame_owner: 74,
            frame_variables: 80,
            first_instruction: 208,
            ..V3_13
        },
    ]
};

pub(super) struct Interpreter {
    pub memory: Memory,
    /// The address of the runtime's state.
    runtime: u64,
    layout: &'static StructLayout,
}

impl Interpreter {
    pub fn find(pid: u32, modules: &[MappedRange]) -> Option<Self> {
        const MINOR_VERSION_BYTE: usize = 2;

        let memory = Memory::open(pid, MAX_BYTES_READ)?;
        let (runtime, version) = modules.iter().find_map(|module| {
            let found = variables(&module.as_module(pid), &["_PyRuntime", "Py_Version"])?;
            Some((*found.get("_PyRuntime")?, *found.get("Py_Version")?))
        })?;
        let minor_version = u64::from(memory.word(version, 0)?.to_le_bytes()[MINOR_VERSION_BYTE]);
        let layout = LAYOUTS
            .iter()
            .find(|layout| layout.minor_version == minor_version)?;
        let is_free_threaded = matches!(layout.tid, Offset::Published(_))
            && memory.word(runtime, field::IS_FREE_THREADED)? != 0;
        (!is_free_threaded).then_some(Self {
            memory,
            runtime,
            layout,
        })
    }

    fn follow(&self, base: u64, offset: Offset) -> Option<u64> {
        let offset = match offset {
            Offset::Fixed(offset) => offset,
            Offset::Published(place) => self.memory.word(self.runtime, place)?,
        };
        self.memory.pointer(base, offset)
    }

    pub fn minor_version(&self) -> u64 {
        self.layout.minor_version
    }

    pub fn renew_budget(&self) {
        self.memory.renew_budget(MAX_BYTES_READ);
    }

    /// Each thread's id and frames, innermost first. A thread that has entered a subinterpreter is
    /// there twice, and first with its inner frames.
    pub fn threads(&self) -> impl Iterator<Item = (u32, Vec<u64>)> {
        let layout = self.layout;
        let newest = self.follow(self.runtime, layout.first_interpreter);
        let interpreters = successors(newest, |&interpreter| {
            self.follow(interpreter, layout.next_interpreter)
        });
        let threads = interpreters.take(MAX_INTERPRETERS).flat_map(|interpreter| {
            let first = self.follow(interpreter, layout.first_thread);
            successors(first, |&thread| {
                self.memory.pointer(thread, field::NEXT_THREAD)
            })
        });
        threads.take(MAX_THREADS).filter_map(|thread| {
            let innermost = layout
                .path_to_frame
                .iter()
                .try_fold(thread, |base, &offset| self.follow(base, offset));
            let frames = successors(innermost, |&frame| {
                self.memory.pointer(frame, layout.frame_caller)
            });
            let frames = frames
                .take(MAX_FRAMES)
                .filter(|&frame| self.is_of_function(frame));
            Some((
                self.follow(thread, layout.tid)?.try_into().ok()?,
                frames.collect(),
            ))
        })
    }

    pub fn stacks(&self) -> Vec<RuntimeStack> {
        let stack = |(inner_tid, frames): (u32, Vec<Vec<u64>>)| {
            let frames = frames.concat().into_iter().map(|frame| self.frame(frame));
            Some(RuntimeStack {
                inner_tid,
                frames: frames.collect::<Option<_>>()?,
                time_ns: monotonic_ns(),
            })
        };
        fold_by_key(self.threads(), Vec::push)
            .into_iter()
            .filter_map(stack)
            .collect()
    }

    /// The first of a frame's variables and values, and perhaps some words that are neither.
    pub fn variables(&self, frame: u64) -> Option<Vec<u64>> {
        const COUNT: u64 = 16;
        let words = self
            .memory
            .words(frame, self.layout.frame_variables, COUNT)?;
        Some(words.into_iter().map(|word| word & !TAG_BITS).collect())
    }

    pub fn frame_of_coroutine(&self, coroutine: u64) -> Option<u64> {
        coroutine.checked_add(self.layout.coroutine_frame)
    }

    /// What the frame of a suspended coroutine waits for. That is its topmost value.
    pub fn awaited(&self, frame: u64) -> Option<u64> {
        let top = match self.minor_version() {
            14.. => self.memory.word(frame, field::FRAME_TOP)?,
            _ => {
                let count = u64::from(self.memory.u32(frame, field::FRAME_TOP)?);
                frame.checked_add(self.layout.frame_variables + count * WORD)?
            }
        };
        Some(self.memory.pointer(top.checked_sub(WORD)?, 0)? & !TAG_BITS)
    }

    /// The other frames only mark where C code has called the interpreter.
    fn is_of_function(&self, frame: u64) -> bool {
        const FIRST_OWNER_OF_MARKS: u8 = 3;
        self.memory
            .bytes(frame, self.layout.frame_owner, 1)
            .is_some_and(|owner| owner[0] < FIRST_OWNER_OF_MARKS)
    }

    pub fn frame(&self, frame: u64) -> Option<SymbolFrame> {
        const INSTRUCTION_BYTES: u64 = 2;

        let memory = &self.memory;
        let code = memory.pointer(frame, self.layout.frame_code)? & !TAG_BITS;
        let first_instruction = code.checked_add(self.layout.first_instruction)?;
        let instruction = memory
            .word(frame, field::FRAME_INSTRUCTION)?
            .saturating_sub(first_instruction)
            / INSTRUCTION_BYTES;
        let table = memory.pointer(code, field::CODE_LINES)?;
        let table = memory.bytes(table, field::BYTES, memory.word(table, field::LENGTH)?)?;
        let start = self.start_of_code(code)?;
        Some(SymbolFrame {
            line: line_of(&table, start.line, instruction).unwrap_or(0),
            ..start
        })
    }

    /// A function's name, file and first line.
    pub fn start_of_code(&self, code: u64) -> Option<SymbolFrame> {
        let memory = &self.memory;
        Some(SymbolFrame {
            symbol: self.text(memory.pointer(code, field::CODE_NAME)?)?,
            file: self.text(memory.pointer(code, field::CODE_FILE)?)?,
            line: memory.u32(code, self.layout.first_line)?,
        })
    }

    pub fn text(&self, string: u64) -> Option<String> {
        const WIDTH_SHIFT: u32 = 2;
        const WIDTH_BITS: u64 = 0b111;
        const IS_ASCII: u64 = 1 << 6;

        let state = self.memory.word(string, field::STRING_STATE)?;
        let width =
            Some(state >> WIDTH_SHIFT & WIDTH_BITS).filter(|width| [1, 2, 4].contains(width))?;
        let length = self
            .memory
            .word(string, field::LENGTH)
            .filter(|&length| length <= MAX_TEXT_LENGTH)?;
        let start = self.layout.letters[usize::from(state & IS_ASCII == 0)];
        let letter = |bytes: &[u8]| {
            let number = bytes
                .iter()
                .rev()
                .fold(0, |number, &byte| number << u8::BITS | u32::from(byte));
            char::from_u32(number).unwrap_or(char::REPLACEMENT_CHARACTER)
        };
        Some(
            self.memory
                .bytes(string, start, length * width)?
                .chunks(width as usize)
                .map(letter)
                .collect(),
        )
    }
}

/// Each entry of the table starts with the only byte in it whose top bit is set. That byte has the
/// entry's kind, and how many instructions it is for.
fn line_of(table: &[u8], first_line: u32, instruction: u64) -> Option<u32> {
    const STARTS_ENTRY: u8 = 0x80;
    const FIRST_ONE_LINE_KIND: u8 = 10;

    let mut line = i64::from(first_line);
    let mut end = 0;
    for entry in table.chunk_by(|_, next| next & STARTS_ENTRY == 0) {
        let kind = entry[0] >> 3 & 0b1111;
        line += match kind {
            FIRST_ONE_LINE_KIND..=12 => i64::from(kind - FIRST_ONE_LINE_KIND),
            13 | 14 => signed_number(&entry[1..]),
            _ => 0,
        };
        end += u64::from(entry[0] & 0b111) + 1;
        if end > instruction {
            return line.try_into().ok();
        }
    }
    None
}

/// Six bits a byte, the lowest first, of which the very lowest is the sign.
fn signed_number(bytes: &[u8]) -> i64 {
    const GOES_ON: u8 = 0x40;
    const MAX_BYTES: usize = 6;

    let length = bytes.iter().take_while(|&byte| byte & GOES_ON != 0).count() + 1;
    let digits = bytes.iter().take(length.min(MAX_BYTES)).rev();
    let number = digits.fold(0, |number, byte| {
        number << 6 | i64::from(byte & (GOES_ON - 1))
    });
    if number & 1 == 1 {
        -(number >> 1)
    } else {
        number >> 1
    }
}
