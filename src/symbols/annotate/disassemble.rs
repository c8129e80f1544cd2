//! The instructions of the functions that hold given locations, with their source lines.

use std::collections::BTreeMap;
use std::ops::Range;

use super::decode::decode;
use crate::profile::{Code, LocationId};
use crate::symbols::batch::{Batch, lookup_offset, module_key};
use crate::symbols::formats::binary::Binary;
use crate::symbols::formats::perf_map::is_jit_map;
use crate::symbols::frame::{Resolved, demangle};
use crate::symbols::locate::finder::{Finder, Need};
use crate::symbols::module_cache::ModuleCache;
use crate::{Message, Setting};

/// A machine instruction, and the source that it came from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Instruction {
    /// As objdump shows it.
    pub address: u64,
    /// The instruction in assembly language.
    pub text: String,
    /// The innermost function there, which may have been inlined; empty if unknown.
    pub function: String,
    /// Empty if unknown.
    pub file: String,
    /// From 1; 0 if unknown.
    pub line: u32,
}

pub(crate) struct Disassembly {
    pub function: String,
    pub instructions: Vec<Instruction>,
    /// Each location in the function, with the index of its instruction.
    pub locations: Vec<(LocationId, usize)>,
}

/// A function's place in its module.
struct FunctionSpan {
    name: String,
    offsets: Range<u64>,
    address: u64,
}

/// The error says why the module's code cannot be shown. `address` may be as a process saw it
/// or as objdump shows it.
pub(crate) fn disassemble(
    code: &Code,
    batch: &Batch,
    address: Option<u64>,
    is_intel: bool,
    modules: &ModuleCache,
    finder: &Finder,
) -> Result<Vec<Disassembly>, Message> {
    if batch.identity.is_anonymous() || is_jit_map(&batch.identity.path) {
        return Err("it has no binary that can be read".into());
    }
    let binary = finder.binary(&batch.identity, Need::Code).ok_or_else(|| {
        Message::from("give the binary of that build with ") + Setting::SymbolPath
    })?;
    if binary.arch.is_none() {
        return Err("only x86 and AArch64 can be disassembled".into());
    }
    let resolve = |offsets: Vec<u64>| modules.resolve(finder, &batch.identity, &offsets);
    let mut spans = BTreeMap::new();
    for (lookup, resolved) in batch
        .lookups
        .iter()
        .zip(resolve(batch.lookups.iter().map(|l| l.offset).collect()))
    {
        let Some(span) = FunctionSpan::new(&binary, resolved) else {
            continue;
        };
        let Some((mapping, _)) = code.module_offset(lookup.location) else {
            continue;
        };
        let as_offsets = |at: u64| {
            [
                at.wrapping_sub(mapping.start).wrapping_add(mapping.offset),
                span.offset_of(at),
            ]
        };
        if address.is_none_or(|address| {
            as_offsets(address)
                .iter()
                .any(|offset| span.offsets.contains(offset))
        }) {
            spans.insert(span.offsets.start, span);
        }
    }
    if spans.is_empty() && address.is_none() {
        let cause = "the binary has no symbol to say where the function starts; ";
        return Err(Message::from(cause) + "give an unstripped one with " + Setting::SymbolPath);
    }
    let spans: Vec<_> = spans.into_values().collect();
    let mut functions = instructions(&binary, &spans, is_intel, resolve);
    attach_locations(code, batch, &spans, &mut functions);
    Ok(functions)
}

impl FunctionSpan {
    fn new(binary: &Binary, resolved: Resolved) -> Option<Self> {
        let offsets = resolved.function?;
        let address = binary
            .segments
            .iter()
            .find_map(|segment| segment.address_of(offsets.start))?;
        Some(Self {
            name: demangle(&resolved.frames.last()?.symbol),
            offsets,
            address,
        })
    }

    fn offset_of(&self, address: u64) -> u64 {
        address
            .wrapping_sub(self.address)
            .wrapping_add(self.offsets.start)
    }
}

fn instructions(
    binary: &Binary,
    spans: &[FunctionSpan],
    is_intel: bool,
    resolve: impl Fn(Vec<u64>) -> Vec<Resolved>,
) -> Vec<Disassembly> {
    let decode_span = |span: &FunctionSpan| {
        Some(decode(
            binary.arch?,
            binary.code(span.offsets.clone())?,
            span.address,
            is_intel,
        ))
    };
    let decoded: Vec<_> = spans
        .iter()
        .map(|span| (span, decode_span(span).unwrap_or_default()))
        .collect();
    // One question for the whole module: each instruction, then its target if it has one.
    let offsets = decoded.iter().flat_map(|(span, decoded)| {
        decoded
            .iter()
            .flat_map(|one| [Some(one.address), one.target])
            .flatten()
            .map(|address| span.offset_of(address))
    });
    let mut answers = resolve(offsets.collect()).into_iter();
    let mut functions = Vec::new();
    for (span, decoded) in decoded {
        let mut instructions = Vec::new();
        for mut one in decoded {
            let frame = answers
                .next()
                .and_then(|resolved| resolved.frames.into_iter().next())
                .unwrap_or_default();
            let callee = one
                .target
                .and_then(|_| answers.next()?.frames.pop())
                .map(|frame| demangle(&frame.symbol));
            if let Some(callee) = callee.filter(|callee| *callee != span.name) {
                one.text += &format!(" <{callee}>");
            }
            let function = demangle(&frame.symbol);
            instructions.push(Instruction {
                address: one.address,
                text: one.text,
                function,
                file: frame.file,
                line: frame.line,
            });
        }
        functions.push(Disassembly {
            function: span.name.clone(),
            instructions,
            locations: Vec::new(),
        });
    }
    functions
}

/// Takes every location of the module, since only some in a function match an inlined one's name.
fn attach_locations(
    code: &Code,
    batch: &Batch,
    spans: &[FunctionSpan],
    functions: &mut [Disassembly],
) {
    let module = |location| {
        code.module_offset(location)
            .map(|(mapping, _)| module_key(code, mapping))
    };
    let wanted = batch
        .lookups
        .first()
        .and_then(|lookup| module(lookup.location));
    let mut attach = |location| {
        let offset = lookup_offset(code, location)?;
        let index = spans
            .partition_point(|span| span.offsets.start <= offset)
            .checked_sub(1)?;
        let span = &spans[index];
        let function = &mut functions[index];
        let before = function
            .instructions
            .partition_point(|one| span.offset_of(one.address) <= offset)
            .checked_sub(1)?;
        span.offsets
            .contains(&offset)
            .then(|| function.locations.push((location, before)))
    };
    for location in (0..code.locations.len())
        .map(LocationId::new)
        .filter(|&location| module(location) == wanted)
    {
        attach(location);
    }
}
