//! Reading each format of trace, profile and symbol file.

mod cases;
mod damage;
mod etl;
mod expected;
mod folded;
mod ftrace;
mod inputs;
mod other_profiles;
mod perf_data;
mod perf_text;
mod pprof;
mod readers;
mod samples;
mod schema;
mod simpleperf;
pub mod symbols;
mod window;
mod windows_proof;
