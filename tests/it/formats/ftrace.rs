//! The kernel's tracer: its text, trace-cmd's files and Perfetto's.

use std::collections::BTreeMap;
use std::io::Write;

use serde_json::{Value, json};

use crate::support::tracer_builder::dat::Machine;
use crate::support::tracer_builder::{Logged, perfetto, rounds, text, zlib};
use crate::support::traces::{parse_folded, report_on, summary_of, thread, threads, warns};
use crate::support::{Scratch, corpus, json, refusal, tool};

fn events() -> Vec<Logged> {
    rounds(0..60)
}

/// Checks all that the made run is known to hold, and returns its summary.
#[track_caller]
fn assert_is_the_made_run(content: &[u8]) -> Value {
    let summary = summary_of(content);
    assert_eq!(
        [&summary["idle_wakeups"], &summary["context_switches"]],
        [120, 120],
        "{summary:#}"
    );
    assert_eq!(summary["warnings"], json!([]));
    let row = |tid| {
        ["name", "by_interrupt", "period_ms", "avg_ready_us"]
            .map(|key| thread(&summary, tid)[key].clone())
    };
    assert_eq!(
        row(101),
        [json!("poll [1]: a-b"), json!(60), json!(10.0), json!(5.0)]
    );
    assert_eq!(row(100)[..2], [json!("app"), json!(0)]);
    let stacks = parse_folded(&report_on(content, &["folded", "--side", "both"]));
    let count = |parts: [&str; 2]| {
        let has_both = |stack: &str| parts.iter().all(|part| stack.contains(part));
        stacks
            .iter()
            .filter(|(stack, _)| has_both(stack))
            .map(|(_, count)| count)
            .sum::<u64>()
    };
    assert_eq!(
        [
            count(["do_nanosleep", "hrtimer_wakeup"]),
            count(["pipe_read", "pipe_write"])
        ],
        [59, 59],
        "{stacks:?}"
    );
    let exits: Value = serde_json::from_str(&report_on(content, &["exits", "--json"])).unwrap();
    let work = exits["causes"]
        .as_array()
        .unwrap()
        .iter()
        .find(|cause| cause["kind"] == "work")
        .unwrap();
    assert_eq!(
        [&exits["idle_exits"], &work["name"], &work["exits"]],
        [&json!(180), &json!("vmstat_update"), &json!(60)]
    );
    summary
}

#[test]
fn ftrace_text_reads_alike_however_it_was_saved() {
    let plain = format!("# tracer: nop\n#\n{}", text(&events()));
    assert_eq!(
        thread(&assert_is_the_made_run(plain.as_bytes()), 101)["process"],
        "app"
    );
    let page = format!(
        "<html><title>Android System Trace</title><script>{}</script>\n<script class=\"trace-data\">\n{plain}</script>",
        "viewer();\n".repeat(20_000)
    );
    let atrace = [
        b"capturing trace... done\nTRACE:\n",
        &zlib(plain.as_bytes())[..],
    ]
    .concat();
    let through_adb = atrace.iter().flat_map(|&byte| {
        if byte == b'\n' {
            vec![b'\r', byte]
        } else {
            vec![byte]
        }
    });
    let utf16 = "\u{feff}"
        .encode_utf16()
        .chain(plain.encode_utf16())
        .flat_map(u16::to_le_bytes);
    for variant in [
        text(&events()).into_bytes(),
        plain.replace('\n', "\r\n\r\n").into_bytes(),
        plain.replace('\n', "\\n\\\n").into_bytes(),
        plain
            .replace("(-------) ", "")
            .replace("(    100) ", "")
            .into_bytes(),
        page.into_bytes(),
        through_adb.collect(),
        atrace.clone(),
        utf16.collect(),
    ] {
        assert_is_the_made_run(&variant);
    }
}

#[test]
fn ftrace_text_has_its_losses_its_cut_line_and_its_user_frames() {
    let [before, after] = [0..5, 9..12].map(|numbers| text(&rounds(numbers)));
    let summary = summary_of(format!(
        "{before}CPU:0 [LOST 52 EVENTS]\n{after}  app-100 [001] d..2. 100.2: sched_sw"
    ));
    assert_eq!(
        [&summary["idle_wakeups"], &summary["lost_events"]],
        [16, 52]
    );
    assert!(warns(&summary, "lost or overwrote 52") && warns(&summary, "1 line"));

    let user = " => do_nanosleep\n  a-101 [000] d..2. 100.000060: <user stack trace>\n => /opt/app[+0x1234]\n => ??\n";
    let stacks = report_on(
        before.replace(" => do_nanosleep\n", user),
        &["folded", "--symbolize", "none"],
    );
    assert!(stacks.contains("a-b;app+0x1234 4\n"), "{stacks}");

    let counted =
        "# tracer: nop\n  app-100 [001] d..2. 4711: sched_waking: comm=a pid=1 prio=120\n";
    assert!(refusal(&[&Scratch::new().write("trace", counted)]).contains("not seconds"));
}

#[test]
fn a_trace_dat_reads_alike_from_any_machine_and_in_any_instance() {
    let events = events();
    for (is_big_endian, word_bytes) in [(false, 8), (false, 4), (true, 8), (true, 4)] {
        let machine = Machine {
            is_big_endian,
            word_bytes,
        };
        assert_is_the_made_run(&machine.file(&[&events]));
        assert_is_the_made_run(&machine.zlib_file(&events));
    }
    assert_is_the_made_run(&Machine::USUAL.file(&[&[], &events]));
    assert_is_the_made_run(&Machine::USUAL.file(&[&events, &events]));
}

#[test]
#[ignore = "needs trace-cmd"]
fn trace_cmd_makes_the_same_run_of_version_7_and_of_text() {
    let scratch = Scratch::new();
    let events = events();
    for machine in [
        Machine::USUAL,
        Machine {
            is_big_endian: true,
            word_bytes: 4,
        },
    ] {
        let old = scratch.write("6.dat", machine.file(&[&events]));
        let new = scratch.path("7.dat");
        for codec in ["none", "zstd"] {
            tool(
                "trace-cmd",
                &[
                    "convert",
                    "-i",
                    &old,
                    "-o",
                    &new,
                    "--file-version",
                    "7",
                    "--compression",
                    codec,
                ],
            );
        }
        // The made formats have no text of their own, so only the raw form shows their fields.
        for form in [&["-R"][..], &["-R", "-l"], &["-R", "-t"]] {
            let report = tool("trace-cmd", &[&["report", "-i", &old], form].concat());
            assert_eq!(summary_of(&report)["idle_wakeups"], 120, "{report}");
        }
    }
}

#[test]
fn the_threads_of_a_program_that_starts_in_the_trace_are_in_its_process() {
    let text = "\
        app-7 [000] ..... 1.000000: sched_process_exec: filename=/opt/app pid=7 old_pid=7
        app-7 [000] ..... 1.001000: task_newtask: pid=8 comm=app clone_flags=3d0f00 oom_score_adj=0
        app-7 [000] d..2. 1.002000: sched_switch: app:7 [120] S ==> swapper/0:0 [120]
        <idle>-0 [000] d..2. 1.003000: sched_switch: swapper/0:0 [120] R ==> worker:8 [120]
    ";
    let summary = summary_of(text);
    let worker = thread(&summary, 8);
    assert_eq!(
        [&worker["pid"], &worker["process"]],
        [&json!(7), &json!("app")]
    );
}

#[test]
fn a_perfetto_trace_reads_alike_in_any_order_compact_or_compressed() {
    for is_compact in [false, true] {
        // Nothing says who ran before a CPU's first compact switch, so the run starts earlier.
        let mut packets = perfetto::trace(&events(), is_compact);
        let earlier: Vec<_> = rounds(0..1)
            .into_iter()
            .filter(|event| is_compact && event.running.1 != 0)
            .collect();
        let switches = earlier
            .into_iter()
            .filter(|event| event.stack[0] == "__schedule");
        let switches: Vec<_> = switches
            .map(|event| Logged {
                time_ns: event.time_ns - 10_000_000,
                ..event
            })
            .collect();
        packets.extend(perfetto::bundles(&switches, true));
        let summary = assert_is_the_made_run(&perfetto::file(packets.clone()));
        assert_eq!(
            [
                &thread(&summary, 101)["pid"],
                &thread(&summary, 101)["process"]
            ],
            [&json!(100), &json!("app")]
        );
        assert_is_the_made_run(&perfetto::file(
            packets
                .chunks(50)
                .map(|some| perfetto::compressed(some.to_vec()))
                .collect(),
        ));
    }
}

#[test]
fn a_long_perfetto_trace_counts_alike_without_stacks_and_with_a_second_instance() {
    let events = rounds(0..3000);
    for is_compact in [false, true] {
        let with_stacks = perfetto::trace(&events, is_compact);
        let mut plain = with_stacks.clone();
        plain.retain(|packet| packet.sequence == Some(1));
        let mut twice = plain.clone();
        twice.extend(plain.iter().map(|packet| perfetto::proto::Packet {
            sequence: Some(9),
            ..packet.clone()
        }));
        let [with_stacks, plain, twice] =
            [with_stacks, plain, twice].map(|packets| summary_of(perfetto::file(packets)));
        // The first compact switch of each CPU does not say that it leaves idle.
        assert_eq!(plain["idle_wakeups"], if is_compact { 5998 } else { 6000 });
        assert_eq!(twice["threads"], plain["threads"]);
        for key in ["idle_wakeups", "duration_s", "wakers"] {
            assert_eq!(with_stacks[key], plain[key], "{key}");
        }
    }
}

#[test]
fn a_perfetto_trace_in_a_bug_report_has_chromes_types_and_its_losses() {
    let mut packets = vec![perfetto::description(&[
        "/opt/google/chrome/chrome",
        "--type=renderer",
    ])];
    packets.extend(
        [0..5, 9..12]
            .into_iter()
            .flat_map(|numbers| perfetto::bundles(&rounds(numbers), false)),
    );
    packets[3].ftrace.as_mut().unwrap().follows_loss = Some(true);
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, content) in [
        (
            "bugreport.txt",
            "== dumpstate: 2026-01-01\n".repeat(1000).into_bytes(),
        ),
        (
            "FS/data/misc/perfetto-traces/bugreport/systrace.pftrace",
            perfetto::file(packets),
        ),
    ] {
        zip.start_file(name, zip::write::SimpleFileOptions::default())
            .unwrap();
        zip.write_all(&content).unwrap();
    }
    let summary = summary_of(zip.finish().unwrap().into_inner());
    assert_eq!(
        [
            &summary["idle_wakeups"],
            &thread(&summary, 101)["process_type"]
        ],
        [&json!(16), &json!("renderer")]
    );
    assert!(warns(&summary, "lost or overwrote some events"));
    let advice = summary["warnings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|text| text.as_str().unwrap().contains("linux.perf"));
    assert_eq!(advice.count(), 1);
}

#[test]
fn a_cut_trace_gives_what_is_whole_and_says_so() {
    let events = rounds(0..200);
    let bundles = events
        .chunks(130)
        .flat_map(|events| perfetto::bundles(events, false));
    for whole in [
        Machine::USUAL.file(&[&events]),
        perfetto::file(bundles.collect()),
    ] {
        let summary = summary_of(&whole[..whole.len() * 3 / 4 - 100]);
        assert!((200..400).contains(&summary["idle_wakeups"].as_u64().unwrap()));
        assert!(warns(&summary, "cut or damaged at byte"), "{summary:#}");
    }
}

#[test]
fn perfetto_packets_of_any_size_are_read_up_to_the_very_byte_of_a_fault() {
    // The last two packets have more than a megabyte each.
    let parts = [0..1, 1..3_000, 3_000..10_000].map(rounds);
    let bundles = parts.iter().flat_map(|part| perfetto::bundles(part, false));
    let whole = perfetto::file(bundles.collect());
    for fault in [&b"\x0a\x7f"[..], b"\x00\x00", b"\x10\x01\x0a\x00"] {
        let summary = summary_of([&whole, fault].concat());
        assert_eq!(summary["idle_wakeups"], 20_000);
        let warning = format!("cut or damaged at byte {}.", whole.len());
        assert!(warns(&summary, &warning), "{summary:#}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_ftrace_traces_give_each_expected_count() {
    let files: Vec<_> = std::fs::read_dir(corpus("traces/ftrace"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    let mut checked = 0;
    for file in files {
        let stem = file.file_prefix().unwrap().to_str().unwrap();
        let Ok(expected) = std::fs::read(corpus(&format!("traces/ftrace/expected/{stem}.json")))
        else {
            continue;
        };
        let expected: Value = serde_json::from_slice(&expected).unwrap();
        let summary = json(&["summary", "--json", file.to_str().unwrap()]);
        let mut counts = BTreeMap::<String, u64>::new();
        for thread in threads(&summary) {
            *counts.entry(thread["tid"].to_string()).or_default() +=
                thread["idle_wakeups"].as_u64().unwrap();
        }
        assert_eq!(json!(counts), expected["idle_wakeups_by_tid"], "{stem}");
        assert_eq!(
            summary["context_switches"], expected["context_switches"],
            "{stem}"
        );
        if expected["idle_exits"] != 0 {
            assert_eq!(
                json(&["exits", "--json", file.to_str().unwrap()])["idle_exits"],
                expected["idle_exits"],
                "{stem}"
            );
        }
        checked += 1;
    }
    assert_eq!(checked, 8);
    assert!(
        refusal(&[&corpus("traces/ftrace/atrace-compressed.txt")]).contains("no context switches")
    );
}
