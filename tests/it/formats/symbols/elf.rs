//! ELF symbols: where they are found, and when they are refused.

use std::fs;

use crate::support::symbols::*;
use crate::support::{Scratch, fixture, refusal, tool};

fn metronome() -> Vec<u8> {
    fs::read(fixture("linux/metronome")).unwrap()
}

#[test]
fn the_metronome_trace_shows_user_and_kernel_functions() {
    let scratch = Scratch::new();
    let trace = scratch.write("perf.data", unzipped("linux/metronome.perf.data.gz"));
    let kallsyms = fixture("linux/kallsyms.gz");
    let folder = fixture("linux");
    let named = [
        "folded",
        &trace,
        "--frames",
        "all",
        "--kallsyms",
        &kallsyms,
        "--symbol-path",
        &folder,
    ];
    let (stacks, _) = outcome(&mut isolated(&scratch, &named));
    assert!(
        stacks
            .lines()
            .any(|stack| stack.contains(";poll_for_work;") && stack.contains(";do_nanosleep;")),
        "{stacks}"
    );

    let (stacks, warnings) = outcome(&mut isolated(&scratch, &named[..4]));
    assert!(
        stacks.contains("metronome+0x") && !stacks.contains("do_nanosleep"),
        "{stacks}"
    );
    assert_one_warning(
        &warnings,
        &["metronome", "the kernel", "--symbol-path", "--kallsyms"],
    );
}

#[test]
fn without_a_build_id_a_binary_whose_calls_have_moved_is_not_used() {
    let scratch = Scratch::new();
    let trace = scratch.write("perf.data", unzipped("linux/metronome.perf.data.gz"));
    let mut rebuilt = metronome();
    rebuilt.copy_within(0x1200..0x1800, 0x1203);
    place(&scratch, "new/metronome", rebuilt);
    let (stacks, warnings) = outcome(&mut isolated(
        &scratch,
        &["folded", &trace, "--symbol-path", &scratch.path("new")],
    ));
    assert!(
        stacks.contains("metronome+0x") && !stacks.contains("poll_for_work"),
        "{stacks}"
    );
    assert_one_warning(&warnings, &["new/metronome seems to be from another build"]);
}

#[test]
fn a_binary_is_found_in_every_layout() {
    let (first, rest) = METRONOME_ID.split_at(2);
    for name in [
        "named/metronome".to_owned(),
        "named/renamed.old".to_owned(),
        "named/opt/demo/metronome".to_owned(),
        format!("named/.build-id/{first}/{rest}.debug"),
        format!("perf-cache/.build-id/{first}/{rest}/elf"),
        "metronome".to_owned(),
    ] {
        let scratch = Scratch::new();
        place(&scratch, "named/notes.txt", "not a binary");
        place(&scratch, &name, metronome());
        let arguments = [
            "folded",
            &poller_profile(&scratch, &METRONOME),
            "--symbol-path",
            &scratch.path("named"),
        ];
        assert_eq!(
            outcome(&mut isolated(&scratch, &arguments)),
            ("poll_for_work 7\n".into(), vec![]),
            "{name}"
        );
    }
}

#[test]
fn the_file_at_the_recorded_path_is_used_only_if_it_is_that_build() {
    let scratch = Scratch::new();
    let path = fixture("linux/metronome");
    let folded = |build_id, more: &[&str]| {
        let profile = poller_profile(
            &scratch,
            &Module {
                path: &path,
                build_id,
                ..METRONOME
            },
        );
        outcome(isolated(&scratch, &["folded", &profile]).args(more))
    };
    assert_eq!(folded(METRONOME_ID, &[]).0, "poll_for_work 7\n");
    let (stacks, warnings) = folded(
        "1111111111111111111111111111111111111111",
        &["--symbol-path", &path],
    );
    assert!(stacks.starts_with("metronome+0x1"), "{stacks}");
    assert_one_warning(&warnings, &["no symbols for metronome", "another build"]);

    // With no id and no return address to check, only the user can say that it is the one.
    assert!(folded("", &[]).0.starts_with("metronome+0x1"));
    assert_eq!(folded("", &["--symbol-path", &path]).0, "poll_for_work 7\n");

    let (stacks, warnings) = folded(METRONOME_ID, &["--symbolize", "none"]);
    assert!(
        stacks.starts_with("metronome+0x1") && warnings.is_empty(),
        "{stacks}"
    );
}

#[test]
#[ignore = "needs objcopy"]
fn a_debug_file_gives_lines_with_its_stripped_binary_or_alone() {
    let scratch = Scratch::new();
    let binary = fixture("linux/metronome");
    let debug = place(&scratch, "bin/.debug/m.dbg", "");
    tool(
        "objcopy",
        &[
            "--only-keep-debug",
            "--compress-debug-sections",
            &binary,
            &debug,
        ],
    );
    tool(
        "objcopy",
        &[
            "--strip-all",
            &format!("--add-gnu-debuglink={debug}"),
            &binary,
            &scratch.path("bin/metronome"),
        ],
    );
    let profile = poller_profile(&scratch, &METRONOME);
    for path in [scratch.path("bin"), debug] {
        let (top, _) = outcome(&mut isolated(
            &scratch,
            &[
                "top",
                &profile,
                "--granularity=lines",
                "--symbol-path",
                &path,
            ],
        ));
        assert!(
            top.contains("poll_for_work") && top.contains("metronome.c:19"),
            "{top}"
        );
    }
}

#[test]
fn an_export_symbolized_later_has_the_same_lines_as_the_trace() {
    let scratch = Scratch::new();
    let trace = scratch.write("perf.data", unzipped("linux/metronome.perf.data.gz"));
    let export = scratch.path("e.pb.gz");
    outcome(&mut isolated(
        &scratch,
        &["pprof", &trace, "--symbolize", "none", "-o", &export],
    ));
    let lines = |input: &str| {
        let arguments = [
            "folded",
            input,
            "--frames=all",
            "--granularity=lines",
            "--show=metronome.c|do_nanosleep",
        ];
        outcome(isolated(&scratch, &arguments).args(["--symbol-path", &fixture("linux")])).0
    };
    let later = lines(&export);
    assert!(
        later.contains("metronome.c:19") && later.contains("do_nanosleep"),
        "{later}"
    );
    assert_eq!(later, lines(&trace));
}

#[test]
fn a_profile_that_has_its_symbols_gets_no_lookup_and_no_hint() {
    let (_, notes) = outcome(&mut isolated(
        &Scratch::new(),
        &["top", &fixture("profiles/go-cpu.pb.gz"), "--timings"],
    ));
    assert!(
        !notes.is_empty() && !notes.iter().any(|note| note.contains("symbol")),
        "{notes:#?}"
    );
}

#[test]
fn jit_code_is_named_by_the_last_entry_of_its_perf_map() {
    let scratch = Scratch::new();
    scratch.write(
        "perf-4194305.map",
        "5000 40 old\r\n5000 20 JS:*tick main.js:3\r\nrubbish\r\n",
    );
    let map = Module {
        path: "/tmp/perf-4194305.map",
        build_id: "",
        offset: 0,
        size: 1 << 47,
    };
    let profile = scratch.write(
        "jit.pb",
        map.profile_at(0, &[(&[0x5010], 3), (&[0x5030], 1)]),
    );
    assert_eq!(
        outcome(&mut isolated(&scratch, &["folded", &profile])).0,
        "0x5030 1\nJS:*tick main.js:3 3\n"
    );
}

#[test]
#[cfg(unix)]
fn a_module_that_is_a_fifo_or_a_device_is_not_opened() {
    let scratch = Scratch::new();
    let fifo = scratch.path("pipe");
    tool("mkfifo", &[&fifo]);
    for path in [&fifo, "/dev/zero"] {
        let profile = poller_profile(&scratch, &Module { path, ..METRONOME });
        let (stacks, _) = outcome(&mut isolated(
            &scratch,
            &["folded", &profile, "--symbol-path", &scratch.path("")],
        ));
        assert!(stacks.contains("+0x1"), "{stacks}");
    }
}

#[test]
fn a_mistyped_folder_or_list_is_refused() {
    let profile = fixture("cases/plain.pb");
    assert!(
        refusal(&["top", &profile, "--symbol-path", "no/such"])
            .contains("--symbol-path no/such: no such folder")
    );
    assert!(refusal(&["top", &profile, "--kallsyms", "no/such"]).contains("--kallsyms no/such"));
}

#[test]
fn dwarf_stacks_reach_at_least_the_instruction_pointer() {
    let scratch = Scratch::new();
    let trace = fixture("linux/metronome-dwarf.perf.data.gz");
    let (stacks, _) = outcome(&mut isolated(
        &scratch,
        &["folded", &trace, "--frames=user", "--symbolize=none"],
    ));
    let summary = crate::support::json(&["summary", "--json", &trace, "--symbolize=none"]);
    let threads = summary["threads"].as_array().unwrap();
    let poller = threads
        .iter()
        .find(|thread| thread["name"] == "poller")
        .unwrap();

    let mut in_libc = 0;
    let mut without_stack = 0;
    for line in stacks.lines().filter(|line| line.contains("thread poller")) {
        let (stack, count) = line.rsplit_once(' ').unwrap();
        let count: u64 = count.parse().unwrap();
        match stack.rsplit(';').next().unwrap() {
            "thread poller" => without_stack += count,
            innermost if innermost.starts_with("libc.so.6+0x") => in_libc += count,
            other => panic!("the poller waits in {other}"),
        }
    }
    // Its first start has no switch-out before it, and so no stack.
    assert!(without_stack <= 1, "{stacks}");
    assert_eq!(poller["idle_wakeups"], in_libc + without_stack);
}
