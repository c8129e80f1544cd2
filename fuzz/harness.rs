//! Gives one input to the library, as a user's file would reach it.

use wakegraph::{Analysis, Options, Report, TableFormat};

thread_local!(static FILE: tempfile::NamedTempFile = tempfile::NamedTempFile::new().unwrap());

/// Reads the input and writes reports on it. An error is a fine outcome; a panic is not.
pub fn analyse(input: &[u8]) {
    let mut options = Options::default();
    options.symbols.disabled = true;
    options.trace.all_wakeups = true;
    let opened = FILE.with(|file| {
        std::fs::write(file, input).unwrap();
        Analysis::open(&[file], options)
    });
    let Ok(mut analysis) = opened else { return };
    let reports =
        [Report::Top, Report::Dot, Report::Callgrind, Report::Pprof, Report::Folded, Report::Tags, Report::CallTree];
    for report in [&Report::Summary(TableFormat::Text), &reports[input.len() % reports.len()]] {
        let _ = analysis.render(report, &mut std::io::sink());
    }
}
