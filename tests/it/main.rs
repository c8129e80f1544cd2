//! The integration tests, by behaviour. Those of the program need the default features.

mod architecture;
#[cfg(all(feature = "cli", feature = "symbols"))]
mod engine;
#[cfg(all(feature = "cli", feature = "symbols"))]
mod etl_builder;
mod files;
#[cfg(all(feature = "cli", feature = "symbols", target_os = "linux"))]
mod manual;
#[cfg(all(feature = "cli", feature = "symbols"))]
mod pictures;
#[cfg(all(
    feature = "cli",
    feature = "https",
    feature = "serve",
    target_os = "linux"
))]
mod program;
#[cfg(all(feature = "cli", feature = "symbols", target_os = "linux"))]
mod recording;
#[cfg(all(feature = "cli", feature = "symbols"))]
mod support;
#[cfg(all(feature = "cli", feature = "symbols"))]
mod symbols;
mod toolkit;
#[cfg(all(feature = "cli", feature = "symbols"))]
mod tracer_builder;
#[cfg(all(feature = "cli", feature = "symbols"))]
mod traces;
