//! The recorder stays right, and goes on, whatever other programs and the machine do.

use std::fs;

use serde_json::Value;

use super::{Recording, Running, build, open_scratch, shell};
use crate::support::{Scratch, fixture, json, run, tool};

fn summary(scratch: &Scratch) -> Value {
    json(&["summary", "--json", "--all-wakeups", &scratch.path("t")])
}

#[test]
#[ignore = "needs cc and root"]
fn live_library_that_is_overwritten_or_cut_keeps_the_names_of_what_ran() {
    let scratch = Scratch::new();
    scratch.write("l.c", "#include <unistd.h>\nstatic void NAME(void) { usleep(10000); }\nvoid tick(void) { NAME(); }");
    scratch.write(
        "app.c",
        "void tick(void);\nint main(void) { for (int step = 0; step < 50; step++) tick(); }",
    );
    for id in ["sha1", "none"] {
        let script = format!(
            r#"for name in first second never; do cc -g -shared -fPIC -Wl,--build-id={id} -DNAME=${{name}}_ran l.c -o $name.so; done
            cp first.so l.so; cc app.c ./l.so -o app
            "$W" record -o t -- sh -c './app; cp second.so l.so; ./app; : >l.so; sleep 1; cp never.so l.so'"#
        );
        shell(&scratch, &[], &script);
        let stacks = run(&["folded", "--all-wakeups", "-p", "app", &scratch.path("t")]);
        for function in ["first_ran", "second_ran"] {
            assert!(
                stacks.contains(&format!("tick;{function} 50\n")),
                "{id}: {stacks}"
            );
        }
        assert!(!stacks.contains("never_ran"), "{id}: {stacks}");
    }
}

#[test]
#[ignore = "needs cc and root"]
fn live_fifo_beside_a_binary_hangs_nothing() {
    let scratch = Scratch::new();
    let script = format!(
        r#"cc -g -O2 -pthread -gsplit-dwarf {} -o app
        for unit in *.dwo; do rm $unit; mkfifo $unit; done
        mkfifo app.dwp app.debug
        timeout 60 "$W" record -o t -- ./app 1"#,
        fixture("programs/sleep_loop.c")
    );
    assert!(shell(&scratch, &[], &script).contains("in main (sleep_loop.c"));
}

#[test]
#[ignore = "needs cc, setpriv and root"]
fn live_process_that_starts_a_setuid_program_is_still_followed() {
    let scratch = open_scratch();
    let program = build(&scratch, "sleep_loop.c").remove(0);
    let script = format!(
        r#"chown daemon {program}; chmod u+s {program}
        setpriv --reuid=65534 sh -c 'sleep 1.5; exec {program} 3' &
        "$W" record -o t -p $!"#
    );
    shell(&scratch, &[], &script);
    let summary = summary(&scratch);
    assert!(summary["duration_s"].as_f64() > Some(3.0), "{summary:#}");
    assert_eq!(summary["findings"][0]["function"], "poll_for_work");
}

#[test]
#[ignore = "needs root"]
fn live_recording_under_nohup_outlasts_a_hangup() {
    let scratch = Scratch::new();
    shell(
        &scratch,
        &[],
        r#"nohup "$W" record -o t -d 3 & sleep 1.5; kill -HUP $!; wait $!"#,
    );
    assert!(summary(&scratch)["duration_s"].as_f64() > Some(2.8));
}

#[test]
#[ignore = "needs cc, unshare and root"]
fn live_recording_in_a_pid_namespace_gives_no_outside_thread_to_its_program() {
    let scratch = Scratch::new();
    let program = build(&scratch, "sleep_loop.c").remove(0);
    let _outside = Running::start(
        &[build(&scratch, "costs.c").remove(0), "500".into()],
        |_| {},
    );
    for proc in [&["--mount-proc"][..], &[]] {
        let launcher = [&["unshare", "--pid", "--fork"], proc].concat();
        shell(
            &scratch,
            &launcher,
            &format!(r#""$W" record -o t -- {program} 2"#),
        );
        let summary = summary(&scratch);
        assert_eq!(
            summary["threads"].as_array().unwrap().len(),
            2,
            "{summary:#}"
        );
        assert_eq!(summary["findings"][0]["function"], "poll_for_work");
    }
}

#[test]
#[ignore = "needs Python and root"]
fn live_thousands_of_threads_are_followed_with_few_files() {
    let scratch = Scratch::new();
    let source = "import threading, time\nfor _ in range(2000): threading.Thread(target=time.sleep, \
                  args=(60,)).start()\ndef poll_for_work():\n  while True: time.sleep(0.02)\npoll_for_work()";
    let program = Running::start(
        &["/usr/bin/python3".into(), scratch.write("app.py", source)],
        |_| {},
    );
    let script = format!(
        r#"ulimit -n 1024; "$W" record -o t -d 2 -p {}"#,
        program.pid()
    );
    let printed = shell(&scratch, &[], &script);
    assert!(
        printed.contains("of 2001 threads") && printed.contains("poll_for_work"),
        "{printed}"
    );
    let printed = shell(&scratch, &[], r#"ulimit -n 24; ! "$W" record -o t -d 1"#);
    assert!(
        printed.contains("too many files") && printed.contains("ulimit -n"),
        "{printed}"
    );
}

#[test]
#[ignore = "needs cc and root"]
fn live_watch_keeps_few_files_and_little_memory_among_many_programs() {
    let scratch = Scratch::new();
    let script = r#"
        (ulimit -n 1024; exec "$W" watch --json --duration 20 >lines) &
        watch=$!
        for number in $(seq 1200); do cp /bin/sleep sleep$number; ./sleep$number 0.003; done
        timeout 3 sh -c 'while :; do :; done & while :; do :; done' || true
        echo "$(ls /proc/$watch/fd | wc -l) $(awk '/VmHWM/ { print $2 }' /proc/$watch/status)" >figures
        wait $watch"#;
    shell(&scratch, &[], script);
    let figures = fs::read_to_string(scratch.path("figures")).unwrap();
    let [files, kilobytes] = [0, 1].map(|index| {
        figures
            .split_whitespace()
            .nth(index)
            .unwrap()
            .parse::<u64>()
            .unwrap()
    });
    let cpus = tool("nproc", &["--all"]).trim().parse::<u64>().unwrap();
    assert!(files < 30 + 40 * cpus && kilobytes < 250_000, "{figures}");
    assert_eq!(
        fs::read_to_string(scratch.path("lines"))
            .unwrap()
            .lines()
            .count(),
        20
    );
}

#[test]
#[ignore = "needs cc, root, and a machine whose second CPU may be taken offline"]
fn live_hotplug_of_a_cpu_does_not_end_its_recording() {
    let scratch = Scratch::new();
    let program = build(&scratch, "sleep_loop.c").remove(0);
    let online = |state| format!("echo {state} >/sys/devices/system/cpu/cpu1/online");
    // In an emulator, it can take seconds until a CPU that has returned is recorded.
    let script = format!(
        "{}; {}; sleep 6; taskset -c 1 {program} 2",
        online(0),
        online(1)
    );
    // The second time, the CPU is not there when the recording starts.
    for before in [online(1), online(0)] {
        tool("sh", &["-c", &before]);
        let trace = Recording::by(&scratch, &["--", "sh", "-c", &script], |_| {}).trace;
        let summary = json(&[
            "summary",
            "--json",
            "--all-wakeups",
            "--from=0",
            "-p",
            "sleep_loop",
            &trace,
        ]);
        assert!(summary["idle_wakeups"].as_u64() > Some(90), "{summary:#}");
    }
}
