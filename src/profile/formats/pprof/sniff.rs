//! Tells a pprof profile by its first bytes.

use super::field;
use crate::util::protobuf::{Value, Wire, WireError};

const SURVEYED_BYTES: usize = 256;
/// The lowest control character that text has, apart from white space.
const ESCAPE: u8 = 0x1b;

/// Whether a file that starts with `head` is a profile, though perhaps a damaged one.
pub(crate) fn recognize(head: &[u8]) -> bool {
    let mut wire = Wire(head);
    let is_profile_field = |position| match wire.field() {
        Ok((number, Value::Bytes(_))) => field::OF_BYTES.contains(&number),
        Ok((number, Value::Number(_))) => field::OF_NUMBERS.contains(&number),
        Err(WireError::Cut) => {
            wire = Wire(&[]);
            position > 0
        }
        _ => false,
    };
    is_binary(head) && (0..3).all(is_profile_field)
}

/// Many letters are valid field keys, but text has none of the small numbers that follow them.
fn is_binary(head: &[u8]) -> bool {
    head.iter()
        .take(SURVEYED_BYTES)
        .any(|&byte| byte < ESCAPE && !byte.is_ascii_whitespace())
}

/// OpenTelemetry's profiles start with field 1 too. A pprof profile's is a sample type, which holds
/// two small numbers.
pub(crate) fn is_otlp(head: &[u8]) -> bool {
    /// The message in OTLP's field 1 has no higher field, and no number.
    const LAST_OTLP_FIELD: u64 = 3;
    let Some((first, is_whole)) = Wire(head).first_message().filter(|_| is_binary(head)) else {
        return false;
    };
    let is_otlp_field = |field| match field {
        Ok((number, Value::Bytes(_))) => number <= LAST_OTLP_FIELD,
        Ok(_) => false,
        Err(fault) => fault == WireError::Cut && !is_whole,
    };
    !first.is_empty() && first.fields().all(is_otlp_field)
}
