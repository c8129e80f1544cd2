//! Survives the panics of other crates, on damaged symbol files.
//!
//! The library sets no panic hook, so such a panic still prints its message. The program's own
//! hook checks `is_caught` and stays silent.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

thread_local!(static IS_CAUGHT: Cell<bool> = const { Cell::new(false) });

/// What `work` returns, or `None` if it panics.
pub(crate) fn catch<T>(work: impl FnOnce() -> T) -> Option<T> {
    let was_caught = IS_CAUGHT.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work)).ok();
    IS_CAUGHT.set(was_caught);
    result
}

/// Whether this thread is inside [`catch`], whose caller turns a panic into a warning or an error.
#[cfg(feature = "cli")]
pub(crate) fn is_caught() -> bool {
    IS_CAUGHT.get()
}
