//! This program against the last release, which is built from the repository's history.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use crate::cold_build::ColdBuild;
use crate::inputs::{self, made};
use crate::measure::ours;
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

pub fn reports() {
    let released = made("released", |path| {
        let mut build = ColdBuild::new(&released_source());
        build.run_for(Duration::MAX);
        fs::copy(build.program(), path).unwrap();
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

/// Once each, as a build takes minutes. A machine's speed drifts in that time, so the two take
/// short turns. Those are in the target's proportion, so that both end at about the same time.
pub fn build() {
    let turns = [2, 3].map(Duration::from_secs);
    let mut builds = [HERE, &released_source()].map(ColdBuild::new);
    while !builds.iter().all(ColdBuild::is_done) {
        for (build, turn) in builds.iter_mut().zip(turns) {
            build.run_for(turn);
        }
    }
    let costs = builds.each_ref().map(ColdBuild::cost);
    row(
        "a cold release build",
        RELEASED,
        costs.each_ref(),
        &[Time(0.666)],
    );
}
