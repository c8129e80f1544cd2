//! Builds a profile in memory, and prints its call graph for Graphviz.
//!
//!     cargo run --example own_profile | dot -Tsvg > graph.svg

use wakegraph::profile::{Label, Line, Mapping, NewSample, ProfileBuilder, View};
use wakegraph::render::{Dot, Renderer};
use wakegraph::{ProfileOptions, Result};

fn main() -> Result<()> {
    let mut builder = ProfileBuilder::new("samples", "count").and_sample_type("cpu", "nanoseconds");

    let main = builder.location(&[Line::new("main").at("main.rs", 12)]);
    let serve = builder.location(&[Line::new("serve").at("server.rs", 40)]);
    // `skip_space` was inlined into `parse`, so the two share a location.
    let parse = builder.location(&[
        Line::new("skip_space").at("json.rs", 8),
        Line::new("parse").at("json.rs", 71),
    ]);
    let zlib = Mapping::new("/usr/lib/libz.so.1");
    let deflate = builder.location_in(zlib, 0x5a10, &[Line::new("deflate")]);

    // Stacks start at their innermost frame.
    let search = [Label::text("route", "/search")];
    let export = [Label::text("route", "/export")];
    builder.add(NewSample::new(&[parse, serve, main], &[30, 300_000_000]).labels(&search))?;
    builder.add(NewSample::new(&[deflate, serve, main], &[60, 600_000_000]).labels(&export))?;
    builder.add(NewSample::new(&[serve, main], &[10, 100_000_000]))?;

    let view = View::new(&builder.build(), &ProfileOptions::default())?;
    Dot.render(&view, &mut std::io::stdout().lock())
}
