//! Opening an input once, and asking it many things.

use std::fs::{self, File};

use wakegraph::{Input, QueryOptions, Reader, Report, TableFormat, TraceOptions};

use super::{METRONOME, query, rendered};
use crate::files::fixture;

const SUMMARY: Report = Report::Summary(TableFormat::Json);

#[test]
fn every_format_reads_the_same_from_a_path_bytes_and_a_stream() {
    let names = [
        METRONOME,
        "linux/metronome-zstd.perf.data",
        "windows/made-desktop.etl.gz",
        "profiles/go-heap.pb.gz",
    ];
    for path in names.map(fixture) {
        let readers = [
            Reader::default().read_path(&path),
            Reader::default().read("bytes", &fs::read(&path).unwrap()[..]),
            Reader::default().read("stream", File::open(&path).unwrap()),
        ];
        let views = readers.map(|reader| {
            let view = query(&reader.unwrap().finish().unwrap(), |_| {})
                .view()
                .unwrap();
            (view.total(), view.profile().duration_ns())
        });
        assert!(views[0].0 > 0, "{path}");
        assert_eq!(views, [views[0]; 3], "{path}");
    }
}

#[test]
fn threads_take_views_of_one_input_whose_file_is_gone() {
    let choices: [fn(&mut TraceOptions); 4] = [
        |_| {},
        |options| options.from_s = Some(1.0),
        |options| options.all_wakeups = true,
        |options| options.threads = vec!["poller".into()],
    ];
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("trace");
    fs::copy(fixture(METRONOME), &copy).unwrap();
    let input = &Input::open(&[copy]).unwrap();
    drop(folder);

    let summaries = std::thread::scope(|scope| {
        let summarize = |choose: fn(&mut TraceOptions)| {
            move || {
                rendered(
                    &mut query(input, |options| choose(&mut options.trace)),
                    &SUMMARY,
                )
            }
        };
        choices
            .map(|choose| scope.spawn(summarize(choose)))
            .map(|thread| thread.join().unwrap())
    });
    for (choose, summary) in choices.into_iter().zip(&summaries) {
        let mut options = QueryOptions::default();
        choose(&mut options.trace);
        let reader = Reader::default().only_for(&options.trace, &SUMMARY);
        let input = reader
            .read_path(fixture(METRONOME))
            .unwrap()
            .finish()
            .unwrap();
        assert_eq!(
            *summary,
            rendered(&mut input.query(&options).unwrap(), &SUMMARY)
        );
    }
    assert!(
        summaries[1..]
            .iter()
            .all(|summary| *summary != summaries[0])
    );
}

#[test]
fn a_timeline_needs_no_option() {
    let input = Input::open(&[fixture(METRONOME)]).unwrap();
    let mut query = query(&input, |_| {});
    let wakeups = query.summary().unwrap().idle_wakeups;
    let timeline = query.timeline().unwrap();
    let times: Vec<_> = timeline
        .view()
        .samples()
        .map(|(sample, _)| timeline.moment(&sample).time_ns.unwrap())
        .collect();
    assert_eq!(times.len() as u64, wakeups);
    assert!(times.is_sorted() && times[0] < times[1]);
}

#[test]
fn a_reader_for_one_report_serves_another_window_too() {
    let reader = Reader::default().only_for(&TraceOptions::default(), &Report::Top);
    let input = reader
        .read_path(fixture(METRONOME))
        .unwrap()
        .finish()
        .unwrap();
    let mut options = QueryOptions::default();
    assert!(input.query(&options).is_ok());
    options.trace.from_s = Some(1.0);
    assert_eq!(
        input.query(&options).unwrap().summary().unwrap().start_s,
        1.0
    );
}
