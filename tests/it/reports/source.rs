//! `list` and `disasm`.

use crate::support::symbols::*;
use crate::support::{Scratch, fixture, refusal, tool};

/// The lines of a report that have a weight, with single spaces.
fn weighted(report: &str) -> Vec<String> {
    let rows = report
        .lines()
        .skip(1)
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    rows.filter(|row| !row.starts_with(". .")).collect()
}

fn metronome_report(scratch: &Scratch, arguments: &[&str]) -> (String, Vec<String>) {
    let profile = poller_profile(scratch, &METRONOME);
    outcome(isolated(scratch, arguments).args([
        &profile,
        "--symbol-path",
        &fixture("linux/metronome"),
    ]))
}

#[test]
fn list_and_disasm_of_a_trace_put_the_wakeups_on_the_call() {
    let scratch = Scratch::new();
    let trace = fixture("linux/metronome.perf.data.gz");
    let report = |name| {
        outcome(&mut isolated(
            &scratch,
            &[
                name,
                "poll_for_work",
                &trace,
                "--source-path",
                &fixture("linux"),
            ],
        ))
        .0
    };
    // Which other programs lack symbols depends on the machine.
    let report = |name| -> String {
        let report = report(name);
        let lines = report.split_inclusive('\n');
        lines
            .filter(|line| !line.starts_with("Warning: no symbols"))
            .collect()
    };
    insta::assert_snapshot!(report("list") + &report("disasm"));
}

#[test]
fn missing_source_still_shows_the_weighted_lines_and_says_what_to_do() {
    let scratch = Scratch::new();
    let (list, warnings) = metronome_report(&scratch, &["list", "poll_for"]);
    assert_eq!(weighted(&list)[2..], ["7 7 19: (no source)"]);
    assert_one_warning(&warnings, &["metronome.c", "--source-path"]);
}

#[test]
fn source_from_any_editor_is_shown_as_inert_text() {
    let scratch = Scratch::new();
    place(
        &scratch,
        "src/metronome.c",
        [&b"\r\n".repeat(18)[..], b"\tcaf\xe9(\x1b[2J);\r\n"].concat(),
    );
    let (list, _) = metronome_report(
        &scratch,
        &["list", "poll_for", "--source-path", &scratch.path("src")],
    );
    assert!(
        list.ends_with("    19:\tcaf\u{fffd}(\\u{1b}[2J);\n"),
        "{list}"
    );
}

#[test]
fn a_pattern_that_matches_nothing_is_an_error() {
    for report in ["list", "disasm"] {
        assert!(refusal(&[report, "nowhere", &fixture("cases/plain.pb")]).contains("`nowhere`"));
        assert!(
            refusal(&[report, "(", &fixture("cases/plain.pb")])
                .contains("not a regular expression")
        );
    }
}

const PROGRAM: &str = "\
volatile int sink;
static inline __attribute__((always_inline)) int mix(int n) {
  return n ^ 0x7ff0;
}
__attribute__((noinline)) void walk(int n) {
  sink = mix(n);
  if (n) walk(n - 1);
  sink = 0;
}
void _start(void) { walk(sink); }
";

#[test]
#[ignore = "needs clang-19, lld-19 and llvm-19"]
fn weight_lands_on_the_right_line_and_instruction_on_both_architectures() {
    for (target, xor, call) in [
        ("x86_64-linux-gnu", "xor", "call"),
        ("aarch64-linux-gnu", "eor", "bl"),
    ] {
        let scratch = Scratch::new();
        let source = place(&scratch, "here/lib/walk.c", PROGRAM);
        let binary = scratch.path("walk");
        let elsewhere = format!("-ffile-prefix-map={}=/build/box", scratch.path("here"));
        let flags = [
            "-O1",
            "-g",
            "-nostdlib",
            "-static",
            "-fuse-ld=lld",
            "-Wl,--build-id=0x0123456789abcdef,--image-base=0,-z,separate-loadable-segments",
        ];
        tool(
            "clang-19",
            &[
                &flags[..],
                &["-target", target, &elsewhere, &source, "-o", &binary],
            ]
            .concat(),
        );

        let listing = tool(
            "llvm-objdump-19",
            &["--disassemble-symbols=walk", "--no-show-raw-insn", &binary],
        );
        let address_of = |mnemonic: &str| {
            let row = listing.lines().find(|row| {
                row.split('\t')
                    .nth(1)
                    .is_some_and(|word| word.starts_with(mnemonic))
            });
            u64::from_str_radix(row.unwrap().split(':').next().unwrap().trim(), 16).unwrap()
        };
        let at_xor = address_of(xor);
        let at_call = address_of(call);
        let module = Module {
            path: &binary,
            build_id: "0123456789abcdef",
            offset: 0,
            size: 1 << 20,
        };
        // The recursion must not count its sample twice.
        let profile = scratch.write(
            "p.pb",
            module.profile(&[(&[at_xor], 5), (&[at_xor, at_call, at_call], 3)]),
        );
        let report =
            |arguments: &[&str]| weighted(&outcome(isolated(&scratch, arguments).arg(&profile)).0);

        let list = report(&[
            "list",
            "^(mix|walk)$",
            "--trim-path=/build/box",
            "--source-path",
            &scratch.path("here"),
        ]);
        let expected = [
            "ROUTINE ======================== mix in lib/walk.c",
            "8 8 (flat, cum) 100% of Total",
            "8 8 3: return n ^ 0x7ff0;",
            "ROUTINE ======================== walk in lib/walk.c",
            "0 8 (flat, cum) 100% of Total",
            ". 8 6: sink = mix(n);",
            ". 3 7: if (n) walk(n - 1);",
        ];
        assert_eq!(list, expected);

        let disasm = report(&["disasm", "walk"]);
        assert_eq!(
            disasm[..2],
            [
                "ROUTINE ======================== walk",
                "8 8 (flat, cum) 100% of Total"
            ]
        );
        let [_, _, first, second] = &disasm[..] else {
            panic!("{disasm:#?}")
        };
        assert!(
            first.starts_with(&format!("8 8 {at_xor:x}: {xor}"))
                && first.ends_with(";mix walk.c:3"),
            "{first}"
        );
        assert!(
            second.starts_with(&format!(". 3 {at_call:x}: {call}"))
                && second.ends_with(";walk.c:7"),
            "{second}"
        );
        assert_eq!(report(&["disasm", "mix"]), disasm);
        assert_eq!(report(&["disasm", &format!("{at_call:#x}")]), disasm);
    }
}

#[test]
#[ignore = "needs clang-19 and lld-19"]
fn a_firefox_profile_has_the_addresses_that_lld_gave_the_code() {
    use object::{Object, ObjectSection};

    let scratch = Scratch::new();
    let source = place(&scratch, "walk.c", PROGRAM);
    let binary = scratch.path("walk");
    let flags = [
        "-nostdlib",
        "-shared",
        "-fPIC",
        "-fuse-ld=lld",
        "-Wl,--build-id=0x0123456789abcdef",
    ];
    tool(
        "clang-19",
        &[&flags[..], &[&source, "-o", &binary]].concat(),
    );
    let bytes = std::fs::read(&binary).unwrap();
    let file = object::File::parse(&bytes[..]).unwrap();
    let code = file.section_by_name(".text").unwrap();
    let offset = code.file_range().unwrap().0;
    assert_ne!(code.address(), offset);
    let module = Module {
        path: &binary,
        build_id: "0123456789abcdef",
        offset: 0,
        size: 0x1000,
    };
    let profile = scratch.write("profile", module.profile(&[(&[offset], 1)]));
    let export = scratch.path("export.json");
    crate::support::run(&["firefox", &profile, "-o", &export]);
    let export = std::fs::read_to_string(export).unwrap();
    assert!(
        export.contains(&format!("\"address\":[{}]", code.address())),
        "{export}"
    );
}
