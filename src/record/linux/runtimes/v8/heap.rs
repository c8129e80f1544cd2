//! Reads functions and strings from the heap of Node's V8. Node publishes its layout for debuggers,
//! in variables whose names start with `v8dbg_`.

use std::ops::RangeInclusive;

use foldhash::HashMap;

use crate::record::linux::runtimes::memory::Memory;
use crate::record::linux::tasks::MappedRange;
use crate::symbols::SymbolFrame;
use crate::symbols::recording::variables;

/// No more than this is read for one function, most of it for its script's source.
const MAX_BYTES_READ: u64 = 64 << 20;
const MAX_NAME_LENGTH: u64 = 1024;
/// A string can be made of others, to at most this depth.
const MAX_STRING_DEPTH: u32 = 32;
const WORD: u64 = 8;

/// The fields and types that differ between versions of V8.
struct Layout {
    function_types: RangeInclusive<u16>,
    scope_type: u16,
    script_type: u16,
    shared: u64,
    context: u64,
    name_or_scope: u64,
    script: u64,
    /// The index of a scope's first local. From 5 on, the function's position comes before it.
    first_local: u64,
}

/// Where the fields are that all versions have at the same place.
mod field {
    pub const INSTANCE_TYPE: u64 = 12;
    pub const SCRIPT_SOURCE: u64 = 8;
    pub const SCRIPT_NAME: u64 = 16;
    pub const PREVIOUS_CONTEXT: u64 = 24;
    pub const STRING_LENGTH: u64 = 12;
    /// A string's letters, or the first string that it is made of.
    pub const STRING_CONTENT: u64 = 16;
    /// The second string, the offset into the first, or the address of its letters.
    pub const STRING_REST: u64 = 24;
    /// These two count words of a scope.
    pub const LOCAL_COUNT: u64 = 2;
    pub const POSITION: u64 = 3;
}

/// The bits of a string's instance type.
mod string {
    pub const FIRST_OTHER_TYPE: u16 = 128;
    pub const KIND_BITS: u16 = 0b111;
    pub const PLAIN: u16 = 0;
    pub const JOINED: u16 = 1;
    pub const EXTERNAL: u16 = 2;
    pub const SLICE: u16 = 3;
    pub const ALIAS: u16 = 5;
    pub const IS_LATIN_1: u16 = 8;
    pub const LACKS_ADDRESS: u16 = 16;
}

/// The address of the object that a word points to. `None` if it is a small integer.
fn object(word: u64) -> Option<u64> {
    (word & 0b11 == 1).then(|| word - 1)
}

fn small_integer(word: u64) -> Option<u64> {
    (word as u32 == 0).then_some(word >> u32::BITS)
}

impl Layout {
    fn read(memory: &Memory, variables: &HashMap<String, u64>) -> Option<Self> {
        // A field's variable ends in its type, which versions spell differently.
        let value = |start: &str| {
            let (_, &address) = variables.iter().find(|(name, _)| {
                let rest = name
                    .strip_prefix("v8dbg_")
                    .and_then(|name| name.strip_prefix(start));
                rest.is_some_and(|rest| rest.is_empty() || rest.starts_with("__"))
            })?;
            memory.u32(address, 0).map(u64::from)
        };
        let instance_type = |name| u16::try_from(value(name)?).ok();
        /// Constructors have types of their own, after that of plain functions.
        const CONSTRUCTOR_TYPES: u16 = 14;
        let function = instance_type("type_JSFunction")?;
        // Builds that compress their pointers lay everything out otherwise.
        value("TaggedSize").filter(|&size| size == WORD)?;
        Some(Self {
            function_types: function
                ..=instance_type("LastJSFunctionType")
                    .unwrap_or(function.saturating_add(CONSTRUCTOR_TYPES)),
            scope_type: instance_type("type_ScopeInfo")?,
            script_type: instance_type("type_Script")?,
            shared: value("class_JSFunction__shared")?,
            context: value("class_JSFunction__context")?,
            name_or_scope: value("class_SharedFunctionInfo__name_or_scope_info")?,
            script: value("class_SharedFunctionInfo__script")
                .or_else(|| value("class_SharedFunctionInfo__script_or_debug_info"))?,
            first_local: value("scopeinfo_idx_first_vars")?,
        })
    }
}

pub(super) struct Heap {
    memory: Memory,
    layout: Layout,
}

impl Heap {
    /// `modules` are those of the process that may hold V8.
    pub fn find(pid: u32, modules: &[MappedRange]) -> Option<Self> {
        let memory = Memory::open(pid, MAX_BYTES_READ)?;
        let layout = modules.iter().find_map(|module| {
            Layout::read(&memory, &variables(&module.as_module(pid), &["v8dbg_"])?)
        })?;
        Some(Self { memory, layout })
    }

    fn field(&self, holder: u64, offset: u64) -> Option<u64> {
        object(self.memory.word(holder, offset)?)
    }

    fn instance_type(&self, address: u64) -> Option<u16> {
        self.memory
            .u16(self.field(address, 0)?, field::INSTANCE_TYPE)
    }

    /// What all the closures of a function share. `None` if the word cannot be read as a function.
    pub fn shared_part(&self, function: u64) -> Option<u64> {
        self.memory.renew_budget(MAX_BYTES_READ);
        self.field(object(function)?, self.layout.shared)
    }

    /// Whether the word is a function that can run in this context. Two words of a C++ frame are
    /// not, and nor are those whose objects have been moved or collected since the sample.
    pub fn runs_in(&self, function: u64, context: u64) -> bool {
        const MAX_NESTED_SCOPES: usize = 16;
        let own_context = object(function)
            .filter(|&function| {
                self.instance_type(function)
                    .is_some_and(|kind| self.layout.function_types.contains(&kind))
            })
            .and_then(|function| self.field(function, self.layout.context));
        let outwards = std::iter::successors(object(context), |&inner| {
            self.field(inner, field::PREVIOUS_CONTEXT)
        });
        own_context.is_some_and(|own| {
            outwards
                .take(MAX_NESTED_SCOPES)
                .any(|context| context == own)
        })
    }

    /// A function's name, and the file and line at which it starts. `None` for one of V8's own.
    pub fn describe(&self, shared: u64) -> Option<SymbolFrame> {
        let of_type = |kind| move |&address: &u64| self.instance_type(address) == Some(kind);
        let script = self
            .field(shared, self.layout.script)
            .filter(of_type(self.layout.script_type))?;
        let scope = self
            .field(shared, self.layout.name_or_scope)
            .filter(of_type(self.layout.scope_type))?;
        let (name, position) = self.name_and_position(scope)?;
        let file = self
            .field(script, field::SCRIPT_NAME)
            .and_then(|name| self.text(name))
            .unwrap_or_default();
        let line = || {
            let before =
                self.letters(self.field(script, field::SCRIPT_SOURCE)?, 0, position?, 0)?;
            u32::try_from(
                1 + before
                    .iter()
                    .filter(|&&letter| letter == u16::from(b'\n'))
                    .count(),
            )
            .ok()
        };
        Some(SymbolFrame {
            symbol: name.unwrap_or_else(|| "(anonymous)".to_owned()),
            line: line().unwrap_or(0),
            file: file.trim_start_matches("file://").to_owned(),
        })
    }

    /// After a scope's locals come the function's name, a number, the name that it was assigned to,
    /// and in older versions its position.
    fn name_and_position(&self, scope: u64) -> Option<(Option<String>, Option<u64>)> {
        /// With so many locals, their names are in a table of their own.
        const MANY_LOCALS: u64 = 75;
        let word = |index: u64| self.memory.word(scope, (1 + index) * WORD);
        let name = |index| {
            self.text(object(word(index)?)?)
                .filter(|name| !name.is_empty())
        };
        let locals = small_integer(word(field::LOCAL_COUNT)?)?;
        let first = self.layout.first_local;
        let has_table = locals >= MANY_LOCALS && name(first).is_none();
        let rest = first + locals + if has_table { 1 } else { locals };
        let has_assigned_name = object(word(rest + 2)?).is_some();
        let position = match first > field::POSITION {
            true => field::POSITION,
            false => rest + 2 + u64::from(has_assigned_name),
        };
        Some((
            name(rest).or_else(|| name(rest + 2)),
            word(position).and_then(small_integer),
        ))
    }

    fn text(&self, address: u64) -> Option<String> {
        let letters = self.letters(address, 0, self.length(address)?.min(MAX_NAME_LENGTH), 0)?;
        Some(String::from_utf16_lossy(&letters))
    }

    fn length(&self, text: u64) -> Option<u64> {
        self.memory.u32(text, field::STRING_LENGTH).map(u64::from)
    }

    /// So many letters of a string, from an index on.
    fn letters(&self, text: u64, start: u64, count: u64, depth: u32) -> Option<Vec<u16>> {
        let kind = self
            .instance_type(text)
            .filter(|&kind| kind < string::FIRST_OTHER_TYPE)?;
        if start + count > self.length(text)? || depth > MAX_STRING_DEPTH {
            return None;
        }
        let part = |offset, start, count| match count {
            0 => Some(Vec::new()),
            _ => self.letters(self.field(text, offset)?, start, count, depth + 1),
        };
        let rest = || self.memory.word(text, field::STRING_REST);
        let address = match kind & string::KIND_BITS {
            string::PLAIN => text + field::STRING_CONTENT,
            string::EXTERNAL if kind & string::LACKS_ADDRESS == 0 => rest()?,
            string::ALIAS => return part(field::STRING_CONTENT, start, count),
            string::SLICE => {
                return part(
                    field::STRING_CONTENT,
                    start + small_integer(rest()?)?,
                    count,
                );
            }
            string::JOINED => {
                let split = self.length(self.field(text, field::STRING_CONTENT)?)?;
                let in_first = split.saturating_sub(start).min(count);
                let first = part(field::STRING_CONTENT, start, in_first)?;
                let second = part(
                    field::STRING_REST,
                    start.saturating_sub(split),
                    count - in_first,
                )?;
                return Some([first, second].concat());
            }
            _ => return None,
        };
        Some(match kind & string::IS_LATIN_1 {
            0 => (self
                .memory
                .bytes(address, 2 * start, 2 * count)?
                .as_chunks()
                .0
                .iter())
            .map(|&pair| u16::from_le_bytes(pair))
            .collect(),
            _ => self
                .memory
                .bytes(address, start, count)?
                .into_iter()
                .map(u16::from)
                .collect(),
        })
    }
}
