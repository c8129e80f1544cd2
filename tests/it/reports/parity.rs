//! The text reports against real pprof's, byte for byte.

use std::process::Command;

use crate::support::{Scratch, fixture, run, text, wakegraph};

const REPORTS: &[&str] = &[
    "-top",
    "-tree",
    "-peek=main\\.|malloc",
    "-traces",
    "-tags",
    "-comments",
];

/// `OTHER` is a profile of the same kind with other values.
const OPTIONS: &[&str] = &[
    "",
    "-cum -nodecount=12",
    "-nodefraction=0.05 -edgefraction=0.03 -call_tree",
    "-trim=false -compact_labels",
    "-sample_index=0 -divide_by=3",
    "-mean -add_comment=hello",
    "-focus=runtime -ignore=gc",
    "-relative_percentages -focus=malloc|sync",
    "-hide=^runtime -unit=ms",
    "-show=main|sync -unit=kb",
    "-show_from=main\\. -prune_from=^runtime -unit=auto",
    "-tagfocus=route=json,zip -tagshow=route",
    "-tagignore=t0 -taghide=route",
    "-tagfocus=1kb:",
    "-tagignore=bytes=100b:1kb",
    "-tagroot=route,tenant -tagleaf=bytes",
    "-lines",
    "-lines -noinlines -trim_path=/opt",
    "-filefunctions",
    "-addresses",
    "-symbolize=none",
    "OTHER",
    "-base OTHER",
    "-diff_base OTHER",
    "-diff_base OTHER -normalize -cum",
    "-diff_base OTHER -drop_negative",
];

/// The report, or `None` if the program refuses, as both do when `-peek` finds nothing.
fn report(mut command: Command) -> Option<String> {
    let output = command
        .env("TZ", "UTC")
        .output()
        .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    output.status.success().then(|| text(&output.stdout))
}

/// Sorts the callers and the callees of each node, and then the nodes. An edge stays with its node.
fn sort_ties(lines: &mut Vec<&str>) {
    let is_edge = |line: &str| line.contains("|   ");
    let mut nodes: Vec<_> = lines
        .split_inclusive(|line| line.starts_with("---") || line.is_empty())
        .map(<[_]>::to_vec)
        .collect();
    for node in &mut nodes {
        let is_label = |line: &str| line.contains("%): ");
        let alike =
            node.chunk_by_mut(|a, b| is_edge(a) && is_edge(b) || is_label(a) && is_label(b));
        alike.for_each(<[_]>::sort_unstable);
    }
    nodes.sort_unstable();
    *lines = nodes.concat();
}

fn compare(profile: &str, reports_for: impl Fn(usize) -> Vec<&'static str>) {
    let scratch = Scratch::new();
    let other = scratch.path("other.pb.gz");
    run(&[
        "pprof",
        profile,
        "--symbolize=none",
        "--hide=Lock|mallocgc",
        "--ignore=gcBg",
        "--divide-by=0.75",
        "-o",
        &other,
    ]);
    for (row, options) in OPTIONS.iter().enumerate() {
        // pprof gives sums for callers and callees, and we give means.
        let has_callers = |name: &str| name == "-tree" || name.starts_with("-peek");
        for name in reports_for(row)
            .into_iter()
            .filter(|name| !(options.contains("-mean") && has_callers(name)))
        {
            let options = options
                .split_whitespace()
                .map(|word| if word == "OTHER" { &other } else { word });
            let arguments: Vec<_> = [name].into_iter().chain(options).chain([profile]).collect();
            let mut pprof = Command::new("pprof");
            pprof.args(&arguments);
            let (Some(theirs), ours) = (report(pprof), report(wakegraph(&arguments))) else {
                assert!(
                    name.starts_with("-peek") && report(wakegraph(&arguments)).is_none(),
                    "{arguments:?}"
                );
                continue;
            };
            let ours = ours.unwrap_or_else(|| panic!("{arguments:?} was refused"));
            let [mut ours, mut theirs] =
                [&ours, &theirs].map(|report| report.split('\n').collect::<Vec<_>>());
            // pprof orders a gain and a loss of the same size differently from run to run.
            if OPTIONS[row].contains("base") && name != "-top" && name != "-traces" {
                [&mut ours, &mut theirs].into_iter().for_each(sort_ties);
            }
            assert_eq!(
                ours.iter()
                    .zip(&theirs)
                    .find(|(ours, theirs)| ours != theirs),
                None,
                "{arguments:?}"
            );
            assert_eq!(ours.len(), theirs.len(), "{arguments:?}");
        }
    }
}

fn compare_fixture(name: &str) {
    compare(&fixture(&format!("profiles/go-{name}.pb.gz")), |_| {
        REPORTS.to_vec()
    });
}

#[test]
#[ignore = "needs pprof"]
fn a_cpu_profile_reads_as_in_pprof() {
    compare_fixture("cpu");
}

#[test]
#[ignore = "needs pprof"]
fn a_heap_profile_reads_as_in_pprof() {
    compare_fixture("heap");
}

#[test]
#[ignore = "needs pprof"]
fn mutex_and_block_profiles_read_as_in_pprof() {
    compare_fixture("mutex");
    compare_fixture("block");
}

#[test]
#[ignore = "needs pprof, and GOROOT set to a Go tree"]
fn the_go_compilers_own_profile_reads_as_in_pprof() {
    let profile = std::env::var("GOROOT").expect("GOROOT is set") + "/src/cmd/compile/default.pgo";
    // It is large, so each set of options gets one of the first four reports in turn.
    compare(&profile, |row| {
        if row == 0 {
            REPORTS.to_vec()
        } else {
            vec![REPORTS[row % 4]]
        }
    });
}
