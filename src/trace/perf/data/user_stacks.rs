//! Makes the user's part of a stack where a sample does not hold it whole.

use foldhash::HashMap;

use super::decoded::{RestOfStack, Snapshot};
use super::maps::Maps;
use crate::symbols::{Symbolizer, Unwinders, Unwound, UserState};
use crate::trace::ProcessId;
use crate::trace::address_spaces::Version;
use crate::trace::raw_stacks::{RawStack, RawStacks, StackHalf};

/// The process that a sample is of, and how to read its code.
pub(super) struct AddressSpace<'a> {
    pub process: ProcessId,
    pub arch: &'a str,
    pub maps: &'a Maps,
    pub symbolizer: &'a Symbolizer,
}

#[derive(Default)]
pub(super) struct UserStacks {
    unwinders: Unwinders,
    /// By cookie: a user stack that has been read ahead, or else the promise of one.
    deferred: HashMap<u64, StackHalf>,
    promised: HashMap<u64, StackHalf>,
    /// The user stacks with the link register added, by the stack as it was and the register.
    completed: HashMap<(RawStack, u64), StackHalf>,
    frames: Unwound,
}

impl UserStacks {
    /// Spares the samples that are still to be applied a promise each.
    pub fn expect(&mut self, cookie: u64, user: StackHalf) {
        self.deferred.insert(cookie, user);
    }

    /// The deferred stack's own time has come.
    pub fn deliver(&mut self, cookie: u64, user: StackHalf, raw: &mut RawStacks) {
        self.deferred.remove(&cookie);
        if let Some(promise) = self.promised.remove(&cookie) {
            raw.fulfil(promise, user);
        }
    }

    /// What takes the place of the stack's user half.
    pub fn complete(
        &mut self,
        stack: RawStack,
        rest: &RestOfStack,
        space: &AddressSpace<'_>,
        raw: &mut RawStacks,
    ) -> StackHalf {
        match *rest {
            RestOfStack::Snapshot(ref snapshot) => {
                raw.half(self.unwind(space, stack.version, snapshot))
            }
            RestOfStack::Deferred { cookie } => match self.deferred.get(&cookie) {
                Some(&user) => user,
                None => *self.promised.entry(cookie).or_insert_with(|| raw.promise()),
            },
            RestOfStack::LinkRegister(link) => {
                *self.completed.entry((stack, link)).or_insert_with(|| {
                    let frames = with_link_register(raw.addresses(stack.user), link, space);
                    raw.half(&frames)
                })
            }
        }
    }

    fn unwind(
        &mut self,
        space: &AddressSpace<'_>,
        version: Version,
        snapshot: &Snapshot,
    ) -> &[u64] {
        let state = UserState {
            arch: space.arch,
            register_mask: snapshot.register_mask,
            registers: &snapshot.registers,
            stack: &snapshot.stack,
        };

        self.unwinders.unwind(
            space.symbolizer,
            u64::from(space.process.0) << u32::BITS | u64::from(version),
            space.maps.modules(space.process),
            &state,
            &mut self.frames,
        );
        &self.frames.addresses
    }
}

/// In a function that has made a call, the register points back into that function, or is the
/// return address that the stack has anyway.
fn with_link_register(frames: &[u64], link: u64, space: &AddressSpace<'_>) -> Vec<u64> {
    let mut modules = space.maps.modules(space.process);
    let module = modules.find(|module| (module.start..module.end).contains(&link));
    let is_caller = match (frames.first(), module) {
        (Some(&innermost), Some(module)) if frames.get(1) != Some(&link) => {
            !(module.start..module.end).contains(&innermost)
                || space
                    .symbolizer
                    .are_in_different_functions(&module, [innermost, link - 1])
        }
        _ => false,
    };
    let mut frames = frames.to_vec();
    if is_caller {
        frames.insert(1, link);
    }
    frames
}
