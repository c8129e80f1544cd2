//! Sends a report to standard output, to a file or to a viewer.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::Args;
use flate2::write::GzEncoder;

use super::destination::{Writer, is_same_file, replace_file, write_buffered};
use super::messages::note;
use super::output_format::OutputFormat;
use crate::util::scratch;
use crate::{Error, Report, Result};

// Where a report goes, and what is said beside it.
#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Output")]
pub(super) struct OutputArgs {
    /// Write to this file, in the format that its extension names. One that ends in .gz is gzipped
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Open the result in the browser or viewer
    #[arg(long)]
    pub open: bool,
    /// The program to open it with
    #[arg(long, value_name = "PROGRAM", hide = true)]
    pub viewer: Option<String>,
    /// Print where the time went
    #[arg(long)]
    pub timings: bool,
    /// Print no progress and no warnings to standard error
    #[arg(short, long)]
    pub quiet: bool,
}

pub(super) fn deliver(form: &OutputFormat, args: &OutputArgs, write: Writer<'_>) -> Result<()> {
    let is_stream = |path: &Path, stream: &str| is_same_file(path, Path::new(stream));
    let path = match &args.output {
        // Others may be writing to the file behind a stream, so it is not opened anew.
        Some(path) if path == "-" || is_stream(path, "/dev/stdout") => {
            return write_buffered(io::stdout().lock(), write);
        }
        Some(path) if is_stream(path, "/dev/stderr") => {
            return write_buffered(io::stderr().lock(), write);
        }
        Some(path) => path.clone(),
        None if args.open => unused_name(&std::env::temp_dir(), form).map_err(scratch::explain)?,
        None if form.is_document() && io::stdout().is_terminal() => {
            unused_name(Path::new("."), form)?
        }
        None => return write_buffered(io::stdout().lock(), write),
    };
    let gzip = form.extension() != "pb.gz"
        && path
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    replace_file(&path, &mut |out| {
        if !gzip {
            return write(out);
        }
        let mut encoder = GzEncoder::new(out, flate2::Compression::default());
        write_buffered(&mut encoder, write)?;
        Ok(encoder.try_finish()?)
    })?;
    if args.output.is_none() {
        note(&format!("Wrote {}", path.display()));
    }
    if args.open {
        open(form, &path, args.viewer.as_deref())
    } else {
        Ok(())
    }
}

fn unused_name(folder: &Path, form: &OutputFormat) -> io::Result<PathBuf> {
    let suffix = format!(".{}", form.extension());
    Ok(tempfile::Builder::new()
        .prefix("wakegraph-")
        .suffix(&suffix)
        .tempfile_in(folder)?
        .path()
        .to_owned())
}

/// Opens a file or a URL in the browser that `BROWSER` names, or else in the usual one.
pub(super) fn browse(target: impl AsRef<std::ffi::OsStr>) -> io::Result<()> {
    match std::env::var("BROWSER") {
        Ok(browser) if !browser.is_empty() => open::with_detached(target, browser),
        _ => open::that(target),
    }
}

fn open(form: &OutputFormat, path: &Path, viewer: Option<&str>) -> Result<()> {
    let path = std::path::absolute(path)?;
    let opened = match (&form.report, viewer) {
        (_, Some(viewer)) => open::with_detached(&path, viewer),
        (Report::Firefox, _) => {
            note(&format!(
                "Drop {} onto the Firefox Profiler's page",
                path.display()
            ));
            open::that("https://profiler.firefox.com/")
        }
        (Report::Callgrind, _) => {
            open::with_detached(&path, "kcachegrind").or_else(|_| open::that(&path))
        }
        (Report::Html | Report::Svg | Report::FlameGraph, _) => browse(&path),
        _ => open::that(&path),
    };
    opened.map_err(|error| {
        Error::unavailable(format!(
            "wrote {}, but found nothing to open it with ({error})",
            path.display()
        ))
    })
}
