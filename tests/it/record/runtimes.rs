//! Each runtime's callbacks get their names, in a program that is started and in one that runs already.

use std::process::Command;

use serde_json::Value;

use super::{Recording, Running, build};
use crate::support::{Scratch, fixture, json, succeed, tool};

/// Records for so many seconds a program that `record` starts, and then one that it does not.
fn both_ways(scratch: &Scratch, command: &[&str], seconds: &str) -> [Value; 2] {
    let started = Recording::by(
        scratch,
        &[&["-d", seconds, "--"], command, &["60"]].concat(),
        |_| {},
    )
    .summary();
    let program = Running::start(
        &Vec::from_iter(command.iter().map(|&word| word.to_owned())),
        |_| {},
    );
    let running = Recording::by(scratch, &["-d", seconds, "-p", &program.pid()], |_| {}).summary();
    [started, running].map(|summary| summary["findings"].clone())
}

/// The finding names a function that ends so, at about this period.
#[track_caller]
fn assert_names(finding: &Value, function: &str, period_ms: f64) {
    let named = finding["function"].as_str().unwrap_or_default();
    let found_ms = finding["period_ms"].as_f64().unwrap_or_default();
    assert!(
        named.contains(function) && (found_ms / period_ms - 1.0).abs() < 0.12,
        "{finding:#}"
    );
}

#[test]
#[ignore = "needs Java 8 to 25 and root"]
fn live_java_executor_and_timer_are_named_whether_interpreted_or_compiled() {
    let scratch = Scratch::new();
    let classes = scratch.path("");
    tool(
        "javac",
        &[
            "--release",
            "8",
            "-d",
            &classes,
            &fixture("programs/App.java"),
        ],
    );
    // These compile the callbacks within a few ticks, and inline them.
    let soon = [
        "-XX:TieredStopAtLevel=1",
        "-XX:Tier3InvocationThreshold=2",
        "-XX:Tier0InvokeNotifyFreqLog=0",
    ];
    for (java, mode) in [
        ("java8", &soon[..]),
        ("java", &["-Xint"]),
        ("java25", &soon),
    ] {
        for findings in both_ways(
            &scratch,
            &[&[java], mode, &["-cp", &classes, "App"]].concat(),
            "4",
        ) {
            assert_names(&findings[0], "App.flushMetrics", 25.0);
            let timer = findings
                .as_array()
                .unwrap()
                .iter()
                .find(|finding| finding["thread"] == "Timer-0");
            assert_names(timer.unwrap(), "App.reapSessions", 100.0);
        }
    }
}

#[test]
#[ignore = "needs Go 1.16 and 1.19, and root"]
fn live_older_go_is_named_from_its_own_table() {
    let scratch = Scratch::new();
    for go in ["go1.16", "go1.19"] {
        let binary = scratch.path(go);
        let source = fixture("programs/ticker.go");
        succeed(
            Command::new(go)
                .args(["build", "-ldflags=-s -w", "-o", &binary, &source])
                .env("CGO_ENABLED", "0"),
        );
        Recording::of_command(&scratch, &[], &[binary]).poller("ticker.go");
    }
}

#[test]
#[ignore = "needs Python 3.11 to 3.14 and root"]
fn live_running_asyncio_loop_is_named_in_each_version() {
    for python in ["/usr/bin/python3", "python3.12", "python3.13", "python3.14"] {
        let scratch = Scratch::new();
        let program = Running::start(&[python.into(), fixture("programs/tasks.py")], |_| {});
        let finding = Recording::of_running(&scratch, &program).poller("tasks.py");
        assert_eq!(finding["code"]["line"], 9, "{python}");
    }
}

#[test]
#[ignore = "needs Python with Tornado and uvloop, and root"]
fn live_tornado_and_uvloop_are_looked_through() {
    let scratch = Scratch::new();
    for findings in both_ways(
        &scratch,
        &["python3.12", &fixture("programs/tornado_periodic.py")],
        "3",
    ) {
        assert_names(&findings[0], "check_queue", 50.0);
    }
    let tasks = std::fs::read_to_string(fixture("programs/tasks.py")).unwrap();
    let script = scratch.write(
        "app.py",
        tasks.replace("asyncio.run(", "import uvloop; uvloop.run("),
    );
    for findings in both_ways(&scratch, &["python3.12", &script], "3") {
        assert_names(&findings[0], "poll_for_work", 20.5);
    }
}

#[test]
#[ignore = "needs Python 3.14 and root"]
fn live_python_is_named_beside_a_subinterpreter_and_behind_a_launcher() {
    let scratch = Scratch::new();
    for folder in ["bin", "site-packages"] {
        std::fs::create_dir(scratch.path(folder)).unwrap();
    }
    scratch.write(
        "site-packages/server.py",
        "import time\ndef poll_for_work():\n    while True: time.sleep(0.02)\n",
    );
    let launcher = format!(
        "import sys, concurrent.interpreters as more\nother = more.create()\nsys.path.append({:?})\n\
         import server\nserver.poll_for_work()\n",
        scratch.path("site-packages")
    );
    for findings in both_ways(
        &scratch,
        &["python3.14", &scratch.write("bin/serve", launcher)],
        "2",
    ) {
        assert_names(&findings[0], "poll_for_work", 20.5);
    }
}

#[test]
#[ignore = "needs Ruby, rbspy, Perl and root"]
fn live_ruby_is_named_through_rbspy_and_perl_is_said_not_to_be() {
    let scratch = Scratch::new();
    for findings in both_ways(&scratch, &["ruby", &fixture("programs/poll.rb")], "2") {
        assert_names(&findings[0], "poll_jobs", 50.0);
        assert_eq!(findings[0]["cure"], Value::Null);
    }
    let perl = [
        "-d",
        "2",
        "--",
        "perl",
        "-e",
        "select(undef, undef, undef, 0.05) while 1",
    ];
    let printed = Recording::by(&scratch, &perl, |_| {}).printed;
    assert!(
        printed.contains("in the system call pselect6") && !printed.contains("no symbols"),
        "{printed}"
    );
}

#[test]
#[ignore = "needs the tokio crate, and root"]
fn live_tokio_task_is_named_in_a_plain_release_build() {
    let scratch = Scratch::new();
    let manifest = format!(
        "[package]\nname = 'app'\nedition = '2021'\n[[bin]]\nname = 'app'\npath = {:?}\n[dependencies]\n\
         tokio = {{ version = '1', features = ['macros', 'rt-multi-thread', 'time'] }}\n",
        fixture("programs/tokio_interval.rs")
    );
    let target = format!("--target-dir={}", scratch.path("target"));
    tool(
        "cargo",
        &[
            "build",
            "--release",
            &target,
            "--manifest-path",
            &scratch.write("Cargo.toml", manifest),
        ],
    );
    for findings in both_ways(&scratch, &[&scratch.path("target/release/app")], "2") {
        assert_names(&findings[0], "poll_config", 50.0);
    }
}

#[test]
#[ignore = "needs cc, x86-64 and root"]
fn live_jit_code_in_the_heap_is_named_from_its_map() {
    let scratch = Scratch::new();
    let recording = Recording::of_command(&scratch, &[], &build(&scratch, "heap_jit.c"));
    let finding = &recording.summary()["findings"][0];
    std::fs::remove_file(format!("/tmp/perf-{}.map", finding["pid"])).unwrap();
    assert_names(finding, "pollInbox", 20.5);
}

#[test]
#[ignore = "needs cc, binutils and root"]
fn live_stripped_program_is_told_by_its_functions_start_and_gets_its_names_later() {
    let scratch = Scratch::new();
    let binary = build(&scratch, "sleep_loop.c").remove(0);
    let symbols = tool("nm", &[&binary]);
    std::fs::create_dir(scratch.path("debug")).unwrap();
    tool(
        "objcopy",
        &[
            "--only-keep-debug",
            &binary,
            &scratch.path("sleep_loop.kept"),
        ],
    );
    tool("strip", &[&binary]);
    let recording = Recording::of_command(&scratch, &[], std::slice::from_ref(&binary));
    std::fs::remove_file(binary).unwrap();

    let finding = &recording.summary()["findings"][0];
    let offset = finding["function"]
        .as_str()
        .unwrap()
        .strip_prefix("sleep_loop+0x")
        .unwrap();
    assert!(
        symbols.contains(&format!("0{offset} t ")) || symbols.contains(&format!("0{offset} T ")),
        "{offset} in {symbols}"
    );
    std::fs::rename(
        scratch.path("sleep_loop.kept"),
        scratch.path("debug/sleep_loop.debug"),
    )
    .unwrap();
    let named = json(&[
        "summary",
        "--json",
        "--symbol-path",
        &scratch.path("debug"),
        &recording.trace,
    ]);
    assert_names(&named["findings"][0], "poll_for_work", 20.5);
}

#[test]
#[ignore = "needs cc and root"]
fn live_busy_machine_gives_the_same_answer() {
    let scratch = Scratch::new();
    let spin = [build(&scratch, "workloads.c").remove(0), "spin".into()];
    let cpus = std::thread::available_parallelism().unwrap().get();
    let _busy: Vec<_> = (0..cpus).map(|_| Running::start(&spin, |_| {})).collect();
    let recording = Recording::of_command(&scratch, &[], &build(&scratch, "sleep_loop.c"));
    assert_eq!(recording.poller("sleep_loop.c")["timing"]["kind"], "steady");
    assert!(
        recording.printed.contains("The CPUs were busy"),
        "{}",
        recording.printed
    );
}
