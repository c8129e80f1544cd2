//! Gives one input to the library, as a user's file would reach it.

pub mod seeds;

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;

use tempfile::TempDir;
use wakegraph::symbols::Symbolizer;
use wakegraph::{QueryOptions, Reader, Report, SymbolOptions, TableFormat};

/// A folder of its own, since symbols are looked for beside the input.
static INPUT: LazyLock<(TempDir, File)> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let file = File::create(folder.path().join("input")).unwrap();
    (folder, file)
});

/// Reports that lay out a graph are left out, as the layout would take nearly all the time.
const REPORTS: [Report; 13] = [
    Report::Chains(TableFormat::Json),
    Report::Processes(TableFormat::Tsv),
    Report::Top,
    Report::Tree,
    Report::Traces,
    Report::Tags,
    Report::Raw,
    Report::CallTree,
    Report::Dot,
    Report::Callgrind,
    Report::Pprof,
    Report::Firefox,
    Report::Folded,
];

/// Reads the input and writes reports on it. An error is a fine outcome; a panic is not.
///
/// The input's length chooses the report and the options, so that a crash needs only its file to be
/// replayed.
pub fn analyse(input: &[u8]) {
    let (folder, file) = &*INPUT;
    // Truncating to nothing first would make some file systems write each input to disk.
    file.write_all_at(input, 0).unwrap();
    file.set_len(input.len() as u64).unwrap();

    let report = &REPORTS[input.len() % REPORTS.len()];
    let mut symbols = SymbolOptions::default();
    symbols.disabled = !input.len().is_multiple_of(5);
    let mut options = QueryOptions::default();
    options.trace.all_wakeups = !input.len().is_multiple_of(3);

    let reader = Reader::new(Symbolizer::new(&symbols).unwrap());
    let read = reader.read_path(folder.path().join("input"));
    let Ok(mut query) = read.and_then(|reader| reader.finish()?.query(&options)) else {
        return;
    };
    for report in [&Report::Summary(TableFormat::Text), report] {
        let _ = query.render(report, &mut std::io::sink());
    }
}
