//! The integration tests, by behaviour.
#![allow(dead_code)]

mod engine;
mod pictures;
mod support;
mod symbols;
