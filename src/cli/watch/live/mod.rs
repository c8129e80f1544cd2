//! Takes the recorder's slices as they come, and prints or shows them.

mod batch;
mod console;
mod figures;
mod screen;
mod viewer;

use std::io::{self, IsTerminal};
use std::sync::mpsc::sync_channel;
use std::time::Duration;

use console::{Console, Key};
use viewer::Viewer;

use crate::cli::wording::wording;
use crate::record::Plan;
use crate::record::linux::{Progressed, Watch};
use crate::{QueryOptions, Result};

/// If the reader falls this far behind, the recorder waits, and the kernel drops events.
const QUEUED_SLICES: usize = 8;

enum Happening {
    Recorder(Progressed),
    Key(Key),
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
    let _alone = crate::parallel::stay_on_this_thread()?;
    // A slice is at most a second long.
    let slices_each = interval.as_secs_f64().ceil() as u32;
    let slice_length = interval / slices_each;
    let (sender, happenings) = sync_channel(QUEUED_SLICES);
    let keys = sender.clone();
    let mut watch = Watch::start(plan, slice_length, !is_batch, move |news| {
        _ = sender.send(Happening::Recorder(news))
    })?;

    let mut options = QueryOptions {
        wording: wording(),
        ..QueryOptions::default()
    };
    options.trace.all_wakeups = all_wakeups;
    let mut viewer = match is_batch {
        true => None,
        false => Some(Viewer::new(
            Console::open(move |key| keys.send(Happening::Key(key)).is_ok())?,
            options.clone(),
            interval,
            slice_length,
        )?),
    };
    let mut unseen = 0;
    let mut unseen_s = 0.0;
    for happening in happenings {
        let is_due = match happening {
            Happening::Key(key) => {
                if let Some(viewer) = &mut viewer
                    && !viewer.press(key, &watch.history)?
                {
                    (watch.end)();
                }
                continue;
            }
            Happening::Recorder(Progressed::Slice(slice)) => {
                unseen += 1;
                unseen_s += slice.seconds();
                watch.history.push(*slice, slices_each as usize);
                unseen == slices_each as usize
            }
            Happening::Recorder(Progressed::Ended(result)) => {
                if viewer.is_none() && unseen_s >= slice_length.as_secs_f64() / 4.0 {
                    batch::print(&watch.history, unseen, options, json)?;
                }
                return result;
            }
        };
        // What is left when the recording ends may be too short to give rates.
        if is_due && unseen_s >= interval.as_secs_f64() / 4.0 {
            match &mut viewer {
                Some(viewer) => viewer.refresh(&watch.history)?,
                None => batch::print(&watch.history, unseen, options.clone(), json)?,
            }
            unseen = 0;
            unseen_s = 0.0;
        }
    }
    Ok(())
}
