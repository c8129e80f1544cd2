//! Walks the fields of a protobuf message without copying them.

/// A field's key is its number, and below that one of these kinds of value.
pub(crate) const KIND_BITS: u32 = 3;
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
        let mut number = 0;
        for (index, &byte) in self.0.iter().take(LONGEST_VARINT).enumerate() {
            number |= u64::from(byte & !MORE_FOLLOW) << (7 * index);
            if byte < MORE_FOLLOW {
                self.0 = &self.0[index + 1..];
                return Ok(number);
            }
        }
        Err(if self.0.len() < LONGEST_VARINT {
            WireError::Cut
        } else {
            WireError::Malformed
        })
    }

    /// The same for a key or a length, which nearly always has one byte.
    #[inline(always)]
    fn short_varint(&mut self) -> Result<u64, WireError> {
        match *self.0 {
            [byte @ ..MORE_FOLLOW, ref rest @ ..] => {
                self.0 = rest;
                Ok(byte.into())
            }
            _ => self.varint(),
        }
    }

    #[inline(always)]
    fn take(&mut self, length: u64) -> Result<&'a [u8], WireError> {
        usize::try_from(length)
            .ok()
            .and_then(|length| self.0.split_off(..length))
            .ok_or(WireError::Cut)
    }

    /// As much as is there of a message in field 1 at the start, and whether that is all of it.
    pub fn first_message(mut self) -> Option<(Self, bool)> {
        self.varint()
            .ok()
            .filter(|&key| key == 1 << KIND_BITS | LENGTH_DELIMITED)?;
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
        let value = match key & ((1 << KIND_BITS) - 1) {
            _ if key >> KIND_BITS == 0 => return Err(WireError::Malformed),
            VARINT => Value::Number(self.short_varint()?),
            FIXED_64 => self.take(8).map(|_| Value::Fixed)?,
            LENGTH_DELIMITED => {
                let length = self.short_varint()?;
                Value::Bytes(self.take(length)?)
            }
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
