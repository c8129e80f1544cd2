//! The call graph for Graphviz.

use insta::assert_snapshot;

use crate::support::pprof_builder::PprofBuilder;
use crate::support::profiles::case;
use crate::support::{Scratch, fixture, run, succeed, text};

/// The SVG that Graphviz draws, which must raise no warning.
fn drawn(arguments: &[&str]) -> String {
    let scratch = Scratch::new();
    let file = scratch.write("graph.dot", run(&[&["dot"], arguments].concat()));
    let output = succeed(std::process::Command::new("dot").args(["-Tsvg", &file]));
    assert_eq!(text(&output.stderr), "");
    text(&output.stdout)
}

fn edge_tooltips(dot: &str) -> Vec<&str> {
    dot.lines()
        .filter_map(|line| line.split_once("labeltooltip=\"")?.1.strip_suffix("\"]"))
        .collect()
}

#[test]
fn the_graph_looks_as_it_did() {
    assert_snapshot!(run(&[
        "dot",
        &crate::reports::text::server(&Scratch::new())
    ]));
}

#[test]
fn a_plain_chain_gives_way_to_a_dotted_edge() {
    let scratch = Scratch::new();
    let dot = run(&[
        "dot",
        "--nodecount=3",
        &scratch.write("in", "main;a;b;c;left 6\nmain;a;b;c;right 4\n"),
    ]);
    assert_eq!(
        edge_tooltips(&dot),
        ["main ... left (6)", "main ... right (4)"]
    );
    assert_eq!(dot.matches("style=dotted").count(), 2);
}

#[test]
fn a_dotted_edge_beside_another_path_goes() {
    let scratch = Scratch::new();
    let dot = run(&[
        "dot",
        "--nodefraction=0.2",
        &scratch.write("in", "main;a;leaf 9\nmain;rare;leaf 1\n"),
    ]);
    assert_eq!(edge_tooltips(&dot), ["main -> a (9)", "a -> leaf (9)"]);
    assert!(dot.contains("Dropped 1 node (cum <= 2)"));
}

#[test]
fn no_node_is_left_without_an_edge() {
    let dot = run(&[
        "dot",
        "--edgefraction=0.5",
        &fixture("profiles/go-cpu.pb.gz"),
    ]);
    let (edges, nodes): (Vec<_>, Vec<_>) = dot
        .lines()
        .filter(|line| line.starts_with('N'))
        .map(|line| line.split_once(" [").unwrap().0)
        .partition(|head| head.contains("->"));
    assert!(nodes.len() >= 80);
    for node in nodes {
        assert!(
            edges
                .iter()
                .any(|edge| edge.split(" -> ").any(|end| end == node)),
            "{node}"
        );
    }
}

#[test]
fn call_tree_gives_each_context_a_node() {
    let dot = run(&["dot", "--call-tree", &case("two-contexts")]);
    assert!(
        dot.contains("\"w (flat 10, cum 10)") && dot.contains("\"w (flat 3, cum 3)"),
        "{dot}"
    );
}

#[test]
fn many_sizes_fall_into_a_few_buckets() {
    let sizes = ["8", "16", "1024", "2048", "1048576", "1073741824"];
    let made = sizes.iter().fold(PprofBuilder::counts(), |made, size| {
        made.labelled(&["new"], &[1], &[("bytes", size)])
    });
    let dot = run(&["dot", &Scratch::new().write("heap.pb", made.bytes())]);
    assert_eq!(
        edge_tooltips(&dot),
        ["8B..16B (2)", "1kB..2kB (2)", "1MB (1)", "1GB (1)"]
    );
}

#[test]
fn names_that_shorten_alike_stay_two_nodes() {
    let scratch = Scratch::new();
    let dot = run(&["dot", &scratch.write("in", "f<int> 2\nf<char> 1\n")]);
    assert_eq!(dot.matches("label=\"f<…>\\n").count(), 2, "{dot}");
}

#[test]
#[ignore = "needs dot"]
fn graphviz_shows_awkward_text_as_it_is() {
    assert!(drawn(&[&case("quote-in-label")]).contains(">k:x&quot;y&quot;{z}<"));
    assert!(drawn(&[&case("newline-in-name")]).contains("\\n"));
    let names = drawn(&[&case("rust-and-windows-names")]);
    for name in [
        "vec::Vec&lt;…&gt;",
        "NtWaitForSingleObject",
        "drop_in_place&lt;…&gt;",
    ] {
        assert!(names.contains(&format!(">{name}</text>")), "{name}");
    }
    let made = PprofBuilder::counts()
        .header(13, "\"note\" \\")
        .sample(&["say \"hi\" &lt; \\N\\@C:\\dir\\"], &[1]);
    let svg = drawn(&[
        "--granularity=filefunctions",
        &Scratch::new().write("odd.pb", made.bytes()),
    ]);
    assert!(
        svg.contains(">&quot;note&quot; \\<")
            && svg.contains(">say &quot;hi&quot; &amp;lt; \\N\\<"),
        "{svg}"
    );
    assert!(svg.contains("\\N\\ C:\\dir\\ (flat 1"), "{svg}");
}

#[test]
#[ignore = "needs dot"]
fn graphviz_draws_a_huge_name_small() {
    let svg = drawn(&[&case("20k-name")]);
    assert!(svg.len() < 8_000 && svg.contains('…'), "{svg}");
}

#[test]
#[ignore = "needs dot"]
fn graphviz_draws_real_profiles_with_their_totals() {
    for (name, total) in [("cpu", "of 7.78s total"), ("heap", "of 17.93MB total")] {
        let svg = drawn(&[
            &fixture(&format!("profiles/go-{name}.pb.gz")),
            "--unit=auto",
        ]);
        assert!(
            svg.contains(total) && svg.contains("class=\"edge\""),
            "{name}"
        );
    }
    assert!(
        drawn(&[&Scratch::new().write("pairs", crate::reports::joined::PAIRS)])
            .contains("wakes 60")
    );
}
