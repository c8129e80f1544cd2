//! Nested phase timers, kept per thread so that no function has to carry them.

use std::cell::RefCell;
use std::time::{Duration, Instant};

/// The time spent in one phase, summed over its runs under the same parent.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Timing {
    /// The names of the enclosing phases, then this one's.
    pub path: Vec<&'static str>,
    /// The time spent in it.
    pub elapsed: Duration,
}

#[derive(Default)]
struct Timers {
    open: Vec<&'static str>,
    rows: Vec<Timing>,
}

impl Timers {
    fn charge_open_phase(&mut self, elapsed: Duration) {
        match self.rows.iter_mut().find(|row| row.path == self.open) {
            Some(row) => row.elapsed += elapsed,
            None => self.rows.push(Timing {
                path: self.open.clone(),
                elapsed,
            }),
        }
    }
}

thread_local!(static TIMERS: RefCell<Timers> = RefCell::default());

/// Times a phase until it is dropped.
#[must_use]
#[derive(Debug)]
pub struct Phase(Instant);

/// Starts a phase inside the one that is running.
pub fn phase(name: &'static str) -> Phase {
    TIMERS.with_borrow_mut(|timers| {
        timers.open.push(name);
        timers.charge_open_phase(Duration::ZERO);
    });
    Phase(Instant::now())
}

impl Drop for Phase {
    fn drop(&mut self) {
        TIMERS.with_borrow_mut(|timers| {
            timers.charge_open_phase(self.0.elapsed());
            timers.open.pop();
        });
    }
}

/// Charges time that another thread measured to a phase inside the running one.
pub(crate) fn charge(name: &'static str, elapsed: Duration) {
    TIMERS.with_borrow_mut(|timers| {
        timers.open.push(name);
        timers.charge_open_phase(elapsed);
        timers.open.pop();
    });
}

/// The phases that ran on this thread since the last call, in the order they first started.
pub fn take() -> Vec<Timing> {
    TIMERS.with_borrow_mut(|timers| std::mem::take(&mut timers.rows))
}
