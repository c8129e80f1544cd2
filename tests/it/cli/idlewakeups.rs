//! The `idlewakeups` command, driven as google/IdleWakeups' users drive that program.

use crate::support::etl_builder::{AT_START, Etl};
use crate::support::traces::{MADE_DESKTOP, parse_folded};
use crate::support::{Scratch, fixture, run, succeed, text, wakegraph};

/// Runs in a folder of its own, where the default output lands.
fn idlewakeups(scratch: &Scratch, arguments: &[&str]) -> String {
    text(
        &succeed(wakegraph(&[&["idlewakeups"], arguments].concat()).current_dir(scratch.dir()))
            .stdout,
    )
}

fn exported(arguments: &[&str], sample_type: &str) -> String {
    let scratch = Scratch::new();
    idlewakeups(&scratch, &[arguments, &[&fixture(MADE_DESKTOP)]].concat());
    run(&[
        "folded",
        &scratch.path("profile.pb.gz"),
        "--sample-index",
        sample_type,
    ])
}

fn total(folded: &str) -> u64 {
    parse_folded(folded).values().sum()
}

#[test]
fn the_default_is_chrome_with_its_types_in_the_frames() {
    let folded = exported(&["-o", "profile.pb.gz"], "woken_all");
    assert_eq!(total(&folded), 551);
    assert!(
        folded.contains("chrome.exe (renderer);Compositor;")
            && folded.contains("chrome.exe (NetworkService);")
    );
    assert!(
        exported(
            &["--splitChromeProcesses", "False", "--loadFromSymCache"],
            "woken_all"
        )
        .contains("chrome.exe;Compositor;")
    );
}

#[test]
fn filters_and_ids_work_as_there() {
    assert_eq!(
        total(&exported(
            &["-p", "*", "--loadSymbols", "false"],
            "woken_all"
        )),
        1017
    );
    assert_eq!(
        total(&exported(&["-p", "node.exe,redis-server.exe"], "woken_dpc")),
        245
    );
    let window = run(&["folded", &fixture(MADE_DESKTOP), "--from", "2", "--to", "3"]);
    assert_eq!(
        total(&exported(
            &["-p", "*", "--timeEnd", "3", "--timeStart", "2"],
            "woken_all"
        )),
        total(&window)
    );
    assert!(
        exported(&["--includeProcessAndThreadIds"], "woken_all")
            .contains("chrome.exe (renderer) (293);Compositor (313);")
    );
    assert!(
        exported(&["--includeProcessIds", "True"], "woken_all")
            .contains("chrome.exe (renderer) (293);Compositor;")
    );
}

#[test]
fn a_waker_has_its_own_chrome_type() {
    let folded = exported(&["--includeWokenThreadIdsForWakers"], "waker_all");
    assert!(
        folded.contains("[!] Chrome_ChildIOT (278);chrome.exe (renderer);Compositor;")
            && folded.contains(");DPC;")
    );
}

#[test]
fn a_star_that_the_shell_expanded_still_means_all() {
    let scratch = Scratch::new();
    scratch.write("notes.txt", "");
    scratch.write("trace.etl", std::fs::read(fixture(MADE_DESKTOP)).unwrap());
    assert!(
        idlewakeups(
            &scratch,
            &["-p", "notes.txt", "trace.etl", "-s", "-t", "trace.etl"]
        )
        .contains("Idle wakeups\t1017\n")
    );
}

#[test]
fn the_summary_has_its_sections_and_columns() {
    let scratch = Scratch::new();
    insta::assert_snapshot!(idlewakeups(
        &scratch,
        &[
            "--exportToPprof",
            "False",
            "--writeSummary",
            &fixture(MADE_DESKTOP)
        ]
    ));
    assert!(
        idlewakeups(&scratch, &["--listProcesses", &fixture(MADE_DESKTOP)])
            .contains("\nredis-server.exe\n")
    );
    assert_eq!(scratch.dir().read_dir().unwrap().count(), 0);
}

#[test]
fn the_profile_has_its_comments() {
    let scratch = Scratch::new();
    idlewakeups(
        &scratch,
        &["--pprofComment", "second try", &fixture(MADE_DESKTOP)],
    );
    let comments = run(&["comments", &scratch.path("profile.pb.gz")]);
    assert!(
        comments.contains(
            "ETL file: made-desktop.etl.gz\nDuration (msec): 10288.88\nProcess filter: \
             chrome.exe\nIdle wakeups: 551\nIdle wakeups/sec: 54\nsecond try\n"
        ),
        "{comments}"
    );
}

#[test]
fn no_length_no_chrome_or_a_window_past_the_end_is_no_fault() {
    let scratch = Scratch::new();
    scratch.write(
        "trace.etl",
        Etl::new()
            .process(AT_START, 1, "app.exe", "")
            .thread(AT_START, 1, 2, "")
            .switch(0, 2)
            .finish(),
    );
    assert!(
        idlewakeups(&scratch, &["-s", "-t", "-p", "app.exe", "trace.etl"])
            .contains("Idle wakeups\t1\nIdle wakeups/sec\t\n")
    );
    assert!(idlewakeups(&scratch, &["-s", "-t", "trace.etl"]).contains("Idle wakeups\t0\n"));
    idlewakeups(
        &scratch,
        &[
            "-p",
            "*",
            "--timeEnd",
            "30",
            "--timeStart",
            "20",
            "trace.etl",
        ],
    );
    assert!(run(&["comments", &scratch.path("profile.pb.gz")]).contains("No samples exported"));
}
