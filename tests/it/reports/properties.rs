//! What must hold for any profile, on random ones with recursion, inlines, labels and negative
//! values.

use std::collections::{BTreeMap, BTreeSet};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::support::pprof_builder::PprofBuilder;
use crate::support::profiles::top;
use crate::support::{Scratch, run, tool};

const FRAMES: &[&str] = &["a", "b", "c", "d", "e", "f@other.c", "a>b", "c>a>d", "e>e"];
const LABELS: &[(&str, &str)] = &[
    ("route", "x"),
    ("route", "y"),
    ("user", "z"),
    ("bytes", "100"),
    ("bytes", "4096"),
];

type Sample = (Vec<&'static str>, i64, Vec<(&'static str, &'static str)>);

fn samples(values: std::ops::Range<i64>) -> impl Strategy<Value = Vec<Sample>> {
    vec(
        (vec(select(FRAMES), 1..8), values, vec(select(LABELS), 0..3)),
        1..25,
    )
}

fn save(scratch: &Scratch, samples: &[Sample]) -> String {
    let made = PprofBuilder::new(&["events/count", "samples/count"]);
    let made = samples.iter().fold(made, |made, (stack, value, labels)| {
        made.labelled(stack, &[2, *value], labels)
    });
    scratch.write("random.pb", made.bytes())
}

/// Flat and cumulative weights, worked out the slow way.
fn model(samples: &[Sample]) -> BTreeMap<String, (i64, i64)> {
    let mut rows = BTreeMap::<String, (i64, i64)>::new();
    for (stack, value, _) in samples {
        let names: Vec<_> = stack
            .iter()
            .flat_map(|frame| frame.split('>'))
            .map(|name| &name[..1])
            .collect();
        rows.entry(names[names.len() - 1].to_owned()).or_default().0 += value;
        for name in BTreeSet::from_iter(names) {
            rows.entry(name.to_owned()).or_default().1 += value;
        }
    }
    rows.retain(|_, weights| *weights != (0, 0));
    rows
}

fn config(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(config(48))]

    #[test]
    fn flats_sum_to_the_total_and_no_cumulative_weight_exceeds_it(samples in samples(-20..100)) {
        let scratch = Scratch::new();
        let profile = save(&scratch, &samples);
        let rows = top(&[&profile, "--trim=false"]);
        let net: i64 = samples.iter().map(|(_, value, _)| value).sum();
        let total: i64 = samples.iter().map(|(_, value, _)| value.abs()).sum();
        prop_assert_eq!(rows.values().map(|(flat, _)| flat).sum::<i64>(), net);
        prop_assert!(rows.values().all(|(_, cum)| cum.abs() <= total));
        prop_assert_eq!(rows, model(&samples));
        let total_line = format!("of {total} total");
        prop_assert!(run(&["top", &profile]).contains(&total_line));
    }

    #[test]
    fn pruning_changes_no_weight_of_a_node_that_it_keeps(
        samples in samples(-20..100),
        count in 1..6_usize,
    ) {
        let scratch = Scratch::new();
        let profile = save(&scratch, &samples);
        let whole = model(&samples);
        let options = [&profile, "--nodefraction=0.2", &format!("--nodecount={count}")];
        let rows = top(&options);
        let net: i64 = whole.values().map(|(flat, _)| flat).sum();
        let cutoff = (net as f64 * 0.2).abs() as i64;
        let heavy = whole.values().filter(|(_, cum)| cum.abs() >= cutoff).count();
        prop_assert_eq!(rows.len(), heavy.min(count));
        prop_assert!(rows.iter().all(|(name, weights)| whole[name] == *weights));
        let dot = run(&[&["dot"], &options[..]].concat());
        let nodes: Vec<_> = dot.lines().filter_map(|line| line.split_once(" (flat ")).collect();
        prop_assert_eq!(nodes.is_empty(), rows.is_empty());
        for (head, tail) in nodes {
            let (flat, cum) = whole.get(&head[head.len() - 1..]).copied().unwrap_or_default();
            prop_assert_eq!(tail, format!("{flat}, cum {cum})\"]"));
        }
    }

    #[test]
    fn a_profile_survives_a_write_and_a_read(samples in samples(-20..100)) {
        let scratch = Scratch::new();
        let profile = save(&scratch, &samples);
        let export = scratch.path("export.pb.gz");
        run(&["pprof", &profile, "-o", &export]);
        prop_assert_eq!(run(&["raw", &export]), run(&["raw", &profile]));
        // A line whose net is 0 is left out, so one that never is keeps the file from being empty.
        let folded = scratch.write("folded", run(&["folded", &profile]) + "main;z 1\n");
        prop_assert_eq!(top(&[&folded, "--trim=false", "--ignore=z"]), model(&samples));
    }

    #[test]
    #[ignore = "needs pprof"]
    fn pprof_prints_the_same(
        samples in samples(0..100),
        report in select(&["-top", "-tree", "-traces", "-tags"][..]),
        options in proptest::sample::subsequence(&[
            "-cum", "-mean", "-noinlines", "-lines", "-nodecount=4", "-nodefraction=0.3",
            "-edgefraction=0.1", "-focus=b", "-ignore=other", "-hide=^d", "-show=^[a-d]",
            "-show_from=^c", "-prune_from=a", "-tagfocus=route=x", "-tagignore=1kb:",
            "-taghide=user", "-tagroot=route", "-relative_percentages",
        ][..], 0..5),
    ) {
        let scratch = Scratch::new();
        let profile = save(&scratch, &samples);
        // pprof gives sums for callers and callees, and we give means.
        prop_assume!(report != "-tree" || !options.contains(&"-mean"));
        let arguments = [&[report], &options[..], &[&profile]].concat();
        prop_assert_eq!(run(&arguments), tool("pprof", &arguments));
    }
}
