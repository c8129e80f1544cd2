//! Lets a few views be drawn at once. The others wait, for as long as their clients do.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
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
pub(super) struct Turn(Arc<Turns>);

impl Turns {
    /// `None` if the view is no longer wanted before its turn has come.
    pub fn wait(self: &Arc<Self>, is_wanted: impl Fn() -> bool) -> Option<Turn> {
        while is_wanted() {
            let mut running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
            if *running < MAX_VIEWS_AT_ONCE {
                *running += 1;
                return Some(Turn(Arc::clone(self)));
            }
            drop(self.ended.wait_timeout(running, CHECK_INTERVAL));
        }
        None
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        *self
            .0
            .running
            .lock()
            .unwrap_or_else(PoisonError::into_inner) -= 1;
        self.0.ended.notify_one();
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
}
