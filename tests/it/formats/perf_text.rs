//! `perf script` text in all its forms.

use regex::Regex;
use serde_json::json;

use crate::support::script_builder::{IDLE, Script, TIMER};
use crate::support::traces::{METRONOME, gunzipped, report_on, summary_of, thread, threads, warns};
use crate::support::{Scratch, fixture, json, refusal};

fn metronome() -> String {
    String::from_utf8(gunzipped(METRONOME)).unwrap()
}

fn rewrite(text: &str, pattern: &str, replacement: &str) -> String {
    let rewritten = Regex::new(pattern)
        .unwrap()
        .replace_all(text, replacement)
        .into_owned();
    assert_ne!(rewritten, text, "{pattern}");
    rewritten
}

#[test]
fn the_text_reads_the_same_however_it_was_printed_or_saved() {
    let text = metronome();
    let text = &text[..text[..300_000].rfind("\n\n").unwrap() + 2];
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{}", text.replace('\n', "\r\n"))
            .encode_utf16()
            .flat_map(to_bytes)
            .collect()
    };
    let short_switch = concat!(
        r"prev_comm=(.*) prev_pid=(\d+) prev_prio=(\d+) prev_state=(\S+) ==> ",
        r"next_comm=(.*) next_pid=(\d+) next_prio=(\d+)"
    );
    let short = rewrite(
        &rewrite(text, short_switch, "$1:$2 [$3] $4 ==> $5:$6 [$7]"),
        r": comm=(.*) pid=(\d+) prio=(\d+) target_cpu=",
        ": $1:$2 [$3] CPU:",
    );
    let forms: [(&str, Vec<u8>); 14] = [
        ("CRLF", text.replace('\n', "\r\n").into()),
        ("CR", text.replace('\n', "\r").into()),
        ("byte-order mark", format!("\u{feff}{text}").into()),
        ("UTF-16LE", utf16(u16::to_le_bytes)),
        ("UTF-16BE", utf16(u16::to_be_bytes)),
        ("a title", format!("My trace\n\n{text}").into()),
        ("double spacing", text.replace('\n', "\n\n").into()),
        (
            "no empty lines",
            text.replace("\n\n", "\n").trim_end().into(),
        ),
        ("spaces for tabs", text.replace('\t', "        ").into()),
        ("short form", short.into()),
        (
            "period",
            rewrite(text, r"(\.\d{6}:) ", "$1          1 ").into(),
        ),
        (
            "nanoseconds",
            rewrite(text, r"(\.\d{6}):", "${1}000:").into(),
        ),
        ("no offsets", rewrite(text, r"\+0x[0-9a-f]+", "").into()),
        (
            "source lines",
            rewrite(text, r"(?m)^\t.*$", "$0\n  ??:0").into(),
        ),
    ];
    let results = |content: &[u8]| {
        (
            report_on(content, &["summary", "--tsv"]),
            report_on(content, &["folded", "--side", "both"]),
        )
    };
    let clean = results(text.as_bytes());
    for (form, content) in forms {
        assert_eq!(results(&content), clean, "{form}");
    }
}

#[test]
fn odd_thread_names_stay_whole() {
    let names = [
        "pool 2 [io]",
        "a:7 [1] S",
        "12 34",
        "v1.234: x:",
        "x pid=3",
        "é ==> ü",
    ];
    let mut script = Script::default();
    for (tid, name) in (10..).zip(names) {
        let time_us = u64::from(tid) * 1000;
        script.waking(0, time_us, IDLE, (name, tid), TIMER).switch(
            0,
            time_us + 10,
            IDLE,
            "R",
            (name, tid),
            &[],
        );
        script
            .waking(0, time_us + 20, (name, tid), ("next", 99), &["app_post"])
            .switch(0, time_us + 30, (name, tid), "S", IDLE, &[]);
        script
            .switch(1, time_us + 40, IDLE, "R", ("next", 99), &[])
            .switch(1, time_us + 50, ("next", 99), "S", IDLE, &[]);
    }
    let summary = summary_of(&script.0);
    for (tid, name) in (10..).zip(names) {
        assert_eq!(
            [&thread(&summary, tid)["name"], &summary["wakers"][name]],
            [&json!(name), &json!(1)]
        );
    }
}

#[test]
fn inlines_source_lines_and_odd_module_paths_are_kept() {
    let mut script = Script::default();
    script.switch(0, 0, ("app", 7), "S", IDLE, &[]);
    script.0 += "\t 10 inner(int (*)(void))+0x1 (inlined)\n  a.h:3\n\t 10 outer+0x1 (/opt/My App \
                 (x86)/app)\n  a.c:9\n\t 20 [unknown] (/opt/My App (x86)/app)\n\n";
    script.switch(0, 10, IDLE, "R", ("app", 7), &[]);
    assert_eq!(
        report_on(&script.0, &["folded"]),
        "process app;thread app;app+0x20;outer;inner(int (*)(void)) 1\n"
    );
    assert!(report_on(&script.0, &["top", "--granularity", "lines"]).contains("a.h:3 (inline)"));
}

#[test]
fn stray_lines_and_a_cut_stack_are_counted_from_the_first() {
    let mut script = Script::default();
    script.nap(0, ("app", 7));
    let line = script.0.lines().count() + 1;
    script.0 += "Warning:\nProcessed 9 events and lost 2 chunks!\n";
    script.nap(1000, ("app", 7));
    let summary = summary_of(&script.0[..script.0.len() - 12]);
    assert_eq!(summary["idle_wakeups"], 2);
    assert!(
        warns(
            &summary,
            &format!("6 lines that are no whole events were skipped, the first at line {line}")
        ),
        "{summary:#}"
    );
    assert!(warns(&summary, "perf lost some events"));
}

#[test]
fn a_ready_event_before_the_switch_out_keeps_its_waker() {
    let waker = ("waker", 5);
    let woken = ("woken", 7);
    let mut script = Script::default();
    script
        .waking(1, 0, waker, woken, &["app_post"])
        .switch(0, 5, woken, "S", IDLE, &["app_wait"])
        .switch(0, 9, IDLE, "R", woken, &[]);
    let summary = summary_of(&script.0);
    assert_eq!(
        [&summary["wakers"], &thread(&summary, 7)["avg_wait_ms"]],
        [&json!({"waker": 1}), &json!(0.0)]
    );
}

#[test]
fn a_softirq_is_a_threads_doing_only_if_no_interrupt_entry_shows() {
    let softirq = ["try_to_wake_up", "net_rx_action", "handle_softirqs"];
    for (outer, waker) in [
        (["do_softirq", "app_send"], "sender"),
        (["asm_common_interrupt", "app_spin"], "interrupt"),
    ] {
        let mut script = Script::default();
        script
            .waking(
                1,
                0,
                ("sender", 5),
                ("woken", 7),
                &[&softirq[..], &outer].concat(),
            )
            .switch(0, 9, IDLE, "R", ("woken", 7), &[]);
        assert_eq!(summary_of(&script.0)["wakers"], json!({waker: 1}));
    }
}

#[test]
fn sched_wakeup_counts_only_without_sched_waking() {
    let wakeup = "sched:sched_wakeup: comm=woken pid=7 prio=120 target_cpu=000";
    let mut script = Script::default();
    script
        .event(("other", 6), 0, 5, wakeup, &["app_other"])
        .switch(0, 9, IDLE, "R", ("woken", 7), &[]);
    assert_eq!(summary_of(&script.0)["wakers"], json!({"other": 1}));
    let mut both = Script::default();
    both.waking(1, 0, ("waker", 5), ("woken", 7), &["app_post"]);
    assert_eq!(
        summary_of(both.0 + &script.0)["wakers"],
        json!({"waker": 1})
    );
}

#[test]
fn threads_pair_up_in_a_container() {
    let waker = ("waker", 5005);
    let woken = ("woken", 5007);
    let mut script = Script::default();
    script
        .switch(0, 0, woken, "S", IDLE, &["app_wait"])
        .switch(1, 1, IDLE, "R", waker, &[])
        .waking(1, 5, waker, woken, &["app_post"]);
    script
        .switch(0, 9, IDLE, "R", woken, &[])
        .switch(1, 10, waker, "S", IDLE, &[]);
    let inside = script
        .0
        .replace("5005/5005", "1/1")
        .replace("5007/5007", "2/2");
    assert_eq!(
        report_on(inside, &["folded", "--side", "both", "--thread", "woken"]),
        "process woken;thread woken;app_wait;--;app_post;thread waker;process waker 1\n"
    );
}

#[test]
fn a_tid_that_is_reused_is_another_thread() {
    let mut script = Script::default();
    script
        .switch(0, 0, IDLE, "R", ("old", 7), &[])
        .switch(0, 5, ("old", 7), "X", IDLE, &[])
        .nap(100, ("new", 7));
    let summary = summary_of(&script.0);
    assert_eq!(
        threads(&summary)
            .iter()
            .map(|thread| &thread["process"])
            .collect::<Vec<_>>(),
        ["old", "new"]
    );
}

#[test]
fn nothing_is_paired_across_a_lost_record() {
    let mut script = Script::default();
    script
        .waking(0, 0, IDLE, ("app", 7), TIMER)
        .event(IDLE, 0, 5, "PERF_RECORD_LOST lost 42", &[])
        .switch(0, 9, IDLE, "R", ("app", 7), &[]);
    let summary = summary_of(&script.0);
    assert_eq!(
        [&summary["lost_events"], &summary["wakers"]],
        [&json!(42), &json!({"Unknown": 1})]
    );
}

#[test]
fn a_stack_100000_frames_deep_overflows_nothing() {
    let mut script = Script::default();
    script
        .switch(0, 0, ("app", 7), "S", IDLE, &vec!["app_recurse"; 100_000])
        .switch(0, 9, IDLE, "R", ("app", 7), &[]);
    for report in ["summary", "top", "dot", "callgrind", "html"] {
        assert!(
            report_on(&script.0, &[report]).contains("app_recurse"),
            "{report}"
        );
    }
}

#[test]
fn names_stay_text_in_a_terminal_and_a_spreadsheet() {
    let mut script = Script::default();
    script.nap(0, ("=1+1", 7)).nap(1000, ("\x1b[2Jx", 8));
    for report in [
        &["summary"][..],
        &["summary", "--tsv"],
        &["chains"],
        &["processes"],
        &["top"],
    ] {
        assert!(!report_on(&script.0, report).contains('\x1b'), "{report:?}");
    }
    let tsv = report_on(&script.0, &["summary", "--tsv"]);
    assert!(tsv.contains("\t'=1+1\t") && !tsv.contains("\t="));
}

#[test]
fn without_pids_a_process_is_known_by_its_executable_or_not_at_all() {
    let scratch = Scratch::new();
    let dotted = scratch.write(
        "dotted",
        metronome().replace("/opt/demo/metronome", "/usr/bin/python3.11"),
    );
    assert_eq!(
        json(&["summary", "--json", &dotted, "-p", "python3.11"])["idle_wakeups"],
        294
    );
    let stackless = scratch.write("stackless", rewrite(&metronome(), r"(?m)^\t.*\n", ""));
    assert!(
        refusal(&["check", &stackless, "-p", "metronome", "--max-rate", "20"]).contains("-F +pid")
    );
}

#[test]
fn text_without_kernel_symbols_needs_kallsyms_to_tell_interrupts() {
    let scratch = Scratch::new();
    let bare = scratch.write(
        "bare",
        rewrite(&metronome(), r"\S+ \(\[kernel", "[unknown] ([kernel"),
    );
    assert!(warns(
        &json(&["summary", "--json", &bare]),
        "cannot tell an interrupt"
    ));
    assert_eq!(
        json(&[
            "summary",
            "--json",
            &bare,
            "--kallsyms",
            &fixture("linux/kallsyms.gz")
        ])["by_interrupt"],
        296
    );
}

#[test]
fn cpu_time_counts_once_if_two_events_sample_it() {
    let mut script = Script::default();
    for event in [
        "cpu_core/cycles:P/:",
        "cpu-clock:",
        "cpu_atom/cycles:P/:",
        "stalled-cycles-frontend:",
    ] {
        script.event(("app", 7), 0, 0, event, &["app_work"]);
    }
    assert_eq!(
        report_on(&script.0, &["folded"]),
        "process app;thread app;app_work 2\n"
    );
}

#[test]
fn a_thread_that_has_ended_does_not_make_the_text_ftraces() {
    let script = "poller 7 [000] 1.000001: PERF_RECORD_SWITCH_CPU_WIDE IN   prev pid/tid: 0/0
        poller 7 [000] 1.000002: PERF_RECORD_SWITCH_CPU_WIDE OUT  next pid/tid: 0/0
        poller 7 [000] 1.010001: PERF_RECORD_SWITCH_CPU_WIDE IN   prev pid/tid: 0/0
           :-1 -1 [000] 1.010002: PERF_RECORD_SWITCH_CPU_WIDE OUT  next pid/tid: 0/0\n";
    assert_eq!(thread(&summary_of(script), 7)["idle_wakeups"], 2);
}
