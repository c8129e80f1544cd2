//! ETL files as Windows writes them, made by the builder.

use serde_json::json;

use crate::support::etl_builder::{AT_END, AT_START, END, Etl, KERNEL, START};
use crate::support::traces::{
    MADE_DESKTOP, gunzipped, parse_folded, report_on, summary_of, thread, threads, warns,
};

const APP: u64 = 0x40_0000;

fn with_app(mut etl: Etl) -> Etl {
    etl.process(AT_START, 10, "app.exe", "app.exe")
        .thread(AT_START, 10, 11, "worker")
        .thread(AT_START, 10, 12, "boss");
    etl.image(
        AT_START,
        10,
        APP,
        0x1000,
        r"\Device\HarddiskVolume1\app.exe",
    );
    let kernel = if etl.pointer == 8 {
        KERNEL
    } else {
        0x8000_0000
    };
    etl.image(AT_START, 0, kernel, 0x1000, r"\SystemRoot\ntoskrnl.exe");
    etl
}

#[test]
fn threads_of_unknown_processes_are_one_row_of_the_text() {
    let mut etl = Etl::new();
    etl.process(AT_START, 10, "app.exe", "app.exe")
        .thread(AT_START, 10, 11, "worker");
    for (round, tid) in (1..).zip([11, 21, 22, 22]) {
        etl.at(0, round * 100)
            .switch(0, tid)
            .at(0, round * 100 + 10)
            .switch(tid, 0);
    }
    let listing = crate::support::traces::report_on(etl.finish(), &["processes"]);
    let rows: Vec<Vec<_>> = listing
        .lines()
        .map(|line| line.split_whitespace().collect())
        .collect();
    assert_eq!(
        rows[2].join(" "),
        "(threads of unknown processes) 2 3 3",
        "{listing}"
    );
}

/// The boss runs on CPU 1 and wakes the worker on CPU 0, a hundred times.
fn boss_and_worker(mut etl: Etl) -> Etl {
    etl.buffer_bytes = 2048;
    let mut etl = with_app(etl);
    let kernel = if etl.pointer == 8 {
        KERNEL
    } else {
        0x8000_0000
    };
    etl.at(1, 100).switch(0, 12).at(0, 100).switch(11, 0);
    for time in (1..=100).map(|round| round * 1000) {
        etl.at(1, time).ready(11, false).at(1, time + 1).stack(
            time,
            10,
            12,
            &[kernel + 0x20, APP + 0x22],
        );
        etl.at(0, time + 20).switch(0, 11).at(0, time + 21).stack(
            time + 20,
            10,
            11,
            &[kernel + 0x10],
        );
        etl.at(0, time + 25)
            .stack(time + 20, 10, 11, &[APP + 0x11])
            .at(0, time + 100)
            .switch(11, 0);
    }
    etl
}

fn changed(change: impl FnOnce(&mut Etl)) -> Etl {
    let mut etl = Etl::new();
    change(&mut etl);
    etl
}

fn assert_boss_wakes_worker(file: &[u8]) {
    let summary = summary_of(file);
    let worker = thread(&summary, 11);
    assert_eq!(
        [
            &worker["idle_wakeups"],
            &worker["avg_wait_ms"],
            &worker["avg_ready_us"],
            &worker["period_ms"]
        ],
        [&json!(100), &json!(0.9), &json!(20.0), &json!(1.0)]
    );
    assert_eq!(worker["wait_reason"], "UserRequest");
    let joined = parse_folded(&report_on(
        file,
        &[
            "folded", "--side", "both", "--frames", "all", "--thread", "worker",
        ],
    ));
    let pair = "process app.exe;thread \
                worker;app.exe+0x11;ntoskrnl.exe+0x10;--;ntoskrnl.exe+0x20;app.exe+0x22;thread \
                boss;process app.exe";
    assert_eq!(joined, [(pair.to_owned(), 100)].into());
}

fn stacks(etl: &mut Etl, options: &[&str]) -> Vec<(String, u64)> {
    let folded = parse_folded(&report_on(
        etl.finish(),
        &[&["folded", "--frames", "all"], options].concat(),
    ));
    folded
        .into_iter()
        .map(|(stack, count)| (stack.splitn(3, ';').nth(2).unwrap_or("").to_owned(), count))
        .collect()
}

fn owned(stacks: &[(&str, u64)]) -> Vec<(String, u64)> {
    stacks
        .iter()
        .map(|&(stack, count)| (stack.to_owned(), count))
        .collect()
}

#[test]
fn every_codec_pointer_size_clock_and_switch_version_reads_the_same() {
    let changes: [fn(&mut Etl); 11] = [
        |_| {},
        |etl| etl.codec = 2,
        |etl| etl.codec = 3,
        |etl| etl.codec = 4,
        |etl| etl.pointer = 4,
        |etl| etl.clock = 2,
        |etl| (etl.clock, etl.ticks_per_us) = (3, 2400),
        |etl| etl.ticks_per_us = 3,
        |etl| etl.switch_version = 2,
        |etl| (etl.switch_version, etl.counters) = (3, 2),
        |etl| etl.switch_version = 5,
    ];
    for change in changes {
        assert_boss_wakes_worker(&boss_and_worker(changed(change)).finish());
    }
}

#[test]
fn a_wrapped_log_is_put_back_in_order() {
    let mut etl = boss_and_worker(Etl::new());
    etl.finish();
    etl.buffers.rotate_left(7);
    assert_boss_wakes_worker(&etl.finish());
    assert!(warns(&summary_of(etl.finish()), "wrapped"));
}

#[test]
fn a_file_cut_mid_buffer_is_analysed_with_a_warning() {
    let file = boss_and_worker(Etl::new()).finish();
    let summary = summary_of(&file[..file.len() / 2 + 100]);
    assert!(
        (20..80).contains(&summary["idle_wakeups"].as_u64().unwrap()),
        "{summary}"
    );
    assert!(warns(&summary, "cut"));
}

#[test]
fn compact_switches_are_sorted_into_the_timeline() {
    let mut etl = with_app(Etl::new());
    etl.at(0, 1990).ready(11, true);
    let table: Vec<u8> = [12u32, 11]
        .into_iter()
        .chain([0; 14])
        .flat_map(u32::to_le_bytes)
        .collect();
    let first = [
        &etl.ticks(1000)[..],
        &table,
        &[8; 16],
        &(2u32 | 1 << 2 | 6 << 9).to_le_bytes(),
        &(10_000u16 << 2).to_le_bytes(),
    ]
    .concat();
    let waits = 3u64 | 500 << 2 | 1 << 32 | 6 << 36;
    let second = [
        &etl.ticks(2000)[..],
        &table,
        &[8; 16],
        &waits.to_le_bytes(),
        &(1u32 | 90_000 << 2).to_le_bytes(),
        &(2u32 | 100 << 15).to_le_bytes(),
    ]
    .concat();
    etl.at(0, 50_000)
        .record(0x0525, 2, 0, &first)
        .at(0, 90_000)
        .record(0x0525, 2, 0, &second);
    let summary = summary_of(etl.finish());
    assert_eq!(
        [
            &summary["idle_wakeups"],
            &summary["c_states"],
            &summary["wakers"]
        ],
        [&json!(2), &json!({}), &json!({"DPC": 1, "Unknown": 1})]
    );
    let worker = thread(&summary, 11);
    assert_eq!(
        [
            &worker["avg_wait_ms"],
            &worker["avg_ready_us"],
            &worker["avg_run_us"]
        ],
        [0.99, 10.0, 50.0]
    );
}

#[test]
fn a_dpc_is_the_waker_and_not_the_thread_that_it_interrupted() {
    let mut etl = with_app(Etl::new());
    etl.at(1, 10)
        .switch(0, 12)
        .at(1, 100)
        .ready(11, true)
        .stack(100, 10, 12, &[KERNEL + 1, APP + 2])
        .at(0, 110)
        .switch(0, 11);
    assert_eq!(
        summary_of(etl.finish())["wakers"],
        json!({"DPC": 1, "Unknown": 1})
    );
    assert_eq!(
        report_on(
            etl.finish(),
            &["folded", "--side", "waker", "--thread", "11"]
        ),
        "DPC 1\n"
    );
}

#[test]
fn a_ready_event_without_a_stack_is_charged_to_the_running_thread() {
    let mut etl = with_app(Etl::new());
    etl.at(1, 10)
        .switch(0, 12)
        .at(1, 100)
        .ready(11, false)
        .at(0, 100)
        .switch(0, 11);
    assert_eq!(
        report_on(
            etl.finish(),
            &["folded", "--side", "waker", "--thread", "11"]
        ),
        "process app.exe;thread boss 1\n"
    );
}

#[test]
fn a_switch_does_not_take_the_stack_of_a_cpu_sample() {
    let mut etl = with_app(Etl::new());
    etl.at(0, 100)
        .switch(0, 11)
        .sample(11, APP + 1)
        .stack(100, 10, 11, &[APP + 1, APP + 2]);
    assert_eq!(stacks(&mut etl, &[]), owned(&[("", 1)]));
    assert_eq!(
        stacks(&mut etl, &["--weight", "cpu"]),
        owned(&[("app.exe+0x2;app.exe+0x1", 1)])
    );
}

#[test]
fn one_user_half_serves_several_kernel_halves_however_late_it_comes() {
    for others in [0, 40_000] {
        let mut etl = with_app(Etl::new());
        for time in [100, 200] {
            etl.at(0, time)
                .switch(0, 11)
                .stack(time, 10, 11, &[KERNEL + time])
                .at(0, time + 50)
                .switch(11, 0);
        }
        for time in 1000..1000 + others {
            etl.at(1, time).ready(12, true);
        }
        etl.at(1, 90_000).stack(100, 10, 11, &[APP + 7]);
        assert_eq!(
            stacks(&mut etl, &[]),
            owned(&[
                ("app.exe+0x7;ntoskrnl.exe+0x64", 1),
                ("app.exe+0x7;ntoskrnl.exe+0xc8", 1)
            ])
        );
    }
}

#[test]
fn a_recycled_stack_key_means_its_next_definition() {
    let mut etl = with_app(Etl::new());
    for (time, frame) in [(100, APP + 1), (200, APP + 2)] {
        etl.at(0, time)
            .switch(0, 11)
            .user_stack_key(time, 10, 11, 0xabc)
            .at(0, time + 10)
            .switch(11, 0);
        etl.at(1, time + 20).define_key(0xabc, &[frame]);
    }
    assert_eq!(
        stacks(&mut etl, &[]),
        owned(&[("app.exe+0x1", 1), ("app.exe+0x2", 1)])
    );
}

#[test]
fn an_address_belongs_to_the_image_that_was_loaded_at_the_time() {
    let mut etl = with_app(Etl::new());
    for (time, name) in [(100, "first.dll"), (200, "second.dll")] {
        etl.at(0, time).image(START, 10, 0x7000_0000, 0x1000, name);
        etl.at(0, time + 10)
            .switch(0, 11)
            .stack(time + 10, 10, 11, &[0x7000_0010])
            .at(0, time + 20)
            .switch(11, 0);
        etl.image(END, 10, 0x7000_0000, 0x1000, name);
    }
    etl.at(0, 300)
        .switch(0, 11)
        .stack(300, 10, 11, &[0x7000_0010]);
    assert_eq!(
        stacks(&mut etl, &[]),
        owned(&[
            ("0x70000010", 1),
            ("first.dll+0x10", 1),
            ("second.dll+0x10", 1)
        ])
    );
}

#[test]
fn a_rundown_at_the_end_alone_names_everything() {
    let mut etl = Etl::new();
    etl.at(0, 100)
        .switch(0, 11)
        .stack(100, 10, 11, &[APP + 5])
        .at(0, 900)
        .process(AT_END, 10, "late.exe", "");
    etl.thread(AT_END, 10, 11, "")
        .set_thread_name(10, 11, "renamed")
        .image(AT_END, 10, APP, 0x1000, "late.exe");
    assert_eq!(
        report_on(etl.finish(), &["folded", "-p", "LATE"]),
        "process late.exe;thread renamed;late.exe+0x5 1\n"
    );
}

#[test]
fn reused_ids_are_different_threads_and_processes() {
    let mut etl = Etl::new();
    for (time, name) in [(100, "one.exe"), (200, "two.exe")] {
        etl.at(0, time)
            .process(START, 10, name, "")
            .thread(START, 10, 11, "")
            .at(0, time + 10)
            .switch(0, 11);
        etl.thread(END, 10, 11, "")
            .process(END, 10, name, "")
            .at(0, time + 20)
            .switch(11, 0);
    }
    let summary = summary_of(etl.finish());
    let rows: Vec<_> = threads(&summary)
        .iter()
        .map(|thread| (&thread["process"], &thread["idle_wakeups"]))
        .collect();
    assert_eq!(
        rows,
        [
            (&json!("one.exe"), &json!(1)),
            (&json!("two.exe"), &json!(1))
        ]
    );
}

#[test]
fn nothing_is_paired_across_lost_events_and_every_report_says_so() {
    let mut etl = with_app(changed(|etl| etl.events_lost = 17));
    etl.at(0, 100)
        .ready(11, true)
        .flush(0x02)
        .at(0, 900)
        .switch(0, 11);
    let summary = summary_of(etl.finish());
    assert_eq!(
        [&summary["lost_events"], &summary["wakers"]],
        [&json!(17), &json!({"Unknown": 1})]
    );
    for report in [
        "summary",
        "chains",
        "processes",
        "top",
        "tree",
        "calltree",
        "dot",
        "svg",
        "flamegraph",
        "callgrind",
        "html",
    ] {
        assert!(
            report_on(etl.finish(), &[report]).contains("lost 17 events"),
            "{report}"
        );
    }
}

#[test]
fn a_buffer_that_is_flagged_for_a_loss_warns_without_a_count_in_the_header() {
    let mut etl = with_app(Etl::new());
    etl.at(0, 100)
        .switch(0, 11)
        .flush(0x04)
        .at(0, 900)
        .switch(0, 11);
    assert!(warns(&summary_of(etl.finish()), "lost some events"));
}

const DESKTOP_BUFFER_BYTES: usize = 65536;

#[test]
fn a_cut_between_buffers_warns_and_ends_the_window_where_the_first_cpu_does() {
    let whole = gunzipped(MADE_DESKTOP);
    let cut = &whole[..12 * DESKTOP_BUFFER_BYTES];
    let summary = summary_of(cut);
    assert!(warns(&summary, "after 12 of its 25 buffers"), "{summary}");
    let seconds = |key: &str| summary[key].as_f64().unwrap();
    let end_s = seconds("start_s") + seconds("duration_s");
    let until_then = report_on(&whole, &["summary", "--json", "--to", &end_s.to_string()]);
    let until_then: serde_json::Value = serde_json::from_str(&until_then).unwrap();
    assert!(end_s > 2.0, "{summary}");
    assert_eq!(summary["context_switches"], until_then["context_switches"]);
}

#[test]
fn a_hole_in_the_file_warns_and_costs_no_more_than_its_buffer() {
    for (start, length) in [(0, DESKTOP_BUFFER_BYTES), (0, 4), (4096, 4096)] {
        let mut file = gunzipped(MADE_DESKTOP);
        file[5 * DESKTOP_BUFFER_BYTES + start..][..length].fill(0);
        let summary = summary_of(file);
        assert!(
            warns(&summary, "1 of the ETL's 25 buffers are damaged") && !warns(&summary, "is cut"),
            "{summary}"
        );
        assert!(
            (950..1017).contains(&summary["idle_wakeups"].as_u64().unwrap()),
            "{summary}"
        );
    }
}

#[test]
fn a_process_is_one_if_listed_and_then_started_but_two_if_a_start_was_lost() {
    let mut etl = with_app(Etl::new());
    etl.at(0, 5)
        .process(START, 10, "app.exe", "app.exe")
        .at(0, 10)
        .switch(0, 11)
        .stack(10, 10, 11, &[APP + 1]);
    etl.at(0, 20)
        .switch(11, 0)
        .process(END, 10, "app.exe", "")
        .at(0, 30)
        .switch(0, 13);
    etl.process(AT_END, 10, "new.exe", "")
        .thread(AT_END, 10, 13, "heir");
    assert_eq!(
        report_on(etl.finish(), &["folded"]),
        "process app.exe;thread worker;app.exe+0x1 1\nprocess new.exe;thread heir 1\n"
    );
}

#[test]
fn a_preempted_thread_that_resumes_is_no_wakeup() {
    let mut etl = with_app(Etl::new());
    etl.at(0, 10)
        .switch(0, 11)
        .at(0, 20)
        .ready(12, false)
        .switch_in_state(11, 12, 1)
        .at(0, 30)
        .switch(12, 11);
    let summary: serde_json::Value = serde_json::from_str(&report_on(
        etl.finish(),
        &["summary", "--json", "--all-wakeups"],
    ))
    .unwrap();
    assert_eq!(
        [&summary["context_switches"], &summary["idle_wakeups"]],
        [3, 2]
    );
}

#[test]
fn chrome_processes_are_labelled_from_their_own_command_lines() {
    let cases = [
        (
            "chrome.exe",
            r#""C:\Program Files\chrome.exe" --flag"#,
            json!("browser"),
        ),
        (
            "chrome.exe",
            "chrome.exe --type=renderer --extension-process",
            json!("extension"),
        ),
        (
            "chrome.exe",
            "chrome.exe --type=crashpad-handler",
            json!("crashpad"),
        ),
        ("MSEDGE.EXE", "msedge.exe --type=utility", json!("utility")),
        (
            "chrome.exe",
            "chrome.exe --type=utility --utility-sub-type=audio.mojom.AudioService",
            json!("AudioService"),
        ),
        (
            "Code.exe",
            "Code.exe --type=gpu-process --field-trial-handle=1",
            json!("gpu-process"),
        ),
        ("Code.exe", "Code.exe", json!("browser")),
        ("find.exe", "find.exe --type=f", json!(null)),
    ];
    let mut etl = Etl::new();
    for (id, (name, command_line, _)) in (1..).zip(&cases) {
        etl.at(0, id.into())
            .process(AT_START, id, name, command_line)
            .thread(AT_START, id, id, "")
            .switch(0, id)
            .switch(id, 0);
    }
    let summary = summary_of(etl.finish());
    for (id, (.., label)) in (1..).zip(&cases) {
        assert_eq!(&thread(&summary, id)["process_type"], label);
    }
}

#[test]
fn a_compact_switch_has_the_wait_reasons_of_its_windows() {
    for (build, expected) in [(26100, json!("WrIoRing")), (7601, json!(null))] {
        let mut etl = with_app(Etl::new());
        etl.build = build;
        let table = [&11u32.to_le_bytes()[..], &[0; 60]].concat();
        let waits = (3u64 | 500 << 2 | 40 << 36).to_le_bytes();
        let leaves_idle = (1u32 | 90_000 << 2).to_le_bytes();
        let packets = [
            &etl.ticks(2000)[..],
            &table,
            &[8; 16],
            &waits,
            &leaves_idle,
            &waits,
        ];
        etl.at(0, 90_000).record(0x0525, 2, 0, &packets.concat());
        assert_eq!(
            thread(&summary_of(etl.finish()), 11)["wait_reason"],
            expected
        );
    }
}
