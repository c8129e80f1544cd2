//! Where a report goes, in which format, and what is left if the run fails.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use super::CPU;
use crate::support::{Scratch, fixture, refusal, run, succeed, text, tool, wakegraph};

const PROGRAM: &str = env!("CARGO_BIN_EXE_wakegraph");

#[test]
fn the_extension_picks_the_format_or_gets_a_warning() {
    let scratch = Scratch::new();
    let written = |report: &[&str], name: &str| {
        let said =
            succeed(wakegraph(report).args([&fixture(CPU), "-o", &scratch.path(name)])).stderr;
        (fs::read_to_string(scratch.path(name)).unwrap(), text(&said))
    };
    assert!(written(&[], "t.HTML").0.starts_with("<!doctype html>"));
    assert_eq!(
        written(&["svg"], "t.dot"),
        (run(&["dot", &fixture(CPU)]), String::new())
    );
    let (top, warning) = written(&["top"], "t.png");
    assert!(
        top.contains("flat%") && warning.contains("t.png holds text"),
        "{warning}"
    );
}

#[test]
#[ignore = "needs Graphviz and pprof"]
fn pictures_come_from_graphviz_and_topproto_has_tops_rows() {
    let scratch = Scratch::new();
    let plain = fixture("cases/plain.pb");
    for (report, name, magic) in [
        ("svg", "t.png", &b"\x89PNG"[..]),
        ("-pdf", "t", b"%PDF"),
        ("-gif", "t", b"GIF8"),
        ("-ps", "t", b"%!PS"),
    ] {
        run(&[report, &plain, "-o", &scratch.path(name)]);
        assert!(
            fs::read(scratch.path(name)).unwrap().starts_with(magic),
            "{report}"
        );
    }
    let rows_by = |program: &str| {
        tool(
            program,
            &[
                "-topproto",
                "-nodecount=12",
                "-output",
                &scratch.path("top.pb.gz"),
                &fixture(CPU),
            ],
        );
        tool(
            "pprof",
            &["-traces", "-sample_index=flat", &scratch.path("top.pb.gz")],
        )
    };
    assert_eq!(rows_by(PROGRAM), rows_by("pprof"));
}

#[test]
fn a_missing_graphviz_or_temporary_folder_is_named() {
    let scratch = Scratch::new();
    let said = |command: &mut Command| text(&command.output().unwrap().stderr);
    let png = said(
        wakegraph(&["-png", &fixture(CPU), "-o", &scratch.path("t.png")])
            .env("PATH", scratch.dir()),
    );
    assert!(png.contains("Graphviz"), "{png}");
    assert_eq!(fs::read_dir(scratch.dir()).unwrap().count(), 0);
    for arguments in [
        ["summary", &fixture("linux/metronome.perf.data.gz")],
        ["-web", &fixture(CPU)],
    ] {
        let message = said(wakegraph(&arguments).env("TMPDIR", scratch.path("absent")));
        assert!(
            message.contains("TMPDIR") && message.contains("absent"),
            "{message}"
        );
    }
}

#[test]
fn the_web_flags_hand_a_file_to_the_browser() {
    let scratch = Scratch::new();
    for (flag, start) in [("-web", "<svg"), ("-weblist=main", "<!doctype html>")] {
        let output = succeed(
            wakegraph(&[flag, &fixture(CPU)])
                .env("BROWSER", "true")
                .env("TMPDIR", scratch.dir()),
        );
        let said = text(&output.stderr);
        let path = said
            .lines()
            .find_map(|line| line.strip_prefix("Wrote "))
            .unwrap();
        assert!(
            fs::read_to_string(path).unwrap()[..100].contains(start),
            "{flag}"
        );
    }
}

#[test]
fn dev_stdout_keeps_what_others_write_there() {
    let scratch = Scratch::new();
    let script = r#"(echo before; "$0" top "$1" -o /dev/stdout; echo after) >> "$2""#;
    tool(
        "sh",
        &["-c", script, PROGRAM, &fixture(CPU), &scratch.path("log")],
    );
    let top = run(&["top", &fixture(CPU)]);
    assert_eq!(
        fs::read_to_string(scratch.path("log")).unwrap(),
        format!("before\n{top}after\n")
    );
}

#[test]
fn no_input_and_no_read_only_file_is_replaced() {
    let scratch = Scratch::new();
    let stacks = scratch.write("stacks", "main 1\n");
    let output = wakegraph(&["top", "-", "-o", &stacks])
        .stdin(File::open(&stacks).unwrap())
        .output()
        .unwrap();
    assert!(text(&output.stderr).contains("both an input and the output"));
    let symbols = scratch.write("kallsyms", "ffffffff81000000 T _text\n");
    assert!(
        refusal(&["top", &stacks, "--kallsyms", &symbols, "-o", &symbols])
            .contains("both an input")
    );
    let binary = scratch.write("binary", fs::read(fixture("linux/metronome")).unwrap());
    assert!(
        refusal(&["-top", &binary, &fixture(CPU), "-o", &binary]).contains("give -o another name")
    );
    let kept = scratch.write("kept", "old");
    fs::set_permissions(&kept, Permissions::from_mode(0o444)).unwrap();
    assert!(refusal(&["top", &stacks, "-o", &kept]).contains("read-only"));
    assert_eq!(
        [stacks, kept].map(|path| fs::read_to_string(path).unwrap()),
        ["main 1\n", "old"]
    );
}

#[test]
#[ignore = "needs root and setpriv"]
fn a_file_keeps_its_owner_and_is_written_in_a_read_only_folder() {
    const NOBODY: u32 = 65_534;
    let scratch = Scratch::new();
    fs::set_permissions(scratch.dir(), Permissions::from_mode(0o755)).unwrap();
    let [stacks, out] =
        [("stacks", "main 1\n"), ("out", "old")].map(|(name, text)| scratch.write(name, text));
    std::os::unix::fs::chown(&out, Some(NOBODY), Some(NOBODY)).unwrap();
    run(&["top", &stacks, "-o", &out]);
    assert_eq!(fs::metadata(&out).unwrap().uid(), NOBODY);

    let program = scratch.path("wakegraph");
    fs::copy(PROGRAM, &program).unwrap();
    tool(
        "setpriv",
        &[
            &format!("--reuid={NOBODY}"),
            &program,
            "folded",
            &stacks,
            "-o",
            &out,
        ],
    );
    assert_eq!(fs::read_to_string(&out).unwrap(), "main 1\n");
}

#[test]
fn a_signal_gives_its_own_status_and_leaves_no_file() {
    let scratch = Scratch::new();
    let folder = Scratch::new();
    // Each line of the report repeats the stack above it, so writing it takes long.
    let deep: Vec<_> = (0..2_000)
        .map(|depth| format!("{};leaf{depth} 1", "frame;".repeat(depth) + "last"))
        .collect();
    let stacks = scratch.write("stacks", deep.join("\n"));
    for signal in [9, 15] {
        let mut child = wakegraph(&["traces", &stacks, "-o", &folder.path("out.gz")])
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let is_writing = || {
            let open = fs::read_dir(format!("/proc/{}/fd", child.id())).unwrap();
            open.flatten().any(|file| {
                fs::read_link(file.path()).is_ok_and(|path| path.starts_with(folder.dir()))
            })
        };
        while !is_writing() {
            assert!(!folder.dir().join("out.gz").exists(), "it ended too soon");
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        tool("sh", &["-c", &format!("kill -{signal} {}", child.id())]);
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!(fs::read_dir(folder.dir()).unwrap().count(), 0);
    }
}
