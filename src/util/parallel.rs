//! Spreads a pass over many rows across the cores.

use std::ops::Range;

use rayon::prelude::*;

/// Fewer rows than this are done before another thread has woken, and are not worth tables of their
/// own, which must be added up afterwards.
const MIN_ROWS_PER_PART: usize = 8_192;

/// While the result lives, the calling thread does all its parallel work itself.
#[cfg(all(feature = "cli", target_os = "linux"))]
pub(crate) fn stay_on_this_thread() -> std::io::Result<rayon::ThreadPool> {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .use_current_thread();
    pool.build().map_err(std::io::Error::other)
}

/// Splits `0..rows` into one or more ranges, and returns what `work` makes of each, in order.
pub(crate) fn in_parts<T: Send>(rows: usize, work: impl Fn(Range<usize>) -> T + Sync) -> Vec<T> {
    let most = rows / MIN_ROWS_PER_PART;
    if most <= 1 {
        return vec![work(0..rows)];
    }
    let parts = most.min(rayon::current_num_threads());
    (0..parts)
        .into_par_iter()
        .map(|part| work(rows * part / parts..rows * (part + 1) / parts))
        .collect()
}
