//! The name, source file and lines of a JVM's method.

use std::ops::Range;

use super::layout::Jvm;
use super::{Call, PackedNumbers, WORD};
use crate::symbols::SymbolFrame;

/// The addresses of its bytecodes, which follow the part of it that never changes.
pub(super) fn bytecodes(jvm: &Jvm, method: u64) -> Option<Range<u64>> {
    let constant = jvm.pointer(method, "Method::_constMethod")?;
    let start = constant.checked_add(jvm.size_of("ConstMethod")?)?;
    Some(start..start.checked_add(jvm.u16(constant, "ConstMethod::_code_size")?)?)
}

/// Such as `java.lang.Thread.run`, in `Thread.java`.
pub(super) fn frame(jvm: &Jvm, call: Call) -> Option<SymbolFrame> {
    let constant = jvm.pointer(call.method, "Method::_constMethod")?;
    let pool = jvm.pointer(constant, "ConstMethod::_constants")?;
    let class = jvm.pointer(pool, "ConstantPool::_pool_holder")?;
    let in_pool = |index: u64| {
        let entries = pool.checked_add(jvm.size_of("ConstantPool")?)?;
        text(jvm, jvm.memory.pointer(entries, index * WORD)?)
    };
    let class_name = text(jvm, jvm.pointer(class, "Klass::_name")?)?.replace('/', ".");
    let name = in_pool(jvm.u16(constant, "ConstMethod::_name_index")?)?;
    let line = call
        .bytecode_index
        .and_then(|index| line_of(jvm, call.method, index));
    let file_index = (jvm.u16(pool, "ConstantPool::_source_file_name_index"))
        .or_else(|| jvm.u16(class, "InstanceKlass::_source_file_name_index"));
    let file = file_index
        .filter(|&index| index != 0 && line.is_some())
        .and_then(in_pool);
    Some(SymbolFrame {
        symbol: format!("{class_name}.{name}"),
        file: file.unwrap_or_default(),
        line: line.unwrap_or(0),
    })
}

fn text(jvm: &Jvm, symbol: u64) -> Option<String> {
    let length = jvm.u16(symbol, "Symbol::_length")?;
    let bytes = jvm
        .memory
        .bytes(jvm.address(symbol, "Symbol::_body")?, 0, length)?;
    String::from_utf8(bytes).ok()
}

/// The table of lines follows the bytecodes. Each entry moves on by some bytecodes and some lines.
fn line_of(jvm: &Jvm, method: u64, bytecode_index: u64) -> Option<u32> {
    const HAS_LINES: u64 = 1;
    const MAX_TABLE_BYTES: u64 = 4096;
    const END: u8 = 0;
    /// Two numbers follow this. Any other byte holds both steps, that of the line in its low bits.
    const LONG_STEPS: u8 = 0xff;
    const LINE_BITS: u8 = 3;
    let constant = jvm.pointer(method, "Method::_constMethod")?;
    if jvm.u16(constant, "ConstMethod::_flags|ConstMethod::_flags._flags")? & HAS_LINES == 0 {
        return None;
    }
    let mut table = PackedNumbers::at(jvm, bytecodes(jvm, method)?.end, MAX_TABLE_BYTES)?;
    let (mut start, mut line) = (0_i64, 0_i64);
    let mut nearest = None;
    loop {
        let (bytecodes, lines) = match table.bytes.next()? {
            END => return nearest.and_then(|(_, line)| u32::try_from(line).ok()),
            LONG_STEPS => (table.signed()?, table.signed()?),
            both => (
                (both >> LINE_BITS).into(),
                (both & ((1 << LINE_BITS) - 1)).into(),
            ),
        };
        start += bytecodes;
        line += lines;
        if start <= bytecode_index.cast_signed() {
            nearest = nearest.max(Some((start, line)));
        }
    }
}
