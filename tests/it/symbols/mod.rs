//! Symbols, source, unwinding and recording.
