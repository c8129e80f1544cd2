//! Errors and warnings, as values to match on.

use std::io::Read;
use std::path::Path;

use wakegraph::{
    Error, ErrorKind, Input, QueryOptions, Reader, Setting, Term, WarningKind, Wording,
};

use super::{METRONOME, query};
use crate::files::fixture;

fn refusal(bytes: &[u8]) -> Error {
    Reader::default().read("made", bytes).unwrap_err()
}

#[test]
fn an_error_has_its_kind_and_place() {
    let missing = Input::open(&["no/such/file"]).unwrap_err();
    assert_eq!(missing.kind(), ErrorKind::Io(std::io::ErrorKind::NotFound));
    assert_eq!(missing.path(), Some(Path::new("no/such/file")));

    let ambiguous = refusal(b"a;b 1\na;c 1,234\n");
    assert_eq!(
        (ambiguous.kind(), ambiguous.line()),
        (ErrorKind::Ambiguous, Some(2))
    );

    let profile = std::fs::read(fixture("cases/not-gzipped.pb")).unwrap();
    let cut = refusal(&profile[..profile.len() - 1]);
    assert_eq!(cut.kind(), ErrorKind::Damaged);
    assert!(
        cut.offset()
            .is_some_and(|offset| offset < profile.len() as u64)
    );

    assert_eq!(refusal(b"Dear reader\n").kind(), ErrorKind::UnknownFormat);
    assert_eq!(refusal(b"\xfd7zXZ\0").kind(), ErrorKind::UnsupportedFormat);
}

#[test]
fn a_warning_has_its_kind_and_place() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("stacks");
    std::fs::write(&path, "a;b 1\nno count here\na;c 2\n").unwrap();
    let skipped = &Input::open(&[&path]).unwrap().warnings()[0];
    assert_eq!(
        (skipped.kind, skipped.line, skipped.path.as_ref()),
        (WarningKind::Skipped, Some(2), Some(&path))
    );

    let file = std::fs::File::open(fixture("windows/made-desktop.etl.gz")).unwrap();
    let start = flate2::read::GzDecoder::new(file).take(200_000);
    let input = Reader::default()
        .read("cut", start)
        .unwrap()
        .finish()
        .unwrap();
    let cut = &input.warnings()[0];
    assert_eq!(
        (cut.kind, cut.offset),
        (WarningKind::Damaged, Some(200_000))
    );
}

#[test]
fn messages_name_no_flag_unless_the_program_spells_one() {
    let trace = Input::open(&[fixture(METRONOME)]).unwrap();
    let error = query(&trace, |options| options.profile.normalize = true)
        .view()
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "`normalize` scales to a base; name one with `BaseKind::Diff` or `BaseKind::Subtract`"
    );

    let buttons = Wording::new(|term| match term {
        Term::Setting(Setting::Normalize) => "the Scale button".to_owned(),
        other => other.to_string(),
    });
    assert!(
        buttons
            .spell(&error.message())
            .starts_with("the Scale button scales")
    );

    let mut options = QueryOptions::default();
    options.trace.processes = vec!["absent".into()];
    let unmatched = trace.query(&options).unwrap_err();
    assert_eq!(unmatched.kind(), ErrorKind::NoMatch);
    assert!(!unmatched.to_string().contains("wakegraph "));
}
