//! The library, as a program without the default features uses it.

mod callbacks;
mod errors;
mod inputs;
mod profiles;
mod sources;

use wakegraph::{Input, Query, QueryOptions, Report};

const METRONOME: &str = "linux/metronome.perf-script.txt.gz";

fn query(input: &Input, choose: impl FnOnce(&mut QueryOptions)) -> Query {
    let mut options = QueryOptions::default();
    choose(&mut options);
    input.query(&options).unwrap()
}

fn rendered(query: &mut Query, report: &Report) -> String {
    let mut out = Vec::new();
    query.render(report, &mut out).unwrap();
    String::from_utf8_lossy(&out).into_owned()
}
