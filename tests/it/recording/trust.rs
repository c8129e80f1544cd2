//! What the recorder does and does not do with its rights.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::{Recording, Running, build};
use crate::support::{Scratch, json, succeed, text, tool};

const NOBODY: u32 = 65534;

/// One that any user can read.
fn open_scratch() -> Scratch {
    let scratch = Scratch::new();
    fs::set_permissions(scratch.dir(), Permissions::from_mode(0o755)).unwrap();
    scratch
}

#[test]
#[ignore = "needs root"]
fn live_command_runs_as_the_named_user_and_quietly() {
    let scratch = open_scratch();
    let recording = Recording::by(
        &scratch,
        &[
            "-q",
            "--user",
            "nobody",
            "--",
            "sh",
            "-c",
            "echo $USER $(id -u) $(id -G)",
        ],
        |_| {},
    );
    assert!(
        recording.printed.starts_with("nobody 65534 65534\n"),
        "{}",
        recording.printed
    );
    assert_eq!(recording.notes, "");
}

#[test]
#[ignore = "needs cc, setpriv and root"]
fn live_recording_needs_only_cap_perfmon_and_to_read_tracefs() {
    let scratch = open_scratch();
    chown(scratch.dir(), Some(NOBODY), None).unwrap();
    let program = build(&scratch, "sleep_loop.c").remove(0);
    // Root's own recording mounts tracefs if need be.
    Recording::by(&scratch, &["--", "true"], |_| {});
    let binary = scratch.path("wakegraph");
    fs::copy(env!("CARGO_BIN_EXE_wakegraph"), &binary).unwrap();
    let trace = scratch.path("unprivileged");
    let with = |capabilities: &str| {
        let mut command = Command::new("setpriv");
        command.args([
            "--reuid=65534",
            "--regid=65534",
            "--clear-groups",
            "--inh-caps",
            capabilities,
            "--ambient-caps",
            capabilities,
        ]);
        command.args([&binary, "record", "-o", &trace, "--", &program, "2"]);
        command
    };
    let refusal = text(&with("-all").output().unwrap().stderr);
    assert!(
        refusal.contains("takes root or CAP_PERFMON") && refusal.contains("sudo "),
        "{refusal}"
    );
    assert!(!fs::exists(&trace).unwrap());

    succeed(&mut with("+perfmon,+dac_read_search"));
    assert_eq!(
        json(&["summary", "--json", &trace])["findings"][0]["function"],
        "poll_for_work"
    );
}

#[test]
#[ignore = "needs node and root"]
fn live_perf_map_is_trusted_only_if_its_process_owner_owns_it() {
    let scratch = Scratch::new();
    let program = Running::start(&build(&scratch, "interval.mjs"), |command| {
        command
            .env(
                "NODE_OPTIONS",
                "--perf-basic-prof --interpreted-frames-native-stack",
            )
            .current_dir(scratch.dir());
    });
    Recording::of_running(&scratch, &program).poller("interval.mjs");

    let map = format!("/tmp/perf-{}.map", program.pid());
    chown(&map, Some(NOBODY), None).unwrap();
    let recording = Recording::of_running(&scratch, &program);
    assert!(!recording.summary().to_string().contains("poll_for_work"));
    assert!(
        recording.notes.contains(&format!("{map} was not used")),
        "{}",
        recording.notes
    );
    fs::remove_file(map).unwrap();
}

#[test]
#[ignore = "needs a JDK and root"]
fn live_helper_that_a_user_could_write_runs_only_as_that_user() {
    let scratch = open_scratch();
    let command = build(&scratch, "Worker.java");
    let tools = open_scratch();
    let log = tools.write("log", "");
    let jcmd = tools.write("jcmd", format!("#!/bin/sh\nid -u >> {log}\n"));
    fs::set_permissions(&jcmd, Permissions::from_mode(0o755)).unwrap();
    for path in [&log, &jcmd] {
        chown(path, Some(NOBODY), None).unwrap();
    }
    let users_of_jcmd = |owner| {
        let program = Running::start(&command, |command| _ = command.uid(owner));
        Recording::by(&scratch, &["-d", "1", "-p", &program.pid()], |command| {
            _ = command.env("PATH", tools.dir())
        });
        let mut users: Vec<_> = fs::read_to_string(&log)
            .unwrap()
            .lines()
            .map(String::from)
            .collect();
        users.dedup();
        users
    };
    assert_eq!(users_of_jcmd(0), [""; 0]);
    assert_eq!(users_of_jcmd(NOBODY), ["65534"]);
}

#[test]
#[ignore = "needs cc and root"]
fn live_recording_holds_no_stack_memory_and_no_arguments() {
    let scratch = Scratch::new();
    let source = "#include <unistd.h>\nint main(void) {\nvolatile long secret[64];\nfor (int i = \
                  0; i < 64; i++) secret[i] = 0x2154455243455321;\nfor (int i = 0; i < 50; i++) { \
                  lseek(-1, secret[i], 0); usleep(5000); }\n}\n";
    let binary = scratch.path("app");
    tool(
        "cc",
        &["-O2", &scratch.write("app.c", source), "-o", &binary],
    );
    let recording = Recording::by(&scratch, &["--call-graph", "dwarf", "--", &binary], |_| {});
    assert!(tool("perf", &["script", "-i", &recording.trace]).contains("lseek"));
    assert!(
        !fs::read(&recording.trace)
            .unwrap()
            .windows(8)
            .any(|word| word == b"!SECRET!")
    );
}

#[test]
#[ignore = "needs root"]
fn live_recording_follows_no_link_of_another_user() {
    let scratch = Scratch::new();
    let target = scratch.write("target", "root's own");
    let link = scratch.path("link");
    std::os::unix::fs::symlink("target", &link).unwrap();
    std::os::unix::fs::lchown(&link, Some(NOBODY), None).unwrap();
    assert!(crate::support::refusal(&["record", "-o", &link, "true"]).contains("another user"));
    assert_eq!(fs::read_to_string(&target).unwrap(), "root's own");

    std::os::unix::fs::lchown(&link, Some(0), None).unwrap();
    crate::support::run(&["record", "-o", &link, "true"]);
    assert!(fs::read(target).unwrap().starts_with(b"PERFILE2"));
}

#[test]
#[ignore = "needs node and root"]
fn live_node_keeps_its_output_where_it_cannot_write_a_log() {
    let scratch = open_scratch();
    for command in [
        &["node", "-p", "'hello'"][..],
        &["env", "node", "-p", "'hello'"],
    ] {
        let recording = Recording::by(
            &scratch,
            &[&["--user", "nobody", "--"], command].concat(),
            |_| {},
        );
        assert!(
            recording.printed.starts_with("hello\n") && !recording.printed.contains("MemoryChunk"),
            "{}",
            recording.printed
        );
    }
}
