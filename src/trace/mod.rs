//! Reads traces as OS-neutral events.
pub(crate) mod perf;
pub(crate) mod etl {
    pub fn recognize(_: &[u8]) -> bool {
        false
    }
}
pub(crate) enum TraceFile {
    Etl(std::fs::File),
    PerfData(std::fs::File),
    PerfScript(Box<dyn std::io::Read + Send>),
}
