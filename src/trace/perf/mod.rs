//! Linux perf traces.

pub(crate) mod attachment;
pub(crate) mod data {
    pub fn recognize(_: &[u8]) -> bool {
        false
    }
}
pub(crate) mod script {
    pub fn recognize(_: &[u8]) -> bool {
        false
    }
}
