//! Summaries of large traces, in each format.

use crate::inputs;
use crate::measure::ours;
use crate::table::Target::{Megabytes, Memory, Speed, Time};
use crate::table::{Target, compare};

fn against_md5sum(what: &str, path: &str, targets: &[Target]) {
    compare(
        &format!("`summary`, {what}"),
        "`md5sum`",
        [&ours(&["summary", path]), &["md5sum", path]],
        targets,
    );
}

fn tenfold(what: &str, large: &str, small: &str) {
    let commands = [&ours(&["summary", large])[..], &ours(&["summary", small])];
    compare(
        &format!("`summary`, {what}"),
        "a tenth of it",
        commands,
        &[Time(12.0), Memory(1.5)],
    );
}

pub fn storm() {
    let storm = inputs::storm(20_000);
    let latency = ["perf", "sched", "latency", "-i", &storm];
    compare(
        "`summary`, storm",
        "`perf sched latency`",
        [&ours(&["summary", &storm]), &latency],
        &[Speed(3.0), Megabytes(100.0)],
    );
    let script = ["perf", "script", "-i", &storm];
    compare(
        "`html`, storm",
        "`perf script`",
        [&ours(&["html", &storm]), &script],
        &[Speed(30.0)],
    );
    against_md5sum("storm as text", &inputs::as_text(&storm), &[Time(1.5)]);
    tenfold("storm", &storm, &inputs::storm(2_000));
    let packed = inputs::packed(&storm, "storm.gz", &["gzip", "-c"]);
    compare(
        "`summary`, storm, gzipped",
        "`gzip -dc`",
        [&ours(&["summary", &packed]), &["gzip", "-dc", &packed]],
        &[Time(1.3)],
    );
}

pub fn etl() {
    let large = inputs::etl(1000);
    against_md5sum("1 GB ETL", &large, &[Time(0.6), Megabytes(200.0)]);
    tenfold("1 GB ETL", &large, &inputs::etl(100));
    let packed = inputs::packed(&large, "etl.zip", &["zip", "-qj", "-"]);
    compare(
        "`summary`, 1 GB ETL, zipped",
        "`unzip -p`",
        [&ours(&["summary", &packed]), &["unzip", "-p", &packed]],
        &[Time(1.3)],
    );
}

pub fn formats() {
    let targets = [Time(1.5), Megabytes(150.0)];
    against_md5sum("500 MB Perfetto trace", &inputs::perfetto(500), &targets);
    against_md5sum("500 MB ftrace text", &inputs::ftrace_text(500), &targets);
    let dat = inputs::trace_dat();
    let report = ["trace-cmd", "report", "-i", &dat];
    compare(
        "`summary`, trace.dat",
        "`trace-cmd report`",
        [&ours(&["summary", &dat]), &report],
        &[Speed(5.0)],
    );
}
