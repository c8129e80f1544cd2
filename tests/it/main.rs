//! The integration tests, by behaviour.
#![allow(dead_code)]

mod engine;
mod etl_builder;
mod pictures;
mod support;
mod symbols;
mod traces;
