//! The integration tests, by behaviour. Those of the program need the default features.

mod architecture;
#[cfg(all(feature = "cli", feature = "symbols"))]
mod cli;
mod files;
#[cfg(all(feature = "cli", feature = "symbols"))]
mod formats;
mod library;
#[cfg(all(feature = "cli", feature = "symbols", target_os = "linux"))]
mod record;
#[cfg(all(feature = "cli", feature = "symbols"))]
mod reports;
#[cfg(all(feature = "cli", feature = "symbols"))]
mod support;
