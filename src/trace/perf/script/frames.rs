//! Parses the stacks of `perf script` text, each distinct one once.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::RandomState;
use memchr::memmem;

use crate::messages::{Error, ErrorKind, Result};
use crate::profile::{
    Code, FIRST_KERNEL_ADDRESS, FunctionId, FunctionRow, LINUX_KERNEL, Layer, LineRow, LocationId,
    LocationRow, MappingId, MappingRow,
};
use crate::symbols::{Symbolizer, demangle};
use crate::trace::linux::text::{first_word, hex, number};
use crate::trace::{StackId, Trace, interrupts};
use crate::util::intern::StrId;
use crate::util::limits::MAX_STACK_DEPTH;
use crate::util::text::file_name;

type FileLine<'a> = (&'a [u8], i64);

/// `    1248 poll_for_work+0x10 (/opt/demo/metronome)`; all but the address may be missing.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct FrameLine<'a> {
    address: u64,
    symbol: &'a [u8],
    pub module: Option<&'a [u8]>,
    /// Where it is in the module, if `-F +dsoff` says.
    offset: Option<u64>,
    /// From the line below it, if `-F +srcline` added one.
    source: Option<FileLine<'a>>,
}

impl<'a> FrameLine<'a> {
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        let (address, rest) = first_word(line.trim_ascii_end());
        let address = hex(address)?;
        // Both a C++ name and a path may hold " (", but only a module goes on with / or [.
        let opening = |at: &usize| {
            matches!(rest.get(at + 1), Some(b'/' | b'[')) && (*at == 0 || rest[at - 1] == b' ')
        };
        let open = memchr::memchr_iter(b'(', rest)
            .find(opening)
            .or_else(|| memmem::rfind(rest, b" (").map(|at| at + 1));
        let (mut symbol, module) = match open.zip(rest.strip_suffix(b")")) {
            Some((open, rest)) => (rest[..open].trim_ascii_end(), Some(&rest[open + 1..])),
            None => (rest, None),
        };
        if let Some(plus) = memmem::rfind(symbol, b"+0x") {
            symbol = &symbol[..plus];
        }
        // A symbol version, as in `clock_nanosleep@@GLIBC_2.17`, is no part of the name.
        if let Some(at) = memchr::memchr(b'@', symbol)
            .filter(|&at| at > 0 && matches!(symbol.get(at + 1), Some(b'@' | b'A'..=b'Z')))
        {
            symbol = &symbol[..at];
        }
        let with_offset = module.and_then(|module| {
            let plus = memmem::rfind(module, b"+0x")?;
            Some((&module[..plus], hex(&module[plus + "+0x".len()..])?))
        });
        Some(Self {
            address,
            symbol: if symbol == b"[unknown]" { b"" } else { symbol },
            module: with_offset.map(|(module, _)| module).or(module),
            offset: with_offset.map(|(_, offset)| offset),
            source: None,
        })
    }

    fn is_inlined(&self) -> bool {
        self.module == Some(b"inlined")
    }
}

/// Whether a module's path is that of a file, and not of memory that has none.
fn is_file(path: &[u8]) -> bool {
    const NO_FILES: [&[u8]; 7] = [
        b"//",
        b"/dev/",
        b"/memfd:",
        b"/anon_hugepage",
        b"/SYSV",
        b"/[",
        b"/tmp/perf-",
    ];
    path.starts_with(b"/") && !NO_FILES.iter().any(|start| path.starts_with(start))
}

/// `  metronome.c:19`, `  ??:0` or `  libc.so.6[cf545]`, perhaps followed by ` (inlined)`.
/// Returns the file and line if it has them, and whether the frame above is inlined.
pub(super) fn source_line(line: &[u8]) -> Option<(Option<FileLine<'_>>, bool)> {
    let text = line.trim_ascii();
    let (text, is_inlined) = text
        .strip_suffix(b" (inlined)")
        .map_or((text, false), |text| (text, true));
    if text.ends_with(b"]") && !text.contains(&b' ') {
        return Some((None, is_inlined));
    }
    let colon = text.iter().rposition(|&byte| byte == b':')?;
    let line_number = number(&text[colon + 1..])? as i64;
    Some((
        (line_number > 0).then_some((&text[..colon], line_number)),
        is_inlined,
    ))
}

/// A stack, and what it says about the event that it belongs to.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ParsedStack {
    pub id: StackId,
    /// `None` if no kernel frame has a name to tell by.
    pub shows_interrupt: Option<bool>,
    /// Whether it shows work, if it is the idle thread's. `None` as above.
    pub shows_idle_work: Option<bool>,
    /// The executable that it runs through, if any.
    pub program: Option<MappingId>,
}

#[derive(Default)]
pub(super) struct StackParser {
    /// By a 128-bit hash of the text: keeping the text itself would take many times the memory.
    stacks: HashMap<[u64; 2], ParsedStack>,
    hashers: [RandomState; 2],
    /// Older perf prints a frame's offset in its module, and newer perf its address in the
    /// process.
    pub has_process_addresses: bool,
    /// A frame has such an address, and no name.
    pub lacks_offsets: bool,
    /// By path, and whether the addresses are the process's.
    mappings: HashMap<(StrId, bool), MappingId>,
    functions: HashMap<FunctionRow, FunctionId>,
    locations: HashMap<LocationRow, LocationId>,
}

impl StackParser {
    /// `text` is all the lines between two events, or else the frame on an event's own line.
    pub fn parse(
        &mut self,
        text: &[u8],
        trace: &mut Trace,
        symbolizer: &Symbolizer,
    ) -> Result<ParsedStack> {
        if text.len() <= 2 {
            return Ok(ParsedStack::default());
        }
        let key = self.hashers.each_ref().map(|hasher| hasher.hash_one(text));
        if let Some(&stack) = self.stacks.get(&key) {
            return Ok(stack);
        }
        let lines = frame_lines(text);
        if lines.is_empty() {
            return Ok(ParsedStack::default());
        } else if lines.len() > MAX_STACK_DEPTH {
            return Err(Error::new(
                ErrorKind::TooLarge,
                format!(
                    "a stack is deeper than the limit of {MAX_STACK_DEPTH} frames; print it with \
                     `perf script --max-stack`"
                ),
            ));
        }
        let is_beyond_any_file = |line: &FrameLine<'_>| {
            line.address > u32::MAX.into() && !is_kernel(line) && line.module.is_some_and(is_file)
        };
        let is_in_call_chain = text[0] == b'\n' || text[0] == b'\r';
        self.has_process_addresses |= is_in_call_chain && lines.iter().any(is_beyond_any_file);
        let in_process = self.has_process_addresses || !is_in_call_chain;
        let code = &mut trace.code;
        let inlined_into = |inner: &FrameLine<'_>, outer: &FrameLine<'_>| {
            inner.is_inlined() && inner.address == outer.address
        };
        let frames: Vec<_> = lines
            .chunk_by(inlined_into)
            .map(|lines| self.location(lines, in_process, code))
            .collect();
        let is_program = |id: &&LocationId| {
            let path = code
                .module_offset(**id)
                .map_or("", |(mapping, _)| &code.strings[mapping.path]);
            code.layer(**id) == Layer::Application
                && is_file(path.as_bytes())
                && !file_name(path).contains(".so")
        };
        let in_kernel = || lines.iter().filter(|line| is_kernel(line));
        let kallsyms = in_kernel()
            .any(|line| line.symbol.is_empty())
            .then(|| symbolizer.kernel(0, ""))
            .flatten();
        let functions = in_kernel().filter_map(|line| match line.symbol {
            b"" => kallsyms.as_ref()?.function_at(line.address),
            symbol => str::from_utf8(symbol).ok(),
        });
        let functions: Vec<_> = functions.collect();
        let stack = ParsedStack {
            shows_interrupt: interrupts::is_in_interrupt(functions.iter().copied()),
            shows_idle_work: interrupts::is_idle_at_work(&functions),
            program: frames
                .iter()
                .rfind(is_program)
                .and_then(|&id| code.locations[id].mapping),
            id: trace.stacks.push(&frames),
        };
        self.stacks.insert(key, stack);
        Ok(stack)
    }

    fn location(
        &mut self,
        lines: &[FrameLine<'_>],
        in_process: bool,
        code: &mut Code,
    ) -> LocationId {
        let outer = &lines[lines.len() - 1];
        let path = match outer.module {
            _ if is_kernel(outer) => Some(LINUX_KERNEL.as_bytes()),
            Some(b"[unknown]" | b"unknown" | b"inlined") => None,
            module => module,
        };
        let in_file = path.is_some_and(is_file);
        let is_absolute = in_process && in_file && outer.offset.is_none();
        self.lacks_offsets |= is_absolute && outer.symbol.is_empty();
        let mut location = LocationRow {
            address: outer.offset.filter(|_| in_file).unwrap_or(outer.address),
            ..LocationRow::default()
        };
        location.mapping = path.map(|path| {
            let path = code.strings.intern(&String::from_utf8_lossy(path));
            *self.mappings.entry((path, is_absolute)).or_insert_with(|| {
                code.add_mapping(MappingRow {
                    path,
                    limit: if is_absolute { 0 } else { u64::MAX },
                    ..MappingRow::default()
                })
            })
        });
        for line in lines.iter().filter(|line| !line.symbol.is_empty()) {
            let (file, line_number) = line.source.unwrap_or_default();
            let [symbol, file] = [line.symbol, file].map(String::from_utf8_lossy);
            // perf leaves mangled what it was built without a library for.
            let [name, system_name, file] =
                [&demangle(&symbol), &*symbol, &*file].map(|text| code.strings.intern(text));
            let function = FunctionRow {
                name,
                system_name,
                file,
                ..FunctionRow::default()
            };
            let function = *self
                .functions
                .entry(function)
                .or_insert_with_key(|function| code.add_function(function.clone()));
            location.lines.push(LineRow {
                function,
                line: line_number,
                column: 0,
            });
            if let Some(mapping) = location.mapping {
                code.mappings[mapping].has_functions = true;
            }
        }
        *self
            .locations
            .entry(location)
            .or_insert_with_key(|location| code.add_location(location.clone()))
    }
}

fn is_kernel(line: &FrameLine<'_>) -> bool {
    match line.module {
        Some(b"[unknown]") => false,
        module => line.address >= FIRST_KERNEL_ADDRESS || module == Some(LINUX_KERNEL.as_bytes()),
    }
}

/// Whether a line that starts no event is part of a stack, and not something else's output.
pub(super) fn is_frame(line: &[u8]) -> bool {
    FrameLine::parse(line)
        .is_some_and(|frame| line[0].is_ascii_whitespace() || frame.module.is_some())
}

fn frame_lines(text: &[u8]) -> Vec<FrameLine<'_>> {
    let mut frames: Vec<FrameLine<'_>> = Vec::new();
    for line in text.split(|&byte| byte == b'\n' || byte == b'\r') {
        if is_frame(line) {
            // A cookie stands for a user stack that comes later.
            frames.extend(FrameLine::parse(line).filter(|frame| frame.symbol != b"(cookie)"));
        } else if let Some((frame, (source, is_inlined))) = frames.last_mut().zip(source_line(line))
        {
            frame.source = source;
            if is_inlined {
                frame.module = Some(b"inlined");
            }
        }
    }
    frames
}
