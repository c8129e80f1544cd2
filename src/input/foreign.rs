//! Names the files that are not read, and says how to convert each.

use crate::messages::{Error, ErrorKind, Message, Result, Setting};
use crate::profile::formats::pprof;

const ELF_MAGIC: &[u8] = b"\x7fELF";

/// (offset, magic, what to say)
const BY_MAGIC: &[(usize, &[u8], &str)] = &[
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
        b"FLR\0",
        "it is a Java Flight Recorder (JFR) file, which is not read; convert it with \
         async-profiler's `jfrconv -o pprof FILE profile.pb.gz`",
    ),
    (
        0,
        b"Nettrace",
        "it is a .NET nettrace file, which is not read; record with PerfView for an ETL, or with \
         perf",
    ),
    (
        0,
        b"SIMPLEPERF",
        "it is the output of `simpleperf report-sample`; give the perf.data that it was made from",
    ),
    (
        0,
        b"go 1.",
        "it is a Go execution trace, not a profile; open it with `go tool trace`, whose -pprof option makes profiles of it",
    ),
    (
        0,
        b"gmon",
        "it is gprof's gmon.out, which is not read; open it with `gprof PROGRAM FILE`",
    ),
    // A dictionary, whose first key is a file, a line and a function.
    (0, b"\xfb\xa9\x03", PSTATS),
    (0, b"\xfb)\x03", PSTATS),
    (0, b"{\xa9\x03", PSTATS),
    (0, b"{)\x03", PSTATS),
    (0, b"{(\x03\0", PSTATS),
    (
        0,
        b"--- symbol",
        "it is the output of `jeprof --raw`; give the heap profile that it was made from",
    ),
];
const PSTATS: &str = "it is a pstats file of Python's cProfile, which has no whole stacks; open it with `python -m pstats FILE`, or record with `py-spy record -f speedscope`";
const OTLP: &str = "it is an OpenTelemetry (OTLP) profile, which is not read; export it as pprof \
                    from the collector or the backend, as `profilecli query profile --output \
                    pprof=FILE` does for Pyroscope";

const GOROUTINE_DUMP: &str = "it starts with \"goroutine\" and is a dump of stacks, as `goroutine?debug=2` \
    gives; fetch the profile without `?debug=2`";

/// Files say what they are within so many lines.
const HEADING_LINES: usize = 40;

/// (how one of the first lines starts, what to say)
const BY_LINE: &[(&str, &str)] = &[
    ("# callgrind format", CALLGRIND),
    ("events: ", CALLGRIND),
    (
        "time_unit: ",
        "it is a file of valgrind's massif, which is not read; open it with `ms_print`",
    ),
    (
        "Flat profile:",
        "it is a report of gprof, which has no whole stacks; record with `perf record -g`",
    ),
    (
        "COST CENTRE ",
        "it is a profile of GHC, which is not read; convert it to folded stacks with `ghc-prof-flamegraph`",
    ),
];
const CALLGRIND: &str = "it is a callgrind or cachegrind file, which has no whole stacks; open it with KCachegrind or `callgrind_annotate`";

/// (a key near the start of a JSON file, what to say)
const BY_JSON_KEY: &[(&str, &str)] = &[
    ("\"resourceProfiles\"", OTLP),
    ("\"resource_profiles\"", OTLP),
    (
        "\"wakegraph_check\"",
        "it is the result of a check, which serves only as the one base of another check",
    ),
    (
        "\"preprocessedProfileVersion\"",
        "it is a Firefox Profiler file, which is not read; give the trace or profile that it was \
         made from",
    ),
];

/// `text` is `head` as UTF-8.
pub(super) fn refuse(head: &[u8], text: &[u8]) -> Result<()> {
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
    match by_magic(head)
        .or_else(|| pprof::is_otlp(head).then_some(OTLP))
        .or_else(|| as_text(&String::from_utf8_lossy(text)))
    {
        Some(advice) => Err(Error::new(ErrorKind::UnsupportedFormat, advice)),
        None => Ok(()),
    }
}

fn by_magic(head: &[u8]) -> Option<&'static str> {
    let has = |offset: usize, magic| {
        head.get(offset..)
            .is_some_and(|rest| rest.starts_with(magic))
    };
    BY_MAGIC
        .iter()
        .find(|&&(offset, magic, _)| has(offset, magic))
        .map(|&(.., advice)| advice)
}

fn as_text(text: &str) -> Option<&'static str> {
    let start = text.trim_start();
    if start.starts_with("goroutine ")
        && start
            .lines()
            .next()
            .is_some_and(|line| line.ends_with("]:"))
    {
        return Some(GOROUTINE_DUMP);
    }
    let has_line = |(sign, _): &&(&str, _)| {
        start
            .lines()
            .take(HEADING_LINES)
            .any(|line| line.starts_with(sign))
    };
    if let Some(&(_, advice)) = BY_LINE.iter().find(has_line) {
        return Some(advice);
    }
    let has_key = |(key, _): &&(&str, _)| start.starts_with(['{', '[']) && text.contains(key);
    BY_JSON_KEY.iter().find(has_key).map(|&(_, advice)| advice)
}
