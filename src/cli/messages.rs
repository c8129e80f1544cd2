//! What the program says on standard error: warnings, progress and timings.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::util::progress::{Observer, Progress};
use crate::util::text::Terminal;
use crate::util::timings;

/// Prints a message. A closed standard error is no reason to fail.
pub(super) fn note(text: &str) {
    for line in text.lines() {
        let _ = writeln!(io::stderr(), "{}", Terminal(line));
    }
}

pub(super) fn warn(warnings: &[String]) {
    for warning in warnings {
        note(&format!("warning: {warning}"));
    }
}

/// A bar on a terminal, and nothing in a pipe.
pub(super) fn progress(quiet: bool) -> Progress {
    let is_watched = !quiet && io::stderr().is_terminal();
    if is_watched {
        Progress::new(ProgressLine::default())
    } else {
        Progress::default()
    }
}

/// Quick tasks show no bar, which would only flicker.
const BAR_DELAY: Duration = Duration::from_millis(250);

#[derive(Default)]
struct ProgressLine(Mutex<Option<ProgressBar>>);

impl ProgressLine {
    fn replace(&self, next: Option<ProgressBar>) {
        if let Ok(mut bar) = self.0.lock()
            && let Some(previous) = std::mem::replace(&mut *bar, next)
        {
            previous.finish_and_clear();
        }
    }
}

impl Observer for ProgressLine {
    fn begin(&self, task: &str, total_bytes: Option<u64>) {
        let template = match total_bytes {
            Some(_) => "{msg} {bar:30} {bytes} of {total_bytes}, {eta} left",
            None => "{msg} {bytes}, {bytes_per_sec}",
        };
        let style =
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar =
            ProgressBar::with_draw_target(total_bytes, indicatif::ProgressDrawTarget::hidden());
        self.replace(Some(
            bar.with_style(style)
                .with_message(Terminal(task).to_string()),
        ));
    }

    fn advance(&self, bytes: u64) {
        if let Ok(Some(bar)) = self.0.lock().as_deref() {
            if bar.is_hidden() && bar.elapsed() > BAR_DELAY {
                bar.set_draw_target(indicatif::ProgressDrawTarget::stderr());
            }
            bar.inc(bytes);
        }
    }

    fn end(&self) {
        self.replace(None);
    }
}

/// Prints each phase that ran under its parent, then throughput and peak memory.
pub(super) fn print_timings(started: Instant, input_bytes: u64) {
    let total = started.elapsed().as_secs_f64();
    let mut rows = timings::take();
    let first_seen: Vec<_> = rows.iter().map(|row| row.path.clone()).collect();
    let rank = |path: &[&str]| first_seen.iter().position(|seen| seen == path);
    rows.sort_by_cached_key(|row| {
        (1..=row.path.len())
            .map(|depth| rank(&row.path[..depth]))
            .collect::<Vec<_>>()
    });
    let print = |name: String, seconds: f64| {
        note(&format!(
            "{name:<18}{:>10.1} ms {:>6.1}%",
            seconds * 1e3,
            100.0 * seconds / total
        ))
    };
    print("total".to_owned(), total);
    for row in rows {
        print(
            format!(
                "{}{}",
                "  ".repeat(row.path.len()),
                row.path.last().unwrap_or(&"")
            ),
            row.elapsed.as_secs_f64(),
        );
    }
    let megabytes = input_bytes as f64 / 1e6;
    note(&format!(
        "{:<18}{:>10.1} MB/s ({megabytes:.1} MB as stored)",
        "throughput",
        megabytes / total
    ));
    if let Some(bytes) = peak_memory_bytes() {
        note(&format!(
            "{:<18}{:>10.1} MB",
            "peak memory",
            bytes as f64 / 1e6
        ));
    }
}

#[cfg(unix)]
fn peak_memory_bytes() -> Option<u64> {
    use nix::sys::resource::{UsageWho, getrusage};

    let usage = getrusage(UsageWho::RUSAGE_SELF).ok()?;
    let unit = if cfg!(target_vendor = "apple") {
        1
    } else {
        1024
    };
    Some(u64::try_from(usage.max_rss()).ok()? * unit)
}

#[cfg(not(unix))]
fn peak_memory_bytes() -> Option<u64> {
    None
}
