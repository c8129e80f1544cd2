//! Lets a few views be drawn at once. The others wait, and all go on only while their clients do.

use std::io::{self, Write};
use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};
use std::time::Duration;

/// Each can take as much memory as the profile does, and more would not finish sooner.
const MAX_VIEWS_AT_ONCE: usize = 4;
/// How often it is asked whether somebody still waits.
pub(super) const CHECK_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct Turns {
    running: Mutex<usize>,
    ended: Condvar,
}

/// Counts a view for as long as it is being made.
pub(super) struct Turn {
    turns: Arc<Turns>,
    waiter: Weak<()>,
}

/// A view is wanted until this is dropped.
pub(super) type Waiter = Arc<()>;

/// Takes a view's bytes, for as long as it is wanted.
pub(super) struct Output<'a> {
    turn: &'a Turn,
    pub bytes: Vec<u8>,
}

impl Turn {
    /// Fails if nobody waits for the view any more.
    pub fn check(&self) -> io::Result<()> {
        match self.waiter.strong_count() {
            0 => Err(io::ErrorKind::ConnectionAborted.into()),
            _ => Ok(()),
        }
    }

    /// Hands the result of one step to the next, if the view is still wanted.
    pub fn pass<T>(&self, result: T) -> io::Result<T> {
        self.check().map(|()| result)
    }

    pub fn output(&self) -> Output<'_> {
        Output {
            turn: self,
            bytes: Vec::new(),
        }
    }
}

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.turn.check()?;
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Turns {
    /// `None` if the view is no longer wanted before its turn has come.
    pub fn wait(self: &Arc<Self>, is_wanted: impl Fn() -> bool) -> Option<(Turn, Waiter)> {
        while is_wanted() {
            let mut running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
            if *running < MAX_VIEWS_AT_ONCE {
                *running += 1;
                let waiter = Waiter::default();
                let turn = Turn {
                    turns: Arc::clone(self),
                    waiter: Arc::downgrade(&waiter),
                };
                return Some((turn, waiter));
            }
            drop(self.ended.wait_timeout(running, CHECK_INTERVAL));
        }
        None
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        *self
            .turns
            .running
            .lock()
            .unwrap_or_else(PoisonError::into_inner) -= 1;
        self.turns.ended.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn a_view_that_is_given_up_while_it_waits_never_starts() {
        let turns = Arc::<Turns>::default();
        let mut held: Vec<_> = (0..MAX_VIEWS_AT_ONCE)
            .flat_map(|_| turns.wait(|| true))
            .collect();
        let is_there = Cell::new(true);
        assert!(turns.wait(|| is_there.replace(false)).is_none());
        held.pop();
        assert!(turns.wait(|| true).is_some());
    }

    #[test]
    fn a_view_fails_at_its_next_step_once_nobody_waits_for_it() {
        let (turn, waiter) = Arc::<Turns>::default().wait(|| true).unwrap();
        assert!(turn.output().write(b"first").is_ok());
        drop(waiter);
        assert!(turn.output().write(b"second").is_err() && turn.pass(()).is_err());
    }
}
