//! A track's stacks, as the tree that the format stores. A large profile's has millions of rows.

use std::cell::RefCell;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

/// A list whose items are made as they are written. It can be written once.
pub(super) struct LazyList<Items>(RefCell<Items>);

impl<Items> LazyList<Items> {
    pub fn new(items: Items) -> Self {
        Self(RefCell::new(items))
    }
}

impl<Items: Iterator<Item: Serialize>> Serialize for LazyList<Items> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(&mut *self.0.borrow_mut())
    }
}

#[derive(Default)]
pub(super) struct StackTree {
    /// The caller's row plus one, or 0 for none, and the frame.
    rows: Vec<(u32, u32)>,
    index: HashTable<u32>,
    hasher: RandomState,
}

impl StackTree {
    /// The row of a stack's innermost frame. `frames` are outermost first, and there is at least one.
    pub fn add(&mut self, frames: impl Iterator<Item = u32>) -> u32 {
        let Self {
            rows,
            index,
            hasher,
        } = self;
        let after_innermost = frames.fold(0, |caller, frame| {
            let key = (caller, frame);
            let entry = index.entry(
                hasher.hash_one(key),
                |&row| rows[row as usize] == key,
                |&row| hasher.hash_one(rows[row as usize]),
            );
            let row = *entry.or_insert(rows.len() as u32).get();
            if row as usize == rows.len() {
                rows.push(key);
            }
            row + 1
        });
        after_innermost - 1
    }
}

impl Serialize for StackTree {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut table = serializer.serialize_map(None)?;
        table.serialize_entry("length", &self.rows.len())?;
        table.serialize_entry(
            "prefix",
            &LazyList::new(self.rows.iter().map(|(caller, _)| caller.checked_sub(1))),
        )?;
        table.serialize_entry(
            "frame",
            &LazyList::new(self.rows.iter().map(|(_, frame)| frame)),
        )?;
        table.end()
    }
}
