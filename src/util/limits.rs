//! The sizes past which an input is refused. `docs/formats.md` states them for users.

/// Compressed input may expand this many times, beyond [`FREE_EXPANSION_BYTES`].
/// Real traces expand 5 to 40 times.
pub(crate) const MAX_EXPANSION_RATIO: u64 = 200;
/// Any compressed input may expand to this size.
pub(crate) const FREE_EXPANSION_BYTES: u64 = 128 << 20;
/// A compressed pprof profile may expand to this size. Each byte can take a dozen in memory.
pub(crate) const FREE_PROFILE_EXPANSION_BYTES: u64 = 32 << 20;
/// An ETL buffer, or a section of a perf.data header. Windows' own limit is 16 MiB.
pub(crate) const MAX_RECORD_BYTES: usize = 64 << 20;
/// The ETL buffers held at once, one for each CPU.
pub(crate) const MAX_RESIDENT_BUFFER_BYTES: u64 = 512 << 20;
/// The buffers in a trace.dat: its CPUs times its instances.
pub(crate) const MAX_CPU_BUFFERS: usize = 65_536;
/// The frames in all the stacks of a profile that stores them as a tree or as events.
pub(crate) const MAX_UNFOLDED_FRAMES: usize = 100_000_000;
/// A line of text, or one event of `perf script` with its stack.
pub(crate) const MAX_LINE_BYTES: usize = 16 << 20;
/// Frames in one stack.
pub(crate) const MAX_STACK_DEPTH: usize = 1_000_000;
/// Sampled events that are told apart. Any more count as one.
pub(crate) const MAX_SAMPLED_EVENTS: usize = 256;

/// Functions inlined into one another at one address.
pub(crate) const MAX_INLINE_DEPTH: usize = 1_000;
/// A pprof profile after decompression; it is the one input that is held whole.
pub(crate) const MAX_PROFILE_BYTES: u64 = 1 << 30;

/// Whether an input expands as only a bomb does, though it may still be small enough.
pub(crate) fn expands_too_fast(stored_bytes: u64, expanded_bytes: u64) -> bool {
    expanded_bytes > stored_bytes.saturating_mul(MAX_EXPANSION_RATIO)
}

/// Refuses a decompression bomb.
pub(crate) fn check_expansion(stored_bytes: u64, expanded_bytes: u64) -> std::io::Result<()> {
    check_expansion_beyond(FREE_EXPANSION_BYTES, stored_bytes, expanded_bytes)
}

pub(crate) fn check_expansion_beyond(
    free_bytes: u64,
    stored_bytes: u64,
    expanded_bytes: u64,
) -> std::io::Result<()> {
    if expanded_bytes <= free_bytes || !expands_too_fast(stored_bytes, expanded_bytes) {
        return Ok(());
    }
    Err(std::io::Error::new(
        std::io::ErrorKind::FileTooLarge,
        format!(
            "it expands to more than {MAX_EXPANSION_RATIO} times its size, which is the limit; if \
             you trust it, decompress it first"
        ),
    ))
}
