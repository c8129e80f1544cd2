//! The options that pprof also has.

/// Which samples of a profile a report shows, and how.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ProfileOptions {
    /// The sample type to report, by name or number.
    pub sample_index: Option<String>,
    /// Start call trees and flame graphs at the innermost frames.
    pub inverted: bool,
    /// The most nodes to show.
    pub node_count: Option<usize>,
}
