//! Reads CPython's objects from its memory: their types, attributes and items.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;

use super::interpreter::Interpreter;

const WORD: u64 = 8;
/// Fields and items past so many are not looked at.
const MAX_FIELDS: u64 = 128;
const MAX_ITEMS: u64 = 4096;
const MAX_TYPES: usize = 4096;

mod field {
    pub const TYPE: u64 = 8;
    pub const FIRST: u64 = 16;
    pub const LENGTH: u64 = 16;
    pub const LIST_ITEMS: u64 = 24;
    pub const SET_MASK: u64 = 32;
    pub const SET_ENTRIES: u64 = 40;
    pub const TYPE_NAME: u64 = 24;
    pub const TYPE_SIZE: u64 = 32;
    pub const TYPE_FLAGS: u64 = 168;
    pub const DICT_KEYS: u64 = 32;
    pub const DICT_VALUES: u64 = 40;
    pub const KEYS_INDEX_BITS: u64 = 9;
    pub const KEYS_COUNT: u64 = 24;
    pub const KEYS_INDEX: u64 = 32;
    /// These are counted back from the object.
    pub const MANAGED_DICT: u64 = 24;
    pub const VALUES_IN_3_11: u64 = 32;
}

struct Type {
    name: String,
    size: u64,
    flags: u64,
}

/// An address at which there seems to be an object.
#[derive(Clone)]
pub(super) struct Object {
    pub address: u64,
    of_type: Rc<Type>,
}

impl Object {
    /// Such as `tuple` or `_asyncio.Task`.
    pub fn type_name(&self) -> &str {
        &self.of_type.name
    }
}

pub(super) struct Objects {
    pub interpreter: Interpreter,
    types: RefCell<HashMap<u64, Option<Rc<Type>>>>,
}

impl Objects {
    pub fn new(interpreter: Interpreter) -> Self {
        Self {
            interpreter,
            types: RefCell::default(),
        }
    }

    pub fn at(&self, address: u64) -> Option<Object> {
        const MAX_NAME_BYTES: u64 = 128;
        let memory = &self.interpreter.memory;
        let of_type = memory
            .pointer(address, field::TYPE)
            .filter(|_| address.is_multiple_of(WORD))?;
        let read = || {
            Some(Rc::new(Type {
                name: memory
                    .c_string(memory.pointer(of_type, field::TYPE_NAME)?, MAX_NAME_BYTES)?,
                size: memory.word(of_type, field::TYPE_SIZE)?,
                flags: memory.word(of_type, field::TYPE_FLAGS)?,
            }))
        };
        let mut types = self.types.borrow_mut();
        if types.len() >= MAX_TYPES {
            types.clear();
        }
        Some(Object {
            address,
            of_type: types.entry(of_type).or_insert_with(read).clone()?,
        })
    }

    /// The one that a field of another points to.
    pub fn field(&self, object: &Object, offset: u64) -> Option<Object> {
        self.at(self.interpreter.memory.pointer(object.address, offset)?)
    }

    /// The words of its own structure, which has its slots.
    pub fn fields(&self, object: &Object) -> Vec<u64> {
        let count = object.of_type.size.saturating_sub(field::FIRST) / WORD;
        self.words(object.address, field::FIRST, count.min(MAX_FIELDS))
            .unwrap_or_default()
    }

    /// The objects in its fields and in its dictionary.
    pub fn attributes(&self, object: &Object) -> Vec<Object> {
        self.among(
            [
                self.fields(object),
                self.dictionary_of(object).unwrap_or_default(),
            ]
            .concat(),
        )
    }

    /// Those of a tuple, a list or a set. Of a long one, the first.
    pub fn items(&self, object: &Object) -> Vec<Object> {
        let memory = &self.interpreter.memory;
        let word = |offset| memory.word(object.address, offset);
        let words = || match object.type_name() {
            "tuple" => self.words(object.address, object.of_type.size, word(field::LENGTH)?),
            "list" => self.words(word(field::LIST_ITEMS)?, 0, word(field::LENGTH)?),
            "set" => {
                let count = word(field::SET_MASK)?.saturating_add(1).saturating_mul(2);
                let entries = self.words(word(field::SET_ENTRIES)?, 0, count)?;
                Some(entries.into_iter().step_by(2).collect())
            }
            _ => None,
        };
        self.among(words().unwrap_or_default())
    }

    pub fn among(&self, words: Vec<u64>) -> Vec<Object> {
        words
            .into_iter()
            .filter(|&word| word != 0)
            .filter_map(|word| self.at(word))
            .collect()
    }

    fn words(&self, base: u64, offset: u64, count: u64) -> Option<Vec<u64>> {
        self.interpreter
            .memory
            .words(base, offset, count.min(MAX_ITEMS))
    }

    /// An instance has a dictionary only once it needs one, and until then only an array of values.
    fn dictionary_of(&self, object: &Object) -> Option<Vec<u64>> {
        const HAS_INLINE_VALUES: u64 = 1 << 2;
        const HAS_MANAGED_DICT: u64 = 1 << 4;
        let Type { size, flags, .. } = *object.of_type;
        if flags & HAS_MANAGED_DICT == 0 {
            return None;
        }
        let before = |bytes| {
            self.interpreter
                .memory
                .pointer(object.address.checked_sub(bytes)?, 0)
        };
        match (
            self.interpreter.minor_version(),
            before(field::MANAGED_DICT),
        ) {
            (12, Some(tagged)) if tagged & 1 == 1 => self.values(tagged.checked_add(1)?),
            (_, Some(dictionary)) => self.entries(dictionary),
            (11, None) => self.values(before(field::VALUES_IN_3_11)?),
            (13.., None) if flags & HAS_INLINE_VALUES != 0 => {
                self.values(object.address.checked_add(size)?)
            }
            _ => None,
        }
    }

    /// A dictionary's values, perhaps with its keys.
    fn entries(&self, dictionary: u64) -> Option<Vec<u64>> {
        let memory = &self.interpreter.memory;
        if let Some(values) = memory.pointer(dictionary, field::DICT_VALUES) {
            return self.values(values);
        }
        let keys = memory.pointer(dictionary, field::DICT_KEYS)?;
        let index_bytes = 1_u32.checked_shl(memory.u8(keys, field::KEYS_INDEX_BITS)?.into())?;
        let count = memory.word(keys, field::KEYS_COUNT)?.min(MAX_FIELDS);
        self.words(keys, field::KEYS_INDEX + u64::from(index_bytes), 2 * count)
    }

    fn values(&self, values: u64) -> Option<Vec<u64>> {
        let memory = &self.interpreter.memory;
        if self.interpreter.minor_version() >= 13 {
            // The array starts with its capacity.
            return self.words(values, WORD, memory.u8(values, 0)?.into());
        }
        // Before the array is the number of its values, and before that their indexes.
        let count = u64::from(memory.u8(values.checked_sub(2)?, 0)?);
        let indexes = memory.bytes(values.checked_sub(2 + count)?, 0, count)?;
        indexes
            .into_iter()
            .map(|index| memory.word(values, u64::from(index) * WORD))
            .collect()
    }
}
