//! What heap profiles share: the allocator's own frames, and estimates from sampled allocations.

use super::draft::Overhead;

macro_rules! allocators {
    () => {
        "(tc_)?(malloc|calloc|realloc|valloc|pvalloc|memalign|posix_memalign|free|cfree)\
         |tc_(new|delete)(array)?|tc_new(array)?_nothrow|tcmalloc::.*|DoSampledAllocation\
         |do_memalign|(::)?do_malloc(_pages|_no_errno)?|cpp_alloc|__posix_memalign|__libc_malloc\
         |malloc_zone_(malloc|calloc|realloc|valloc|memalign|free)\
         |operator new(\\[\\])?|__builtin_(vec_)?(new|delete)|_M_allocate\
         |((__gnu_cxx::new_allocator|__malloc_alloc_template|simple_alloc)::)?allocate\
         |BaseArena::.*|MallocedMemBlock::MallocedMemBlock|runtime\\..*"
    };
}

/// Go's runtime also calls the program's code, through the functions that are kept.
pub(super) const ALLOCATOR: Overhead = Overhead {
    dropped: allocators!(),
    kept: r"runtime\.(panic|reflectcall|call[0-9]*)",
    library: None,
};

pub(super) const JEMALLOC: Overhead = Overhead {
    dropped: concat!(
        allocators!(),
        "|r?allocx|mallocx|aligned_alloc|(_rjem_|je_|prof_backtrace|imalloc).*"
    ),
    kept: "",
    library: Some("libjemalloc"),
};

/// The objects and bytes that sampled ones stand for, if the allocator sampled once in so many
/// bytes. It is likelier to have sampled a large object than a small one.
pub(super) fn estimate(objects: i64, bytes: i64, sampling_bytes: i64) -> [i64; 2] {
    if objects == 0 || bytes == 0 {
        return [0, 0];
    } else if sampling_bytes <= 1 {
        return [objects, bytes];
    }
    let chance = 1.0 - (-(bytes as f64 / objects as f64) / sampling_bytes as f64).exp();
    [objects, bytes].map(|sampled| (sampled as f64 * (1.0 / chance)) as i64)
}
