//! What the readers of JSON profiles share.

use std::io::{BufRead, Read};

use memchr::memmem;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Number;

use crate::messages::limits::{check_depth, check_profile_size};
use crate::messages::{Error, ErrorKind, Result};
use crate::util::limits::{MAX_PROFILE_BYTES, MAX_UNFOLDED_FRAMES};

/// A whole number. To JSON, `7.0` is one too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "Number", bound = "T: TryFrom<i64>")]
pub(crate) struct Whole<T>(pub T);

impl<T: TryFrom<i64>> TryFrom<Number> for Whole<T> {
    type Error = String;

    fn try_from(number: Number) -> Result<Self, String> {
        let with_point = number
            .as_f64()
            .filter(|&float| float as i64 as f64 == float);
        let whole = number.as_i64().or(with_point.map(|float| float as i64));
        whole
            .and_then(|whole| T::try_from(whole).ok().map(Self))
            .ok_or_else(|| format!("{number} is no valid id, count or line number"))
    }
}

/// Whether a text starts an object, and has this key.
pub(super) fn has_key(head: &[u8], key: &str) -> bool {
    head.trim_ascii_start().starts_with(b"{")
        && memmem::find(head, format!("\"{key}\"").as_bytes()).is_some()
}

/// All of a profile that is text.
pub(crate) fn whole_text(text: &mut dyn BufRead) -> Result<String> {
    let mut bytes = Vec::new();
    check_profile_size(text.take(MAX_PROFILE_BYTES + 1).read_to_end(&mut bytes)? as u64)?;
    Ok(String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}

pub(crate) fn parse<T: DeserializeOwned>(text: &mut dyn BufRead, format: &str) -> Result<T> {
    serde_json::from_str(&whole_text(text)?).map_err(|fault| damaged(format, &fault.to_string()))
}

pub(crate) fn damaged(format: &str, fault: &str) -> Error {
    Error::new(
        ErrorKind::Damaged,
        format!("the {format} is cut or damaged ({fault}); export it again"),
    )
}

/// A small file can describe stacks of any total size, so their frames are counted.
#[derive(Default)]
pub(crate) struct FrameBudget(usize);

impl FrameBudget {
    pub fn spend(&mut self, depth: usize) -> Result<()> {
        check_depth(depth)?;
        self.0 += depth;
        if self.0 <= MAX_UNFOLDED_FRAMES {
            return Ok(());
        }
        let text =
            format!("its stacks have more frames in all than the limit of {MAX_UNFOLDED_FRAMES}");
        Err(Error::new(ErrorKind::TooLarge, text))
    }
}
