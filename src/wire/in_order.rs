//! The fastest way to read a short message: its fields in the order in which they are usually
//! written, and with no look at where it ends until they have all been taken.

use super::{KIND_BITS, KIND_MASK, LENGTH_DELIMITED, MORE_FOLLOW, VARINT, Wire, key, word_varint};

/// A message must be shorter than this.
const REACH: usize = 128;
const WORD_BYTES: usize = 8;

/// A method gives `None` if another field comes next. What was taken counts only once
/// [`Self::end`] agrees; if it does not, the message must be read as a [`Wire`].
#[derive(Clone, Copy)]
pub(crate) struct InOrder<'a> {
    /// The message and what follows it. The size is fixed, so that no read needs a check.
    window: &'a [u8; REACH + 2 * WORD_BYTES],
    at: usize,
    end: usize,
}

impl<'a> InOrder<'a> {
    /// The message is the first `length` of the bytes. `None` if it is too long, or if too few
    /// bytes follow it.
    #[inline(always)]
    pub fn new(bytes: &'a [u8], length: usize) -> Option<Self> {
        let window = bytes.first_chunk().filter(|_| length < REACH)?;
        Some(Self {
            window,
            at: 0,
            end: length,
        })
    }

    /// `Some` if the fields that were taken are the whole message, and no more than that.
    #[inline(always)]
    pub fn end(self) -> Option<()> {
        (self.at == self.end).then_some(())
    }

    /// The fields that were not taken, for reading them in any order.
    #[inline(always)]
    pub fn rest(self) -> Option<Wire<'a>> {
        self.window.get(self.at..self.end).map(Wire)
    }

    #[inline(always)]
    pub fn number(&mut self, field: u64) -> Option<u64> {
        self.key(field, VARINT)?;
        Some(self.short_varint(1))
    }

    /// For a number that is always long, such as a time.
    #[inline(always)]
    pub fn long_number(&mut self, field: u64) -> Option<u64> {
        self.key(field, VARINT)?;
        Some(self.long_varint(1))
    }

    /// Also `None` if they go far past the message's end, and then so is [`Self::end`].
    #[inline(always)]
    pub fn bytes(&mut self, field: u64) -> Option<&'a [u8]> {
        self.key(field, LENGTH_DELIMITED)?;
        Some(self.take(1).rest()?.0)
    }

    /// A message in any field, with the number of that field.
    #[inline(always)]
    pub fn message(&mut self) -> Option<(u64, Self)> {
        let mut rest = *self;
        let key = rest.short_varint(0);
        if key & KIND_MASK != LENGTH_DELIMITED || key >> KIND_BITS == 0 {
            return None;
        }
        let message = rest.take(0);
        *self = rest;
        Some((key >> KIND_BITS, message))
    }

    /// `Some` if this key comes next. It is not taken. The field's number is below 16.
    #[inline(always)]
    fn key(&self, field: u64, kind: u64) -> Option<()> {
        (self.ahead(0)[0] == key(field, kind) as u8).then_some(())
    }

    /// The bytes after the next `skipped`, which is 0 or 1. Past the reach they are the wrong ones,
    /// but then the message's end has been passed too.
    #[inline(always)]
    fn ahead(&self, skipped: usize) -> &'a [u8; WORD_BYTES] {
        self.window[self.at % REACH + skipped..]
            .first_chunk()
            .expect("two words follow the reach")
    }

    /// Takes a length, and so many bytes. One beyond the reach only needs to pass the end.
    #[inline(always)]
    fn take(&mut self, skipped: usize) -> Self {
        let length = self.short_varint(skipped).min(REACH as u64);
        let start = self.at;
        self.at += length as usize;
        Self {
            at: start,
            end: self.at,
            ..*self
        }
    }

    #[inline(always)]
    fn short_varint(&mut self, skipped: usize) -> u64 {
        match *self.ahead(skipped) {
            [low @ ..MORE_FOLLOW, ..] => {
                self.at += skipped + 1;
                low.into()
            }
            [low, high @ ..MORE_FOLLOW, ..] => {
                self.at += skipped + 2;
                u64::from(low & !MORE_FOLLOW) | u64::from(high) << 7
            }
            _ => self.long_varint(skipped),
        }
    }

    /// One of over eight bytes is not read: `at` moves past the end, so that [`Self::end`] fails.
    #[inline(always)]
    fn long_varint(&mut self, skipped: usize) -> u64 {
        let (number, length) = word_varint(*self.ahead(skipped)).unwrap_or((0, REACH));
        self.at += skipped + length;
        number
    }
}
