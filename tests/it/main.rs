//! The integration tests, by behaviour.

mod engine;
mod etl_builder;
mod pictures;
mod support;
mod symbols;
mod traces;
