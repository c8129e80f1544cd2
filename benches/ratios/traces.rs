//! Summaries of large traces, in each format.

use crate::inputs;
use crate::measure::ours;
use crate::table::compare;

fn against_md5sum(what: &str, path: &str) {
    compare(
        &format!("`summary`, {what}"),
        "`md5sum`",
        [&ours(&["summary", path]), &["md5sum", path]],
    );
}

fn tenfold(what: &str, large: &str, small: &str) {
    let commands = [&ours(&["summary", large])[..], &ours(&["summary", small])];
    compare(&format!("`summary`, {what}"), "a tenth of it", commands);
}

pub fn storm() {
    let storm = inputs::storm(20_000);
    against_md5sum("storm as text", &inputs::as_text(&storm));
    tenfold("storm", &storm, &inputs::storm(2_000));
    let packed = inputs::packed(&storm, "storm.gz", &["gzip", "-c"]);
    compare(
        "`summary`, storm, gzipped",
        "`gzip -dc`",
        [&ours(&["summary", &packed]), &["gzip", "-dc", &packed]],
    );
}

pub fn etl() {
    let large = inputs::etl(1000);
    against_md5sum("1 GB ETL", &large);
    tenfold("1 GB ETL", &large, &inputs::etl(100));
    let packed = inputs::packed(&large, "etl.zip", &["zip", "-qj", "-"]);
    compare(
        "`summary`, 1 GB ETL, zipped",
        "`unzip -p`",
        [&ours(&["summary", &packed]), &["unzip", "-p", &packed]],
    );
}

pub fn formats() {
    against_md5sum("500 MB Perfetto trace", &inputs::perfetto(500));
    against_md5sum("500 MB ftrace text", &inputs::ftrace_text(500));
    against_md5sum("100,000 threads", &inputs::many_threads(100_000));
}
