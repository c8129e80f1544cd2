//! What `record` and `watch` cost: on a quiet machine, and for a program that does nothing but
//! system calls.

use std::process::Command;

use serde_json::Value;

const PROGRAM: &str = env!("CARGO_BIN_EXE_wakegraph");
const TRACE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/recording");
const QUIET_SECONDS: f64 = 30.0;
const WATCH_SECONDS: f64 = 60.0;
const DD_RUNS: usize = 5;

/// Its standard output and its standard error.
fn run(command: &[&str]) -> [String; 2] {
    let output = Command::new(command[0])
        .args(&command[1..])
        .env("LC_ALL", "C")
        .output()
        .unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

fn row(what: &str, value: f64, unit: &str) {
    println!("| {what} | {value:.2}{unit} |");
}

/// As dd itself reports it, which leaves out the recorder's start and end.
fn dd_seconds(recorder: &[&str]) -> f64 {
    let dd = [
        "dd",
        "if=/dev/zero",
        "of=/dev/null",
        "bs=1",
        "count=10000000",
    ];
    let [_, said] = run(&[recorder, &dd].concat());
    let time = said.split_once("copied, ").unwrap().1;
    time.split(' ').next().unwrap().parse().unwrap()
}

/// The sum of what GNU time printed for `%U %S`.
fn cpu_seconds(said: &str) -> f64 {
    said.split_whitespace()
        .map(|word| word.parse::<f64>().unwrap())
        .sum()
}

/// `script` gives it a terminal, and `sleep` keeps that terminal's keyboard open.
fn watch_percent() -> f64 {
    let watch = format!("time -o {TRACE} -f '%U %S' {PROGRAM} watch -d {WATCH_SECONDS}");
    let in_terminal = format!("sleep {WATCH_SECONDS} | script -qec \"exec {watch}\" /dev/null");
    let [screen, _] = run(&["sh", "-c", &in_terminal]);
    assert!(screen.contains("Why the CPUs left idle"));
    100.0 * cpu_seconds(&std::fs::read_to_string(TRACE).unwrap()) / WATCH_SECONDS
}

pub fn recorder() {
    println!("\n| `record` | Measured |\n|---|---|");
    let record = [PROGRAM, "record", "-q", "-o", TRACE];
    let [_, said] = run(&[
        &["time", "-f", "%U %S"],
        &record[..],
        &["-d", &QUIET_SECONDS.to_string()],
    ]
    .concat());

    let [summary, _] = run(&[PROGRAM, "summary", "--json", TRACE]);
    let summary: Value = serde_json::from_str(&summary).unwrap();
    let wakeups = summary["recorder_wakeups"].as_f64().unwrap();
    let bytes = std::fs::metadata(TRACE).unwrap().len();
    row(
        "CPU time in 30 quiet seconds, with its start and its summary",
        100.0 * cpu_seconds(&said) / QUIET_SECONDS,
        "% of a core",
    );
    row(
        "its own idle wakeups then",
        wakeups / QUIET_SECONDS,
        " a second",
    );
    row("its file", bytes as f64 / 1e6, " MB");

    row(
        "`watch` in a terminal, for 60 quiet seconds",
        watch_percent(),
        "% of a core",
    );

    let mut ratios =
        [(); DD_RUNS].map(|()| dd_seconds(&[&record[..], &["--"]].concat()) / dd_seconds(&[]));
    ratios.sort_by(f64::total_cmp);
    row(
        "`dd bs=1`, followed, takes longer by",
        100.0 * (ratios[DD_RUNS / 2] - 1.0),
        "%",
    );
}
