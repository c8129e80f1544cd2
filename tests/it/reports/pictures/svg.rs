//! Graphs drawn without Graphviz.

use super::{DESKTOP, METRONOME, STACKS, captures};
use crate::support::{Scratch, fixture, refusal, run, tool};

/// The left, top, right and bottom of each box of a class, in order.
fn boxes(svg: &str, class: &str) -> Vec<[f64; 4]> {
    let pattern =
        format!(r#"<g class="{class}".*?<rect x="(\S+)" y="(\S+)" width="(\S+)" height="(\S+)""#);
    let numbers = captures(&pattern, svg)
        .into_iter()
        .map(|found: [&str; 4]| found.map(|n| n.parse::<f64>().unwrap()));
    numbers
        .map(|[x, y, width, height]| [x, y, x + width, y + height])
        .collect()
}

fn overlap(a: &[f64; 4], b: &[f64; 4]) -> bool {
    a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3]
}

fn assert_apart(boxes: &[[f64; 4]]) {
    assert!(boxes.len() > 2);
    for (at, one) in boxes.iter().enumerate() {
        assert!(
            !boxes[..at].iter().any(|other| overlap(one, other)),
            "{one:?} overlaps another box"
        );
    }
}

fn graphs() -> Vec<Vec<String>> {
    let graph = |input, options: &[&str]| {
        options
            .iter()
            .map(|&word| word.to_owned())
            .chain([fixture(input)])
            .collect()
    };
    vec![
        graph("profiles/go-cpu.pb.gz", &[]),
        graph("profiles/go-cpu.pb.gz", &["--call-tree"]),
        graph("profiles/go-heap.pb.gz", &["--sample-index", "alloc_space"]),
        graph(DESKTOP, &[]),
        graph(DESKTOP, &["--graph", "threads"]),
    ]
}

fn draw(command: &str, words: &[String]) -> String {
    run(&[command]
        .into_iter()
        .chain(words.iter().map(String::as_str))
        .collect::<Vec<_>>())
}

#[test]
fn a_small_graph_matches_its_snapshot() {
    let picture = run(&["svg", &Scratch::new().write("stacks.folded", STACKS)]);
    insta::assert_snapshot!(crate::reports::pictures::markup(&picture));
}

#[test]
fn no_boxes_overlap() {
    graphs()
        .iter()
        .for_each(|words| assert_apart(&boxes(&draw("svg", words), "node")));
}

#[test]
fn a_thread_lies_wholly_inside_or_outside_each_process() {
    let svg = run(&["svg", "--graph", "threads", &fixture(DESKTOP)]);
    let threads = boxes(&svg, "node");
    let processes = boxes(&svg, "cluster");
    assert_apart(&processes);
    for process in &processes {
        let mut members = threads
            .iter()
            .filter(|thread| overlap(thread, process))
            .peekable();
        assert!(members.peek().is_some());
        assert!(members.all(|t| t[0] > process[0]
            && t[1] > process[1]
            && t[2] < process[2]
            && t[3] < process[3]));
    }
}

#[test]
fn wakers_are_drawn_above_the_code_that_they_wake() {
    let svg = run(&["svg", "--graph=calls", &fixture(METRONOME)]);
    let nodes = boxes(&svg, "node");
    let wakes = captures(
        r#"class="edge wakes" data-from="(\d+)" data-to="(\d+)""#,
        &svg,
    );
    assert!(wakes.len() >= 3);
    for ends in wakes {
        let [waker, woken] = ends.map(|index| nodes[index.parse::<usize>().unwrap()]);
        assert!(waker[3] < woken[1]);
    }
}

#[test]
fn a_huge_name_gets_a_short_label_and_a_capped_tooltip() {
    let svg = run(&["svg", &fixture("cases/20k-name.pb")]);
    assert!(svg.len() < 10_000);
    assert!(
        boxes(&svg, "node")
            .iter()
            .all(|node| node[2] - node[0] < 800.0)
    );
}

#[test]
fn a_dense_graph_keeps_its_heaviest_edges_and_says_so() {
    let calls =
        (0..30).flat_map(|from| (0..from).map(move |to| format!("f{from};f{to} {}\n", 10 + from)));
    let svg = run(&[
        "svg",
        "--edgefraction",
        "0",
        &Scratch::new().write("dense.folded", calls.collect::<String>()),
    ]);
    let left_out: usize = captures::<1>(r">(\d+) light edges are not drawn", &svg)[0][0]
        .parse()
        .unwrap();
    assert_eq!(
        svg.matches(r#"class="edge call""#).count() + left_out,
        30 * 29 / 2
    );
    assert!(svg.contains("f29 -&#62; f0 ") && !svg.contains("f2 -&#62; f1 "));
}

#[test]
fn a_graph_too_large_to_lay_out_is_refused_with_the_way_out() {
    let scratch = Scratch::new();
    let wide = scratch.write(
        "wide.folded",
        (0..1500)
            .map(|n| format!("main;f{n} 1\n"))
            .collect::<String>(),
    );
    assert!(
        refusal(&["svg", "--nodecount", "0", "--nodefraction", "0", &wide])
            .contains("lower --nodecount")
    );
}

#[test]
#[ignore = "needs dot"]
fn graphs_have_the_same_arrows_as_with_graphviz_in_about_the_same_area() {
    let area = |svg: &str| -> f64 {
        let [width, height] = captures(r#"viewBox="\S+ \S+ (\S+) (\S+)""#, svg)[0];
        width.parse::<f64>().unwrap() * height.parse::<f64>().unwrap()
    };
    for words in graphs() {
        let ours = draw("svg", &words);
        let scratch = Scratch::new();
        let theirs = tool(
            "dot",
            &["-Tsvg", &scratch.write("graph.dot", draw("dot", &words))],
        );
        assert!(
            area(&ours) < 1.5 * area(&theirs),
            "{words:?}: {} against {}",
            area(&ours),
            area(&theirs)
        );
        assert_eq!(
            captures::<1>(r#"class="(edge) "#, &ours).len(),
            theirs.matches(r#"class="edge""#).count()
        );
    }
}

#[test]
#[ignore = "needs rsvg-convert"]
fn stand_alone_pictures_render_without_a_browser() {
    let scratch = Scratch::new();
    for input in [
        crate::reports::pictures::METRONOME,
        "profiles/go-cpu.pb.gz",
        "cases/rust-and-windows-names.pb",
    ] {
        for report in ["svg", "flamegraph"] {
            let picture = scratch.write("picture.svg", run(&[report, &fixture(input)]));
            let drawn =
                crate::support::succeed(std::process::Command::new("rsvg-convert").arg(picture));
            // A blank picture of this size packs into less.
            assert!(
                drawn.stdout.starts_with(b"\x89PNG") && drawn.stdout.len() > 8_000,
                "{report} of {input}"
            );
            assert!(drawn.stderr.is_empty());
        }
    }
}
