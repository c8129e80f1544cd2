//! Typed ids, and tables that store each distinct value once.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// Declares a dense `u32` id, and lets it index a `Vec` of the row type if one is given.
macro_rules! id {
    ($(#[$doc:meta])* $visibility:vis $name:ident $(=> $row:ty)?) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(pub(crate) u32);

        #[allow(dead_code, reason = "not every id needs both conversions")]
        impl $name {
            pub(crate) fn new(index: usize) -> Self {
                Self(index as u32)
            }

            /// The id's index among its kind, from 0 and without gaps.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
        $(
        impl std::ops::Index<$name> for Vec<$row> {
            type Output = $row;
            fn index(&self, id: $name) -> &$row {
                &self[id.index()]
            }
        }

        impl std::ops::IndexMut<$name> for Vec<$row> {
            fn index_mut(&mut self, id: $name) -> &mut $row {
                &mut self[id.index()]
            }
        }
        )?
    };
}
pub(crate) use id;

/// A map by a few ids, for the tables that every event looks into.
pub(crate) type IdMap<K, V> = foldhash::HashMap<K, V>;

/// Distinct slices, numbered from 0 in the order they were first seen. The empty slice is 0.
#[derive(Clone, Debug)]
pub(crate) struct Slices<T> {
    items: Vec<T>,
    /// Slice `n` is `items[bounds[n]..bounds[n + 1]]`.
    bounds: Vec<usize>,
    table: HashTable<u32>,
    hasher: RandomState,
}

impl<T> Default for Slices<T> {
    fn default() -> Self {
        Self {
            items: Vec::new(),
            bounds: vec![0, 0],
            table: HashTable::new(),
            hasher: RandomState::default(),
        }
    }
}

impl<T: Copy + Eq + Hash> Slices<T> {
    pub fn intern(&mut self, slice: &[T]) -> u32 {
        if slice.is_empty() {
            return 0;
        }
        let hash = self.hasher.hash_one(slice);
        if let Some(&number) = self.table.find(hash, |&number| self.get(number) == slice) {
            return number;
        }
        self.add(hash, slice)
    }

    /// Makes room for so many more items. Room that is never written costs nothing, whereas growing
    /// copies.
    pub fn reserve(&mut self, items: usize) {
        self.items.reserve_exact(items);
    }

    fn add(&mut self, hash: u64, slice: &[T]) -> u32 {
        let number = self.len() as u32;
        self.items.extend_from_slice(slice);
        self.bounds.push(self.items.len());
        let Self {
            items,
            bounds,
            table,
            hasher,
        } = self;
        table.insert_unique(hash, number, |&n| {
            hasher.hash_one(&items[bounds[n as usize]..bounds[n as usize + 1]])
        });
        number
    }

    pub fn get(&self, number: u32) -> &[T] {
        &self.items[self.bounds[number as usize]..self.bounds[number as usize + 1]]
    }

    /// In the order of their numbers.
    pub fn iter(&self) -> impl Iterator<Item = &[T]> {
        self.bounds
            .array_windows()
            .map(|&[start, end]| &self.items[start..end])
    }

    /// How many slices there are, the empty one included.
    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }
}

id! {
    /// A string in [`Strings`]. Equal ids mean equal text, and the default is the empty string.
    pub(crate) StrId
}

/// Distinct strings.
#[derive(Clone, Debug)]
pub(crate) struct Strings {
    text: String,
    bounds: Vec<usize>,
    table: HashTable<StrId>,
    hasher: RandomState,
}

impl Default for Strings {
    fn default() -> Self {
        Self {
            text: String::new(),
            bounds: vec![0, 0],
            table: HashTable::new(),
            hasher: RandomState::default(),
        }
    }
}

impl Strings {
    pub fn intern(&mut self, string: &str) -> StrId {
        if string.is_empty() {
            return StrId::default();
        }
        let hash = self.hasher.hash_one(string);
        if let Some(&id) = self.table.find(hash, |&id| &self[id] == string) {
            return id;
        }
        let id = StrId::new(self.len());
        self.text.push_str(string);
        self.bounds.push(self.text.len());
        let Self {
            text,
            bounds,
            table,
            hasher,
        } = self;
        table.insert_unique(hash, id, |id| {
            hasher.hash_one(&text[bounds[id.index()]..bounds[id.index() + 1]])
        });
        id
    }

    /// The id of a string that is here already.
    pub fn find(&self, string: &str) -> Option<StrId> {
        let hash = self.hasher.hash_one(string);
        self.table.find(hash, |&id| &self[id] == string).copied()
    }

    /// How many strings there are, the empty one included.
    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }
}

impl std::ops::Index<StrId> for Strings {
    type Output = str;

    fn index(&self, id: StrId) -> &str {
        &self.text[self.bounds[id.index()]..self.bounds[id.index() + 1]]
    }
}
