//! No damage to an input causes a panic.

use wakegraph::{Analysis, Options, Report, TableFormat};

use super::{MADE_DESKTOP, METRONOME, Random, gunzipped};
use crate::etl_builder::Etl;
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
    let inputs = [
        start(MADE_DESKTOP, 140_000),
        small_etl(2),
        small_etl(3),
        small_etl(4),
        gunzipped("linux/metronome-per-task.perf.data.gz"),
        start("linux/metronome-pipe.perf.data.gz", 80_000),
        std::fs::read(fixture("linux/metronome-zstd.perf.data")).unwrap(),
        start(METRONOME, 20_000),
        gunzipped("profiles/go-block.pb.gz"),
        b"main;work 3\nmain;wait;--;post;main 1.5\n".to_vec(),
    ];
    let scratch = Scratch::new();
    let mut random = Random(1);
    let mut options = Options::default();
    options.symbols.disabled = true;
    options.trace.all_wakeups = true;
    for input in inputs {
        let mut reports = 0;
        for round in 0..24 {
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
            let Ok(mut analysis) =
                Analysis::open(&[scratch.write("damaged", damaged)], options.clone())
            else {
                continue;
            };
            for report in [
                Report::Summary(TableFormat::Text),
                Report::Dot,
                Report::Pprof,
            ] {
                reports += usize::from(analysis.render(&report, &mut Vec::new()).is_ok());
            }
        }
        assert!(reports > 0, "the damage left nothing that could be read");
    }
}
