//! The legacy formats of pprof, V8's profiles and speedscope's.

use std::process::Command;

use crate::support::profiles::{run_with_warnings, top};
use crate::support::{Scratch, corpus, fixture, refusal, run, succeed, tool};

fn other(name: &str) -> String {
    fixture(&format!("other/{name}"))
}

fn folded(path: &str, options: &[&str]) -> String {
    run(&[&["folded", path], options].concat())
}

#[test]
fn each_format_gives_its_stacks_however_it_was_saved() {
    let scratch = Scratch::new();
    for (name, expected) in [
        // A sample of s bytes stands for s / (1 - exp(-mean size / 524288)).
        (
            "go-heap.txt",
            "main.main;main.load 1212696\nmain.main;main.parse 1049088\n",
        ),
        ("go-goroutine.txt", "main.main 1\nmain.worker 3\n"),
        ("go-mutex.txt", "main.update;sync.(*Mutex).Unlock 2000\n"),
        (
            "jemalloc.txt",
            "my server+0x4000 64\nmy server+0x5000 4096\n",
        ),
        ("java-heap.txt", "GC;com.example.Cache.grow 104857600\n"),
        (
            "node.cpuprofile",
            "(anonymous main.js:1) 5000\n(anonymous main.js:1);parse 45000\n(idle) 40000\n",
        ),
        ("speedscope.json", "main 22000000\nmain;work 23000000\n"),
    ] {
        assert_eq!(folded(&other(name), &[]), expected, "{name}");
        let text = std::fs::read_to_string(other(name)).unwrap();
        let saved = format!("\u{feff}\n{}", text.replace('\n', "\r\n\r\n"));
        assert_eq!(
            folded(&scratch.write("saved", saved), &[]),
            expected,
            "{name}"
        );
    }
}

#[test]
fn whole_numbers_in_json_may_have_a_decimal_point() {
    let whole = regex::Regex::new(r#"(?<number>[\[,:]\s*-?\d+)(?<end>\s*[\],}])"#).unwrap();
    let scratch = Scratch::new();
    for name in ["node.cpuprofile", "speedscope.json"] {
        let mut text = std::fs::read_to_string(other(name)).unwrap();
        assert!(whole.is_match(&text));
        let halves = scratch.write("halves", &*whole.replace_all(&text, "$number.5$end"));
        assert!(refusal(&[&halves]).contains(".5 is no valid id"), "{name}");
        while whole.is_match(&text) {
            text = whole.replace_all(&text, "$number.0$end").into_owned();
        }
        assert_eq!(
            folded(&scratch.write("saved", text), &["--granularity=lines"]),
            folded(&other(name), &["--granularity=lines"])
        );
    }
}

#[test]
fn a_cut_profile_is_an_error_or_has_a_warning() {
    let scratch = Scratch::new();
    let start = |name, end| {
        let text = std::fs::read_to_string(other(name)).unwrap();
        scratch.write("cut", &text[..text.find(end).unwrap()])
    };
    assert!(refusal(&[&start("go-heap.txt", "3072]")]).contains("line 6"));
    assert!(refusal(&[&start("node.cpuprofile", "\"samples")]).contains("cut or damaged"));
    assert!(
        run_with_warnings(&[&start("go-goroutine.txt", "1 @")])
            .1
            .contains("total is 4, but it lists 3")
    );
}

#[test]
fn a_cpu_profile_reads_alike_from_any_machine() {
    let words = [
        0_u64, 3, 0, 10_000, 0, 2, 2, 0x1000, 0x2001, 5, 2, 0x1100, 0x3001, 0, 1, 0,
    ];
    let scratch = Scratch::new();
    for bytes in [
        words.map(u64::to_le_bytes).concat(),
        words.map(u64::to_be_bytes).concat(),
        words.map(|word| (word as u32).to_le_bytes()).concat(),
        words.map(|word| (word as u32).to_be_bytes()).concat(),
    ] {
        let path = scratch.write("cpu", &bytes);
        assert_eq!(
            folded(&path, &[]),
            "0x2000;0x1000 20000000\n0x3000;0x1100 50000000\n"
        );
        assert!(refusal(&[&scratch.write("cut", &bytes[..bytes.len() * 3 / 4])]).contains("cut"));
    }
}

/// Compares `top`, for each sample type. Go's pprof finds no inlined functions in a binary, and no
/// name for code without debug information, so the option leaves those out.
fn assert_prints_as_pprof(binary: &str, profile: &str, sample_types: usize, option: &str) {
    for index in 0..sample_types {
        let arguments = [
            "-top",
            "-nodefraction=0",
            option,
            &format!("-sample_index={index}"),
            binary,
            profile,
        ];
        assert_eq!(run(&arguments), tool("pprof", &arguments), "{profile}");
    }
}

#[test]
#[ignore = "needs Go and pprof"]
fn gos_text_profiles_print_what_pprof_prints() {
    let scratch = Scratch::new();
    let binary = scratch.path("profiled");
    succeed(
        Command::new("go")
            .args(["build", "-o", &binary, &fixture("programs/profiled.go")])
            .env("CGO_ENABLED", "0"),
    );
    tool(&binary, &[&scratch.path("")]);
    for (name, sample_types) in [("heap", 4), ("goroutine", 1), ("mutex", 2), ("block", 2)] {
        assert_prints_as_pprof(&binary, &scratch.path(name), sample_types, "-noinlines");
    }
    // Its one stack has no name, which pprof spells in another way.
    let totals = |top: String| {
        top.lines()
            .find(|line| line.starts_with("Showing"))
            .unwrap()
            .to_owned()
    };
    let arguments = ["-top", &binary, &scratch.path("threadcreate")];
    assert_eq!(totals(run(&arguments)), totals(tool("pprof", &arguments)));
    assert_eq!(top(&[&scratch.path("goroutine")])["main.idle"], (20, 20));
}

#[test]
#[ignore = "needs cc, gperftools, jemalloc and pprof"]
fn profiles_of_gperftools_print_what_pprof_prints_and_jemallocs_have_their_bytes() {
    let scratch = Scratch::new();
    let profile_with = |library: &str, variable: &str, value: &str| {
        let binary = scratch.path(library);
        let source = fixture("programs/allocates.c");
        tool(
            "cc",
            &[
                "-g",
                "-O1",
                &source,
                "-o",
                &binary,
                "-Wl,--no-as-needed",
                &format!("-l{library}"),
            ],
        );
        succeed(
            Command::new(&binary)
                .env(variable, value)
                .current_dir(scratch.dir()),
        );
        binary
    };
    assert_prints_as_pprof(
        &profile_with("profiler", "CPUPROFILE", "cpu"),
        &scratch.path("cpu"),
        2,
        "-show=allocates.c",
    );
    assert_prints_as_pprof(
        &profile_with("tcmalloc", "HEAPPROFILE", "tc"),
        &scratch.path("tc.0001.heap"),
        2,
        "-show=allocates.c",
    );

    let binary = profile_with(
        "jemalloc",
        "MALLOC_CONF",
        "prof:true,prof_final:true,lg_prof_sample:0",
    );
    let files = scratch
        .dir()
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path().to_str().unwrap().to_owned());
    let heap = files
        .into_iter()
        .find(|path| path.ends_with(".f.heap"))
        .unwrap();
    let objects = top(&["--sample-index", "objects", &binary, &heap]);
    assert_eq!(
        [objects["grow_cache"], objects["add_entry"]],
        [(8, 8), (1000, 1000)],
        "{objects:?}"
    );
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_profiles_of_other_tools_give_their_figures() {
    let path = |name| corpus(&format!("profiles/other/{name}"));
    let java = run(&["top", &path("java.cpu")]);
    assert!(
        java.contains("of 70ms total") && java.contains("20ms 28.57%  VM"),
        "{java}"
    );
    let samples = folded(
        &path("sucrase.cpuprofile.gz"),
        &["--sample-index", "samples"],
    );
    assert_eq!(
        samples
            .lines()
            .map(|line| line.rsplit_once(' ').unwrap().1.parse::<u64>().unwrap())
            .sum::<u64>(),
        17_138
    );
    assert!(samples.contains("(garbage collector) 2717\n"));
    assert_eq!(
        folded(
            &path("two-sampled.speedscope.json"),
            &["--tagfocus", "profile=one"]
        ),
        "a;b 5000000000\na;b;c 5000000000\na;b;d 4000000000\n"
    );
    assert!(refusal(&[&path("heavy.jfr.gz")]).contains("jfrconv"));
}
