//! No damage to an input causes a panic.

use wakegraph::symbols::Symbolizer;
use wakegraph::{ErrorKind, QueryOptions, Reader, Report, SymbolOptions, TableFormat};

use crate::support::etl_builder::Etl;
use crate::support::random::Random;
use crate::support::tracer_builder;
use crate::support::tracer_builder::perfetto;
use crate::support::traces::{MADE_DESKTOP, METRONOME, gunzipped};
use crate::support::{Scratch, fixture};

fn small_etl(codec: u16) -> Vec<u8> {
    let mut etl = Etl::new();
    etl.codec = codec;
    etl.buffer_bytes = 1024;
    for time in 1..40 {
        etl.at(0, time * 10)
            .ready(7, true)
            .switch(0, 7)
            .stack(time * 10, 7, 7, &[time, 2, 3])
            .switch(7, 0);
    }
    etl.finish()
}

#[test]
fn cut_and_mutated_inputs_give_a_report_or_an_error() {
    let start = |name: &str, bytes: usize| gunzipped(name)[..bytes].to_vec();
    let events = tracer_builder::rounds(0..40);
    let inputs = [
        start(MADE_DESKTOP, 400_000),
        small_etl(2),
        small_etl(3),
        small_etl(4),
        gunzipped("linux/metronome-per-task.perf.data.gz"),
        start("linux/metronome-pipe.perf.data.gz", 80_000),
        std::fs::read(fixture("linux/metronome-zstd.perf.data")).unwrap(),
        start(METRONOME, 20_000),
        tracer_builder::text(&events).into_bytes(),
        tracer_builder::dat::Machine::USUAL.file(&[&events]),
        perfetto::file(perfetto::trace(&events, true)),
        tracer_builder::simpleperf::off_cpu_recording(),
        gunzipped("profiles/go-block.pb.gz"),
        b"main;work 3\nmain;wait;--;post;main 1.5\n".to_vec(),
    ];
    let scratch = Scratch::new();
    let mut random = Random(1);
    let mut options = QueryOptions::default();
    options.trace.all_wakeups = true;
    for input in inputs {
        let whole = reports_on(&scratch, &input, &options);
        assert!(whole > Some(0), "the whole input shows nothing");
        let mut readable = 0;
        for round in 1..24 {
            let mut damaged = input.clone();
            for _ in 0..round % 12 {
                // Half of the damage goes to the start, where the headers are.
                let reach = [damaged.len(), damaged.len().min(1200)][random.below(2)];
                let place = random.below(reach);
                let noise = random.below(256) as u8;
                damaged[place] = [0, 0xff, 0x7f, noise][random.below(4)];
            }
            if round % 4 == 3 {
                damaged.truncate(random.below(damaged.len()));
            }
            // A few changed bytes can change any value, but they cannot make up many more stacks.
            let stacks = reports_on(&scratch, &damaged, &options);
            assert!(
                stacks <= whole.map(|count| count + 12),
                "{stacks:?} stacks, from {whole:?}"
            );
            readable += usize::from(stacks > Some(0));
        }
        assert!(
            readable >= 2,
            "only {readable} of the damaged copies could be read"
        );
    }
}

/// Writes reports, and counts the folded stacks. `None` if the input is refused.
fn reports_on(scratch: &Scratch, input: &[u8], options: &QueryOptions) -> Option<usize> {
    let mut symbols = SymbolOptions::default();
    symbols.disabled = true;
    let reader = Reader::new(Symbolizer::new(&symbols).unwrap());
    let input = explained(
        reader
            .read_path(scratch.write("damaged", input))
            .and_then(Reader::finish),
    )?;
    let mut query = explained(input.query(options))?;
    for report in [
        Report::Summary(TableFormat::Text),
        Report::Dot,
        Report::Pprof,
    ] {
        explained(query.render(&report, &mut Vec::new()));
    }
    let mut folded = Vec::new();
    explained(query.render(&Report::Folded, &mut folded))?;
    Some(String::from_utf8(folded).unwrap().lines().count())
}

/// An error must say what is wrong, and not pass on that of a failed read.
fn explained<T>(result: wakegraph::Result<T>) -> Option<T> {
    assert!(
        !matches!(&result, Err(error) if matches!(error.kind(), ErrorKind::Io(_))),
        "{:?}",
        result.err()
    );
    result.ok()
}

#[test]
fn an_input_past_a_limit_is_refused_by_that_limit() {
    let scratch = Scratch::new();
    let too_deep = 1_100_000;
    let ftrace = tracer_builder::text(&tracer_builder::rounds(0..1))
        + "app-1 [000] d..2. 200.000000: <stack trace>\n"
        + &" => f\n".repeat(too_deep);
    let legacy = format!(
        "goroutine profile: total 1\n1 @{}\n",
        " 0x1".repeat(too_deep)
    );
    let opens = (0..20_000).map(|at| format!(r#"{{"type":"O","frame":0,"at":{at}}}"#));
    let speedscope = format!(
        r#"{{"shared":{{"frames":[{{"name":"f"}}]}},"profiles":[{{"events":[{}]}}]}}"#,
        Vec::from_iter(opens).join(",")
    );
    let huge = scratch.write("huge", gunzipped("profiles/go-cpu.pb.gz"));
    let file = std::fs::File::options().write(true).open(&huge).unwrap();
    file.set_len((1 << 30) + 1).unwrap();
    for (input, limit) in [
        (scratch.write("ftrace", ftrace), "limit of 1000000"),
        (scratch.write("legacy", legacy), "limit of 1000000"),
        (
            scratch.write("speedscope", speedscope),
            "limit of 100000000",
        ),
        (huge, "limit of 1024 MiB"),
    ] {
        let error = wakegraph::Input::open(&[&input]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TooLarge, "{error}");
        assert!(error.to_string().contains(limit), "{error}");
    }
}
