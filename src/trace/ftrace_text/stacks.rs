//! Collects the lines of a stack entry, and parses each distinct stack once.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;

use crate::messages::limits::check_depth;
use crate::messages::{Error, ErrorKind, Result};
use crate::profile::{LocationId, Mapping};
use crate::trace::StackId;
use crate::trace::linux::Tracer;
use crate::trace::linux::text::{first_word, hex, split_at_last};
use crate::util::limits::MAX_LINE_BYTES;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum StackPart {
    Kernel,
    User,
}

#[derive(Default)]
pub(super) struct StackEntries {
    /// The CPU and the part of the entry that is being collected.
    open: Option<(u16, StackPart)>,
    frames: Vec<u8>,
    depth: usize,
    /// By a 128-bit hash of the text, which would take many times the memory.
    known: HashMap<[u64; 2], StackId>,
    hashers: [RandomState; 2],
}

impl StackEntries {
    pub fn begin(&mut self, cpu: u16, part: StackPart) {
        self.open = Some((cpu, part));
        self.frames.clear();
        self.depth = 0;
    }

    /// Takes what follows a line's `=>`.
    pub fn add_frame(&mut self, frame: &[u8]) -> Result<()> {
        if self.open.is_some() {
            self.frames.extend_from_slice(frame.trim_ascii());
            self.frames.push(b'\n');
            self.depth += 1;
        }
        check_depth(self.depth)?;
        if self.frames.len() > MAX_LINE_BYTES {
            let text = format!(
                "a stack is longer than the limit of {} MiB",
                MAX_LINE_BYTES >> 20
            );
            return Err(Error::new(ErrorKind::TooLarge, text));
        }
        Ok(())
    }

    /// Gives the open entry, if there is one, to its event.
    pub fn end(&mut self, tracer: &mut Tracer<'_>) {
        let Some((cpu, part)) = self.open.take() else {
            return;
        };
        let key = self
            .hashers
            .each_ref()
            .map(|hasher| hasher.hash_one((part, &self.frames)));
        let stack = *self.known.entry(key).or_insert_with(|| {
            let lines = self.frames.split(|&byte| byte == b'\n');
            let frames: Vec<_> = lines
                .filter_map(|line| match part {
                    StackPart::Kernel => kernel_frame(line, tracer),
                    StackPart::User => user_frame(line, tracer),
                })
                .collect();
            tracer.trace.intern_stack(&frames)
        });
        tracer.add_stack(cpu, stack);
    }
}

/// The address that ends a line, as `<00007f3a12c4e545>` or `(ffffffff81a2b3c4)`.
fn final_address(line: &[u8]) -> Option<u64> {
    let digits = match line.split_last()? {
        (b'>', rest) => split_at_last(rest, b'<')?.1,
        (b')', rest) => split_at_last(rest, b'(')?.1,
        _ => return None,
    };
    hex(digits.strip_prefix(b"0x").unwrap_or(digits))
}

/// `schedule`, perhaps with `+0x4d/0xb0`, a module and an address; or an address alone.
fn kernel_frame(line: &[u8], tracer: &mut Tracer<'_>) -> Option<LocationId> {
    let (word, _) = first_word(line);
    let bare_address =
        hex(word.strip_prefix(b"0x").unwrap_or(word)).filter(|_| word.len() >= 8 || word == b"0");
    if let Some(address) = bare_address.or_else(|| final_address(word)) {
        return is_address(address).then(|| tracer.kernel_frame(address, ""));
    }
    let function = word
        .split(|&byte| byte == b'+')
        .next()
        .filter(|name| !name.is_empty())?;
    Some(tracer.kernel_frame(
        final_address(line).unwrap_or(0),
        &String::from_utf8_lossy(function),
    ))
}

/// `/usr/lib/libc.so.6[+0xcf545]`, or an address alone.
fn user_frame(line: &[u8], tracer: &mut Tracer<'_>) -> Option<LocationId> {
    let in_module = || {
        let (path, rest) = split_at_last(line, b'[')?;
        let offset = hex(split_at_last(rest, b']')?.0.strip_prefix(b"+0x")?)?;
        Some((String::from_utf8_lossy(path), offset))
    };
    match in_module() {
        // The offset is from the start of a mapping that the text does not place in its file, so
        // the module is given no extent, and nothing is looked up in it.
        Some((path, offset)) => Some(
            tracer
                .trace
                .location(Some(Mapping::new(&path)), offset, &[]),
        ),
        None => {
            let address = final_address(line).filter(|&address| is_address(address))?;
            Some(tracer.trace.location(None, address, &[]))
        }
    }
}

/// Unused places of a stack are all zeros or all ones.
fn is_address(word: u64) -> bool {
    ![0, u32::MAX.into(), u64::MAX].contains(&word)
}
