//! pprof's command lines, as typed.

use crate::support::profiles::case;
use crate::support::{Scratch, fixture, refusal, run};

fn report(line: &str) -> String {
    let file = |word| match word {
        "HEAP" => fixture("profiles/go-heap.pb.gz"),
        "PROGRAM" => fixture("linux/metronome"),
        "NEW" | "OLD" => case(&format!("diff-{}", str::to_lowercase(word))),
        _ => word.to_owned(),
    };
    let words: Vec<_> = line.split(' ').map(file).collect();
    run(&words.iter().map(String::as_str).collect::<Vec<_>>())
}

#[test]
fn each_spelling_means_what_ours_does() {
    for (theirs, ours) in [
        (
            "-top -cum -nodecount=20 -diff_base OLD NEW",
            "top NEW --diff-base OLD --cum --nodecount 20",
        ),
        (
            "--text --nodecount 3 -alloc_objects HEAP",
            "top HEAP --nodecount=3 --sample-index alloc_objects",
        ),
        (
            "-peek=main -lines HEAP",
            "peek main HEAP --granularity lines",
        ),
        (
            "-peek main -focus= -cum=false -symbolize=none HEAP",
            "peek main HEAP",
        ),
        (
            "-tree -trim=false -sample_index 1 HEAP",
            "tree HEAP --trim false --sample-index=1",
        ),
        (
            "-top -nodecount=1 -nodecount -1 -flat -hide -x HEAP",
            "top HEAP --hide=-x -q",
        ),
        (
            "top -call_tree -compact_labels HEAP",
            "top HEAP --compact-labels",
        ),
        ("-top PROGRAM HEAP", "top HEAP --binary PROGRAM"),
        (
            "-inuse_objects HEAP",
            "top HEAP --sample-index inuse_objects",
        ),
    ] {
        assert_eq!(report(theirs), report(ours), "{theirs}");
    }
    assert_ne!(report("-top -cum HEAP"), report("-top HEAP"));
}

#[test]
fn proto_and_output_write_a_profile() {
    let scratch = Scratch::new();
    let long = scratch.path("long.pb.gz");
    let short = scratch.path("short.pb.gz");
    run(&["-proto", &format!("-output={long}"), &case("plain")]);
    run(&["pprof", "-qo", &short, &case("plain")]);
    assert_eq!(std::fs::read(&long).unwrap(), std::fs::read(short).unwrap());
    assert_eq!(run(&["-top", &long]), run(&["-top", &case("plain")]));
}

#[test]
fn a_wrong_flag_is_named_with_what_to_do() {
    for (argument, expected) in [
        ("-http=:8080", "give one"),
        ("-ouput=x", "has the flag -ouput"),
        ("-nodecont=3", "has the flag -nodecont"),
        ("-tree", "give one"),
        ("-cum=maybe", "true or false"),
    ] {
        let message = refusal(&["-top", argument, &case("plain")]);
        assert!(message.contains(expected), "{message}");
    }
}
