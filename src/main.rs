//! The `wakegraph` program.

/// mimalloc asks for huge pages, without which a large profile spends a quarter of its time on page
/// faults and TLB misses.
#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    wakegraph::run_program()
}
