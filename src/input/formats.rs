//! The one table of formats, and how an input's first bytes choose among them.

use std::fs::File;
use std::io::{BufRead, Read};

use super::stream::{Bytes, decode_text};
use super::{chrome_json, zstd};
use crate::messages::{Error, ErrorKind, Result, Warnings};
use crate::profile::Profile;
use crate::profile::formats::{folded, legacy, pprof, speedscope, v8};
use crate::trace::{Source, etl, ftrace_text, perf, perfetto, trace_cmd};
use crate::util::text::elide;

/// The first that recognizes an input reads it, so the surest signs come first.
#[rustfmt::skip]
const FORMATS: &[Format] = &[
    format("an ETL file", etl::recognize, Reading::TraceFile(etl::open)),
    format("a perf.data", perf::data::recognize, Reading::TraceFile(perf::data::open)),
    format("a trace.dat", trace_cmd::recognize, Reading::TraceFile(trace_cmd::open)),
    format("a Perfetto trace", perfetto::recognize, Reading::TraceFile(perfetto::open)),
    packing("atrace's output", ftrace_text::compressed::recognize, ftrace_text::compressed::unpack),
    packing("a Chrome JSON trace", chrome_json::recognize, chrome_json::unpack),
    format("ftrace text", ftrace_text::recognize, Reading::TraceText(ftrace_text::open)),
    format("`perf script` text", perf::script::recognize, Reading::TraceText(perf::script::open)),
    format("a legacy CPU profile", legacy::cpu::recognize, Reading::ProfileBytes(legacy::cpu::read)),
    format("a legacy text profile", legacy::recognize, Reading::ProfileText(legacy::read)),
    format("a V8 profile", v8::recognize, Reading::ProfileText(v8::read)),
    format("speedscope's JSON", speedscope::recognize, Reading::ProfileText(speedscope::read)),
    format("a pprof profile", pprof::recognize, Reading::ProfileBytes(pprof::read)),
    format("folded stacks", folded::recognize, Reading::ProfileLines(folded::read)),
];

/// A file format of your own, for [`crate::Reader::with_format`].
#[derive(Clone, Copy)]
pub struct Format {
    name: &'static str,
    /// The function is given the input's start, which for a format of text is UTF-8.
    recognize: fn(&[u8]) -> bool,
    wrapping: Wrapping,
}

impl Format {
    /// A format of profiles. `recognize` is given the first bytes of an input, and `read` all.
    pub const fn of_profiles(
        name: &'static str,
        recognize: fn(&[u8]) -> bool,
        read: fn(&[u8]) -> Result<Profile>,
    ) -> Self {
        format(name, recognize, Reading::ProfileBytes(read))
    }

    /// A format of traces. `recognize` is given the first bytes of an input, and `open` a file of all.
    pub const fn of_traces(
        name: &'static str,
        recognize: fn(&[u8]) -> bool,
        open: fn(File) -> Box<dyn Source>,
    ) -> Self {
        format(name, recognize, Reading::TraceFile(open))
    }
}

impl std::fmt::Debug for Format {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

const fn format(name: &'static str, recognize: fn(&[u8]) -> bool, reading: Reading) -> Format {
    Format {
        name,
        recognize,
        wrapping: Wrapping::Plain(reading),
    }
}

/// A tool's own way to compress or to wrap one of the other formats.
const fn packing(name: &'static str, recognize: fn(&[u8]) -> bool, unpack: Unpack) -> Format {
    Format {
        name,
        recognize,
        wrapping: Wrapping::Packed(unpack),
    }
}

/// The function is given the input's start, and then all of it.
type Unpack = for<'a> fn(&[u8], Box<dyn BufRead + 'a>) -> Result<Bytes<'a>>;

/// What a format's reader takes, and what it makes of it. Text comes as UTF-8.
#[derive(Clone, Copy)]
pub(super) enum Reading {
    /// For a reader that must seek.
    TraceFile(fn(File) -> Box<dyn Source>),
    TraceText(for<'a> fn(Bytes<'a>) -> Box<dyn Source + 'a>),
    ProfileBytes(fn(&[u8]) -> Result<Profile>),
    ProfileText(ReadText),
    /// For a reader that takes one line at a time, and so a file of any size.
    ProfileLines(ReadText),
}

type ReadText = fn(&mut dyn BufRead, &mut Warnings) -> Result<Profile>;

impl Reading {
    pub fn is_held_whole(self) -> bool {
        matches!(self, Self::ProfileBytes(_) | Self::ProfileText(_))
    }
}

/// What an input is, as far as its outermost layer tells.
#[derive(Clone, Copy)]
pub(super) enum Wrapping {
    Gzip,
    Zstd,
    Zip,
    Packed(Unpack),
    Plain(Reading),
}

pub(super) const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
/// What starts as a pprof profile does may yet be text, but only so much is searched for that.
const SEARCHED_BEFORE_PPROF: usize = 4096;

/// The user's `own` formats come before ours.
pub(super) fn identify(head: &[u8], own: &[Format]) -> Result<Wrapping> {
    if head.starts_with(GZIP_MAGIC) {
        return Ok(Wrapping::Gzip);
    } else if head.starts_with(ZIP_MAGIC) {
        return Ok(Wrapping::Zip);
    } else if zstd::recognize(head) {
        return Ok(Wrapping::Zstd);
    } else if let Some(format) = own.iter().find(|format| (format.recognize)(head)) {
        return Ok(format.wrapping);
    }
    let mut text = Vec::new();
    decode_text(head).read_to_end(&mut text)?;
    if pprof::recognize(head) {
        text.truncate(SEARCHED_BEFORE_PPROF);
    }
    let is_it = |format: &&Format| match format.wrapping {
        Wrapping::Plain(
            Reading::TraceText(_) | Reading::ProfileText(_) | Reading::ProfileLines(_),
        ) => (format.recognize)(&text),
        Wrapping::Packed(_) => (format.recognize)(head) || (format.recognize)(&text),
        _ => (format.recognize)(head),
    };
    let wrapping = FORMATS.iter().find(is_it).map(|format| format.wrapping);
    // These have sure signs. Other files can look like a profile, or have a line of a trace.
    if !matches!(wrapping, Some(Wrapping::Plain(Reading::TraceFile(_)))) {
        super::foreign::refuse(head, &text)?;
    }
    wrapping.ok_or_else(|| unknown(&text))
}

/// Quotes an input's first line, which often says what it is, as that of a server's error page
/// does.
fn unknown(text: &[u8]) -> Error {
    const QUOTED_CHARACTERS: usize = 80;
    let first_line = text
        .trim_ascii_start()
        .split(|&byte| byte == b'\n' || byte == b'\r')
        .next();
    let is_prose = |line: &&str| {
        !line.is_empty() && !line.contains(|letter: char| letter.is_control() && letter != '\t')
    };
    let start = match first_line
        .map(String::from_utf8_lossy)
        .as_deref()
        .filter(is_prose)
    {
        Some(line) => format!(", and it starts with {:?}", elide(line, QUOTED_CHARACTERS)),
        None => String::new(),
    };
    let mut names: Vec<_> = FORMATS.iter().map(|format| format.name).collect();
    let last = names.pop().unwrap_or_default();
    let others = names.join(", ");
    let text =
        format!("its format is unknown{start}. Give {others} or {last}, plain, gzipped or zipped");
    Error::new(ErrorKind::UnknownFormat, text)
}
