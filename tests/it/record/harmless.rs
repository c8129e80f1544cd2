//! A recorded program behaves as it does alone.

use std::fs;

use super::{Recording, Running, build, open_scratch, shell};
use crate::support::{Scratch, run, tool};

/// Runs a command alone and recorded, each time in an empty folder and with a /tmp of its own that
/// `prepare` has readied. It must print, return and leave the same. Returns that.
#[track_caller]
fn same_when_recorded(files: &[(&str, &str)], prepare: &str, command: &str) -> String {
    let [alone, recorded] = ["", r#""$W" record -q -o /run/out/trace --"#].map(|recorder| {
        let scratch = open_scratch();
        for (name, content) in files {
            scratch.write(name, content);
        }
        scratch.write(
            ".command",
            format!("({command}) >/run/out/printed 2>&1; echo status $? >>/run/out/printed"),
        );
        let script = format!(
            r#"mount -t tmpfs none /run
            mkdir /run/out /run/work
            cp -a . "$W" /run/work
            cd /run/work
            W=/run/out/wakegraph
            mv wakegraph $W
            mount -t tmpfs none /tmp
            {prepare}
            {recorder} sh .command >/dev/null
            cat /run/out/printed
            find . /tmp | sort"#
        );
        shell(
            &scratch,
            &["unshare", "--mount", "--pid", "--fork", "--mount-proc"],
            &script,
        )
    });
    assert_eq!(alone, recorded, "{command}");
    alone
}

#[test]
#[ignore = "needs Python 3.11 to 3.14, unshare and root"]
fn live_python_recurses_as_deep_and_has_the_same_tracebacks() {
    let program = "
import asyncio, sys, traceback
sys.setrecursionlimit(200000)
def depth(n): return 0 if n == 0 else 1 + depth(n - 1)
print('depth', depth(5000))
async def main():
    for _ in range(30): await asyncio.sleep(0.01)
    traceback.print_stack()
    sys.exit(3)
asyncio.run(main())
";
    for python in ["/usr/bin/python3", "python3.12", "python3.13", "python3.14"] {
        let printed = same_when_recorded(&[("app.py", program)], "", &format!("{python} app.py"));
        assert!(
            printed.contains("depth 5000") && printed.contains("status 3"),
            "{printed}"
        );
    }
}

#[test]
#[ignore = "needs node, npm, unshare and root"]
fn live_node_leaves_no_file_and_needs_none() {
    let files = [
        ("package.json", r#"{"name": "app", "version": "1.0.0"}"#),
        (
            "app.js",
            "setTimeout(() => console.log(require('fs').readdirSync('.'), process.execArgv), 400)",
        ),
    ];
    let others_maps =
        "for pid in $(seq 200); do touch /tmp/perf-$pid.map; done; chown nobody /tmp/perf-*";
    for (prepare, command) in [
        (
            "",
            "HOME=/run/out npm pack --offline --silent && tar tf app-1.0.0.tgz",
        ),
        ("mount -o remount,ro /tmp", "node app.js"),
        (others_maps, "setpriv --reuid=1 node app.js"),
    ] {
        let printed = same_when_recorded(&files, prepare, command);
        assert!(
            printed.contains("app.js") && printed.contains("status 0"),
            "{printed}"
        );
    }
}

const EMBEDS_JVM: &str = r#"
#include <jni.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
int main(void) {
    JavaVM *vm;
    JNIEnv *env;
    JavaVMInitArgs arguments = {JNI_VERSION_1_8};
    JNI_CreateJavaVM(&vm, (void **)&env, &arguments);
    signal(SIGQUIT, _exit);
    for (int step = 0; step < 300; step++) usleep(10000);
    puts("ran to the end");
}
"#;

#[test]
#[ignore = "needs a JDK, cc, unshare and root"]
fn live_jvm_gets_no_signal() {
    let source = "class App { public static void main(String[] a) throws Exception { for (int i = 0; \
                  i < 200; i++) Thread.sleep(10); System.out.println(\"ran to the end\"); } }";
    let files = [("App.java", source), ("host.c", EMBEDS_JVM)];
    let build = "jdk=$(dirname $(dirname $(realpath $(command -v javac)))); javac App.java; cc host.c \
                 -I$jdk/include -I$jdk/include/linux -L$jdk/lib/server -Wl,-rpath,$jdk/lib/server -ljvm";
    for command in [
        "java App",
        "java -XX:+DisableAttachMechanism App",
        "./a.out; rm -r /tmp/hsperf*",
    ] {
        let printed = same_when_recorded(&files, build, command);
        assert!(printed.starts_with("ran to the end\nstatus 0"), "{printed}");
    }
}

#[test]
#[ignore = "needs unshare and root"]
fn live_file_system_that_a_program_ran_from_can_be_unmounted() {
    let command = "mkdir m; for lap in 1 2 3; do mount -t tmpfs none m; cp /bin/sleep m; m/sleep 0.4; umount m; done; \
                   mount -t tmpfs none m; (cd m; /usr/bin/python3 -c 'import time; time.sleep(0.4)'); umount m";
    assert!(same_when_recorded(&[], "", command).starts_with("status 0"));
}

#[test]
#[ignore = "needs unshare and root"]
fn live_command_keeps_the_signals_and_limits_that_it_would_have() {
    // The signals from 32 up are the C library's own.
    let command = "grep Sig[IB] /proc/self/status | cut -c1-7,18-; ulimit -n; nice";
    let printed = same_when_recorded(&[], "trap '' HUP INT; ulimit -Sn 500", command);
    assert!(printed.contains("SigIgn:0000003\n500"), "{printed}");
}

fn is_running(scratch: &Scratch, pid_file: &str) -> bool {
    let pid = fs::read_to_string(scratch.path(pid_file)).unwrap();
    fs::exists(format!("/proc/{}", pid.trim())).unwrap()
}

#[test]
#[ignore = "needs root"]
fn live_duration_ends_all_that_the_command_started_and_nothing_else() {
    let scratch = Scratch::new();
    let mut other = Running::start(&["sleep".into()], |_| {});
    let script = "sleep 60 & echo $! >child; setsid sleep 60 & echo $! >daemon; (trap '' TERM; exec sleep \
                  60) & echo $! >stubborn; sleep 60 & echo $! >stopped; kill -STOP $!; wait";
    let recording = Recording::by(&scratch, &["-d", "0.5", "--", "sh", "-c", script], |_| {});
    for process in ["child", "daemon", "stubborn", "stopped"] {
        assert!(!is_running(&scratch, process), "{process}");
    }
    assert!(
        recording.notes.contains("was killed"),
        "{}",
        recording.notes
    );
    assert!(other.0.try_wait().unwrap().is_none());
}

#[test]
#[ignore = "needs root"]
fn live_command_that_ends_by_itself_keeps_what_it_left_running() {
    let scratch = Scratch::new();
    Recording::by(
        &scratch,
        &["--", "sh", "-c", "sleep 60 >&- 2>&- & echo $! >daemon"],
        |_| {},
    );
    assert!(is_running(&scratch, "daemon"));
    tool(
        "sh",
        &["-c", &format!("kill $(cat {})", scratch.path("daemon"))],
    );
}

#[test]
#[ignore = "needs cc and root"]
fn live_recording_is_about_what_it_followed_but_for_exits_and_processes() {
    let scratch = Scratch::new();
    let stranger = scratch.path("stranger");
    fs::rename(build(&scratch, "costs.c").remove(0), &stranger).unwrap();
    let _stranger = Running::start(&[stranger, "500".into()], |_| {});
    let program = build(&scratch, "sleep_loop.c").remove(0);
    let recording = Recording::by(&scratch, &["--", &program, "1"], |_| {});
    assert!(recording.printed.contains("--all-processes"));
    let names_stranger = |report, options: &[&str]| {
        run(&[&[report, "--all-wakeups", &recording.trace], options].concat()).contains("stranger")
    };
    for report in ["summary", "chains", "waits", "folded", "dot", "callgrind"] {
        assert!(!names_stranger(report, &[]), "{report}");
    }
    assert!(names_stranger("summary", &["--all-processes"]));
    assert!(run(&["processes", &recording.trace]).contains("stranger"));
    let exits = |options: &[&str]| run(&[&["exits", &recording.trace], options].concat());
    assert_eq!(exits(&[]), exits(&["--all-processes"]));
}
