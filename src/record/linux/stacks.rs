//! Turns what the kernel took of a stack into a chain of calls. No other byte of it is kept.

use perf_event_open_sys::bindings::{PERF_CONTEXT_MAX, PERF_CONTEXT_USER};

use super::runtimes::RuntimeProcesses;
use super::tasks::LiveProcess;
use crate::messages::Result;
use crate::symbols::{CopyDetail, Symbolizer, Unwinders, Unwound, UserState};
use crate::trace::perf::data::sample::PerfSample;

/// The kernel's and the user's addresses in the chain that the kernel walked by frame pointers.
pub(super) fn split_callchain(callchain: &[u8]) -> (Vec<u64>, Vec<u64>) {
    let mut words = callchain
        .as_chunks()
        .0
        .iter()
        .map(|&word| u64::from_le_bytes(word));
    let is_address = |&word: &u64| word < PERF_CONTEXT_MAX;
    let kernel = words
        .by_ref()
        .take_while(|&word| word != PERF_CONTEXT_USER)
        .filter(is_address)
        .collect();
    (kernel, words.take_while(is_address).collect())
}

pub(super) struct StackWalker {
    unwinders: Unwinders,
    pub symbolizer: Symbolizer,
    register_mask: u64,
    detail: CopyDetail,
}

impl StackWalker {
    /// `detail` is how much is read of the debug files that lie apart from their binaries.
    pub fn new(register_mask: u64, detail: CopyDetail) -> Result<Self> {
        Ok(Self {
            unwinders: Unwinders::default(),
            symbolizer: Symbolizer::for_recorder(detail)?,
            register_mask,
            detail,
        })
    }

    /// Lets go of all the files that it has opened.
    pub fn reset(&mut self) -> Result<()> {
        *self = Self::new(self.register_mask, self.detail)?;
        Ok(())
    }

    /// The user's frames, from a copy of the top of the stack and from the frame pointers' chain.
    pub fn unwind(
        &mut self,
        process: &LiveProcess,
        copy: &PerfSample<'_>,
        by_pointers: Vec<u64>,
        runtime_processes: &mut RuntimeProcesses,
    ) -> Vec<u64> {
        let state = UserState {
            arch: std::env::consts::ARCH,
            register_mask: self.register_mask,
            registers: copy.registers,
            stack: copy.user_stack,
        };
        let mut stack = Unwound::default();
        self.unwinders.unwind(
            &self.symbolizer,
            process.version,
            process.modules(copy.pid),
            &state,
            &mut stack,
        );
        if stack.addresses.len() <= 1 {
            let chain = std::iter::successors(stack.frame_pointers.first().copied(), |&inner| {
                state.word(inner)
            });
            stack.frame_pointers = chain.take(by_pointers.len()).collect();
            stack.addresses = by_pointers;
        } else {
            stack.addresses = continued(stack.addresses, &by_pointers);
        }
        runtime_processes.name_frames(copy.pid, process, &mut stack, &state);
        stack.addresses
    }
}

/// Where the copy ends before the stack does, the frame pointers may lead on.
fn continued(mut frames: Vec<u64>, by_pointers: &[u64]) -> Vec<u64> {
    let last = frames.last().copied();
    let is_last = |address: &&u64| Some(**address) == last;
    // In a recursion, the same address is in both several times.
    let earlier = frames.iter().filter(is_last).count().saturating_sub(1);
    let mut places = by_pointers
        .iter()
        .enumerate()
        .filter(|(_, address)| is_last(address));
    if let Some((place, _)) = places.nth(earlier) {
        frames.extend(&by_pointers[place + 1..]);
    }
    frames
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frame_pointers_lead_on_from_the_last_unwound_frame() {
        assert_eq!(continued(vec![1, 2, 3], &[1, 3, 4, 5]), [1, 2, 3, 4, 5]);
        assert_eq!(continued(vec![1, 3, 3], &[1, 3, 3, 3, 5]), [1, 3, 3, 3, 5]);
        assert_eq!(continued(vec![1, 2, 3], &[1, 9, 8]), [1, 2, 3]);
    }
}
