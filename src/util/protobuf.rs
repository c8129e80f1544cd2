//! Walks the fields of a protobuf message without copying them.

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
        // Most are keys, lengths and ids of up to three bytes. Their lengths are as good as random, so
        // they are decoded without branching on the length.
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

    /// Reads a varint of any length, a byte at a time.
    fn long_varint(&mut self) -> Result<u64, WireError> {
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
        let key = self.varint()?;
        let value = match key & KIND_MASK {
            _ if key >> KIND_BITS == 0 => return Err(WireError::Malformed),
            LENGTH_DELIMITED => {
                let length = self.varint()?;
                Value::Bytes(self.take(length)?)
            }
            VARINT => Value::Number(self.varint()?),
            FIXED_64 => self.take(8).map(|_| Value::Fixed)?,
            FIXED_32 => self.take(4).map(|_| Value::Fixed)?,
            _ => return Err(WireError::Malformed),
        };
        Ok((key >> KIND_BITS, value))
    }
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
                for read in [Wire::varint, Wire::long_varint] {
                    let mut rest = Wire(&bytes);
                    assert_eq!(read(&mut rest), Ok(number));
                    assert_eq!(rest.0.len(), following);
                    assert_eq!(read(&mut Wire(&bytes[..length - 1])), Err(WireError::Cut));
                }
            }
        }
    }
}
