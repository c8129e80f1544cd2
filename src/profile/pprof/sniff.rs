//! Tells a pprof profile, and the formats that came before it, by their first bytes.

use super::field;
use super::wire::{Value, Wire, WireError};
use crate::messages::{Error, ErrorKind, Result};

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

pub(crate) enum OtherProtobuf {
    Otlp,
    Perfetto,
}

/// These start with field 1 too. A profile's is a sample type, which holds two small numbers.
pub(crate) fn other_protobuf(head: &[u8]) -> Option<OtherProtobuf> {
    /// The message in OTLP's field 1 has no higher field, and no number.
    const LAST_OTLP_FIELD: u64 = 3;
    let (mut first, is_whole) = Wire(head).first_message().filter(|_| is_binary(head))?;
    let mut fields = Vec::new();
    while !first.is_empty() {
        let number = first.peek_number();
        match first.field() {
            Ok((number, value)) => fields.push((number, matches!(value, Value::Bytes(_)))),
            Err(WireError::Cut) if !is_whole => {
                fields.extend(number.map(|number| (number, true)));
                break;
            }
            Err(_) => return None,
        }
    }
    if fields
        .iter()
        .all(|&(number, is_bytes)| number <= 2 && !is_bytes)
    {
        None
    } else if fields
        .iter()
        .all(|&(number, is_bytes)| number <= LAST_OTLP_FIELD && is_bytes)
    {
        Some(OtherProtobuf::Otlp)
    } else {
        Some(OtherProtobuf::Perfetto)
    }
}

const LEGACY_TEXT: &[(&str, &str)] = &[
    ("heap profile:", "a gperftools or Go heap profile"),
    ("heap_v2/", "a jemalloc heap profile"),
    ("--- heapz", "a Java heap profile"),
    ("--- contention", "a contention profile"),
    ("--- mutex:", "a Go mutex profile"),
    ("--- threadz", "a thread profile"),
    ("--- symbol", "a symbolized gperftools or jemalloc profile"),
    ("goroutine profile:", "a Go goroutine profile"),
    ("threadcreate profile:", "a Go thread profile"),
];

/// A gperftools CPU profile starts with the words 0, 3, 0, in the size and order of its machine.
fn is_gperftools_cpu(head: &[u8]) -> bool {
    [(4, 4), (4, 7), (8, 8), (8, 15)]
        .into_iter()
        .any(|(word_bytes, three_at)| {
            head.get(..3 * word_bytes).is_some_and(|words| {
                words
                    .iter()
                    .enumerate()
                    .all(|(at, &byte)| byte == if at == three_at { 3 } else { 0 })
            })
        })
}

/// The error for a profile in a format from before pprof's.
pub(crate) fn refuse_legacy(head: &[u8]) -> Result<()> {
    let text = LEGACY_TEXT
        .iter()
        .find(|(start, _)| head.trim_ascii_start().starts_with(start.as_bytes()));
    let format = match text {
        Some((_, format)) => format,
        None if is_gperftools_cpu(head) => "a gperftools CPU profile",
        None => return Ok(()),
    };
    let command = if format.contains("jemalloc") {
        "jeprof --collapsed PROGRAM FILE > profile.folded"
    } else {
        "pprof -proto PROGRAM FILE > profile.pb.gz"
    };
    Err(Error::new(
        ErrorKind::UnsupportedFormat,
        format!(
            "this is {format}, a legacy format that wakegraph does not read. Convert it with \
             `{command}`"
        ),
    ))
}
