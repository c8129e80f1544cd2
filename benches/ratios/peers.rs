//! The same work in wakegraph and in the tool that a user would otherwise run.

use crate::inputs;
use crate::measure::ours;
use crate::table::compare;

fn against_pprof(work: &str, report: &str, profiles: &[&str]) {
    let flag = format!("-{report}");
    let theirs = [&["pprof", &flag, "-output=/dev/null"], profiles].concat();
    compare(
        work,
        "pprof",
        [&ours(&[&[report], profiles].concat()), &theirs],
    );
}

pub fn all() {
    let pgo = inputs::compiler_profile();
    against_pprof("`top` of the Go compiler's profile", "top", &[&pgo]);
    against_pprof("`svg` of it", "svg", &[&pgo]);
    against_pprof("`top` of 100 copies of it", "top", &[&*pgo; 100]);
    let big = inputs::big_profile(200_000);
    for report in ["top", "dot", "callgrind"] {
        against_pprof(&format!("`{report}` of the big profile"), report, &[&big]);
    }
    crate::servers::new_focus();

    let storm = inputs::storm(20_000);
    let latency = ["perf", "sched", "latency", "-i", &storm];
    compare(
        "`summary` of the storm",
        "`perf sched latency`",
        [&ours(&["summary", &storm]), &latency],
    );
    let script = ["perf", "script", "-i", &storm];
    compare(
        "`html` of the storm",
        "`perf script`",
        [&ours(&["html", &storm]), &script],
    );
    let dat = inputs::trace_dat();
    let report = ["trace-cmd", "report", "-i", &dat];
    compare(
        "`summary` of a made trace.dat",
        "`trace-cmd report`",
        [&ours(&["summary", &dat]), &report],
    );
}
