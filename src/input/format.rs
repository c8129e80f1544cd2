//! Tells an input's format from its first bytes.

use std::io::Read;

use super::stream::decode_text;
use crate::messages::{Error, ErrorKind, Result};
use crate::profile::{folded, pprof};
use crate::trace::{etl, perf};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Etl,
    PerfData,
    PerfScript,
    Pprof,
    Gzip,
    Zstd,
    Zip,
    Folded,
}

/// Files that people bring by mistake or still packed: (offset, magic, what to say).
const UNREADABLE: &[(usize, &[u8], &str)] = &[
    (
        0,
        b"\xfd7zXZ\0",
        "it is compressed with xz; pipe it in with `xz -dc FILE | wakegraph REPORT -`",
    ),
    (
        4,
        b"1AY&SY",
        "it is compressed with bzip2; pipe it in with `bzip2 -dc FILE | wakegraph REPORT -`",
    ),
    (
        0,
        b"7z\xbc\xaf\x27\x1c",
        "it is a 7-Zip archive; unpack it first",
    ),
    (257, b"ustar", "it is a tar archive; unpack it first"),
    (
        0,
        b"\x7fELF",
        "it is a program, not a trace; to use its symbols, name its folder with --symbol-path",
    ),
    (
        0,
        b"2ELIFREP",
        "it is a big-endian perf.data; convert it with `perf script -i FILE > trace.txt`",
    ),
    (
        0,
        b"\x17\x08\x44tracing",
        "it is a trace-cmd file; record with `wakegraph record` or perf instead",
    ),
];

pub(super) fn identify(head: &[u8]) -> Result<Format> {
    let magic = [
        (&b"\x1f\x8b"[..], Format::Gzip),
        (b"PK\x03\x04", Format::Zip),
    ];
    if head.is_empty() {
        return Err(Error::new(
            ErrorKind::UnknownFormat,
            "it is empty; check that the recording or the copy finished",
        ));
    } else if etl::recognize(head) {
        return Ok(Format::Etl);
    } else if perf::data::recognize(head) {
        return Ok(Format::PerfData);
    } else if super::zstd::recognize(head) {
        return Ok(Format::Zstd);
    } else if let Some(&(_, format)) = magic.iter().find(|(magic, _)| head.starts_with(magic)) {
        return Ok(format);
    }
    let has = |offset: usize, magic: &[u8]| {
        head.get(offset..)
            .is_some_and(|rest| rest.starts_with(magic))
    };
    if let Some((.., advice)) = UNREADABLE
        .iter()
        .find(|(offset, magic, _)| has(*offset, magic))
    {
        return Err(Error::new(
            ErrorKind::UnsupportedFormat,
            format!("{advice}"),
        ));
    }
    let mut text = Vec::new();
    decode_text(head).read_to_end(&mut text)?;
    if perf::script::recognize(&text) {
        return Ok(Format::PerfScript);
    } else if pprof::recognize(head) {
        return Ok(Format::Pprof);
    }
    pprof::refuse_legacy(head)?;
    if folded::recognize(&text) {
        return Ok(Format::Folded);
    }
    Err(Error::new(
        ErrorKind::UnknownFormat,
        "its format is unknown; give an ETL file, a perf.data, `perf script` text, a pprof profile or folded stacks, \
         plain, gzipped or zipped",
    ))
}
