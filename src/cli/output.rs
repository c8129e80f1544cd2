//! Sends a report to standard output or to a file, which is replaced only by a whole report.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use clap::Args;
use flate2::write::GzEncoder;

use super::messages::note;
use crate::{Error, Report, Result, TableFormat};

/// Where a report goes, and what is said beside it.
#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Output")]
pub(super) struct OutputArgs {
    /// Write to this file, not to standard output. A name that ends in .gz is gzipped
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Open the result in the browser or viewer
    #[arg(long)]
    pub open: bool,
    /// Print where the time went
    #[arg(long)]
    pub timings: bool,
    /// Print no progress and no warnings to standard error
    #[arg(short, long)]
    pub quiet: bool,
}

/// The file being written, for the Ctrl-C handler to remove.
static UNFINISHED: Mutex<Option<PathBuf>> = Mutex::new(None);

type Writer<'a> = &'a mut dyn FnMut(&mut dyn Write) -> Result<()>;

pub(super) fn deliver(report: &Report, args: &OutputArgs, write: Writer<'_>) -> Result<()> {
    // Pages, pictures and binary files are of no use on a terminal, so they get a file.
    let is_document = matches!(
        report,
        Report::Html | Report::Svg | Report::FlameGraph | Report::Pprof | Report::Firefox
    );
    let path = match &args.output {
        Some(path) if path != Path::new("-") => path.clone(),
        None if args.open || (is_document && io::stdout().is_terminal()) => {
            let folder = if args.open {
                std::env::temp_dir()
            } else {
                PathBuf::from(".")
            };
            let suffix = format!(".{}", extension(report));
            let file = tempfile::Builder::new()
                .prefix("wakegraph-")
                .suffix(&suffix)
                .tempfile_in(folder)?;
            file.path().to_owned()
        }
        _ => return write_buffered(io::stdout().lock(), write),
    };
    let gzip = *report != Report::Pprof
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
        open(report, &path)
    } else {
        Ok(())
    }
}

pub(super) fn refuse_overwriting<'a>(
    output: &Path,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    let Ok(output) = output.canonicalize() else {
        return Ok(());
    };
    match inputs
        .into_iter()
        .find(|input| input.is_file() && input.canonicalize().is_ok_and(|input| input == output))
    {
        Some(input) => Err(Error::Invalid(format!(
            "{} is both an input and the output; give -o another name",
            input.display()
        ))),
        None => Ok(()),
    }
}

fn extension(report: &Report) -> &'static str {
    match report {
        Report::Html => "html",
        Report::Svg | Report::FlameGraph => "svg",
        Report::Dot => "dot",
        Report::Callgrind => "callgrind",
        Report::Pprof => "pb.gz",
        Report::Firefox => "json",
        Report::Summary(format)
        | Report::Chains(format)
        | Report::Processes(format)
        | Report::Exits(format)
        | Report::Waits(format) => match format {
            TableFormat::Json => "json",
            TableFormat::Tsv => "tsv",
            TableFormat::Text => "txt",
        },
        Report::Top
        | Report::Tree
        | Report::Peek(_)
        | Report::Traces
        | Report::Tags
        | Report::Comments
        | Report::Raw
        | Report::CallTree
        | Report::List(_)
        | Report::Disasm(_)
        | Report::Folded => "txt",
    }
}

fn open(report: &Report, path: &Path) -> Result<()> {
    let path = std::path::absolute(path)?;
    let opened = match (report, std::env::var("BROWSER")) {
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
        (Report::Html | Report::Svg | Report::FlameGraph, Ok(browser)) if !browser.is_empty() => {
            open::with_detached(&path, browser)
        }
        _ => open::that(&path),
    };
    opened.map_err(|error| {
        Error::Invalid(format!(
            "wrote {}, but found nothing to open it with ({error})",
            path.display()
        ))
    })
}

fn write_buffered(out: impl Write, write: Writer<'_>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    write(&mut out)?;
    Ok(out.flush()?)
}

/// Writes beside the file and then renames, so that a failed run leaves the old file whole.
pub(super) fn replace_file(path: &Path, write: Writer<'_>) -> Result<()> {
    let about_file = |error: Error| match error {
        Error::Io(_) => error.about(format!("cannot write {}", path.display())),
        other => other,
    };
    write_then_rename(path, write).map_err(about_file)
}

fn write_then_rename(path: &Path, write: Writer<'_>) -> Result<()> {
    let existing = fs::metadata(path).ok();
    if existing
        .as_ref()
        .is_some_and(|metadata| !metadata.is_file())
    {
        // A device or pipe, such as /dev/stdout, must not be renamed over.
        return write_buffered(File::create(path)?, write);
    }
    let path = if existing.is_some() {
        fs::canonicalize(path)?
    } else {
        std::path::absolute(path)?
    };
    let folder = path.parent().unwrap_or(&path);
    // `make_in` leaves the permissions to the umask, as for any new file.
    let mut file = tempfile::Builder::new()
        .prefix(".wakegraph-")
        .make_in(folder, |name| File::create_new(name))?;
    if let Some(metadata) = existing {
        file.as_file().set_permissions(metadata.permissions())?;
    }
    remove_on_interrupt(file.path());
    write_buffered(file.as_file_mut(), write)?;
    file.persist(&path).map_err(|error| error.error)?;
    Ok(())
}

fn remove_on_interrupt(path: &Path) {
    if let Ok(mut unfinished) = UNFINISHED.lock() {
        *unfinished = Some(path.to_owned());
    }
    // Without the handler Ctrl-C only leaves the temporary file behind, so a failure is no error.
    let _ = ctrlc::set_handler(|| {
        if let Ok(Some(path)) = UNFINISHED.lock().as_deref() {
            let _ = fs::remove_file(path);
        }
        std::process::exit(130);
    });
}
