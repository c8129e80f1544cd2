//! What the recorder does and does not do with its rights.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::{NOBODY, Recording, Running, build, open_scratch, shell};
use crate::support::{Scratch, fixture, json, run, succeed, text, tool};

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
    let by_map = || {
        Recording::by(
            &scratch,
            &["-d", "2", "--runtimes", "none", "-p", &program.pid()],
            |_| {},
        )
    };
    by_map().poller("interval.mjs");
    let map = format!("/tmp/perf-{}.map", program.pid());
    chown(&map, Some(NOBODY), None).unwrap();
    let recording = by_map();
    assert!(!recording.summary().to_string().contains("poll_for_work"));
    assert!(
        recording.notes.contains(&format!("{map} was not used")),
        "{}",
        recording.notes
    );
    fs::remove_file(map).unwrap();
}

#[test]
#[ignore = "needs Python 3.10 and root"]
fn live_helper_that_a_user_could_write_runs_only_as_that_user() {
    let scratch = open_scratch();
    // The recorder cannot read this version itself. A copy of it is one that any user can start.
    let python = tool("sh", &["-c", "realpath $(command -v python3.10)"]);
    tool(
        "cp",
        &[
            "-r",
            python.trim().trim_end_matches("/bin/python3.10"),
            &scratch.path("python"),
        ],
    );
    let source = scratch.write(
        "thread.py",
        fs::read(fixture("programs/thread.py")).unwrap(),
    );
    let command = [scratch.path("python/bin/python3.10"), source];
    let tools = open_scratch();
    let log = tools.write("log", "");
    let helper = tools.write("py-spy", format!("#!/bin/sh\nid -u >> {log}\n"));
    fs::set_permissions(&helper, Permissions::from_mode(0o755)).unwrap();
    for path in [&log, &helper] {
        chown(path, Some(NOBODY), None).unwrap();
    }
    let users_of_helper = |owner| {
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
    assert_eq!(users_of_helper(0), [""; 0]);
    assert_eq!(users_of_helper(NOBODY), ["65534"]);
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
#[ignore = "needs root"]
fn live_recording_holds_no_arguments_unless_asked() {
    let scratch = Scratch::new();
    let script = r#"
        nap='select(undef, undef, undef, 0.01) for 1..'
        perl -e '$0 = "stranger: its title has a s3cret";'"$nap 400" &
        perl -e "$nap 400" -- --password=s3cret &
        for option in "" --command-lines; do
            "$W" record -q -d 0.5 -o t$option $option -- perl -e 'fork or $0 = "app: writer";'"$nap 100" s3cret
        done
        wait"#;
    shell(&scratch, &[], script);
    let listed = |name| run(&["processes", "--json", &scratch.path(name)]);
    assert!(
        !listed("t").contains("s3cret") && listed("t").contains(r#""command_line": "app: writer""#)
    );
    assert!(listed("t--command-lines").contains("--password=s3cret"));
}

#[test]
#[ignore = "needs Python and root"]
fn live_recorder_reads_the_memory_of_no_process_that_it_does_not_follow() {
    let scratch = Scratch::new();
    let _stranger = Running::start(&build(&scratch, "thread.py"), |_| {});
    let trace = Recording::by(&scratch, &["-d", "1"], |_| {}).trace;
    let stacks = run(&["folded", "--all-wakeups", "-p", "python3", &trace]);
    assert!(
        stacks.contains("python3") && !stacks.contains("poll_for_work"),
        "{stacks}"
    );
}

#[test]
#[ignore = "needs unshare and root"]
fn live_command_under_sudo_runs_as_its_caller_in_their_session() {
    let scratch = open_scratch();
    let script = r#"
        mount -t tmpfs none /run
        install -d -o nobody /run/user/65534
        touch /run/user/65534/bus
        export SUDO_UID=65534 SUDO_GID=65534 SUDO_USER=nobody XDG_RUNTIME_DIR=/run
        for option in -q --user=root; do
            "$W" record -o t $option -- sh -c 'echo "<$(id -un) $SUDO_USER $XDG_RUNTIME_DIR $DBUS_SESSION_BUS_ADDRESS>"'
        done
        stat -c '<%U>' t
        ! "$W" record -o t -- hidden-tool"#;
    let printed = shell(
        &scratch,
        &[
            "env",
            "-u",
            "DBUS_SESSION_BUS_ADDRESS",
            "unshare",
            "--mount",
        ],
        script,
    );
    for wanted in [
        "<nobody  /run/user/65534 unix:path=/run/user/65534/bus>",
        "<root nobody /run >",
        "<nobody>",
        r#"sudo env "PATH=$PATH""#,
    ] {
        assert!(printed.contains(wanted), "no {wanted} in {printed}");
    }
}
