//! Names the frames of the runtimes that keep them on the thread's own stack.

use super::hotspot::Java;
use super::runtime::Runtime;
use super::synthetic_code::SyntheticCode;
use super::v8::JavaScript;
use crate::record::linux::tasks::MappedRange;
use crate::symbols::{Unwound, UserState};

#[derive(Default)]
pub(super) enum FrameReader {
    #[default]
    Untried,
    Unreadable,
    JavaScript(Box<JavaScript>),
    Java(Box<Java>),
}

impl FrameReader {
    /// `modules` are those of the process that may hold the runtime.
    pub fn find(runtime: Runtime, pid: u32, modules: &[MappedRange]) -> Self {
        let found = match runtime {
            Runtime::Node => JavaScript::find(pid, modules)
                .map(Box::new)
                .map(Self::JavaScript),
            Runtime::Java => Java::find(pid, modules).map(Box::new).map(Self::Java),
            Runtime::Python | Runtime::Ruby => None,
        };
        found.unwrap_or(Self::Unreadable)
    }

    pub fn can_read(&self) -> bool {
        matches!(self, Self::JavaScript(_) | Self::Java(_))
    }

    /// Gives the runtime's frames the made-up addresses of their functions.
    pub fn name_frames(
        &mut self,
        stack: &mut Unwound,
        copy: &UserState<'_>,
        code: &mut SyntheticCode,
    ) {
        match self {
            Self::JavaScript(javascript) => javascript.name_frames(stack, copy, code),
            Self::Java(java) => _ = java.name_frames(stack, copy, code),
            Self::Untried | Self::Unreadable => {}
        }
    }
}
