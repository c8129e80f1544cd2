//! This program against the last release, which is built from the repository's history.

use std::fs;
use std::process::Stdio;
use std::time::Instant;

use crate::inputs::{self, made};
use crate::measure::{Cost, Series, ours};
use crate::table::Target::{Memory, Time};
use crate::table::{compare, row};

const RELEASED: &str = "c865408";
const HERE: &str = env!("CARGO_MANIFEST_DIR");

fn released_source() -> String {
    made("released-source", |folder| {
        fs::create_dir_all(folder).unwrap();
        inputs::run(
            &[
                "sh",
                "-c",
                r#"git -C "$0" archive "$1" | tar -xC "$2""#,
                HERE,
                RELEASED,
                folder,
            ],
            Stdio::null(),
        );
    })
}

/// Builds from nothing, copies the program to `program`, and returns how long the build took.
fn build_cold(source: &str, program: &str) -> Cost {
    let target = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let target = target.path().to_str().unwrap();
    let manifest = format!("{source}/Cargo.toml");
    inputs::run(
        &[
            "cargo",
            "fetch",
            "-q",
            "--locked",
            "--manifest-path",
            &manifest,
        ],
        Stdio::null(),
    );
    let start = Instant::now();
    let command = [
        "cargo",
        "build",
        "-q",
        "--release",
        "--locked",
        "--manifest-path",
        &manifest,
        "--target-dir",
        target,
    ];
    inputs::run(&command, Stdio::null());
    let seconds = Series(vec![start.elapsed().as_secs_f64()]);
    fs::copy(format!("{target}/release/wakegraph"), program).unwrap();
    Cost {
        seconds,
        megabytes: 0.0,
    }
}

pub fn reports() {
    let released = made("released", |path| {
        drop(build_cold(&released_source(), path))
    });
    let against = |report, what: &str, path: &str, targets: &[_]| {
        compare(
            &format!("`{report}`, {what}"),
            RELEASED,
            [&ours(&[report, path]), &[&released, report, path]],
            targets,
        );
    };
    for report in ["summary", "html"] {
        against(
            report,
            "100,000 threads",
            &inputs::many_threads(100_000),
            &[Time(0.33), Memory(0.33)],
        );
        against(report, "storm", &inputs::storm(20_000), &[Time(1.1)]);
    }
    let text = inputs::as_text(&inputs::storm(20_000));
    against("summary", "storm as text", &text, &[Time(1.1)]);
    against("summary", "1 GB ETL", &inputs::etl(1000), &[Time(1.1)]);
    let big = inputs::big_profile(200_000);
    for report in ["top", "tree", "dot", "callgrind"] {
        against(report, "big profile", &big, &[Time(1.1)]);
    }
    against(
        "top",
        "Go's default.pgo",
        &inputs::compiler_profile(),
        &[Time(1.1)],
    );
}

/// Once each, as a build takes minutes.
pub fn build() {
    let program = concat!(env!("CARGO_TARGET_TMPDIR"), "/built");
    let costs = [HERE, &released_source()].map(|source| build_cold(source, program));
    row(
        "a cold release build",
        RELEASED,
        costs.each_ref(),
        &[Time(0.67)],
    );
}
