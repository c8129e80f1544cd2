//! Measures wakegraph. `cargo bench -- GROUP…` runs only those groups. `peers` and `record` print
//! the tables of `docs/performance.md`, and the others show how time and memory grow.

#[allow(dead_code, reason = "the tests use the rest of it")]
#[path = "../../tests/it/support/etl_builder.rs"]
mod etl_builder;
mod inputs;
mod measure;
mod peers;
mod profiles;
mod recorder;
mod servers;
mod shapes;
mod table;
#[allow(dead_code, reason = "the tests use the rest of it")]
#[path = "../../tests/it/support/tracer_builder/mod.rs"]
mod tracer_builder;
mod traces;

const GROUPS: [(&str, fn()); 9] = [
    ("peers", peers::all),
    ("growth", profiles::growth),
    ("whole", profiles::untrimmed),
    ("storm", traces::storm),
    ("etl", traces::etl),
    ("formats", traces::formats),
    ("shapes", shapes::cliffs),
    ("symbols", servers::slow_symbols),
    ("record", recorder::recorder),
];

fn main() {
    let wanted: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    println!("{}", table::HEAD);
    for (name, group) in GROUPS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            group();
        }
    }
}
