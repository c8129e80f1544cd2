//! Measures wakegraph against the tools that it replaces, and prints the table of
//! `docs/performance.md`. `cargo bench -- profile`, `storm`, `etl` or `record` runs one group.

#[allow(dead_code, reason = "the tests use the rest of it")]
#[path = "../../tests/it/etl_builder.rs"]
mod etl_builder;
mod inputs;
mod measure;
mod recorder;

use measure::{Cost, measure};

fn ours(arguments: &[&str]) -> Cost {
    measure(&[&[env!("CARGO_BIN_EXE_wakegraph")], arguments].concat())
}

fn row(work: &str, ours: Cost, peer: &str, theirs: Cost, ratio: &str, target: &str, holds: bool) {
    println!(
        "| {work} | {ours} | {peer}: {theirs} | {ratio} | {target} | {} |",
        if holds { "yes" } else { "**no**" }
    );
}

/// `limit` is what the target says of memory, and whether that holds.
fn faster(work: &str, ours: Cost, peer: &str, theirs: Cost, least: f64, limit: (&str, bool)) {
    let ratio = theirs.seconds / ours.seconds;
    row(
        work,
        ours,
        peer,
        theirs,
        &format!("{ratio:.1}× the speed"),
        &format!("{least}×{}", limit.0),
        ratio >= least && limit.1,
    );
}

fn against_md5sum(work: &str, path: &str, most_megabytes: Option<f64>) -> Cost {
    let theirs = measure(&["md5sum", path]);
    let ours = ours(&["summary", path]);
    let ratio = ours.seconds / theirs.seconds;
    let limit = most_megabytes.map_or(String::new(), |most| format!(", under {most} MB"));
    let holds = ratio <= 1.5 && most_megabytes.is_none_or(|most| ours.megabytes < most);
    row(
        work,
        ours,
        "`md5sum`",
        theirs,
        &format!("{ratio:.2}× the time"),
        &format!("at most 1.5×{limit}"),
        holds,
    );
    ours
}

fn tenfold(work: &str, large: Cost, small: Cost, is_trace: bool) {
    let time = large.seconds / small.seconds;
    let memory = large.megabytes / small.megabytes;
    let target = if is_trace {
        "at most 12× and 1.5×"
    } else {
        "at most 12× the time"
    };
    let ratio = format!("{time:.1}× the time, {memory:.2}× the memory");
    row(
        work,
        large,
        "a tenth of it",
        small,
        &ratio,
        target,
        time <= 12.0 && (!is_trace || memory <= 1.5),
    );
}

fn profiles() {
    let big = inputs::big_profile(200_000);
    for report in ["top", "tree", "dot", "callgrind"] {
        let theirs = measure(&["pprof", &format!("-{report}"), "-output=/dev/null", &big]);
        let ours = ours(&[report, &big]);
        faster(
            &format!("`{report}`, big profile"),
            ours,
            "pprof",
            theirs,
            20.0,
            (
                ", half the memory",
                ours.megabytes * 2.0 <= theirs.megabytes,
            ),
        );
    }
    let pgo = format!(
        "{}/src/cmd/compile/default.pgo",
        std::env::var("GOROOT").expect("GOROOT names a Go tree")
    );
    faster(
        "`top`, Go's default.pgo",
        ours(&["top", &pgo]),
        "pprof",
        measure(&["pprof", "-top", &pgo]),
        5.0,
        ("", true),
    );
    tenfold(
        "`top`, big profile",
        ours(&["top", &big]),
        ours(&["top", &inputs::big_profile(20_000)]),
        false,
    );
}

fn storm() {
    let storm = inputs::storm(20_000);
    let small = inputs::storm(2_000);
    let summary = ours(&["summary", &storm]);
    let latency = measure(&["perf", "sched", "latency", "-i", &storm]);
    faster(
        "`summary`, storm",
        summary,
        "`perf sched latency`",
        latency,
        1.0,
        (", under 100 MB", summary.megabytes < 100.0),
    );
    faster(
        "`html`, storm",
        ours(&["html", &storm]),
        "`perf script`",
        measure(&["perf", "script", "-i", &storm]),
        15.0,
        ("", true),
    );
    against_md5sum("`summary`, storm as text", &inputs::as_text(&storm), None);
    tenfold(
        "`summary`, storm",
        summary,
        ours(&["summary", &small]),
        true,
    );
}

fn etl() {
    let large = against_md5sum("`summary`, 1 GB ETL", &inputs::etl(1000), Some(200.0));
    tenfold(
        "`summary`, 1 GB ETL",
        large,
        ours(&["summary", &inputs::etl(100)]),
        true,
    );
}

fn main() {
    let wanted: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    println!("| Work | wakegraph | Against | Ratio | Target | Met |\n|---|---|---|---|---|---|");
    for (name, group) in [
        ("profile", profiles as fn()),
        ("storm", storm),
        ("etl", etl),
        ("record", recorder::recorder),
    ] {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            group();
        }
    }
}
