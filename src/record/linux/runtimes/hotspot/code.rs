//! Finds the compiled method at an address of a JVM, and the calls that were inlined there.

use std::ops::Range;

use super::layout::Jvm;
use super::{Call, CompiledCode, PackedNumbers, WORD};
use crate::util::limits::MAX_INLINE_DEPTH;

const MAX_HEAPS: u64 = 8;
/// No method takes more segments than so many steps back through the map cover.
const MAX_MAP_STEPS: usize = 4096;

/// Memory for generated code, which is given out in whole segments.
struct CodeHeap {
    addresses: Range<u64>,
    /// Has a byte for each segment: how far to step back towards the start of its block.
    segment_map: u64,
    segment_bits: u32,
}

pub(super) struct CodeCache {
    interpreter: Range<u64>,
    heaps: Vec<CodeHeap>,
}

impl CodeHeap {
    fn read(jvm: &Jvm, heap: u64) -> Option<Self> {
        let bound = |space, end| jvm.pointer(jvm.address(heap, space)?, end);
        Some(Self {
            addresses: bound("CodeHeap::_memory", "VirtualSpace::_low")?
                ..bound("CodeHeap::_memory", "VirtualSpace::_high_boundary")?,
            segment_map: bound("CodeHeap::_segmap", "VirtualSpace::_low")?,
            segment_bits: jvm.u32(heap, "CodeHeap::_log2_segment_size")? as u32,
        })
    }

    fn block_at(&self, jvm: &Jvm, address: u64) -> Option<u64> {
        const FREE: u8 = 0xff;
        let mut segment = (address - self.addresses.start).checked_shr(self.segment_bits)?;
        for _ in 0..MAX_MAP_STEPS {
            match jvm.memory.u8(self.segment_map, segment)? {
                FREE => return None,
                0 => return Some(self.addresses.start + (segment << self.segment_bits)),
                back => segment = segment.checked_sub(back.into())?,
            }
        }
        None
    }
}

impl CodeCache {
    pub fn find(jvm: &Jvm) -> Option<Self> {
        let heaps = match jvm.static_pointer("CodeCache::_heaps") {
            Some(array) => {
                let count = jvm.u32(array, "GrowableArrayBase::_len|GenericGrowableArray::_len")?;
                let items = jvm.pointer(array, "GrowableArray<int>::_data")?;
                (0..count.min(MAX_HEAPS))
                    .map(|index| jvm.memory.pointer(items, index * WORD))
                    .collect()
            }
            None => vec![jvm.static_pointer("CodeCache::_heap")],
        };
        let interpreter = jvm.static_pointer("AbstractInterpreter::_code")?;
        let start = jvm.pointer(interpreter, "StubQueue::_stub_buffer")?;
        Some(Self {
            interpreter: start
                ..start.checked_add(jvm.u32(interpreter, "StubQueue::_buffer_limit")?)?,
            heaps: heaps
                .into_iter()
                .map(|heap| CodeHeap::read(jvm, heap?))
                .collect::<Option<_>>()?,
        })
    }

    pub fn is_interpreter(&self, address: u64) -> bool {
        self.interpreter.contains(&address)
    }

    pub fn contains(&self, address: u64) -> bool {
        self.heaps
            .iter()
            .any(|heap| heap.addresses.contains(&address))
    }

    pub fn compiled_at(&self, jvm: &Jvm, address: u64) -> Option<CompiledCode> {
        const MAX_KIND_BYTES: u64 = 64;
        let heap = self
            .heaps
            .iter()
            .find(|heap| heap.addresses.contains(&address))?;
        let blob = heap
            .block_at(jvm, address)?
            .checked_add(jvm.size_of("HeapBlock")?)?;
        let kind = jvm
            .memory
            .c_string(jvm.pointer(blob, "CodeBlob::_name")?, MAX_KIND_BYTES)?;
        // Some versions have it in 16 bits, and none needs more.
        let frame_complete = jvm.u16(blob, "CodeBlob::_frame_complete_offset")?;
        let has_frame = address.checked_sub(code_start(jvm, blob)?)? >= frame_complete;
        Some(CompiledCode {
            calls: match kind.ends_with("nmethod") {
                true => calls_at(jvm, blob, address)?,
                false => Vec::new(),
            },
            frame_bytes: jvm.u32(blob, "CodeBlob::_frame_size")? * WORD * u64::from(has_frame),
        })
    }
}

fn code_start(jvm: &Jvm, blob: u64) -> Option<u64> {
    jvm.pointer(blob, "CodeBlob::_code_begin")
        .or_else(|| blob.checked_add(jvm.u32(blob, "CodeBlob::_code_offset")?))
}

/// The calls at a return address in a compiled method, innermost first.
fn calls_at(jvm: &Jvm, compiled: u64, address: u64) -> Option<Vec<Call>> {
    let method = jvm.pointer(compiled, "nmethod::_method|CompiledMethod::_method")?;
    let inlined = DebugTables::of(jvm, compiled).and_then(|tables| tables.calls_at(jvm, address));
    // A native method has no tables.
    Some(inlined.unwrap_or_else(|| {
        vec![Call {
            method,
            bytecode_index: None,
        }]
    }))
}

/// Where a compiled method's tables are. Each few versions of Java have moved some.
struct DebugTables {
    code: u64,
    /// A row for each return address, with the offset of its innermost scope.
    rows: Range<u64>,
    scopes: u64,
    methods: u64,
}

impl DebugTables {
    fn of(jvm: &Jvm, compiled: u64) -> Option<Self> {
        let from = |base: u64, field| base.checked_add(jvm.u32(compiled, field)?);
        let code = code_start(jvm, compiled)?;
        if !jvm.has("nmethod::_immutable_data") {
            return Some(Self {
                code,
                rows: from(compiled, "nmethod::_scopes_pcs_offset")?
                    ..from(compiled, "nmethod::_dependencies_offset")?,
                scopes: (jvm.pointer(compiled, "CompiledMethod::_scopes_data_begin"))
                    .or_else(|| from(compiled, "nmethod::_scopes_data_offset"))?,
                methods: from(compiled, "nmethod::_metadata_offset")?,
            });
        }
        let data = jvm.pointer(compiled, "nmethod::_immutable_data")?;
        let scopes = from(data, "nmethod::_scopes_data_offset")?;
        let methods = match jvm.pointer(compiled, "CodeBlob::_mutable_data") {
            Some(mutable) => from(mutable, "CodeBlob::_relocation_size")?,
            None => from(compiled, "CodeBlob::_data_offset")?
                .checked_add(jvm.u16(compiled, "nmethod::_metadata_offset")?)?,
        };
        Some(Self {
            code,
            rows: from(data, "nmethod::_scopes_pcs_offset")?..scopes,
            scopes,
            methods,
        })
    }

    fn calls_at(&self, jvm: &Jvm, address: u64) -> Option<Vec<Call>> {
        /// A scope starts with three numbers: its caller's offset, its method and its bytecode.
        const SCOPE_START_BYTES: u64 = 15;
        let mut scope = self.innermost_scope(jvm, address)?;
        let mut calls = Vec::new();
        while scope != 0 && calls.len() < MAX_INLINE_DEPTH {
            let mut numbers =
                PackedNumbers::at(jvm, self.scopes.checked_add(scope)?, SCOPE_START_BYTES)?;
            scope = numbers.unsigned()?;
            // Both of these count from 1.
            let method = jvm
                .memory
                .pointer(self.methods, numbers.unsigned()?.checked_sub(1)? * WORD)?;
            calls.push(Call {
                method,
                bytecode_index: numbers.unsigned()?.checked_sub(1),
            });
        }
        Some(calls).filter(|calls| !calls.is_empty())
    }

    fn innermost_scope(&self, jvm: &Jvm, address: u64) -> Option<u64> {
        let wanted = u32::try_from(address.checked_sub(self.code)?).ok()?;
        let rows = jvm.memory.bytes(
            self.rows.start,
            0,
            self.rows.end.checked_sub(self.rows.start)?,
        )?;
        let field = |row: &[u8], name| {
            let bytes = row.get(jvm.address(0, name)? as usize..)?.first_chunk()?;
            Some(u32::from_le_bytes(*bytes))
        };
        let mut rows = rows.chunks_exact(jvm.size_of("PcDesc").filter(|&size| size > 0)? as usize);
        let row = rows.find(|row| field(row, "PcDesc::_pc_offset") == Some(wanted))?;
        field(row, "PcDesc::_scope_decode_offset").map(u64::from)
    }
}
