//! The first finding names the function that polls, in a program of each common style.

use super::{Recording, Running, build, build_go};
use crate::support::{Scratch, fixture, json, run, succeed, text, tool, wakegraph};

fn started(source: &str) -> (Scratch, Recording, serde_json::Value) {
    let scratch = Scratch::new();
    let recording = Recording::of_command(&scratch, &[], &build(&scratch, source));
    let finding = recording.poller(source);
    (scratch, recording, finding)
}

fn cures(recording: &Recording) -> String {
    let summary = recording.summary();
    let findings = summary["findings"].as_array().unwrap().iter();
    findings
        .filter_map(|finding| finding["cure"].as_str())
        .collect()
}

#[test]
#[ignore = "needs cc and root"]
fn live_sleep_loop_is_named_with_its_timeout() {
    let (_scratch, recording, finding) = started("sleep_loop.c");
    assert_eq!(finding["code"]["line"], 10);
    let summary = json(&["summary", "--json", "-p", "sleep_loop", &recording.trace]);
    let timeout_ms = summary["threads"][0]["timeout_ms"].as_f64().unwrap();
    assert!((19.9..=20.0).contains(&timeout_ms), "{timeout_ms}");
    assert!(summary["threads"][0]["timer_slack_us"].is_f64());
    let last = recording.printed.lines().last().unwrap();
    assert!(last.starts_with("The rest of the machine had"), "{last}");
    assert!(
        !recording.notes.contains("--runtimes"),
        "{}",
        recording.notes
    );
}

#[test]
#[ignore = "needs c++ and root"]
fn live_condition_variable_is_named() {
    assert_eq!(started("condition.cc").2["code"]["line"], 17);
}

#[test]
#[ignore = "needs root"]
fn live_rust_channel_is_named_with_its_cure() {
    assert!(
        started("channel.rs").2["cure"]
            .as_str()
            .unwrap()
            .contains("timeout on a queue")
    );
}

#[test]
#[ignore = "needs cc, GLib and root"]
fn live_glib_timeout_is_named() {
    assert!(
        started("glib.c").2["text"]
            .as_str()
            .unwrap()
            .contains("% of the")
    );
}

#[test]
#[ignore = "needs go and root"]
fn live_go_ticker_is_named_with_and_without_dwarf() {
    let (scratch, recording, with_dwarf) = started("ticker.go");
    assert!(
        cures(&recording).contains("sysmon"),
        "{}",
        recording.printed
    );
    let stripped = scratch.path("stripped");
    build_go(&fixture("programs/ticker.go"), &stripped, "-s -w");
    let without = Recording::of_command(&scratch, &[], &[stripped]).poller("ticker.go");
    assert_eq!(without["code"], with_dwarf["code"]);
}

#[test]
#[ignore = "needs Python 3.11 to 3.14 and root"]
fn live_python_threads_and_tasks_are_named_in_each_version() {
    for python in ["/usr/bin/python3", "python3.12", "python3.13", "python3.14"] {
        for (source, line) in [("thread.py", 14), ("tasks.py", 9)] {
            let scratch = Scratch::new();
            let command = [python.to_owned(), fixture(&format!("programs/{source}"))];
            let recording = Recording::of_command(&scratch, &[], &command);
            assert_eq!(
                recording.poller(source)["code"]["line"],
                line,
                "{python} {source}"
            );
            assert!(
                recording.notes.contains("--runtimes none"),
                "{}",
                recording.notes
            );
        }
    }
}

#[test]
#[ignore = "needs Python and root"]
fn live_python_still_runs_its_own_sitecustomize() {
    let scratch = Scratch::new();
    scratch.write("sitecustomize.py", "GREETING = 'from the site'");
    let script = "import sys, sitecustomize as s; print(s.GREETING, any('wakegraph' in p for p in \
                  sys.path))";
    let recording = Recording::by(
        &scratch,
        &["--", "/usr/bin/python3", "-c", script],
        |command| {
            command.env("PYTHONPATH", scratch.dir());
        },
    );
    assert!(
        recording.printed.starts_with("from the site False\n"),
        "{}",
        recording.printed
    );
}

#[test]
#[ignore = "needs node and root"]
fn live_set_interval_is_named_and_leaves_no_log() {
    let (scratch, _, finding) = started("interval.mjs");
    assert!(finding["cure"].as_str().unwrap().contains("setInterval"));

    assert_eq!(scratch.dir().read_dir().unwrap().count(), 1);

    let plain = Recording::of_command(
        &scratch,
        &["--runtimes", "none"],
        &build(&scratch, "interval.mjs"),
    );
    assert!(
        !plain.printed.contains("poll_for_work")
            && plain.notes.contains("Start it with NODE_OPTIONS"),
        "{}",
        plain.notes
    );
}

#[test]
#[ignore = "needs a JDK and root"]
fn live_java_queue_is_named_before_the_periodic_task() {
    let (_scratch, recording, finding) = started("Worker.java");
    assert_eq!(finding["code"]["line"], 11);
    assert!(
        cures(&recording).contains("-XX:-UsePerfData"),
        "{}",
        recording.printed
    );
}

#[test]
#[ignore = "needs cc, GLib, go, Python, a JDK and root"]
fn live_running_programs_are_named() {
    for source in [
        "sleep_loop.c",
        "glib.c",
        "ticker.go",
        "thread.py",
        "Worker.java",
    ] {
        let scratch = Scratch::new();
        let program = Running::start(&build(&scratch, source), |_| {});
        Recording::of_running(&scratch, &program).poller(source);
    }
}

#[test]
#[ignore = "needs Python 3.10, py-spy and root"]
fn live_older_python_is_named_through_py_spy_or_told_of_it() {
    let scratch = Scratch::new();
    let program = Running::start(
        &["python3.10".into(), fixture("programs/thread.py")],
        |_| {},
    );
    Recording::of_running(&scratch, &program).poller("thread.py");
    let without = Recording::by(&scratch, &["-d", "1", "-p", &program.pid()], |command| {
        command.env("PATH", "");
    });
    assert!(
        without.notes.contains("pip install py-spy"),
        "{}",
        without.notes
    );
}

#[test]
#[ignore = "needs redis with its symbols, and root"]
fn live_redis_is_named_with_its_cure() {
    let scratch = Scratch::new();
    let socket = scratch.path("socket");
    let arguments = [
        "-d",
        "4",
        "--",
        "redis-server",
        "--port",
        "0",
        "--unixsocket",
        &socket,
        "--save",
        "",
    ];
    let first = &Recording::by(&scratch, &arguments, |_| {}).summary()["findings"][0];
    assert_eq!(first["code"]["function"], "serverCron", "{first}");
    assert!(first["cure"].as_str().unwrap().contains("`hz`"));
}

#[test]
#[ignore = "needs cc, unshare and root"]
fn live_binary_on_a_private_mount_is_named_even_once_deleted() {
    let scratch = Scratch::new();
    let binary = build(&scratch, "sleep_loop.c").remove(0);
    let mount = scratch.path("mount");
    std::fs::create_dir(&mount).unwrap();
    let script =
        format!("mount -t tmpfs none {mount} && cp {binary} {mount}/app && exec {mount}/app $1");
    let command = ["unshare", "--mount", "sh", "-c", &script, "sh"].map(String::from);
    Recording::of_command(&scratch, &[], &command).poller("sleep_loop.c");

    let program = Running::start(&command, |_| {});
    std::fs::remove_file(format!("/proc/{}/root{mount}/app", program.pid())).unwrap();
    Recording::of_running(&scratch, &program).poller("sleep_loop.c");
}

#[test]
#[ignore = "needs cc and root"]
fn live_binary_without_a_build_id_keeps_its_names() {
    let scratch = Scratch::new();
    let binary = scratch.path("app");
    tool(
        "cc",
        &[
            "-O2",
            "-g",
            "-pthread",
            "-Wl,--build-id=none",
            &fixture("programs/sleep_loop.c"),
            "-o",
            &binary,
        ],
    );
    let recording = Recording::of_command(&scratch, &[], std::slice::from_ref(&binary));
    std::fs::remove_file(binary).unwrap();
    recording.poller("sleep_loop.c");
}

#[test]
#[ignore = "needs cc, Debian and root"]
fn live_stripped_binary_gets_the_distributions_line() {
    let scratch = Scratch::new();
    let command = build(&scratch, "sleep_loop.c");
    tool("strip", &[&command[0]]);
    let recording = Recording::of_command(&scratch, &[], &command);
    assert!(run(&["summary", &recording.trace]).contains("in sleep_loop+0x"));
    let warnings = text(
        &succeed(&mut wakegraph(&[
            "top",
            "-p",
            "sleep_loop",
            &recording.trace,
        ]))
        .stderr,
    );
    assert!(
        warnings.contains("DEBUGINFOD_URLS=https://debuginfod.debian.net"),
        "{warnings}"
    );
}

#[test]
#[ignore = "needs cc, GLib and root"]
fn live_callback_is_seen_beside_a_busy_thread() {
    let scratch = Scratch::new();
    let glib = build(&scratch, "glib.c").remove(0);
    let script = format!("timeout 3 dd if=/dev/zero of=/dev/null bs=1 & {glib} 3");
    let recording = Recording::by(&scratch, &["--", "sh", "-c", &script], |_| {});
    let folded = run(&[
        "folded",
        "--side=ran",
        "--all-wakeups",
        "-p",
        "glib",
        "--focus=poll_for_work",
        &recording.trace,
    ]);
    let counts = folded
        .lines()
        .map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap());
    assert!(counts.sum::<u64>() >= 30, "{folded}");
}

#[test]
#[ignore = "needs node and root"]
fn live_arrow_functions_are_told_apart_by_their_lines() {
    let scratch = Scratch::new();
    let script = "setInterval(() => { for (let step = 0; step < 1e7; step++); }, \
                  1000);\nsetInterval(() => require('fs').existsSync('/no/such/job'), \
                  100);\nsetTimeout(process.exit, 3500);\n";
    let recording = Recording::by(
        &scratch,
        &["--", "node", &scratch.write("app.js", script)],
        |_| {},
    );
    assert_eq!(
        recording.summary()["findings"][0]["code"]["line"],
        2,
        "{}",
        recording.printed
    );
}

#[test]
#[ignore = "needs Node 18 to 24 and root"]
fn live_node_is_named_in_each_version_when_it_is_running_already() {
    for node in ["node18", "node", "node22", "node24"] {
        let scratch = Scratch::new();
        let program = Running::start(&[node.into(), fixture("programs/interval.mjs")], |_| {});
        let finding = Recording::of_running(&scratch, &program).poller("interval.mjs");
        assert_eq!(finding["code"]["line"], 6, "{node}");
    }
}

#[test]
#[ignore = "needs Java 8 to 25 and root"]
fn live_java_is_named_in_each_version_whether_interpreted_or_compiled() {
    let scratch = Scratch::new();
    tool(
        "javac",
        &[
            "--release",
            "8",
            "-d",
            &scratch.path(""),
            &fixture("programs/Worker.java"),
        ],
    );
    let only_the_wait = [
        "-XX:CompileCommand=quiet",
        "-XX:CompileCommand=compileonly,Worker::*",
        "-XX:CompileCommand=compileonly,java.util.concurrent.*::*",
    ];
    for java in ["java8", "java", "java25"] {
        for mode in ["-Xint", "-Xcomp"] {
            let class = ["-cp", &scratch.path(""), "Worker"];
            let command = [&[java, mode][..], &only_the_wait, &class].concat();
            let command: Vec<_> = command.into_iter().map(String::from).collect();
            let finding = Recording::of_command(&scratch, &[], &command).poller("Worker.java");
            assert_eq!(finding["code"]["line"], 11, "{java} {mode}");
        }
    }
}
