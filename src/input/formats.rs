//! The one table of formats, and how an input's first bytes choose among them.

use std::fs::File;
use std::io::{BufRead, Read};

use super::stream::{Bytes, decode_text};
use super::zstd;
use crate::messages::{Error, ErrorKind, Result, Warnings};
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

pub(super) fn identify(head: &[u8]) -> Result<Wrapping> {
    if head.starts_with(GZIP_MAGIC) {
        return Ok(Wrapping::Gzip);
    } else if head.starts_with(ZIP_MAGIC) {
        return Ok(Wrapping::Zip);
    } else if zstd::recognize(head) {
        return Ok(Wrapping::Zstd);
    }
    let mut text = Vec::new();
    decode_text(head).read_to_end(&mut text)?;
    super::foreign::refuse(head, &text)?;
    let is_it = |format: &&Format| match format.reading {
        Reading::TraceFile(_) | Reading::ProfileBytes(_) => (format.recognize)(head),
        Reading::TraceText(_) | Reading::ProfileText(_) => (format.recognize)(&text),
    };
    let format = FORMATS.iter().find(is_it).ok_or_else(unknown)?;
    Ok(Wrapping::Plain(format.reading))
}

fn unknown() -> Error {
    let mut names: Vec<_> = FORMATS.iter().map(|format| format.name).collect();
    let last = names.pop().unwrap_or_default();
    let others = names.join(", ");
    let text = format!("its format is unknown; give {others} or {last}, plain, gzipped or zipped");
    Error::new(ErrorKind::UnknownFormat, text)
}
