//! Reports of pprof profiles.

use std::process::{Command, Stdio};

use crate::inputs;
use crate::measure::{PROGRAM, in_turn, ours};
use crate::table::Target::{Megabytes, Memory, Speed, Time};
use crate::table::{compare, row};

pub fn reports() {
    let big = inputs::big_profile(200_000);
    for report in ["top", "tree", "dot", "callgrind"] {
        let theirs = ["pprof", &format!("-{report}"), "-output=/dev/null", &big];
        compare(
            &format!("`{report}`, big profile"),
            "pprof",
            [&ours(&[report, &big]), &theirs],
            &[Speed(40.0), Memory(0.25)],
        );
    }
    let pgo = inputs::compiler_profile();
    compare(
        "`top`, Go's default.pgo",
        "pprof",
        [&ours(&["top", &pgo]), &["pprof", "-top", &pgo]],
        &[Speed(10.0)],
    );
    let small = inputs::big_profile(20_000);
    compare(
        "`top`, big profile",
        "a tenth of it",
        [&ours(&["top", &big]), &ours(&["top", &small])],
        &[Time(12.0)],
    );
}

pub fn merging() {
    let pgo = inputs::compiler_profile();
    let of_copies = |program, count| [vec![program, "-top"], vec![&*pgo; count]].concat();
    compare(
        "`top`, 1,500 copies of default.pgo",
        "50 copies",
        [&of_copies(PROGRAM, 1500), &of_copies(PROGRAM, 50)],
        &[Memory(2.0)],
    );
    compare(
        "`top`, 500 copies",
        "pprof",
        [&of_copies(PROGRAM, 500), &of_copies("pprof", 500)],
        &[Speed(10.0)],
    );
}

fn bytes_written(command: &[&str]) -> f64 {
    let mut child = Command::new(command[0])
        .args(&command[1..])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let bytes = std::io::copy(child.stdout.as_mut().unwrap(), &mut std::io::sink()).unwrap();
    assert!(child.wait().unwrap().success());
    bytes as f64
}

/// The reports that have a node for each path, or leave nothing out.
pub fn untrimmed() {
    let big = inputs::big_profile(200_000);
    let calltree = ours(&["calltree", &big]);
    for report in ["dot", "svg", "html"] {
        let work = format!("`{report} --call-tree`, big profile");
        compare(
            &work,
            "`calltree`",
            [&ours(&[report, "--call-tree", &big]), &calltree],
            &[Time(2.0), Memory(2.0)],
        );
    }
    for report in [
        &["flamegraph", "--trim=false"][..],
        &["callgrind", "--call-tree"],
        &["firefox"],
    ] {
        let command = ours(&[report, &[&big]].concat());
        compare(
            &format!("`{}`, big profile", report.join(" ")),
            "`calltree`",
            [&command, &calltree],
            &[Megabytes(300.0)],
        );
    }
    let commands = [
        &ours(&["calltree", "--trim=false", &big])[..],
        &ours(&["traces", &big]),
    ];
    let mut costs = in_turn(commands);
    for (cost, command) in costs.iter_mut().zip(commands) {
        let gigabytes = bytes_written(command) / 1e9;
        cost.seconds
            .0
            .iter_mut()
            .for_each(|seconds| *seconds /= gigabytes);
    }
    row(
        "`calltree --trim=false`, for each GB written",
        "`traces`",
        costs.each_ref(),
        &[Time(2.0)],
    );
}
