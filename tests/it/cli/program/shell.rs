//! The prompt, and the flags that pprof's help lists.

use std::fs::{self, File};
use std::process::Command;

use super::CPU;
use crate::support::{Scratch, fixture, run, succeed, text, wakegraph};

const SCRIPT: &str = r"top
top5
top10 -cum
top 3 flate
top -runtime json
text 4
tree 6
peek mallocgc$
tags
tags route
comments
focus=flate
top
ignore=memclr
top20
:
hide=runtime
top 7
hide=
sample_index=samples
top
cpu
unit=ms
top3
cum=1
top
flat=true
lines=1
top 8
granularity=functions
noinlines
top
nodecount=4
top
tagfocus=route=zip
relative_percentages=true
top
traces findMatch
mean_cpu
top
total_cpu
top >saved.txt
nonsense
top 2
quit
top
";

/// What a prompt prints to standard output, and saves.
fn obey(mut prompt: Command, script: &str) -> (String, String) {
    let scratch = Scratch::new();
    let script = File::open(scratch.write("script", script)).unwrap();
    let output = succeed(
        prompt
            .arg(fixture(CPU))
            .stdin(script)
            .current_dir(scratch.dir()),
    );
    (
        text(&output.stdout),
        fs::read_to_string(scratch.path("saved.txt")).unwrap_or_default(),
    )
}

#[test]
#[ignore = "needs pprof"]
fn a_script_prints_what_pprofs_prompt_prints() {
    let (printed, saved) = obey(wakegraph(&["shell"]), SCRIPT);
    let theirs = obey(Command::new("pprof"), SCRIPT);
    for (ours, theirs) in printed.split("(pprof) ").zip(theirs.0.split("(pprof) ")) {
        assert_eq!(ours, theirs);
    }
    assert!(saved.contains("flat%"));
    assert_eq!((printed, saved), theirs);
}

#[test]
fn an_option_lasts_and_a_commands_arguments_do_not() {
    let (printed, _) = obey(
        wakegraph(&["shell"]),
        "hide=runtime\r\ntop3 flate\r\n\r\nsample_index=none\r\ntop\r\n",
    );
    let top = |more: &[&str]| {
        run(&[
            &["top", "-compact_labels", "-hide=runtime", &fixture(CPU)],
            more,
        ]
        .concat())
    };
    let expected = top(&["-nodecount=3", "-focus=flate"]) + &top(&["-nodecount=10"]);
    assert_eq!(printed.replace("(pprof) ", ""), expected);
}

#[test]
#[ignore = "needs pprof"]
fn the_manual_has_every_flag_in_pprofs_help() {
    let help = text(&Command::new("pprof").arg("-help").output().unwrap().stderr);
    let manual = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/pprof.md")).unwrap();
    let tables: Vec<_> = manual
        .lines()
        .filter(|line| line.starts_with('|'))
        .collect();
    let words: Vec<_> = tables
        .iter()
        .flat_map(|row| row.split(['`', ' ', '=']))
        .collect();
    let flags = help.lines().filter_map(|line| {
        line.trim_start()
            .strip_prefix('-')?
            .split([' ', '='])
            .next()
    });
    let flags: Vec<_> = flags.collect();
    assert!(flags.len() > 80);
    for flag in flags {
        let spellings = [format!("-{flag}"), format!("--{}", flag.replace('_', "-"))];
        assert!(
            spellings
                .iter()
                .any(|spelling| words.contains(&&**spelling)),
            "-{flag}"
        );
        let said = text(
            &wakegraph(&[&format!("-{flag}=1"), "absent"])
                .output()
                .unwrap()
                .stderr,
        );
        assert!(
            !said.contains("has the flag") && !said.contains("unexpected argument"),
            "{said}"
        );
    }
}
