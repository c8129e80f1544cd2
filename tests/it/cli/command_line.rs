//! The program around the reports: output files, pipes, timings and help.

use std::process::Stdio;

use crate::support::traces::{MADE_DESKTOP, METRONOME};
use crate::support::{Scratch, fixture, refusal, run, succeed, text, wakegraph};

#[test]
fn without_a_command_a_trace_gives_its_summary_and_a_profile_its_top() {
    let trace = fixture(METRONOME);
    let profile = fixture("profiles/go-heap.pb.gz");
    assert_eq!(run(&[&trace]), run(&["summary", &trace]));
    assert_eq!(
        run(&["--json", &trace]),
        run(&["summary", "--json", &trace])
    );
    assert_eq!(run(&[&profile]), run(&["top", &profile]));
    assert!(refusal(&["sumary", &trace]).contains("'summary'"));
}

#[test]
fn a_failed_run_leaves_the_old_output_whole_and_nothing_else() {
    let scratch = Scratch::new();
    let output = scratch.write("report", "old");
    refusal(&[
        "html",
        &fixture("linux/metronome-per-task.perf.data.gz"),
        "-o",
        &output,
    ]);
    refusal(&["top", &fixture(METRONOME), "--focus", "(", "-o", &output]);
    assert!(refusal(&["top", &output, "-o", &output]).contains("both an input and the output"));
    assert_eq!(
        (
            std::fs::read_to_string(&output).unwrap().as_str(),
            scratch.dir().read_dir().unwrap().count()
        ),
        ("old", 1)
    );
}

#[test]
#[cfg(unix)]
fn a_write_that_fails_halfway_leaves_the_old_output_whole() {
    let scratch = Scratch::new();
    let output = scratch.write("report", "old");
    let trace = fixture(METRONOME);
    let script = r#"trap '' XFSZ; ulimit -f 8; "$@" 2>&1; echo "status $?""#;
    let said = crate::support::tool(
        "sh",
        &[
            "-c",
            script,
            "sh",
            env!("CARGO_BIN_EXE_wakegraph"),
            "html",
            &trace,
            "-o",
            &output,
        ],
    );
    assert!(
        said.contains("cannot write") && said.ends_with("status 2\n"),
        "{said}"
    );
    assert_eq!(
        (
            std::fs::read_to_string(&output).unwrap().as_str(),
            scratch.dir().read_dir().unwrap().count()
        ),
        ("old", 1)
    );
}

#[test]
fn an_output_named_gz_is_gzipped() {
    let scratch = Scratch::new();
    let output = scratch.path("stacks.gz");
    run(&["folded", &fixture(METRONOME), "-o", &output]);
    assert!(std::fs::read(&output).unwrap().starts_with(b"\x1f\x8b"));
    assert_eq!(
        run(&["folded", &output]),
        run(&["folded", &fixture(METRONOME)])
    );
}

#[test]
fn a_closed_pipe_ends_quietly() {
    for arguments in [
        &["raw"][..],
        &["summary", "--json"],
        &["html"],
        &["firefox"],
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = wakegraph(&[arguments, &["-q", &fixture(MADE_DESKTOP)]].concat())
            .stdout(writer)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert_eq!(
            (output.status.code(), text(&output.stderr)),
            (Some(0), String::new()),
            "{arguments:?}"
        );
    }
}

#[test]
fn timings_list_the_phases_that_ran_and_no_others() {
    let phases = |arguments: &[&str]| {
        let timings = text(&succeed(wakegraph(arguments).args(["--timings", "-q"])).stderr);
        timings
            .lines()
            .map(|line| line[..18].trim_end().to_owned())
            .collect::<Vec<_>>()
    };
    let of_trace = phases(&["dot", &fixture(MADE_DESKTOP)]);
    for phase in [
        "total",
        "  read",
        "    pair",
        "    decompress",
        "  symbolize",
        "  graph",
        "  render",
        "throughput",
    ] {
        assert!(
            of_trace.iter().any(|name| name == phase),
            "{phase} in {of_trace:?}"
        );
    }
    let of_profile = phases(&["comments", &fixture("cases/not-gzipped.pb")]).concat();
    assert!(
        of_profile.contains("read")
            && !["pair", "decompress", "graph"]
                .iter()
                .any(|phase| of_profile.contains(phase))
    );
}

#[test]
#[cfg(unix)]
fn open_hands_the_report_to_the_browser() {
    use std::os::unix::fs::PermissionsExt;
    let scratch = Scratch::new();
    let browser = scratch.write(
        "browser",
        "#!/bin/sh\ncp \"$1\" \"$0.part\" && mv \"$0.part\" \"$0.seen\"\n",
    );
    let seen = scratch.path("browser.seen");
    std::fs::set_permissions(&browser, std::fs::Permissions::from_mode(0o755)).unwrap();
    succeed(
        wakegraph(&["html", &fixture(METRONOME), "--open"])
            .env("BROWSER", &browser)
            .env("TMPDIR", scratch.dir()),
    );
    let page = (0..3000).find_map(|_| {
        std::fs::read_to_string(&seen)
            .inspect_err(|_| std::thread::sleep(std::time::Duration::from_millis(10)))
            .ok()
    });
    assert!(page.unwrap().contains("poll_for_work"));
}

#[test]
fn completions_and_the_man_page_come_from_the_program() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(
            run(&["completions", shell]).contains("all-wakeups"),
            "{shell}"
        );
    }
    let page = run(&["man"]);
    assert!(
        [
            ".TH wakegraph",
            "flamegraph",
            r"\-\-max\-rate",
            r"\-\-nodecount",
            r"\-\-timeStart"
        ]
        .iter()
        .all(|words| page.contains(words))
    );
}
