//! The runtimes that hide their functions from an unwinder, and what they tell when asked.

use crate::symbols::{SymbolFrame, is_python_module};
use crate::text::file_name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Runtime {
    Node,
    Python,
    Java,
}

impl Runtime {
    /// The one that this program or library is.
    pub fn of_module(path: &str) -> Option<Self> {
        let name = file_name(path).trim_end_matches(" (deleted)");
        match name {
            "node" | "nodejs" => Some(Self::Node),
            "libjvm.so" => Some(Self::Java),
            _ if name.starts_with("libnode.so") => Some(Self::Node),
            _ => is_python_module(name).then_some(Self::Python),
        }
    }
}

/// A thread's stack as its runtime sees it.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct RuntimeStack {
    /// The id that the thread knows itself by.
    pub inner_tid: u32,
    /// Innermost first.
    pub frames: Vec<SymbolFrame>,
}

/// Deeper stacks lose their outer frames.
pub(super) const MOST_FRAMES: usize = 128;
