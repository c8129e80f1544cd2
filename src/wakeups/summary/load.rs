//! How much of the time the CPUs were idle.

use crate::wakeups::scheduler::facts::{Fact, Start};
use crate::wakeups::window::Window;

#[derive(Clone, Debug, Default)]
pub(crate) struct Load {
    idle_ns: u128,
    all_ns: f64,
    /// Whether the current trace has a switch on each CPU.
    is_traced: Vec<bool>,
}

impl Load {
    pub fn add(&mut self, fact: &Fact, window: &Window) {
        let mut untold_ns = 0;
        let cpu = match *fact {
            Fact::Idle(span) => {
                self.idle_ns += u128::from(window.overlap_ns(span.start_ns, span.end_ns));
                usize::from(span.cpu)
            }
            Fact::Wakeup(start @ Start { cpu: Some(cpu), .. })
            | Fact::Resumption(start @ Start { cpu: Some(cpu), .. }) => {
                // A CPU's first compact switch does not say what it ran before.
                if start.previous.is_none() && !start.is_from_idle {
                    untold_ns = window.overlap_ns(window.start_ns(), start.time_ns);
                }
                usize::from(cpu)
            }
            _ => return,
        };
        if self.is_traced.len() <= cpu {
            self.is_traced.resize(cpu + 1, false);
        }
        if !std::mem::replace(&mut self.is_traced[cpu], true) {
            self.all_ns -= untold_ns as f64;
        }
    }

    pub fn end_trace(&mut self, window_ns: u64) {
        let cpus = self
            .is_traced
            .drain(..)
            .filter(|&is_traced| is_traced)
            .count();
        self.all_ns += cpus as f64 * window_ns as f64;
    }

    /// `None` if no CPU was traced for any time.
    pub fn idle_share(&self) -> Option<f64> {
        (self.all_ns > 0.0).then(|| self.idle_ns as f64 / self.all_ns)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wakeups::scheduler::script::{A, Script};

    #[test]
    fn the_share_is_of_the_time_since_the_first_event() {
        let mut load = Script::default()
            .wake(10, A)
            .sleep(40, A)
            .wake(110, A)
            .run(Load::add);
        load.end_trace(100);
        assert_eq!(load.idle_share(), Some(0.7));
    }
}
