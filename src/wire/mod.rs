//! Walks the fields of a protobuf message without copying them.

pub(crate) mod in_order;

/// A field's key is its number, and below that one of these kinds of value.
pub(crate) const KIND_BITS: u32 = 3;
const KIND_MASK: u64 = (1 << KIND_BITS) - 1;
const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
pub(crate) const LENGTH_DELIMITED: u64 = 2;
const FIXED_32: u64 = 5;
/// Each byte of a varint has seven bits of it, and one that says whether more follow.
const MORE_FOLLOW: u8 = 0x80;
const LONGEST_VARINT: usize = 10;

/// Why bytes are not a protobuf message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum WireError {
    #[error("is cut short")]
    Cut,
    #[error("is not valid protobuf")]
    Malformed,
}

const fn key(field: u64, kind: u64) -> u64 {
    field << KIND_BITS | kind
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Value<'a> {
    Number(u64),
    Bytes(&'a [u8]),
    /// A 32- or 64-bit value. No field that is read is one.
    Fixed,
}

/// The part of a message that has not been read yet.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wire<'a>(pub &'a [u8]);

impl<'a> Wire<'a> {
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    #[inline(always)]
    pub fn varint(&mut self) -> Result<u64, WireError> {
        // Location ids are most of a profile, and their lengths are as good as random, so those
        // of up to three bytes are decoded without branching on the length.
        if let Some(&word) = self.0.first_chunk::<4>() {
            let word = u32::from_le_bytes(word);
            let last_bytes = !word & 0x0080_8080;
            if last_bytes != 0 {
                let word = word & (last_bytes ^ (last_bytes - 1));
                self.0 = &self.0[last_bytes.trailing_zeros() as usize / 8 + 1..];
                return Ok(u64::from(
                    word & 0x7f | (word & 0x7f00) >> 1 | (word & 0x7f_0000) >> 2,
                ));
            }
        }
        self.long_varint()
    }

    /// The same for a number of any length. Up to eight bytes are read at once.
    #[inline(always)]
    fn long_varint(&mut self) -> Result<u64, WireError> {
        if let Some((number, length)) = self.0.first_chunk().copied().and_then(word_varint) {
            self.0 = &self.0[length..];
            return Ok(number);
        }
        let mut number = 0;
        for index in 0..LONGEST_VARINT {
            let byte = *self.0.get(index).ok_or(WireError::Cut)?;
            number |= u64::from(byte & !MORE_FOLLOW) << (7 * index);
            if byte < MORE_FOLLOW {
                self.0 = &self.0[index + 1..];
                return Ok(number);
            }
        }
        Err(WireError::Malformed)
    }

    /// The same for a key or a length, which nearly always has one byte.
    #[inline(always)]
    fn short_varint(&mut self) -> Result<u64, WireError> {
        match *self.0 {
            [low @ ..MORE_FOLLOW, ref rest @ ..] => {
                self.0 = rest;
                Ok(low.into())
            }
            [low, high @ ..MORE_FOLLOW, ref rest @ ..] => {
                self.0 = rest;
                Ok(u64::from(low & !MORE_FOLLOW) | u64::from(high) << 7)
            }
            _ => {
                let (number, length) = self.peek_varint()?;
                self.0 = &self.0[length as usize..];
                Ok(number)
            }
        }
    }

    /// The next varint and its length. It takes a copy, so that the caller's stays in registers.
    #[inline(never)]
    fn peek_varint(mut self) -> Result<(u64, u8), WireError> {
        let before = self.0.len();
        let number = self.long_varint()?;
        Ok((number, (before - self.0.len()) as u8))
    }

    /// The string or message whose key has just been read.
    #[inline(always)]
    fn bytes(&mut self) -> Result<&'a [u8], WireError> {
        let length = self.short_varint()?;
        self.take(length)
    }

    #[inline(always)]
    fn take(&mut self, length: u64) -> Result<&'a [u8], WireError> {
        let length = usize::try_from(length).map_err(|_| WireError::Cut)?;
        let (taken, rest) = self.0.split_at_checked(length).ok_or(WireError::Cut)?;
        self.0 = rest;
        Ok(taken)
    }

    /// As much as is there of a message in field 1 at the start, and whether that is all of it.
    pub fn first_message(mut self) -> Option<(Self, bool)> {
        self.varint()
            .ok()
            .filter(|&first| first == key(1, LENGTH_DELIMITED))?;
        let length = self.varint().ok()?;
        Some(
            self.take(length)
                .map_or((self, false), |whole| (Self(whole), true)),
        )
    }

    /// The number of the next field, if even that much is there.
    pub fn peek_number(mut self) -> Option<u64> {
        self.varint().ok().map(|key| key >> KIND_BITS)
    }

    /// The fields up to the end, or up to the first fault.
    #[inline]
    pub fn fields(mut self) -> impl Iterator<Item = Result<(u64, Value<'a>), WireError>> {
        std::iter::from_fn(move || {
            (!self.is_empty()).then(|| self.field().inspect_err(|_| self.0 = &[]))
        })
    }

    /// How many bytes the whole fields at the start have, and why no more follow.
    pub fn whole_fields(self) -> (usize, WireError) {
        let mut rest = self;
        loop {
            let length = self.0.len() - rest.0.len();
            if let Err(fault) = rest.field() {
                return (length, fault);
            }
        }
    }

    /// The values of the fields 1 to `N`. One that is missing is 0.
    #[inline(always)]
    pub fn first_fields<const N: usize>(mut self) -> Result<[Value<'a>; N], WireError> {
        let mut values = [Value::Number(0); N];
        while !self.is_empty() {
            let (number, value) = self.field()?;
            if number <= N as u64 {
                values[number as usize - 1] = value;
            }
        }
        Ok(values)
    }

    /// The next field's number and value.
    #[inline(always)]
    pub fn field(&mut self) -> Result<(u64, Value<'a>), WireError> {
        let key = self.short_varint()?;
        let value = match key & KIND_MASK {
            _ if key >> KIND_BITS == 0 => return Err(WireError::Malformed),
            LENGTH_DELIMITED => Value::Bytes(self.bytes()?),
            VARINT => Value::Number(self.short_varint()?),
            kind => self.take(fixed_bytes(kind)?).map(|_| Value::Fixed)?,
        };
        Ok((key >> KIND_BITS, value))
    }

    /// The next field if it is this one, which is a string or a message and has a number below 16.
    /// That is quicker than [`Self::field`]. Returns its length, and all bytes from its start on.
    #[inline(always)]
    pub fn next_with_rest(&mut self, field: u64) -> Result<Option<(usize, &'a [u8])>, WireError> {
        match *self.0 {
            [first, ref rest @ ..] if first == key(field, LENGTH_DELIMITED) as u8 => self.0 = rest,
            _ => return Ok(None),
        }
        let length = self.short_varint()?;
        let onward = self.0;
        Ok(Some((self.take(length)?.len(), onward)))
    }
}

/// Few messages have such fields. Out of line, they leave the usual kinds to plain branches.
#[cold]
#[inline(never)]
fn fixed_bytes(kind: u64) -> Result<u64, WireError> {
    match kind {
        FIXED_64 => Ok(8),
        FIXED_32 => Ok(4),
        _ => Err(WireError::Malformed),
    }
}

/// The varint that starts these bytes and its length, if it ends within them.
#[inline(always)]
fn word_varint(bytes: [u8; 8]) -> Option<(u64, usize)> {
    let word = u64::from_le_bytes(bytes);
    let last_bytes = !word & u64::from_le_bytes([MORE_FOLLOW; 8]);
    if last_bytes == 0 {
        return None;
    }
    let number = join_sevens(word & (last_bytes ^ (last_bytes - 1)));
    Some((number, last_bytes.trailing_zeros() as usize / 8 + 1))
}

/// Joins the low seven bits of each byte: in pairs, in fours, and then all.
#[inline(always)]
fn join_sevens(word: u64) -> u64 {
    let pairs = word & 0x007f_007f_007f_007f | (word & 0x7f00_7f00_7f00_7f00) >> 1;
    let fours = pairs & 0x0000_3fff_0000_3fff | (pairs & 0x3fff_0000_3fff_0000) >> 2;
    fours & 0x0fff_ffff | (fours >> 32) << 28
}

impl<'a> Value<'a> {
    /// 0 if it is no number.
    pub fn number(self) -> u64 {
        match self {
            Self::Number(number) => number,
            Self::Bytes(_) | Self::Fixed => 0,
        }
    }

    /// Empty if it is no string or message.
    pub fn bytes(self) -> &'a [u8] {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Number(_) | Self::Fixed => &[],
        }
    }

    /// Visits the numbers of a repeated field, packed or not.
    #[inline(always)]
    pub fn for_each_number<E: From<WireError>>(
        self,
        mut visit: impl FnMut(u64) -> Result<(), E>,
    ) -> Result<(), E> {
        match self {
            Self::Number(number) => visit(number),
            Self::Bytes(packed) => {
                let mut packed = Wire(packed);
                while !packed.is_empty() {
                    visit(packed.varint()?)?;
                }
                Ok(())
            }
            Self::Fixed => Err(WireError::Malformed.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_read_a_varint_agrees_with_prost_at_every_length() {
        let numbers = (0..u64::BITS).flat_map(|bit| [1 << bit, u64::MAX >> bit]);
        for number in numbers.chain([0, 0x0123_4567_89ab_cdef >> 8]) {
            for following in 0..10 {
                let mut bytes = Vec::new();
                prost::encoding::encode_varint(number, &mut bytes);
                let length = bytes.len();
                bytes.resize(length + following, u8::MAX);
                for read in [Wire::varint, Wire::short_varint, Wire::long_varint] {
                    let mut rest = Wire(&bytes);
                    assert_eq!(read(&mut rest), Ok(number));
                    assert_eq!(rest.0.len(), following);
                    assert_eq!(read(&mut Wire(&bytes[..length - 1])), Err(WireError::Cut));
                }
            }
        }
    }
}
