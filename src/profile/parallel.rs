//! Spreads a pass over many rows across the cores.

use std::ops::Range;
use std::thread;

/// Fewer rows than this are done before a thread has started.
const LEAST_ROWS_PER_THREAD: usize = 8_192;
/// Each thread has tables of its own, which cost memory and must be added up afterwards.
const MOST_THREADS: usize = 4;

/// Splits `0..rows` into one or more ranges, and returns what `work` makes of each, in order.
pub(crate) fn in_parts<T: Send>(rows: usize, work: impl Fn(Range<usize>) -> T + Sync) -> Vec<T> {
    let parts = match rows / LEAST_ROWS_PER_THREAD {
        0 | 1 => 1,
        most => thread::available_parallelism()
            .map_or(1, usize::from)
            .min(most)
            .min(MOST_THREADS),
    };
    let run = |part: usize| work(rows * part / parts..rows * (part + 1) / parts);
    thread::scope(|scope| {
        let others: Vec<_> = (1..parts)
            .map(|part| {
                (
                    part,
                    thread::Builder::new().spawn_scoped(scope, move || run(part)),
                )
            })
            .collect();
        let mut results = vec![run(0)];
        results.extend(others.into_iter().map(|(part, thread)| {
            match thread {
                Ok(thread) => thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                // The system has no thread to spare.
                Err(_) => run(part),
            }
        }));
        results
    })
}
