//! Building, combining and walking profiles.

use wakegraph::graph::petgraph::algo::toposort;
use wakegraph::graph::{CallGraph, CallTree, Pruning};
use wakegraph::profile::{
    BaseKind, Label, Line, Mapping, NewSample, Profile, ProfileBuilder, View,
};
use wakegraph::render::{Folded, Pprof, Renderer};
use wakegraph::{ErrorKind, ProfileOptions, Reader};

use super::query;

/// `main` calls `light`, which calls `work` with `inner` inlined, and also calls `work` itself.
fn profile(through_light: i64, direct: i64) -> Profile {
    let mut builder = ProfileBuilder::new("samples", "count");
    let main = builder.location(&[Line::new("main").at("main.c", 3)]);
    let light = builder.location(&[Line::new("light")]);
    let lines = [
        Line::new("inner").at("inner.h", 5),
        Line::new("work").at("work.c", 9),
    ];
    let work = builder.location_in(Mapping::new("/lib/libwork.so"), 0x40, &lines);
    let other = builder.location(&[Line::new("other")]);
    let labels = [Label::text("route", "a")];
    builder
        .add(NewSample::new(&[other, light, main], &[through_light]))
        .unwrap();
    builder.add(NewSample::new(&[other], &[50])).unwrap();
    builder
        .add(NewSample::new(&[work, main], &[direct]).labels(&labels))
        .unwrap();
    builder.build()
}

fn view(profile: &Profile) -> View {
    View::new(profile, &ProfileOptions::default()).unwrap()
}

fn folded(view: &View) -> String {
    let mut out = Vec::new();
    Folded.render(view, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn a_built_profile_survives_a_write_and_a_read() {
    let mut bytes = Vec::new();
    Pprof.render(&view(&profile(1, 49)), &mut bytes).unwrap();
    let input = Reader::default()
        .read("made", &bytes[..])
        .unwrap()
        .finish()
        .unwrap();
    let read = query(&input, |options| {
        options.profile.tag_focus = Some("route=a".into())
    })
    .view()
    .unwrap();
    assert_eq!(folded(&read), "main;work;inner 49\n");

    let (sample, _) = read.samples().next().unwrap();
    let innermost = read.profile().location(sample.stack[0]);
    let places: Vec<_> = innermost
        .lines()
        .map(|line| (line.file, line.line))
        .collect();
    assert_eq!(places, [("inner.h", 5), ("work.c", 9)]);
    assert_eq!(innermost.mapping().unwrap().path, "/lib/libwork.so");
}

#[test]
fn profiles_merge_diff_and_filter() {
    let sum = Profile::merge([profile(1, 10), profile(2, 20)]).unwrap();
    assert_eq!(
        folded(&view(&sum)),
        "main;light;other 3\nmain;work;inner 30\nother 100\n"
    );

    let change = profile(1, 10)
        .diff(&profile(5, 7), BaseKind::Subtract)
        .unwrap();
    assert_eq!(
        folded(&view(&change)),
        "main;light;other -4\nmain;work;inner 3\n"
    );

    let mut options = ProfileOptions::default();
    options.focus = Some("light".into());
    assert_eq!(
        folded(&view(&sum.filtered(&options).unwrap())),
        "main;light;other 3\n"
    );
}

#[test]
fn a_pruned_graph_has_residual_and_inline_edges_and_suits_petgraph() {
    let mut pruning = Pruning::default();
    pruning.node_fraction = 0.1;
    let graph = CallGraph::new(&view(&profile(5, 45)), pruning);

    let mut edges: Vec<_> = graph
        .edges()
        .map(|(from, to, edge)| {
            let ends = format!("{}>{}", graph.name(from), graph.name(to));
            (ends, edge.amount.sum, edge.is_residual, edge.is_inline)
        })
        .collect();
    edges.sort();
    let expected = [
        ("main>other", 5, true, false),
        ("main>work", 45, false, false),
        ("work>inner", 45, false, true),
    ];
    assert_eq!(
        edges,
        expected.map(|(ends, sum, residual, inline)| (ends.to_owned(), sum, residual, inline))
    );

    let first = toposort(graph.petgraph(), None).unwrap()[0];
    assert_eq!(graph.name(first), "main");
    assert_eq!(
        (graph.node(first).flat.sum, graph.node(first).cum.sum),
        (0, 50)
    );
}

#[test]
fn a_call_tree_has_a_node_for_each_path() {
    let view = view(&profile(5, 45));
    let tree = CallTree::new(&view, false, 0.0);
    let others = tree
        .nodes()
        .iter()
        .filter(|node| node.frame.is_some_and(|frame| view.name(frame) == "other"));
    let mut others: Vec<_> = others.map(|node| (node.depth, node.cum.sum)).collect();
    others.sort();
    assert_eq!(others, [(1, 50), (3, 5)]);
}

#[test]
fn a_sample_of_the_wrong_width_is_refused() {
    let mut builder = ProfileBuilder::new("samples", "count");
    let error = builder.add(NewSample::new(&[], &[1, 2])).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidOption);
}

#[test]
fn a_late_profile_can_take_a_sample_type_from_the_sum_and_refine_its_unit() {
    let of = |types: &[(&str, &str)], values: &[i64]| {
        let first = ProfileBuilder::new(types[0].0, types[0].1);
        let mut builder = types[1..].iter().fold(first, |builder, (name, unit)| {
            builder.and_sample_type(name, unit)
        });
        let stack = [builder.location(&[Line::new("work")])];
        builder.add(NewSample::new(&stack, values)).unwrap();
        builder.build()
    };
    let coarse = of(&[("samples", "count"), ("cpu", "milliseconds")], &[1, 2]);
    let fine = of(&[("cpu", "microseconds")], &[30]);
    let sum = Profile::merge([coarse.clone(), coarse.clone(), fine, coarse]).unwrap();
    let types: Vec<_> = sum
        .sample_types()
        .map(|kind| (kind.name, kind.unit))
        .collect();
    assert_eq!(types, [("cpu", "microseconds")]);
    assert_eq!(
        sum.samples()
            .map(|sample| sample.values)
            .collect::<Vec<_>>(),
        [[6_030]]
    );
}
