//! Opening inputs: by content, through compression, and with a clear word on what cannot be read.

use std::io::Write;
use std::process::Stdio;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::support::traces::{MADE_DESKTOP, METRONOME, gunzipped, summary_of, warns};
use crate::support::{Scratch, fixture, refusal, text, wakegraph};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, content) in members {
        writer
            .start_file(*name, zip::write::SimpleFileOptions::default())
            .unwrap();
        writer.write_all(content).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn refusal_of(content: impl AsRef<[u8]>) -> String {
    let scratch = Scratch::new();
    refusal(&["summary", &scratch.write("input", content)])
}

#[test]
fn every_trace_format_opens_through_every_packing() {
    for (name, wakeups) in [
        (MADE_DESKTOP, 1017),
        ("linux/metronome.perf.data.gz", 371),
        (METRONOME, 371),
    ] {
        let plain = gunzipped(name);
        let (first, second) = plain.split_at(1000);
        let zipped = zip(&[("log.txt", b"recorded at 12"), ("folder/trace", &plain)]);
        let frame = |part| {
            ruzstd::encoding::compress_to_vec(
                part,
                ruzstd::encoding::CompressionLevel::Uncompressed,
            )
        };
        let zstd = [
            b"\x50\x2a\x4d\x18\x01\0\0\0x".to_vec(),
            frame(first),
            frame(second),
        ]
        .concat();
        let kallsyms = std::fs::read(fixture("linux/kallsyms.gz")).unwrap();
        for packed in [
            [gzip(first), gzip(second)].concat(),
            gzip(&zipped),
            zip(&[("trace.gz", &gzip(&plain)), ("kallsyms.gz", &kallsyms)]),
            zipped,
            zstd,
        ] {
            assert_eq!(summary_of(packed)["idle_wakeups"], wakeups, "{name}");
        }
    }
}

#[test]
fn standard_input_takes_a_perf_pipe() {
    let mut child = wakegraph(&["-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(&gunzipped("linux/metronome-pipe.perf.data.gz"))
        .unwrap();
    assert!(text(&child.wait_with_output().unwrap().stdout).contains("200 idle wakeups"));
}

#[test]
fn a_cut_gzip_of_a_trace_is_used_but_that_of_a_profile_is_not() {
    let half = |name: &str| {
        std::fs::read(fixture(name))
            .map(|bytes| bytes[..bytes.len() / 2].to_vec())
            .unwrap()
    };
    assert!(warns(
        &summary_of(half(METRONOME)),
        "compressed file is cut"
    ));
    assert!(refusal_of(half("profiles/go-cpu.pb.gz")).contains("compressed file is cut"));
}

#[test]
fn what_cannot_be_read_gets_its_cause_and_a_next_step() {
    let scratch = Scratch::new();
    for (message, words) in [
        (
            refusal(&["summary", &scratch.path("missing.etl")]),
            "missing.etl: ",
        ),
        (refusal(&["summary", &scratch.path("")]), "it is a folder"),
        (refusal_of(""), "it is empty"),
        (refusal_of(gzip(b"")), "it is empty"),
        (
            refusal_of("Dear diary,\ntoday nothing woke.\n"),
            "it starts with \"Dear diary,\". Give an ETL",
        ),
        (refusal_of(b"\xfd7zXZ\0\0\x04"), "xz -dc"),
        (refusal_of(b"PERFILE2\x68"), "header is cut"),
        (refusal_of(&gunzipped(MADE_DESKTOP)[..100]), "header is cut"),
        (
            refusal_of(&zip(&[("a", b"")])[..30]),
            "zip file cannot be read",
        ),
        (
            refusal_of(zip(&[("notes.txt", b"nothing here")])),
            "holds no trace",
        ),
        (
            refusal(&["summary", &fixture("profiles/go-cpu.pb.gz")]),
            "needs a scheduler trace",
        ),
        (
            refusal(&["top", &fixture("profiles/go-cpu.pb.gz"), "-p", "app"]),
            "--process needs a trace",
        ),
        (
            refusal(&["top", &fixture(METRONOME), "--weight", "cpu"]),
            "no CPU samples",
        ),
        (
            refusal(&["top", &fixture(METRONOME), "-p", "nobody"]),
            "no process nobody",
        ),
        (
            refusal(&[
                "top",
                &fixture(METRONOME),
                "-p",
                "metronome",
                "--thread",
                "rcu_preempt",
            ]),
            "no thread rcu_preempt in process",
        ),
        (
            refusal(&[
                "top",
                &fixture(METRONOME),
                "--side",
                "waker",
                "--sample-index",
                "woken_dpc",
            ]),
            "a side of its own",
        ),
        (
            refusal(&["flamegraph", &fixture(METRONOME), "--graph", "threads"]),
            "is for dot, svg, html and callgrind",
        ),
        (
            refusal_of(gunzipped(METRONOME).repeat(2)),
            "times run backwards",
        ),
        (
            refusal(&["top", &fixture(METRONOME), "--from", "19"]),
            "only 3.102 s long",
        ),
        (
            refusal(&["top", &fixture(METRONOME), "--from", "2", "--to", "1"]),
            "window is empty",
        ),
    ] {
        assert!(message.contains(words), "{message:?} lacks {words:?}");
    }
}

#[test]
fn a_decompression_bomb_and_an_endless_line_are_refused() {
    let start = gzip(&gunzipped(METRONOME)[..2000]);
    assert!(
        refusal_of([start, gzip(&vec![b'x'; 1 << 20]).repeat(20)].concat())
            .contains("longer than the limit")
    );
    let start = gzip(&gunzipped(MADE_DESKTOP)[..2000]);
    assert!(
        refusal_of([start, gzip(&vec![0; 1 << 20]).repeat(4000)].concat())
            .contains("more than 200 times its size")
    );
    let start = gzip(&gunzipped("profiles/go-block.pb.gz"));
    let samples = b"\x12\x04\x10\x01\x10\x01".repeat(1 << 18);
    assert!(
        refusal_of([start, gzip(&samples).repeat(24)].concat())
            .contains("more than 200 times its size")
    );
}
