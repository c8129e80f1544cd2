//! Android's simpleperf.

use crate::support::tracer_builder::simpleperf::off_cpu_recording;
use crate::support::traces::report_on;
use crate::support::{corpus, run};

#[test]
fn an_off_cpu_recording_has_both_kinds_of_time_under_its_own_symbols() {
    let folded = |kind| {
        report_on(
            off_cpu_recording(),
            &["folded", "--frames", "all", "--sample-index", kind],
        )
    };
    assert!(
        folded("cpu-clock").ends_with(";compute 4000000\n"),
        "{}",
        folded("cpu-clock")
    );
    let off_cpu = folded("offcpu-time");
    assert!(
        off_cpu.ends_with(";await_frame;do_epoll_wait 15000000\n"),
        "{off_cpu}"
    );
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_simpleperf_recordings_are_whole_and_have_their_names() {
    for (file, kind, name) in [
        (
            "profiles/other/simpleperf-12-byte-record",
            "cycles",
            "elf_for_build_id_check",
        ),
        (
            "profiles/other/simpleperf-callchain-record",
            "cycles",
            "soinfo::gnu_lookup",
        ),
        (
            "profiles/other/simpleperf-embedded-symbols",
            "cycles",
            "MainActivity$1.run",
        ),
        (
            "traces/ftrace/simpleperf-offcpu-v2",
            "cpu-clock",
            "ExecuteSwitchImplCpp",
        ),
        (
            "traces/ftrace/simpleperf-offcpu-v2",
            "offcpu-time",
            "CommonPool::workerLoop",
        ),
    ] {
        let top = run(&[
            "top",
            "--sample-index",
            kind,
            &corpus(&format!("{file}.data.gz")),
        ]);
        assert!(top.contains(name) && !top.contains("damaged"), "{top}");
    }
}
