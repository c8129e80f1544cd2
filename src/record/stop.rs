//! Waits for the end of a recording without waking, as every wakeup would be in the trace.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::system::on_interrupt;
use crate::messages::{Error, Result};

/// One Ctrl-C can arrive twice, from the terminal and from sudo or timeout, or just after it has
/// ended the command. Only a later one means "give up".
const SAME_PRESS: Duration = Duration::from_secs(1);
/// What shells report for a program that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

pub(super) struct Stop {
    sender: Sender<()>,
    receiver: Receiver<()>,
    stopped_at: Arc<OnceLock<Instant>>,
    was_interrupted: Arc<AtomicBool>,
}

impl Stop {
    /// The first Ctrl-C ends the recording. Another ends the process.
    pub fn on_ctrl_c() -> Result<Self> {
        let (sender, receiver) = channel();
        let stop = Self {
            sender,
            receiver,
            stopped_at: Arc::default(),
            was_interrupted: Arc::default(),
        };
        let end_recording = stop.trigger();
        let stopped_at = Arc::clone(&stop.stopped_at);
        let was_interrupted = Arc::clone(&stop.was_interrupted);
        let handler = move || {
            was_interrupted.store(true, Ordering::Relaxed);
            if stopped_at.get_or_init(Instant::now).elapsed() > SAME_PRESS {
                std::process::exit(INTERRUPTED);
            }
            end_recording();
        };
        on_interrupt(handler).map_err(|cause| Error::from(cause).about("cannot catch Ctrl-C"))?;
        Ok(stop)
    }

    /// A function that ends the recording, from any thread.
    pub fn trigger(&self) -> impl Fn() + Send + Sync + use<> {
        let sender = self.sender.clone();
        move || _ = sender.send(())
    }

    pub fn was_interrupted(&self) -> bool {
        self.was_interrupted.load(Ordering::Relaxed)
    }

    pub fn wait(&self, limit: Option<Duration>) {
        let _ = self.receiver.recv_timeout(limit.unwrap_or(Duration::MAX));
        self.stopped_at.get_or_init(Instant::now);
    }
}
