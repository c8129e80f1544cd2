//! The one table of formats, and how an input's first bytes choose among them.

use std::fs::File;
use std::io::{BufRead, Read};

use super::stream::{Bytes, decode_text};
use super::zstd;
use crate::messages::{Error, ErrorKind, Message, Result, Setting, Warnings};
use crate::profile::{Profile, folded, pprof};
use crate::trace::{Source, etl, perf};

/// The first that recognizes an input reads it, so the surest signs come first.
#[rustfmt::skip]
const FORMATS: &[Format] = &[
    format("an ETL file", etl::recognize, Reading::TraceFile(etl::open)),
    format("a perf.data", perf::data::recognize, Reading::TraceFile(perf::data::open)),
    format("`perf script` text", perf::script::recognize, Reading::TraceText(perf::script::open)),
    format("a pprof profile", pprof::recognize, Reading::ProfileBytes(pprof::read)),
    format("folded stacks", folded::recognize, Reading::ProfileText(folded::read)),
];

struct Format {
    name: &'static str,
    /// It is given the input's start, which for a format of text is UTF-8.
    recognize: fn(&[u8]) -> bool,
    reading: Reading,
}

const fn format(name: &'static str, recognize: fn(&[u8]) -> bool, reading: Reading) -> Format {
    Format {
        name,
        recognize,
        reading,
    }
}

/// What a format's reader takes, and what it makes of it. Text comes as UTF-8.
#[derive(Clone, Copy)]
pub(super) enum Reading {
    /// For a reader that must seek.
    TraceFile(fn(File) -> Box<dyn Source>),
    TraceText(for<'a> fn(Bytes<'a>) -> Box<dyn Source + 'a>),
    ProfileBytes(fn(&[u8]) -> Result<Profile>),
    ProfileText(fn(&mut dyn BufRead, &mut Warnings) -> Result<Profile>),
}

/// What an input is, as far as its outermost layer tells.
#[derive(Clone, Copy)]
pub(super) enum Wrapping {
    Gzip,
    Zstd,
    Zip,
    Plain(Reading),
}

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const ELF_MAGIC: &[u8] = b"\x7fELF";

/// Files that people bring by mistake or still packed: (offset, magic, what to say).
const UNREADABLE: &[(usize, &[u8], &str)] = &[
    (
        0,
        b"\xfd7zXZ\0",
        "it is compressed with xz; unpack it or pipe it in with `xz -dc FILE`",
    ),
    (
        4,
        b"1AY&SY",
        "it is compressed with bzip2; unpack it or pipe it in with `bzip2 -dc FILE`",
    ),
    (
        0,
        b"7z\xbc\xaf\x27\x1c",
        "it is a 7-Zip archive; unpack it first",
    ),
    (257, b"ustar", "it is a tar archive; unpack it first"),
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

pub(super) fn identify(head: &[u8]) -> Result<Wrapping> {
    if head.starts_with(GZIP_MAGIC) {
        return Ok(Wrapping::Gzip);
    } else if head.starts_with(ZIP_MAGIC) {
        return Ok(Wrapping::Zip);
    } else if zstd::recognize(head) {
        return Ok(Wrapping::Zstd);
    }
    refuse_unreadable(head)?;
    let mut text = Vec::new();
    decode_text(head).read_to_end(&mut text)?;
    let is_it = |format: &&Format| match format.reading {
        Reading::TraceFile(_) | Reading::ProfileBytes(_) => (format.recognize)(head),
        Reading::TraceText(_) | Reading::ProfileText(_) => (format.recognize)(&text),
    };
    let format = FORMATS.iter().find(is_it).ok_or_else(unknown)?;
    Ok(Wrapping::Plain(format.reading))
}

fn refuse_unreadable(head: &[u8]) -> Result<()> {
    if head.is_empty() {
        let text = "it is empty; check that the recording or the copy finished";
        return Err(Error::new(ErrorKind::UnknownFormat, text));
    } else if head.starts_with(ELF_MAGIC) {
        let text = "it is a program, not a trace; to use its symbols, name its folder with ";
        return Err(Error::new(
            ErrorKind::UnsupportedFormat,
            Message::from(text) + Setting::SymbolPath,
        ));
    }
    for &(offset, magic, advice) in UNREADABLE {
        if head
            .get(offset..)
            .is_some_and(|rest| rest.starts_with(magic))
        {
            return Err(Error::new(ErrorKind::UnsupportedFormat, advice));
        }
    }
    pprof::refuse_legacy(head)
}

fn unknown() -> Error {
    let mut names: Vec<_> = FORMATS.iter().map(|format| format.name).collect();
    let last = names.pop().unwrap_or_default();
    let others = names.join(", ");
    let text = format!("its format is unknown; give {others} or {last}, plain, gzipped or zipped");
    Error::new(ErrorKind::UnknownFormat, text)
}
