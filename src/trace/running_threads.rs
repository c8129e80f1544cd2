//! Finds the thread that keeps a CPU for a whole trace, and so is in no switch.

use super::{Emitter, EventKind, ThreadId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Seen {
    #[default]
    Nothing,
    Only(Option<ThreadId>),
    /// A switch or a second thread, after which there is no more to tell.
    Enough,
}

/// By CPU.
#[derive(Debug, Default)]
pub(super) struct RunningThreads(Vec<Seen>);

impl RunningThreads {
    fn on(&mut self, cpu: u16) -> &mut Seen {
        let index = usize::from(cpu);
        if self.0.len() <= index {
            self.0.resize(index + 1, Seen::Nothing);
        }
        &mut self.0[index]
    }

    pub fn see_switch(&mut self, cpu: u16) {
        *self.on(cpu) = Seen::Enough;
    }

    /// An event other than a switch has been logged while `running` had the CPU.
    pub fn see(&mut self, cpu: u16, running: impl FnOnce() -> Option<ThreadId>, out: &mut Emitter) {
        let seen = self.on(cpu);
        if *seen == Seen::Enough {
            return;
        }
        let thread = running();
        if *seen != Seen::Only(thread) {
            *seen = if *seen == Seen::Nothing {
                Seen::Only(thread)
            } else {
                Seen::Enough
            };
            out.emit(Some(cpu), EventKind::Running(thread));
        }
    }
}
