//! Reports of pprof profiles.

use std::process::{Command, Stdio};

use crate::inputs;
use crate::measure::{PROGRAM, in_turn, ours};
use crate::table::{compare, row};

pub fn growth() {
    let [big, small] = [200_000, 20_000].map(inputs::big_profile);
    compare(
        "`top`, big profile",
        "a tenth of it",
        [&ours(&["top", &big]), &ours(&["top", &small])],
    );
    let pgo = inputs::compiler_profile();
    let of_copies = |count| [vec![PROGRAM, "top"], vec![&*pgo; count]].concat();
    compare(
        "`top`, 1,500 copies of default.pgo",
        "50 copies",
        [&of_copies(1500), &of_copies(50)],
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
    );
}
