//! What a recording of `fixtures/programs/windows_chain.c` must show. The workflow
//! `windows-proof.yml` makes real ones.

use object::{Object, ObjectSection};

use crate::support::etl_builder::{AT_START, Etl, KERNEL};
use crate::support::{Scratch, fixture, json, tool};

const PROGRAM: &str = "windows_chain.exe";

/// `symbols` is the folder of the program's PDB.
fn assert_shows_the_chain(trace: &str, symbols: &str) {
    let options = ["-p", PROGRAM, "--all-wakeups", "--symbol-path", symbols];
    let summary = json(&[&["summary", "--json", trace], &options[..]].concat());
    let finding = &summary["findings"][0];
    let period_ms = finding["period_ms"].as_f64().unwrap_or(0.0);
    assert!((47.5..52.5).contains(&period_ms), "{summary:#}");
    assert_eq!(
        [&finding["thread"], &finding["function"]],
        ["ticker", "wait_for_tick"],
        "{summary:#}"
    );
    let step = |key: &str, at: usize| finding["chain"][at][key].as_str();
    assert_eq!(
        [
            step("wakes_from", 0),
            step("thread", 1),
            step("waits_in", 1)
        ],
        ["hand_over", "worker", "wait_for_work"].map(Some),
        "{summary:#}"
    );
    let woken = finding["chain"][1]["wakeups"].as_u64();
    assert!(woken > Some(100), "{summary:#}");
}

#[cfg(windows)]
#[test]
#[ignore = "needs the recordings that windows-proof.yml makes"]
fn real_recordings_show_the_chain() {
    let folder = std::env::var("WINDOWS_PROOF").expect("WINDOWS_PROOF names their folder");
    for recorder in ["wakegraph", "wpr"] {
        assert_shows_the_chain(&format!("{folder}/{recorder}.etl"), &folder);
    }
}

#[test]
#[ignore = "needs clang-19 and lld-19"]
fn a_made_trace_shows_the_chain() {
    const BASE: u64 = 0x1_4000_0000;
    const SYSTEM: u64 = 0x7ff8_0000_0000;
    let scratch = Scratch::new();
    let [object, exe, map] = ["chain.obj", PROGRAM, "chain.map"].map(|name| scratch.path(name));
    let source = fixture("programs/windows_chain.c");
    let target = "--target=x86_64-pc-windows-msvc";
    tool(
        "clang-19",
        &[
            target,
            "-O1",
            "-g",
            "-gcodeview",
            "-c",
            &source,
            "-o",
            &object,
        ],
    );
    let outputs = [format!("/out:{exe}"), format!("/map:{map}")];
    let flags = [
        "/debug",
        "/entry:main",
        "/subsystem:console",
        "/nodefaultlib",
        "/force:unresolved",
    ];
    tool(
        "lld-link-19",
        &[&flags[..], &[&outputs[0], &outputs[1], &object]].concat(),
    );

    let bytes = std::fs::read(&exe).unwrap();
    let image = object::File::parse(&*bytes).unwrap();
    let pdb = image.pdb_info().unwrap().unwrap();
    let code = image.section_by_name(".text").unwrap();
    let map = std::fs::read_to_string(map).unwrap();
    let inside = |function: &str| {
        let line = map
            .lines()
            .find(|line| line.contains(&format!(" {function} ")))
            .unwrap();
        let address = u64::from_str_radix(line.split_whitespace().nth(2).unwrap(), 16).unwrap();
        assert!(address >= code.address());
        address + 5
    };
    let stack = |inner, outer| [KERNEL + 0x100, SYSTEM + 0x100, inside(inner), inside(outer)];

    let (pid, ticker, worker) = (40, 44, 48);
    let mut etl = Etl::new();
    etl.process(AT_START, pid, PROGRAM, PROGRAM)
        .thread(AT_START, pid, ticker, "ticker")
        .thread(AT_START, pid, worker, "worker")
        .image(
            AT_START,
            0,
            KERNEL,
            1 << 20,
            r"C:\Windows\System32\ntoskrnl.exe",
        )
        .image(
            AT_START,
            pid,
            SYSTEM,
            1 << 20,
            r"C:\Windows\System32\ntdll.dll",
        )
        .pdb(pid, BASE, pdb.guid(), pdb.age(), "windows_chain.pdb")
        .image(
            AT_START,
            pid,
            BASE,
            1 << 20,
            &format!(r"C:\proof\{PROGRAM}"),
        );
    for time in (1..=120).map(|tick| tick * 50_000) {
        etl.at(0, time).ready(ticker, true);
        etl.at(0, time + 5).switch(0, ticker).stack(
            time + 5,
            pid,
            ticker,
            &stack("wait_for_tick", "ticker"),
        );
        etl.at(0, time + 20).ready(worker, false).stack(
            time + 20,
            pid,
            ticker,
            &stack("hand_over", "ticker"),
        );
        etl.at(1, time + 25).switch(0, worker).stack(
            time + 25,
            pid,
            worker,
            &stack("wait_for_work", "worker"),
        );
        etl.at(0, time + 30).switch(ticker, 0);
        etl.at(1, time + 40).switch(worker, 0);
    }
    assert_shows_the_chain(&scratch.write("made.etl", etl.finish()), &scratch.path(""));
}
