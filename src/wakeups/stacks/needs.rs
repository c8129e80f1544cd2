//! What a report needs looked up.

use crate::wakeups::options::Weight;

/// Which stacks a report needs function names for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SymbolNeeds {
    Nothing,
    /// Those that tell an interrupt's kind.
    Interrupts,
    /// Those, and where the threads in the findings wait and what they run.
    Findings,
    Stacks(Weight),
    /// None, and the trace need only have idle exits.
    Exits,
    /// Those of the longest waits.
    Waits,
}
