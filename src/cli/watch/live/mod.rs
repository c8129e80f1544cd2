//! Takes the recorder's slices as they come, and prints or shows them.

mod batch;
mod console;
mod figures;
mod screen;
mod viewer;

use std::io::{self, IsTerminal};
use std::sync::mpsc::sync_channel;
use std::time::Duration;

use console::Console;
use crossterm::event::KeyEvent;
use viewer::Viewer;

use crate::cli::settings::wording;
use crate::record::Plan;
use crate::record::linux::{Watch, WatchEvent};
use crate::{ErrorKind, QueryOptions, Result};

/// If the reader falls this far behind, the recorder waits, and the kernel drops events.
const QUEUED_SLICES: usize = 8;

enum UiEvent {
    Recorder(WatchEvent),
    Key(KeyEvent),
}

pub(super) fn run(
    plan: &Plan,
    interval: Duration,
    batch: bool,
    json: bool,
    all_wakeups: bool,
) -> Result<()> {
    let is_batch = batch || json || !io::stdout().is_terminal() || !io::stdin().is_terminal();
    // A few seconds of events are too little work to wake other threads for.
    let _alone = crate::util::parallel::stay_on_this_thread()?;
    // A slice is at most a second long.
    let slices_each = interval.as_secs_f64().ceil() as u32;
    let slice_length = interval / slices_each;
    let (sender, events) = sync_channel(QUEUED_SLICES);
    let keys = sender.clone();
    let mut watch = Watch::start(plan, slice_length, !is_batch, move |news| {
        _ = sender.send(UiEvent::Recorder(news))
    })?;

    let mut options = QueryOptions {
        wording: wording(),
        ..QueryOptions::default()
    };
    options.trace.all_wakeups = all_wakeups;
    let mut viewer = match is_batch {
        true => None,
        false => Some(Viewer::new(
            Console::open(move |key| keys.send(UiEvent::Key(key)).is_ok())?,
            options.clone(),
            interval,
            slice_length,
        )?),
    };
    let mut unseen = 0;
    let mut unseen_s = 0.0;
    for event in events {
        let is_due = match event {
            UiEvent::Key(key) => {
                if let Some(viewer) = &mut viewer
                    && !viewer.press(key, &watch.history)?
                {
                    (watch.end)();
                }
                continue;
            }
            UiEvent::Recorder(WatchEvent::Slice(slice)) => {
                unseen += 1;
                unseen_s += slice.seconds();
                watch.history.push(*slice, slices_each as usize);
                unseen == slices_each as usize
            }
            UiEvent::Recorder(WatchEvent::Ended(result)) => {
                if viewer.is_none() && unseen_s >= slice_length.as_secs_f64() / 4.0 {
                    skip_if_empty(batch::print(&watch.history, unseen, options, json))?;
                }
                return result;
            }
        };
        // What is left when the recording ends may be too short to give rates.
        if is_due && unseen_s >= interval.as_secs_f64() / 4.0 {
            skip_if_empty(match &mut viewer {
                Some(viewer) => viewer.refresh(&watch.history),
                None => batch::print(&watch.history, unseen, options.clone(), json),
            })?;
            unseen = 0;
            unseen_s = 0.0;
        }
    }
    Ok(())
}

/// An interval with nothing to show, as one of a suspend, does not end the watch.
fn skip_if_empty(shown: Result<()>) -> Result<()> {
    match shown {
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::MissingData | ErrorKind::InvalidOption
            ) =>
        {
            Ok(())
        }
        other => other,
    }
}
