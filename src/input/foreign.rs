//! Names the files that are not read, and says how to convert each.

use crate::messages::{Error, ErrorKind, Message, Result, Setting};
use crate::profile::pprof::{self, OtherProtobuf};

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
        b"\x17\x08\x44tracing",
        "it is a trace-cmd file; record with `wakegraph record` or perf instead",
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
    (0, b"SIMPLEPERF", SIMPLEPERF),
];

const SIMPLEPERF: &str = "it is a simpleperf recording, which is not read; convert the perf.data \
                          with simpleperf's `pprof_proto_generator.py -i FILE`";
const PERFETTO: &str = "it is a Perfetto trace, which is not read; convert its stack samples with \
                        `traceconv profile --perf FILE`";
const OTLP: &str = "it is an OpenTelemetry (OTLP) profile, which is not read; export it as pprof \
                    from the collector or the backend, as `profilecli query profile --output \
                    pprof=FILE` does for Pyroscope";
const FTRACE: &str =
    "it is ftrace text, which is not read; record with `wakegraph record` or perf instead";

/// (a key near the start of a JSON file, what to say)
const BY_JSON_KEY: &[(&str, &str)] = &[
    ("\"resourceProfiles\"", OTLP),
    ("\"resource_profiles\"", OTLP),
    (
        "\"callFrame\"",
        "it is a V8 CPU profile, which is not read; record with the pprof package for Node instead",
    ),
    (
        "speedscope.app/file-format",
        "it is a speedscope file, which is not read; have the profiler write folded stacks, as \
         `py-spy record -f raw` does",
    ),
    (
        "\"traceEvents\"",
        "it is a Chrome JSON trace, which is not read; record with `wakegraph record`, perf or \
         ETW instead",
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
        .or_else(|| as_protobuf(head))
        .or_else(|| as_text(&String::from_utf8_lossy(text)))
    {
        Some(advice) => Err(Error::new(ErrorKind::UnsupportedFormat, advice)),
        None => pprof::refuse_legacy(head),
    }
}

fn by_magic(head: &[u8]) -> Option<&'static str> {
    /// The byte of a perf.data's header with the first features that only simpleperf has.
    const SIMPLEPERF_FEATURES_AT: usize = 88;
    const FILE_HEADER_START: &[u8] = b"PERFILE2\x68";
    if head.starts_with(FILE_HEADER_START)
        && head
            .get(SIMPLEPERF_FEATURES_AT)
            .is_some_and(|&features| features != 0)
    {
        return Some(SIMPLEPERF);
    }
    let has = |offset: usize, magic| {
        head.get(offset..)
            .is_some_and(|rest| rest.starts_with(magic))
    };
    BY_MAGIC
        .iter()
        .find(|&&(offset, magic, _)| has(offset, magic))
        .map(|&(.., advice)| advice)
}

fn as_protobuf(head: &[u8]) -> Option<&'static str> {
    Some(match pprof::other_protobuf(head)? {
        OtherProtobuf::Otlp => OTLP,
        OtherProtobuf::Perfetto => PERFETTO,
    })
}

fn as_text(text: &str) -> Option<&'static str> {
    let start = text.trim_start();
    if start.starts_with(['{', '['])
        && let Some(&(_, advice)) = BY_JSON_KEY.iter().find(|(key, _)| text.contains(key))
    {
        return Some(advice);
    }
    let is_systrace = start.starts_with('<') && text.contains("<title>Android System Trace");
    let is_ftrace = |line: &str| {
        line.starts_with("# tracer: ") || line == "TRACE:" || is_ftrace_event(line).is_some()
    };
    (is_systrace || text.lines().any(is_ftrace)).then_some(FTRACE)
}

/// `<idle>-0     (-----) [001] d..2  19.523181: sched_switch: …`. perf has a space before the
/// thread's id, and the event's system before its name.
fn is_ftrace_event(line: &str) -> Option<()> {
    let (task, rest) = line.split_once(" [")?;
    let task = task
        .rsplit_once(" (")
        .map_or(task, |(task, _)| task)
        .trim_end();
    task.rsplit_once('-')?.1.parse::<u32>().ok()?;
    let (before, after) = rest.split_once(": ")?;
    before.rsplit(' ').next()?.parse::<f64>().ok()?;
    let event = after.split_whitespace().next()?.strip_suffix(':')?;
    (event.contains('_') && !event.contains([':', '/'])).then_some(())
}
