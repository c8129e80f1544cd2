//! pprof's ways of asking for symbols.

use crate::support::pprof_builder::PprofBuilder;
use crate::support::symbols::{
    METRONOME, Module, function_address, isolated, outcome, poller_profile,
};
use crate::support::{Scratch, fixture, run, tool};

#[test]
fn a_binary_before_the_profile_is_its_program_whatever_its_name() {
    let scratch = Scratch::new();
    let elsewhere = Module {
        path: "/srv/renamed",
        build_id: "",
        ..METRONOME
    };
    let profile = poller_profile(&scratch, &elsewhere);
    let top = run(&["-top", &fixture("linux/metronome"), &profile]);
    assert!(
        top.starts_with("File: metronome\n") && top.contains("poll_for_work"),
        "{top}"
    );
}

#[test]
fn remote_looks_nothing_up_and_force_replaces_names() {
    let scratch = Scratch::new();
    let binary = fixture("linux/metronome");
    let profile = poller_profile(&scratch, &METRONOME);
    assert!(run(&["folded", "-symbolize=remote", &binary, &profile]).starts_with("metronome+0x"));

    let named = scratch.path("named.pb.gz");
    run(&["pprof", &binary, &profile, "-o", &named]);
    let mut bytes = Vec::new();
    std::io::copy(
        &mut flate2::read::GzDecoder::new(std::fs::File::open(&named).unwrap()),
        &mut bytes,
    )
    .unwrap();
    let at = memchr::memmem::find(&bytes, b"poll_for_work").unwrap();
    bytes[at..at + 4].copy_from_slice(b"XXXX");
    let misnamed = scratch.write("misnamed.pb", bytes);
    assert_eq!(run(&["folded", &binary, &misnamed]), "XXXX_for_work 7\n");
    assert_eq!(
        run(&["folded", "-symbolize=local:force", &binary, &misnamed]),
        "poll_for_work 7\n"
    );
}

#[test]
fn demangling_has_pprofs_modes() {
    let scratch = Scratch::new();
    let script = "app 7 1.000001: 1 cycles:\n\t20 _ZN3BoxIiE3getEl (/opt/app)\n\n";
    let trace = scratch.write("script", script);
    for (mode, name) in [
        ("none", "_ZN3BoxIiE3getEl"),
        ("templates", "Box<int>::get"),
        ("full", "Box<int>::get(long)"),
    ] {
        assert!(
            run(&["folded", &format!("-symbolize=demangle={mode}"), &trace])
                .ends_with(&format!(";{name} 1\n"))
        );
    }
}

#[test]
fn all_frames_keeps_what_the_profile_would_drop() {
    let scratch = Scratch::new();
    let made = PprofBuilder::counts()
        .sample(&["main", "malloc", "inner"], &[1])
        .header(7, "malloc");
    let profile = scratch.write("p.pb", made.bytes());
    assert_eq!(run(&["folded", &profile]), "main 1\n");
    assert_eq!(
        run(&["folded", "-all_frames", &profile]),
        "main;malloc;inner 1\n"
    );
}

#[test]
fn a_partly_named_export_is_completed_later() {
    let scratch = Scratch::new();
    let script = "app 7 1.000001: 1 cycles:\n\t1248 [unknown] (/opt/demo/metronome)\n\t1500 main \
                  (/opt/demo/metronome)\n\n";
    let export = scratch.path("export.pb.gz");
    outcome(&mut isolated(
        &scratch,
        &["pprof", &scratch.write("script", script), "-o", &export],
    ));
    assert!(run(&["comments", &export, "--symbolize=none"]).contains("no symbols"));
    let top = run(&["top", &export, "--symbol-path", &fixture("linux/metronome")]);
    assert!(
        top.contains("poll_for_work") && !top.contains("no symbols"),
        "{top}"
    );
}

#[test]
#[ignore = "needs binutils and xz"]
fn mini_debug_info_names_a_stripped_binarys_functions() {
    let scratch = Scratch::new();
    let whole = fixture("linux/metronome");
    let table = scratch.path("table");
    let stripped = scratch.path("stripped");
    tool(
        "objcopy",
        &[
            "--only-keep-debug",
            "--remove-section=.debug*",
            &whole,
            &table,
        ],
    );
    tool("xz", &[&table]);
    tool(
        "objcopy",
        &[
            "--strip-all",
            "--add-section",
            &format!(".gnu_debugdata={table}.xz"),
            &whole,
            &stripped,
        ],
    );
    let profile = scratch.write(
        "p.pb",
        METRONOME.profile(&[(&[function_address(&whole, "poll_for_work")], 7)]),
    );
    assert_eq!(run(&["folded", &stripped, &profile]), "poll_for_work 7\n");
}
