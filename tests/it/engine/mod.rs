//! The report engine, on profiles.
